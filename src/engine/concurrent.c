#include "engine/concurrent.h"

#include "engine/active.h"
#include "engine/arrival.h"
#include "engine/inflow.h"

bool plait_concurrent_try_send(int process, struct plait_envelope envelope,
                               const struct plait_span *span)
{
    struct plait_peer *peer = plait_peer_of(process);
    struct plait_packet packet = plait_whole_packet(&envelope, span);
    plait_lock(peer->lock);
    bool sent =
        (!peer->has_parcels && plait_transport_send_small(process, &packet)) ||
        plait_transfer_try_send_whole(process, envelope, span->base, span->size, span->layout);
    plait_unlock(peer->lock);
    return sent;
}

void plait_concurrent_send(struct plait_transfer *transfer, int process,
                           struct plait_envelope envelope, const struct plait_span *span,
                           bool synchronous)
{
    struct plait_peer *peer = plait_peer_of(process);
    plait_lock(peer->lock);
    if (plait_lacks_credit(peer, span->size)) {
        plait_unlock(peer->lock);
        plait_progress_without_tasks();
        plait_lock(peer->lock);
    }
    /* Held back, since it may free the transfer. */
    void (*on_done)(struct plait_transfer *) = transfer->on_done;
    transfer->on_done = NULL;
    plait_transfer_send(transfer, process, envelope, span, synchronous);
    transfer->on_done = on_done;
    transfer->concurrent = true;
    if (transfer->done && on_done)
        on_done(transfer);
    plait_concurrent_end_sending(process);
}

void plait_concurrent_end_sending(int process)
{
    struct plait_peer *peer = plait_peer_of(process);
    bool is_queued = peer->has_parcels;
    plait_unlock(peer->lock);
    if (is_queued) /* a thread that sleeps may have to send the rest */
        plait_transport_ring(plait_peers.self);
}

struct plait_sighting plait_concurrent_probe(struct plait_context *context, int source, int tag,
                                             bool claim)
{
    plait_lock(&context->lock);
    struct plait_sighting found = plait_transfer_probe(context, source, tag, claim);
    plait_unlock(&context->lock);
    return found;
}

/* The sender of such a message is owed neither credit nor a receipt. */
static bool leaves_peer_alone(size_t size, bool wants_receipt)
{
    return plait_credit_for(size) == 0 && !wants_receipt;
}

void plait_concurrent_accept(struct plait_transfer *transfer, struct plait_arrival *arrival,
                             const struct plait_span *span)
{
    if (leaves_peer_alone(arrival->offer.size, plait_offer_wants_receipt(&arrival->offer))) {
        plait_transfer_accept(transfer, arrival, span);
        return;
    }
    struct plait_peer *peer = arrival->peer;
    plait_lock(peer->lock);
    plait_transfer_accept(transfer, arrival, span);
    transfer->concurrent = true;
    plait_unlock(peer->lock);
}

void plait_concurrent_receive(struct plait_transfer *transfer, struct plait_context *context,
                              int source, int tag, const struct plait_span *span)
{
    plait_lock(&context->lock);
    struct plait_arrival *arrival = plait_list_is_empty(&context->unexpected)
                                        ? NULL
                                        : plait_transfer_probe(context, source, tag, true).arrival;
    if (!arrival) {
        plait_transfer_begin(transfer, span);
        plait_transfer_post(transfer, context, source, tag);
        transfer->concurrent = true;
    }
    plait_unlock(&context->lock);
    if (arrival)
        plait_concurrent_accept(transfer, arrival, span);
}

static enum plait_uptake take_for(const struct plait_transfer *transfer,
                                  plait_packet_handler *handle, const struct plait_delivery *packet)
{
    if (transfer && !transfer->concurrent)
        return PLAIT_REFUSED;
    return handle(packet) ? PLAIT_TAKEN : PLAIT_TAKEN_LAST;
}

enum plait_uptake plait_concurrent_take(unsigned handler, const struct plait_delivery *packet)
{
    switch (handler) {
    case PLAIT_PACKET_WHOLE:
        return plait_take_message(handler, packet);
    case PLAIT_PACKET_OFFER:
        return plait_inflow_started_early(packet)
                   ? take_for(plait_inflow_started_early(packet), plait_on_offer, packet)
                   : plait_take_message(handler, packet);
    case PLAIT_PACKET_FETCH:
        return take_for(plait_transfer_named(packet->header), plait_on_fetch, packet);
    case PLAIT_PACKET_RECEIVED:
        return take_for(plait_transfer_named(packet->header), plait_on_received, packet);
    case PLAIT_PACKET_PIECE:
        return take_for(plait_inflow_of(packet), plait_on_piece, packet);
    case PLAIT_PACKET_WRITE:
        return take_for(plait_transfer_named(packet->header), plait_on_write, packet);
    case PLAIT_PACKET_WRITTEN:
        return take_for(plait_inflow_of(packet), plait_on_written, packet);
    case PLAIT_PACKET_CREDIT:
        return take_for(NULL, plait_on_credit, packet);
    case PLAIT_PACKET_ACTIVE:
        return plait_active_take(packet);
    default:
        return PLAIT_REFUSED;
    }
}

static enum plait_uptake take(unsigned handler, const struct plait_delivery *packet)
{
    if (handler == PLAIT_PACKET_WHOLE && leaves_peer_alone(packet->size, false))
        return plait_take_message(handler, packet);
    struct plait_peer *peer = plait_peer_of(packet->process);
    plait_lock(peer->lock);
    enum plait_uptake uptake = plait_concurrent_take(handler, packet);
    plait_unlock(peer->lock);
    return uptake;
}

struct plait_lock *plait_concurrent_lock_of(int process)
{
    return plait_peer_of(process)->lock;
}

static bool may_emit(const struct plait_parcel *parcel)
{
    return plait_parcel_is_concurrent(parcel) || plait_active_parcel_is_concurrent(parcel);
}

struct plait_effort plait_concurrent_progress(void)
{
    struct plait_effort effort = plait_transport_poll_concurrently(take);
    if (!plait_roster_is_empty(&plait_peers.with_parcels))
        plait_peers_flush_concurrently(may_emit, &effort);
    if (!effort.moved)
        effort.refused |= plait_inflows_are_stalled() || plait_arrivals_may_need_relief();
    return effort;
}
