/* transfer.h - sending and receiving matched messages.
 *
 * A process is numbered as in transport.h. Messages from one process to another in one context
 * match in the order sent. No call here blocks: a transfer goes on in plait_progress(). */
#pragma once

#include "engine/match.h"
#include "engine/peer.h"
#include "engine/progress.h"
#include "engine/protocol.h"
#include "transport/remote.h"
#include "transport/small.h"

/* A send in progress. */
struct plait_outflow {
    struct plait_parcel parcel;
    struct plait_peer *peer;
    struct plait_envelope envelope;
    size_t sent, end;
    struct plait_region *region; /* that the receiver may read, or NULL */
    bool synchronous, wants_receipt, may_cut_anywhere;
};

/* A receive that has been matched, and has only part of its payload. */
struct plait_inflow {
    struct plait_list link;       /* among the peer's */
    struct plait_list stall_link; /* among all that could be read from their senders' memory */
    struct plait_peer *peer;
    uint64_t token, address;
    size_t received, end;
    size_t credit; /* to return when it is complete */
    bool wants_receipt;
    uint8_t pace;         /* its index: see pace.h */
    uint8_t weight;       /* what the time of copying a piece counts for, in percent */
    uint32_t nanoseconds; /* that its way has cost */
};

enum plait_transfer_stage { PLAIT_UNSENT, PLAIT_OFFERED, PLAIT_POSTED, PLAIT_COMMITTED };

/* The caller provides the storage, sets the two callbacks, and leaves it in place until `done`.
 * The callbacks run inside the engine, perhaps before the starting call returns. They must not
 * wait or run the user's code: plait_defer() is for that. */
struct plait_transfer {
    /* Called just after `done` is set, and may free the transfer. May be NULL. */
    void (*on_done)(struct plait_transfer *transfer);
    /* For a receive, or NULL: takes each piece of the payload instead of the span. Pieces come in
     * order, 8-byte aligned, and all but the last are multiples of 64 bytes long. */
    void (*absorb)(struct plait_transfer *transfer, size_t position, const void *piece,
                   size_t size);

    /* The outcome. A receive was truncated if `message_size` exceeds `span.size`. */
    bool done, cancelled;
    bool concurrent; /* concurrent threads may carry it on and finish it: see concurrent.h */
    uint8_t stage;   /* the engine's own */
    int source, tag;
    size_t message_size;
    struct plait_span span;

    /* The engine's own. */
    union {
        struct plait_outflow out;
        struct {
            struct plait_posted posted;
            struct plait_context *context;
        };
        struct plait_inflow in;
    };
};

static inline bool plait_has_credit(const struct plait_peer *peer, size_t size)
{
    return (int64_t)plait_credit_for(size) <= peer->credit;
}

/* The out-of-line half of plait_transfer_try_send(), which takes a span's members in registers. */
bool plait_transfer_try_send_whole(int process, struct plait_envelope envelope, char *base,
                                   size_t size, struct plait_layout *layout);

/* The other half, for a message that fits in a cache line. */
PLAIT_ALWAYS_INLINE bool plait_transfer_try_send_small(int process, struct plait_envelope envelope,
                                                       const struct plait_span *span)
{
    struct plait_packet packet = plait_whole_packet(&envelope, span);
    /* With no parcel queued anywhere, this message overtakes none. */
    return plait_list_is_empty(&plait_peers.with_parcels) &&
           plait_transport_send_small(process, &packet);
}

/* Send at once, with no transfer, if the message is small and there is room. */
PLAIT_ALWAYS_INLINE bool plait_transfer_try_send(int process, struct plait_envelope envelope,
                                                 const struct plait_span *span)
{
    return plait_transfer_try_send_small(process, envelope, span) ||
           plait_transfer_try_send_whole(process, envelope, span->base, span->size, span->layout);
}

/* Whether more credit would let a message of this size go unasked. */
static inline bool plait_lacks_credit(const struct plait_peer *peer, size_t size)
{
    return size <= PLAIT_EAGER_BYTES && !plait_has_credit(peer, size);
}

/* Call before a send, unless inside the engine. A process that only sends has not seen the credit
 * that came back, and without it a small message would wait for its receive. */
static inline void plait_transfer_look_for_credit(int process, size_t size)
{
    if (plait_lacks_credit(plait_peer_of(process), size))
        plait_progress_without_tasks();
}

/* A synchronous send is not done before a receive has matched it. */
void plait_transfer_send(struct plait_transfer *transfer, int process,
                         struct plait_envelope envelope, const struct plait_span *span,
                         bool synchronous);

/* Cancel the transfer, unless it has been matched. Either way it will be done in due course. */
void plait_transfer_cancel_send(struct plait_transfer *transfer);
void plait_transfer_cancel_receive(struct plait_transfer *transfer);

/* A message that has arrived, and that no receive has matched. */
struct plait_arrival;

struct plait_sighting {
    struct plait_arrival *arrival; /* NULL if there is no such message */
    int source, tag;
    size_t size;
};

/* Look for the message that a receive would match. If `claim`, no receive can match it any more,
 * and the caller passes it to plait_transfer_accept() or plait_arrival_discard(). */
struct plait_sighting plait_transfer_probe(struct plait_context *context, int source, int tag,
                                           bool claim);
void plait_transfer_accept(struct plait_transfer *transfer, struct plait_arrival *arrival,
                           const struct plait_span *span);

/* Give up a claimed message, or a transfer that may not be done. Only when the engine will make no
 * more progress. */
void plait_arrival_discard(struct plait_arrival *arrival);

static inline void plait_transfer_drop(struct plait_transfer *transfer)
{
    if (!transfer->done)
        plait_layout_release(transfer->span.layout);
}

/* For the engine's own files: whether the parcel is that of a concurrent send. */
plait_parcel_test plait_parcel_is_concurrent;

/* For the engine's own files. */
static inline void plait_transfer_begin(struct plait_transfer *transfer,
                                        const struct plait_span *span)
{
    transfer->done = transfer->cancelled = transfer->concurrent = false;
    transfer->span.base = span->base;
    transfer->span.size = span->size;
    transfer->span.layout = span->layout;
    if (plait_unlikely(span->layout))
        transfer->span.layout = plait_layout_hold(&transfer->span);
}

/* For the engine's own files. */
static inline void plait_transfer_finish(struct plait_transfer *transfer)
{
    if (plait_unlikely(transfer->span.layout))
        plait_layout_release(transfer->span.layout);
    transfer->stage = PLAIT_COMMITTED;
    transfer->done = true;
    if (transfer->on_done)
        transfer->on_done(transfer);
}

/* For the engine's own files. */
static inline void plait_transfer_post(struct plait_transfer *transfer,
                                       struct plait_context *context, int source, int tag)
{
    transfer->stage = PLAIT_POSTED;
    transfer->context = context;
    plait_match_add_posted(context, &transfer->posted, source, tag);
}

/* The out-of-line half of plait_transfer_receive(). False if no message matches. */
bool plait_transfer_take_unexpected(struct plait_transfer *transfer, struct plait_context *context,
                                    int source, int tag);

/* `source` and `tag` may be wildcards. */
PLAIT_ALWAYS_INLINE void plait_transfer_receive(struct plait_transfer *transfer,
                                                struct plait_context *context, int source, int tag,
                                                const struct plait_span *span)
{
    plait_transfer_begin(transfer, span);
    if (!plait_list_is_empty(&context->unexpected) &&
        plait_transfer_take_unexpected(transfer, context, source, tag))
        return;
    plait_transfer_post(transfer, context, source, tag);
}
