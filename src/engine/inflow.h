/* inflow.h - bringing in the payload of a message that a receive has matched. */
#pragma once

#include "engine/pace.h"
#include "engine/transfer.h"

/* Hand a piece of the payload to the receive. What does not fit is dropped. */
PLAIT_ALWAYS_INLINE void plait_inflow_store(struct plait_transfer *transfer, size_t position,
                                            const void *piece, size_t size)
{
    if (plait_unlikely(position + size > transfer->span.size))
        size = transfer->span.size - plait_min(position, transfer->span.size);
    if (plait_likely(!transfer->absorb))
        plait_span_unpack(&transfer->span, position, piece, size);
    else if (size > 0)
        transfer->absorb(transfer, position, piece, size);
}

/* The slow half of plait_credit_return(). */
void plait_credit_settle(struct plait_peer *peer);

/* This process no longer holds `bytes` that the peer sent unasked. */
static inline void plait_credit_return(int process, size_t bytes)
{
    if (bytes == 0)
        return;
    struct plait_peer *peer = plait_peer_of(process);
    peer->owed += (int64_t)bytes;
    if (plait_unlikely(peer->owed >= PLAIT_CREDIT_BYTES / 4))
        plait_credit_settle(peer);
}

/* Let the peer send more unasked. It repays the loan as its messages are received. */
void plait_credit_lend(struct plait_peer *peer, int64_t bytes);

/* Get the rest of an offered message, of which the receive has the first `received` bytes, and
 * return `credit` once it is complete. */
void plait_inflow_start(struct plait_transfer *transfer, struct plait_peer *peer,
                        const struct plait_offer *offer, size_t received, size_t credit);

/* The same for an offer with a pass to the sender's memory, which is read from here if it can be.
 */
void plait_inflow_start_reading(struct plait_transfer *transfer, struct plait_peer *peer,
                                const struct plait_offer *offer, const struct plait_pass *pass);

/* The same for an offer whose payload of `coming` bytes is still on its way, and a receive that has
 * room for the message. The second call finds that receive again, or gives NULL. */
void plait_inflow_start_early(struct plait_transfer *transfer, struct plait_peer *peer,
                              const struct plait_offer *offer, size_t coming);
struct plait_transfer *plait_inflow_started_early(const struct plait_delivery *packet);

/* Let `transfer` go on with the message that `holder` has begun to receive into plain bytes. */
void plait_inflow_take_over(struct plait_transfer *transfer, struct plait_transfer *holder,
                            size_t credit);

static inline void plait_inflow_note_time(const struct plait_inflow *in, enum plait_way way)
{
    plait_pace_note(&in->peer->paces->of[in->pace], way, in->end, in->nanoseconds);
}

/* Complete the receive, or else ask the sender for the bytes that it lacks. */
void plait_inflow_finish_or_fetch(struct plait_transfer *transfer);

/* The receive that a packet is for, whose header begins with a token. NULL if it has read its bytes
 * itself, and is gone. */
struct plait_transfer *plait_inflow_of(const struct plait_delivery *packet);

/* Where the next bytes belong, if they need no more than to be put there; else NULL. */
void *plait_inflow_place(const struct plait_transfer *transfer);

/* Take a packet's payload, which may be in its place already. Returns as a handler does. */
bool plait_inflow_take(struct plait_transfer *transfer, size_t position,
                       const struct plait_delivery *packet);

extern PLAIT_HIDDEN bool plait_inflows_owe_fence;

/* Call after a poll that found packets, since another thread may make the next. Pieces may have
 * been stored past the caches, and a fence after each would cost a tenth of their time. */
static inline void plait_inflows_end_poll(void)
{
    if (plait_unlikely(plait_inflows_owe_fence)) {
        plait_inflows_owe_fence = false;
        plait_copy_fence();
    }
}

/* Call when idle. Reads from the memory of senders that do not answer, as when they compute.
 * True if it did. */
bool plait_inflows_hasten(void);

/* For a concurrent thread: whether that call has anything to do now. */
bool plait_inflows_are_stalled(void);

/* Whether any message is partly received. */
bool plait_inflows_pending(void);
