/* Where messages and receives meet. */
#include "engine/arrival.h"
#include "engine/inflow.h"
#include "engine/intercept.h"
#include "engine/ticket.h"

unsigned plait_intercepts;

static void describe(struct plait_transfer *transfer, const struct plait_envelope *envelope,
                     size_t size)
{
    transfer->stage = PLAIT_COMMITTED;
    transfer->source = envelope->source;
    transfer->tag = envelope->tag;
    transfer->message_size = size;
}

/* The oldest receive for this message, or NULL. */
PLAIT_ALWAYS_INLINE struct plait_transfer *receive_for(struct plait_context *context,
                                                       const struct plait_envelope *envelope)
{
    struct plait_posted *posted = plait_match_posted(context, envelope->source, envelope->tag);
    return posted ? PLAIT_CONTAINER_OF(posted, struct plait_transfer, posted) : NULL;
}

/* False if a probe is after this message. Looking for the next would only delay it. */
static PLAIT_NOINLINE bool keep_whole(struct plait_context *context,
                                      const struct plait_delivery *packet)
{
    const struct plait_envelope *envelope = packet->header;
    struct plait_offer offer = {.envelope = *envelope, .size = packet->size, .eager = true};
    plait_arrival_keep(context, packet->process, &offer, packet->payload, packet->size);
    if (!context->is_probed || !plait_matches(context->probed_source, context->probed_tag,
                                              envelope->source, envelope->tag))
        return true;
    context->is_probed = false;
    return false;
}

static void keep_offer(struct plait_context *context, const struct plait_delivery *packet)
{
    plait_arrival_keep(context, packet->process, packet->header, packet->payload, packet->size);
}

PLAIT_ALWAYS_INLINE void receive_whole(struct plait_transfer *transfer,
                                       const struct plait_delivery *packet)
{
    describe(transfer, packet->header, packet->size);
    plait_inflow_store(transfer, 0, packet->payload, packet->size);
    plait_credit_return(packet->process, plait_credit_for(packet->size));
    plait_transfer_finish(transfer);
}

static void receive_offer(struct plait_transfer *transfer, const struct plait_delivery *packet)
{
    const struct plait_offer *offer = packet->header;
    describe(transfer, &offer->envelope, offer->size);
    if (plait_unlikely(offer->has_ticket)) {
        plait_ticket_use(transfer, plait_peer_of(packet->process), offer, packet->payload);
        return;
    }
    plait_inflow_store(transfer, 0, packet->payload, packet->size);
    plait_inflow_start(transfer, plait_peer_of(packet->process), offer, packet->size,
                       offer->eager ? plait_credit_for(offer->size) : 0);
}

bool plait_on_whole(const struct plait_delivery *packet)
{
    const struct plait_envelope *envelope = packet->header;
    struct plait_context *context = plait_context_of(envelope->context);
    struct plait_transfer *transfer = receive_for(context, envelope);
    if (plait_unlikely(!transfer))
        return keep_whole(context, packet);
    plait_match_remove_posted(context, &transfer->posted);
    /* Once the receives have run out, the next message is better left until it has one. */
    bool more_wanted = !plait_list_is_empty(&context->posted);
    receive_whole(transfer, packet);
    return more_wanted;
}

/* Only a receive that cannot be complete before the packet is, since its payload may be lent. */
static struct plait_transfer *match_early(const struct plait_delivery *packet)
{
    const struct plait_offer *offer = packet->header;
    struct plait_transfer *transfer = plait_inflow_started_early(packet);
    if (transfer)
        return transfer;
    struct plait_context *context = plait_context_look_up(offer->envelope.context);
    if (!context)
        return NULL;
    plait_lock_if_concurrent(&context->lock);
    transfer = receive_for(context, &offer->envelope);
    bool matches = transfer && transfer->span.size >= offer->size &&
                   (transfer->concurrent || !plait_concurrent);
    if (matches)
        plait_match_remove_posted(context, &transfer->posted);
    plait_unlock(&context->lock);
    if (!matches)
        return NULL;
    describe(transfer, &offer->envelope, offer->size);
    plait_inflow_start_early(transfer, plait_peer_of(packet->process), offer, packet->size);
    return transfer;
}

void *plait_place_payload(unsigned handler, const struct plait_delivery *packet)
{
    struct plait_transfer *transfer = NULL;
    if (handler == PLAIT_PACKET_OFFER) {
        transfer = match_early(packet);
    } else if (handler == PLAIT_PACKET_PIECE) {
        transfer = plait_inflow_of(packet);
        /* Any other message may be in a holder, which a receive can take over at any time. */
        if (transfer && (!transfer->in.wants_receipt || transfer->in.end <= PLAIT_EAGER_BYTES))
            return NULL;
    }
    return transfer ? plait_inflow_place(transfer) : NULL;
}

bool plait_on_offer(const struct plait_delivery *packet)
{
    struct plait_transfer *matched = plait_inflow_started_early(packet);
    if (matched)
        return plait_inflow_take(matched, 0, packet);
    const struct plait_offer *offer = packet->header;
    struct plait_context *context = plait_context_of(offer->envelope.context);
    struct plait_transfer *transfer = receive_for(context, &offer->envelope);
    if (transfer) {
        plait_match_remove_posted(context, &transfer->posted);
        receive_offer(transfer, packet);
    } else {
        keep_offer(context, packet);
    }
    return true;
}

/* The payload of a matched message is copied without the context's lock. */
enum plait_uptake plait_take_message(unsigned handler, const struct plait_delivery *packet)
{
    const struct plait_envelope *envelope = packet->header; /* with which an offer begins */
    struct plait_context *context = plait_context_look_up(envelope->context);
    if (!context)
        return PLAIT_REFUSED;
    bool is_whole = handler == PLAIT_PACKET_WHOLE;
    plait_lock(&context->lock);
    struct plait_transfer *transfer = receive_for(context, envelope);
    if (!transfer || !transfer->concurrent) {
        enum plait_uptake uptake = transfer ? PLAIT_REFUSED : PLAIT_TAKEN;
        if (!transfer && !is_whole)
            keep_offer(context, packet);
        else if (!transfer && !keep_whole(context, packet))
            uptake = PLAIT_TAKEN_LAST;
        plait_unlock(&context->lock);
        return uptake;
    }
    plait_match_remove_posted(context, &transfer->posted);
    bool more_wanted = !plait_list_is_empty(&context->posted);
    plait_unlock(&context->lock);
    if (is_whole)
        receive_whole(transfer, packet);
    else
        receive_offer(transfer, packet);
    return more_wanted ? PLAIT_TAKEN : PLAIT_TAKEN_LAST;
}

bool plait_on_withdraw(const struct plait_delivery *packet)
{
    const struct plait_offer *offer = packet->header;
    struct plait_context *context = plait_context_open(offer->envelope.context);
    struct plait_arrival *arrival = plait_arrival_offered(context, packet->process, offer->token);
    if (arrival) {
        struct plait_peer *peer = arrival->peer;
        plait_arrival_claim(context, arrival);
        if (arrival->offer.eager)
            plait_credit_return(peer->process, plait_credit_for(arrival->offer.size));
        plait_arrival_discard(arrival);
        struct plait_reply reply = {.token = offer->token};
        plait_peer_notify(peer, PLAIT_PACKET_WITHDRAWN, &reply, sizeof reply);
    }
    plait_context_close(context);
    return true;
}

static void deliver(struct plait_arrival *arrival, struct plait_transfer *transfer)
{
    describe(transfer, &arrival->offer.envelope, arrival->offer.size);
    plait_arrival_deliver(arrival, transfer);
}

void plait_transfer_accept(struct plait_transfer *transfer, struct plait_arrival *arrival,
                           const struct plait_span *span)
{
    plait_transfer_begin(transfer, span);
    deliver(arrival, transfer);
}

bool plait_transfer_take_unexpected(struct plait_transfer *transfer, struct plait_context *context,
                                    int source, int tag)
{
    struct plait_unexpected *message = plait_match_unexpected(context, source, tag);
    if (!message)
        return false;
    plait_arrival_claim(context, plait_arrival_of(message));
    deliver(plait_arrival_of(message), transfer);
    return true;
}

void plait_transfer_cancel_receive(struct plait_transfer *transfer)
{
    if (transfer->stage != PLAIT_POSTED)
        return;
    plait_match_remove_posted(transfer->context, &transfer->posted);
    transfer->cancelled = true;
    plait_transfer_finish(transfer);
}

struct plait_sighting plait_transfer_probe(struct plait_context *context, int source, int tag,
                                           bool claim)
{
    struct plait_unexpected *message = plait_match_unexpected(context, source, tag);
    if (!message) {
        plait_context_note_vain_probe(context, source, tag);
        return (struct plait_sighting){0};
    }
    context->is_probed = false;
    struct plait_arrival *arrival = plait_arrival_of(message);
    if (claim)
        plait_arrival_claim(context, arrival);
    return (struct plait_sighting){arrival, message->source, message->tag, arrival->offer.size};
}
