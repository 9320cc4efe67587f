/* arrival.h - messages that came before their receives, and the memory that they may take. */
#pragma once

#include "engine/protocol.h"
#include "engine/transfer.h"

struct plait_arrival {
    struct plait_unexpected queued;
    struct plait_peer *peer;
    struct plait_offer offer; /* a message that came whole has an eager one, with no token */
    /* Receives a payload that comes in pieces, into the bytes behind itself; or NULL. */
    struct plait_transfer *holder;
    /* Among the messages that are small enough to buffer, but whose senders had no credit. */
    struct plait_list starved_link;
    struct plait_table_entry offered; /* in its context's `offers`, if the key is not 0 */
    size_t payload_size;
    char payload[]; /* of an eager message that has no holder; or the offer's ticket */
};

/* Keep a message whose first `size` bytes are at `payload`. */
void plait_arrival_keep(struct plait_context *context, int process, const struct plait_offer *offer,
                        const void *payload, size_t size);

/* The message with this token, if no receive has matched it and it can be withdrawn; or NULL. */
struct plait_arrival *plait_arrival_offered(struct plait_context *context, int process,
                                            uint64_t token);

static inline void plait_arrival_unlist(struct plait_context *context,
                                        struct plait_arrival *arrival)
{
    if (arrival->offered.key)
        plait_table_remove(&context->offers, &arrival->offered);
    arrival->offered.key = 0;
}

/* Take the message out of its queue. */
static inline void plait_arrival_claim(struct plait_context *context, struct plait_arrival *arrival)
{
    plait_match_remove_unexpected(context, &arrival->queued);
    plait_arrival_unlist(context, arrival);
}

/* Give the message to a receive that has begun, and free the arrival. */
void plait_arrival_deliver(struct plait_arrival *arrival, struct plait_transfer *transfer);

/* Call when idle. A program may count on its small sends being buffered, and so be stuck. This
 * buffers more of them: at once if the whole job waits, else at a rate that falls as they pile up.
 * Past 64 MB it does so only for a program that is in a blocking call. True if it did. */
bool plait_arrivals_relieve(void);

/* For a concurrent thread: whether that call has anything to look at now. */
bool plait_arrivals_may_need_relief(void);

/* Whether relief is yet to come. */
bool plait_arrivals_are_starved(void);

/* Call when a wait has been idle for long. Only then does relief go on without limit. */
void plait_arrivals_note_blocking(void);

static inline struct plait_arrival *plait_arrival_of(struct plait_unexpected *message)
{
    return PLAIT_CONTAINER_OF(message, struct plait_arrival, queued);
}
