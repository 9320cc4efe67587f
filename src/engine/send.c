/* The sender's half of the protocol. */
#include "engine/protocol.h"
#include "engine/standby.h"
#include "engine/ticket.h"
#include "transport/outbox.h"

/* Within a host, a message that would make only a few full pieces goes in shorter ones. */
enum { FEW_PIECES_BYTES = 6 * PLAIT_PACKET_PAYLOAD, SHORT_PIECE = 20 * 1024 };

/* A copy from main memory is up to a tenth quicker in longer ones. An exchange gains nothing. */
enum { MANY_PIECES_BYTES = 6 * 1024 * 1024 };

/* Packing overlaps with sending. This much and its headers fit one of the kernel's segments, of
 * which TCP sends a few in one call far sooner than singly. */
enum { PACKED_SEGMENT = 63 * 1024, PACKED_TCP_SEGMENTS = 3 };

/* A network reads the payload of an offer straight into place, but not that of a whole message. */
enum { PLACED_BYTES = 24 * 1024 };

/* After one that found no receive. */
enum { SKIPPED_ADVANCES = 32 };

static struct plait_transfer *transfer_of(struct plait_parcel *parcel)
{
    return PLAIT_CONTAINER_OF(parcel, struct plait_transfer, out.parcel);
}

/* A transport shows in the size of its packets: a ring's are the smallest, and TCP's the largest.
 */
static bool is_over_network(const struct plait_peer *peer)
{
    return peer->payload_limit > PLAIT_PACKET_PAYLOAD;
}

static bool is_over_tcp(const struct plait_peer *peer)
{
    return peer->payload_limit > PLAIT_EAGER_BYTES;
}

/* The next of the fewest equal pieces. `most` is a multiple of the cache line. */
PLAIT_ALWAYS_INLINE size_t even_share(size_t remaining, size_t most)
{
    if (remaining <= most)
        return remaining;
    return plait_round_up(remaining / ((remaining + most - 1) / most), PLAIT_CACHE_LINE);
}

/* Pieces that fill their shuttles leave no gaps, at which the reader's prefetcher would falter. */
static size_t shuttled_piece_size(size_t size, size_t remaining)
{
    if (size > PLAIT_EAGER_BYTES)
        return plait_min(remaining, PLAIT_PACKET_PAYLOAD);
    return remaining <= SHORT_PIECE ? remaining : PLAIT_SHUTTLE_BYTES;
}

/* Each piece costs a little, and the receiver idles until the first is there. */
static size_t piece_size(const struct plait_peer *peer, const struct plait_span *span,
                         size_t remaining)
{
    size_t segments = is_over_tcp(peer) ? PACKED_TCP_SEGMENTS : 1;
    if (is_over_network(peer)) /* there each costs a system call */
        return span->layout ? even_share(remaining, segments * PACKED_SEGMENT)
                            : plait_min(remaining, peer->payload_limit);
    if (!span->layout && span->size > SHORT_PIECE && plait_shuttles_are_used())
        return shuttled_piece_size(span->size, remaining);
    if (!span->layout)
        return span->size < FEW_PIECES_BYTES ? even_share(remaining, SHORT_PIECE)
                                             : plait_min(remaining, PLAIT_PACKET_PAYLOAD);
    size_t largest = PLAIT_PACKET_PAYLOAD;
    if (span->size < FEW_PIECES_BYTES)
        largest /= span->size < FEW_PIECES_BYTES / 2 ? 4 : 2;
    return even_share(remaining, largest);
}

static bool goes_whole(const struct plait_peer *peer, const struct plait_span *span)
{
    return piece_size(peer, span, span->size) == span->size && plait_has_credit(peer, span->size);
}

/* For a message that waits for its receipt. */
static size_t lent_piece_size(const struct plait_outflow *out, const struct plait_span *span,
                              size_t remaining)
{
    const struct plait_peer *peer = out->peer;
    if (span->layout)
        return piece_size(peer, span, remaining);
    size_t longest = plait_transport_lending_limit(peer->process);
    if (is_over_network(peer))
        return plait_min(remaining, longest);
    size_t size = piece_size(peer, span, remaining);
    /* Pieces that start on a line, as they do in the ring, come from main memory a tenth sooner. */
    size_t overhang = (uintptr_t)(span->base + out->sent + size) % PLAIT_CACHE_LINE;
    if (overhang > 0 && size < remaining && out->may_cut_anywhere)
        return size - overhang;
    bool is_bulk = span->size >= MANY_PIECES_BYTES && plait_peek(plait_peers.exchanging) == 0;
    return is_bulk && remaining >= longest ? longest : size;
}

static bool may_be_exchanging(const struct plait_outflow *out)
{
    if (plait_concurrent || plait_peers.exchanging > 0)
        return true;
    const struct plait_context *context = plait_context_look_up(out->envelope.context);
    return !context || !plait_list_is_empty(&context->posted);
}

/* Short pieces let the receiver start sooner, but in an exchange it has its own to write. */
static size_t unasked_piece_size(const struct plait_outflow *out, const struct plait_span *span,
                                 size_t remaining)
{
    if (!is_over_network(out->peer) && !span->layout && may_be_exchanging(out))
        return plait_min(remaining, PLAIT_PACKET_PAYLOAD);
    return piece_size(out->peer, span, remaining);
}

static bool needs_offer(const struct plait_peer *peer, const struct plait_span *span)
{
    return !goes_whole(peer, span) || (span->size >= PLACED_BYTES && is_over_tcp(peer));
}

static PLAIT_NOINLINE bool send_in_packet(const struct plait_peer *peer,
                                          struct plait_envelope envelope, char *base, size_t size,
                                          struct plait_layout *layout)
{
    struct plait_span span = {base, size, layout};
    struct plait_packet packet = plait_whole_packet(&envelope, &span);
    return !needs_offer(peer, &span) && plait_transport_send(peer->process, &packet);
}

bool plait_transfer_try_send_whole(int process, struct plait_envelope envelope, char *base,
                                   size_t size, struct plait_layout *layout)
{
    struct plait_peer *peer = plait_peer_of(process);
    if (!plait_list_is_empty(&peer->backlog) || !plait_has_credit(peer, size))
        return false;
    struct plait_span span = {base, size, layout};
    struct plait_packet packet = plait_whole_packet(&envelope, &span);
    if (!plait_transport_send_short(process, &packet) &&
        !send_in_packet(peer, envelope, base, size, layout))
        return false;
    peer->credit -= (int64_t)plait_credit_for(size);
    return true;
}

/* If an offer waited behind a whole turn, an exchange would go one way and then the other. */
static bool has_offer_waiting(const struct plait_peer *peer)
{
    const struct plait_ring_slot *next =
        plait_concurrent ? NULL : plait_transport_peek(peer->process, 1);
    return next && next->handler == PLAIT_PACKET_OFFER;
}

/* What is sent unasked goes in one turn: its receiver could not fetch the rest of it. */
static bool ends_turn(const struct plait_outflow *out, unsigned pieces)
{
    return out->wants_receipt && pieces > 0 &&
           (pieces == plait_pieces_sent_per_turn() || has_offer_waiting(out->peer));
}

static bool emit_pieces(struct plait_parcel *parcel)
{
    struct plait_transfer *transfer = transfer_of(parcel);
    struct plait_outflow *out = &transfer->out;
    for (unsigned turn = 0; out->sent < out->end; turn++) {
        struct plait_piece_header piece = {(uintptr_t)transfer, out->sent};
        size_t remaining = out->end - out->sent;
        struct plait_packet packet = {
            .handler = PLAIT_PACKET_PIECE,
            .header = &piece,
            .header_size = sizeof piece,
            .span = &transfer->span,
            .position = out->sent,
            .size = out->wants_receipt ? lent_piece_size(out, &transfer->span, remaining)
                                       : unasked_piece_size(out, &transfer->span, remaining),
            .lasting = out->wants_receipt,
            .in_exchange = plait_peek(plait_peers.exchanging) > 0,
            .can_wait = out->wants_receipt && !plait_list_is_empty(&out->peer->inflows)};
        if (ends_turn(out, turn) || !plait_parcel_send(out->peer->process, &packet))
            return false;
        out->sent += packet.size;
    }
    if (!out->wants_receipt)
        plait_transfer_finish(transfer);
    return true;
}

/* Asking first costs a round trip, which a message is spared if all of it can leave at once. */
static bool may_go_unasked(const struct plait_outflow *out, size_t size)
{
    if (size <= plait_eager_limit(out->peer->payload_limit))
        return true;
    /* In an exchange the other process needs its half of the room. */
    return size <= plait_transport_warm_room(out->peer->process) &&
           (size <= plait_ring_capacity / 2 || !may_be_exchanging(out));
}

static struct plait_offer offer_for(const struct plait_transfer *transfer)
{
    const struct plait_outflow *out = &transfer->out;
    const struct plait_span *span = &transfer->span;
    /* A receiver would have to hold back the receipt for a synchronous message in pieces. And this
     * process itself copies straight from the span. */
    bool eager = out->synchronous || out->peer->process == plait_peers.self
                     ? goes_whole(out->peer, span)
                     : may_go_unasked(out, span->size) && plait_has_credit(out->peer, span->size);
    struct plait_offer offer = {.envelope = out->envelope,
                                .token = (uintptr_t)transfer,
                                .size = span->size,
                                .address = span->layout ? 0 : (uintptr_t)span->base,
                                .eager = eager,
                                .synchronous = out->synchronous};
    if (plait_outbox_holds(span->base) && offer.address && !goes_whole(out->peer, span) &&
        plait_transport_is_near(out->peer->process)) {
        offer.in_outbox = true;
        offer.address = plait_outbox_address(span->base);
        offer.eager = false;
    }
    return offer;
}

static void count_offer(struct plait_peer *peer, size_t size)
{
    plait_count_up(&plait_peers.offers, 1);
    if (size >= PLAIT_STANDBY_BYTES && peer->long_offers++ == 0)
        plait_roster_append(&plait_peers.with_long_offers, &peer->offers_link);
}

static void discount_offer(struct plait_peer *peer, size_t size)
{
    plait_count_down(&plait_peers.offers, 1);
    int exchanging = plait_peek(plait_peers.exchanging);
    plait_poke(plait_peers.exchanging, exchanging > 0 ? exchanging - 1 : 0);
    if (size >= PLAIT_STANDBY_BYTES && --peer->long_offers == 0)
        plait_roster_remove(&peer->offers_link);
}

/* Of several offers in a row, the first hides the round trips of the others. */
static bool earns_advance(struct plait_peer *peer, const struct plait_offer *offer)
{
    if (!is_over_tcp(peer) || offer->eager || offer->size <= PLAIT_EAGER_BYTES || peer->advanced)
        return false;
    if (peer->advances_to_skip == 0)
        return true;
    peer->advances_to_skip--;
    return false;
}

/* The way that a message goes is chosen only when its turn has come, with the credit there is. */
static bool emit_first(struct plait_parcel *parcel)
{
    struct plait_transfer *transfer = transfer_of(parcel);
    struct plait_outflow *out = &transfer->out;
    const struct plait_span *span = &transfer->span;
    struct plait_offer offer = offer_for(transfer);
    struct plait_packet packet = plait_whole_packet(&offer.envelope, span);
    packet.lasting = packet.urgent = earns_advance(out->peer, &offer);
    if (out->synchronous || needs_offer(out->peer, span)) {
        packet.handler = PLAIT_PACKET_OFFER;
        packet.header_size = sizeof offer;
        packet.size = offer.eager ? unasked_piece_size(out, span, span->size) : 0;
    }
    if (packet.lasting) {
        packet.size = lent_piece_size(out, span, span->size);
        packet.in_exchange = plait_peek(plait_peers.exchanging) > 0;
    }
    out->sent = packet.size;
    struct plait_span ticket;
    if (plait_ticket_may_serve(span) && !goes_whole(out->peer, span) &&
        (ticket = plait_ticket_for(transfer)).size > 0) {
        offer.eager = false;
        offer.has_ticket = true;
        if (out->region) /* even on a GPU */
            offer.address = (uintptr_t)span->base;
        packet.span = &ticket;
        packet.size = ticket.size;
        out->sent = 0;
    }
    if (!plait_parcel_send(out->peer->process, &packet))
        return false;

    if (packet.lasting)
        out->peer->advanced = transfer;
    out->end = offer.eager ? span->size : 0;
    out->peer->credit -= (int64_t)plait_credit_for(out->end);
    out->wants_receipt = plait_offer_wants_receipt(&offer);
    transfer->stage = out->wants_receipt ? PLAIT_OFFERED : PLAIT_COMMITTED;
    if (out->wants_receipt)
        count_offer(out->peer, span->size);
    parcel->emit = emit_pieces;
    return emit_pieces(parcel);
}

bool plait_parcel_is_concurrent(const struct plait_parcel *parcel)
{
    return (parcel->emit == emit_first || parcel->emit == emit_pieces) &&
           PLAIT_CONTAINER_OF(parcel, struct plait_transfer, out.parcel)->concurrent;
}

void plait_transfer_send(struct plait_transfer *transfer, int process,
                         struct plait_envelope envelope, const struct plait_span *span,
                         bool synchronous)
{
    plait_transfer_begin(transfer, span);
    transfer->stage = PLAIT_UNSENT;
    transfer->message_size = span->size;
    struct plait_outflow *out = &transfer->out;
    out->parcel.emit = emit_first;
    out->peer = plait_peer_of(process);
    out->envelope = envelope;
    out->synchronous = synchronous;
    out->may_cut_anywhere = false;
    out->region = NULL;
    plait_peer_post(out->peer, &out->parcel);
}

static void finish_send(struct plait_transfer *transfer, bool cancelled)
{
    if (transfer->stage != PLAIT_UNSENT && transfer->out.wants_receipt)
        discount_offer(transfer->out.peer, transfer->span.size);
    plait_parcel_recall(&transfer->out.parcel);
    plait_region_close(transfer->out.region);
    if (transfer->out.peer->advanced == transfer)
        transfer->out.peer->advanced = NULL;
    transfer->cancelled = cancelled;
    plait_transfer_finish(transfer);
}

void plait_transfer_cancel_send(struct plait_transfer *transfer)
{
    if (transfer->stage == PLAIT_UNSENT) {
        finish_send(transfer, true);
    } else if (transfer->stage == PLAIT_OFFERED) {
        struct plait_offer offer = offer_for(transfer);
        plait_peer_notify(transfer->out.peer, PLAIT_PACKET_WITHDRAW, &offer, sizeof offer);
    }
}

bool plait_on_withdrawn(const struct plait_delivery *packet)
{
    finish_send(plait_transfer_named(packet->header), true);
    return true;
}

bool plait_on_fetch(const struct plait_delivery *packet)
{
    const struct plait_fetch *fetch = packet->header;
    const struct plait_reply *reply = &fetch->part;
    struct plait_transfer *transfer = plait_transfer_named(reply);
    transfer->out.may_cut_anywhere = fetch->may_cut_anywhere;
    transfer->stage = PLAIT_COMMITTED;
    if (reply->start < transfer->out.sent)
        transfer->out.peer->advances_to_skip = SKIPPED_ADVANCES;
    transfer->out.sent = reply->start;
    transfer->out.end = reply->end;
    plait_peer_post_bulk(transfer->out.peer, &transfer->out.parcel);
    /* Else both ends of an exchange would be busy with one direction, and then with the other. */
    return is_over_network(transfer->out.peer);
}

bool plait_on_received(const struct plait_delivery *packet)
{
    finish_send(plait_transfer_named(packet->header), false);
    /* After the last, the program may be about to post the receive for what follows. */
    return plait_peek(plait_peers.offers) > 0;
}

bool plait_on_credit(const struct plait_delivery *packet)
{
    plait_peer_of(packet->process)->credit += *(const int64_t *)packet->header;
    return true;
}
