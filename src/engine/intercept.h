/* intercept.h - a blocking receive's shortcut. With nothing queued it watches its sender's ring for
 * a moment and uses the message where it lies, so that it is never posted or matched.
 *
 *     struct plait_delivery message;
 *     if (plait_intercept(process, context, source, tag, least, most, &message)) {
 *         ... use message.payload ...
 *         plait_intercept_end(&message);
 *     } else {
 *         ... receive in the usual way ...
 *     }
 *
 * Not for concurrent threads, nor inside the engine. */
#pragma once

#include "engine/inflow.h"

enum {
    /* A microsecond or two, during which nothing else moves on. */
    PLAIT_INTERCEPT_LOOKS = 48,
    /* One receive in so many goes the usual way if its poll could serve other processes. */
    PLAIT_INTERCEPTS_PER_POLL = 32,
    /* In a crowd that poll finds all of a collective's other messages, and has to keep them. */
    PLAIT_CROWDED_INTERCEPTS_PER_POLL = 256,
};

extern PLAIT_HIDDEN unsigned plait_intercepts;

/* In wait.c. Give up the core once or twice, unless the process has a packet here or soon will.
 * Other threads may come in meanwhile. */
void plait_yield_to(int process);

PLAIT_ALWAYS_INLINE bool plait_has_nothing_queued(const struct plait_context *context)
{
    return plait_list_is_empty(&context->posted) && plait_list_is_empty(&context->unexpected) &&
           plait_list_is_empty(&plait_peers.with_parcels);
}

/* The next packet from `process`, or NULL if it is not there in time or may not be taken so. */
PLAIT_ALWAYS_INLINE const struct plait_ring_slot *
plait_watch_for(int process, const struct plait_context *context)
{
    if (!plait_has_nothing_queued(context))
        return NULL;
    unsigned looks = PLAIT_INTERCEPT_LOOKS, period = PLAIT_INTERCEPTS_PER_POLL;
    if (plait_unlikely(plait_peers.crowded)) {
        plait_yield_to(process);
        if (!plait_has_nothing_queued(context))
            return NULL;
        looks = 1;
        period = PLAIT_CROWDED_INTERCEPTS_PER_POLL;
    }
    if (plait_unlikely((++plait_intercepts & (period - 1)) == 0) && plait_has_other_work(process))
        return NULL;
    return plait_transport_peek(process, looks);
}

/* That packet if it is a whole message that matches, of `least` to `most` bytes; else NULL. It
 * stays in its ring, and begins with its envelope. `source` is no wildcard. */
PLAIT_ALWAYS_INLINE const struct plait_ring_slot *
plait_watch_for_message(int process, const struct plait_context *context, int source, int tag,
                        size_t least, size_t most)
{
    const struct plait_ring_slot *slot = plait_watch_for(process, context);
    if (!slot || slot->handler != PLAIT_PACKET_WHOLE || slot->size < least || slot->size > most)
        return NULL;
    const struct plait_envelope *envelope = (const void *)slot->body;
    if (envelope->context != context->entry.key || envelope->source != source ||
        (envelope->tag != tag && tag != PLAIT_ANY_TAG))
        return NULL;
    return slot;
}

/* Take such a message. Its header is its envelope. */
PLAIT_ALWAYS_INLINE bool plait_intercept(int process, const struct plait_context *context,
                                         int source, int tag, size_t least, size_t most,
                                         struct plait_delivery *message)
{
    if (!plait_watch_for_message(process, context, source, tag, least, most))
        return false;
    *message = plait_transport_take(process);
    message->process = process;
    return true;
}

PLAIT_ALWAYS_INLINE void plait_intercept_end(const struct plait_delivery *message)
{
    plait_transport_release(message->process);
    plait_credit_return(message->process, plait_credit_for(message->size));
}
