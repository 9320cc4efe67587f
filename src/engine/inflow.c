#include "engine/inflow.h"

#include <stdalign.h>

#include "base/clock.h"
#include "engine/straight.h"
#include "layout/gpu/pipe.h"
#include "transport/outbox.h"

enum {
    /* A sender that is inside MPI answers well within this time. */
    PATIENCE_NANOSECONDS = 30 * 1000,
    /* Between reads of this size, the receiver looks whether the sender is back. */
    READ_BYTES = 1024 * 1024,
    /* A message this long would push itself out of the caches anyway. */
    UNCACHED_BYTES = 8 * 1024 * 1024,
    STAGING_BYTES = 64 * 1024,
    EXCHANGE_MEMORY = 32, /* sends; more than a stencil has neighbours */
};

static struct plait_list readable = PLAIT_LIST_EMPTY(readable); /* a roster */
static uint64_t stalled_since;                                  /* 0 after any sign of life */
static size_t pending;

bool plait_inflows_owe_fence;

void plait_credit_settle(struct plait_peer *peer)
{
    plait_credit_lend(peer, peer->owed);
}

void plait_credit_lend(struct plait_peer *peer, int64_t bytes)
{
    peer->owed -= bytes;
    plait_peer_mention(peer, PLAIT_PACKET_CREDIT, &bytes, sizeof bytes);
}

static struct plait_transfer *inflow_at(struct plait_list *link)
{
    return PLAIT_CONTAINER_OF(link, struct plait_transfer, in.link);
}

static void fetch(const struct plait_transfer *transfer, size_t start)
{
    const struct plait_inflow *in = &transfer->in;
    struct plait_fetch header = {{in->token, start, in->end}, !transfer->absorb};
    plait_peer_notify(in->peer, PLAIT_PACKET_FETCH, &header, sizeof header);
}

/* If another receipt is on its way, one packet of the network may carry both. */
static void give_receipt(const struct plait_inflow *in)
{
    struct plait_reply header = {.token = in->token};
    struct plait_list *others = &in->peer->inflows;
    if (!plait_list_is_empty(others) && inflow_at(others->previous)->in.wants_receipt)
        plait_peer_mention(in->peer, PLAIT_PACKET_RECEIVED, &header, sizeof header);
    else
        plait_peer_notify(in->peer, PLAIT_PACKET_RECEIVED, &header, sizeof header);
}

static void complete(struct plait_transfer *transfer)
{
    struct plait_inflow *in = &transfer->in;
    plait_list_remove(&in->link);
    if (!plait_roster_is_empty(&in->stall_link))
        plait_roster_remove(&in->stall_link);
    plait_count_down(&pending, 1);
    if (in->weight > 0)
        plait_inflow_note_time(in, PLAIT_THROUGH_RING);
    if (in->wants_receipt)
        give_receipt(in);
    plait_credit_return(in->peer->process, in->credit);
    plait_transfer_finish(transfer);
}

static bool needs_staging(const struct plait_transfer *transfer)
{
    /* After a take-over `end` may lie past the span, whose store drops the excess. */
    return transfer->span.layout || transfer->absorb || transfer->in.end > transfer->span.size;
}

/* Read the next part of the payload from the sender's memory. */
static bool read_some(struct plait_transfer *transfer)
{
    static alignas(PLAIT_CACHE_LINE) char staging[STAGING_BYTES];
    struct plait_inflow *in = &transfer->in;
    in->weight = 0;
    bool staged = needs_staging(transfer);
    size_t size = plait_min(in->end - in->received, staged ? sizeof staging : READ_BYTES);
    char *to = staged ? staging : transfer->span.base + in->received;
    if (!plait_transport_read(in->peer->process, to, in->address + in->received, size))
        return false;
    if (staged)
        plait_inflow_store(transfer, in->received, staging, size);
    in->received += size;
    return true;
}

/* What the time of emptying a ring counts for. In an exchange this core fills one too, which takes
 * longer, unless it has shuttles. So it does one way, but there going straight has a cost that is
 * not timed: it leaves lines in the other core's cache. */
static uint8_t ring_percent(bool is_exchange)
{
    if (plait_shuttles_are_used())
        return is_exchange ? 125 : 100;
    return is_exchange ? 245 : 115;
}

/* Returns as the next function does. */
static bool take_quicker_way(struct plait_transfer *transfer)
{
    struct plait_inflow *in = &transfer->in;
    /* Then this core has to fill a ring too, and the sender probably has a message to read. */
    bool is_exchange = plait_peek(plait_peers.exchanging) > 0;
    if (!in->peer->paces)
        in->peer->paces = plait_paces_create();
    in->pace = plait_pace_index(in->end, is_exchange);
    struct plait_choice choice = plait_pace_choose(in->peer->paces, in->pace, in->end);
    if (choice.way == PLAIT_STRAIGHT)
        return plait_straight_begin(transfer, !is_exchange);
    if (choice.is_timed)
        in->weight = ring_percent(is_exchange);
    return false;
}

/* Take what can be had without the ring, where that is the quicker way. True if the sender is
 * writing the rest. */
static bool help_oneself(struct plait_transfer *transfer, const struct plait_offer *offer)
{
    struct plait_inflow *in = &transfer->in;
    if (offer->in_outbox) {
        plait_inflow_store(transfer, 0, plait_outbox_bytes(offer->address), in->end);
        in->received = in->end;
    } else if (in->peer->process == plait_peers.self && !transfer->absorb) {
        const struct plait_transfer *send = (const struct plait_transfer *)(uintptr_t)in->token;
        plait_span_copy(&transfer->span, &send->span, in->end);
        in->received = in->end;
    } else if (in->address && in->received == 0 && !needs_staging(transfer) &&
               plait_transport_is_near(in->peer->process)) {
        if (!plait_peers.crowded)
            return plait_is_paced(in->end) && take_quicker_way(transfer);
        /* In a crowd the sender is probably not running, and two copies would share one core. */
        while (in->received < in->end && !plait_transport_reads_slowly() && read_some(transfer))
            continue;
    }
    return false;
}

static void begin(struct plait_transfer *transfer, struct plait_peer *peer,
                  const struct plait_offer *offer, size_t received, size_t credit)
{
    struct plait_inflow *in = &transfer->in;
    *in = (struct plait_inflow){
        .stall_link = PLAIT_LIST_EMPTY(in->stall_link),
        .peer = peer,
        .token = offer->token,
        .address = offer->address,
        .received = received,
        .end = offer->eager ? offer->size : plait_min(offer->size, transfer->span.size),
        .credit = credit,
        .wants_receipt = plait_offer_wants_receipt(offer),
    };
    plait_count_up(&pending, 1);
    if (!offer->eager)
        plait_poke(plait_peers.exchanging,
                   plait_peek(plait_peers.offers) > 0 ? EXCHANGE_MEMORY : 0);
    /* Pieces come in the order asked for, but those of an eager message come first. */
    if (offer->eager)
        plait_list_prepend(&peer->inflows, &in->link);
    else
        plait_list_append(&peer->inflows, &in->link);
}

void plait_inflow_finish_or_fetch(struct plait_transfer *transfer)
{
    struct plait_inflow *in = &transfer->in;
    if (in->received >= in->end) {
        complete(transfer);
        return;
    }
    fetch(transfer, in->received);
    if (in->address && plait_transport_is_near(in->peer->process))
        plait_roster_append(&readable, &in->stall_link);
    plait_poke(stalled_since, 0);
}

static void go_on(struct plait_transfer *transfer, const struct plait_offer *offer)
{
    if (offer->eager ? transfer->in.received >= transfer->in.end : !help_oneself(transfer, offer))
        plait_inflow_finish_or_fetch(transfer);
}

void plait_inflow_start(struct plait_transfer *transfer, struct plait_peer *peer,
                        const struct plait_offer *offer, size_t received, size_t credit)
{
    begin(transfer, peer, offer, received, credit);
    go_on(transfer, offer);
}

void plait_inflow_start_early(struct plait_transfer *transfer, struct plait_peer *peer,
                              const struct plait_offer *offer, size_t coming)
{
    begin(transfer, peer, offer, 0, offer->eager ? plait_credit_for(offer->size) : 0);
    plait_list_remove(&transfer->in.link);
    plait_list_prepend(&peer->inflows, &transfer->in.link);
    if (!offer->eager && coming < offer->size)
        fetch(transfer, coming);
}

struct plait_transfer *plait_inflow_started_early(const struct plait_delivery *packet)
{
    const struct plait_offer *offer = packet->header;
    struct plait_list *inflows = &plait_peer_of(packet->process)->inflows;
    return !plait_list_is_empty(inflows) && inflow_at(inflows->next)->in.token == offer->token
               ? inflow_at(inflows->next)
               : NULL;
}

static void on_read(void *transfer)
{
    complete(transfer);
}

void plait_inflow_start_reading(struct plait_transfer *transfer, struct plait_peer *peer,
                                const struct plait_offer *offer, const struct plait_pass *pass)
{
    begin(transfer, peer, offer, 0, 0);
    struct plait_move move = {.process = peer->process,
                              .is_on_gpu = plait_span_is_on_gpu(&transfer->span),
                              .local = transfer->span.base,
                              .address = offer->address,
                              .size = transfer->in.end,
                              .pass = pass,
                              .on_done = on_read,
                              .argument = transfer};
    if (transfer->absorb || !plait_span_has_no_holes(&transfer->span) || move.size == 0 ||
        !plait_remote_move(&move))
        go_on(transfer, offer);
}

static void replace(struct plait_list *old, struct plait_list *link)
{
    plait_roster_append(old, link);
    plait_roster_remove(old);
}

void plait_inflow_take_over(struct plait_transfer *transfer, struct plait_transfer *holder,
                            size_t credit)
{
    /* All but the links, one of which other threads may be changing. */
    const struct plait_inflow *in = &holder->in;
    transfer->in = (struct plait_inflow){.peer = in->peer,
                                         .token = in->token,
                                         .address = in->address,
                                         .received = in->received,
                                         .end = in->end,
                                         .credit = credit,
                                         .wants_receipt = in->wants_receipt};
    replace(&holder->in.link, &transfer->in.link);
    replace(&holder->in.stall_link, &transfer->in.stall_link);
    plait_inflow_store(transfer, 0, holder->span.base, holder->in.received);
}

static void store_piece(struct plait_transfer *transfer, const void *piece, size_t size)
{
    if (transfer->in.end >= UNCACHED_BYTES && !needs_staging(transfer)) {
        plait_copy_past_cache(transfer->span.base + transfer->in.received, piece, size);
        if (plait_concurrent || transfer->in.received + size >= transfer->in.end)
            plait_copy_fence();
        else
            plait_inflows_owe_fence = true;
    } else {
        plait_inflow_store(transfer, transfer->in.received, piece, size);
    }
}

struct plait_transfer *plait_inflow_of(const struct plait_delivery *packet)
{
    const uint64_t *token = packet->header;
    plait_list_for_each(link, &plait_peer_of(packet->process)->inflows) {
        struct plait_transfer *transfer = inflow_at(link);
        if (transfer->in.token == *token)
            return transfer;
    }
    return NULL;
}

void *plait_inflow_place(const struct plait_transfer *transfer)
{
    return needs_staging(transfer) ? NULL : transfer->span.base + transfer->in.received;
}

/* A peer that is kept waiting for this process's pieces has only its own to work at. */
static bool ends_turn(const struct plait_inflow *in)
{
    return in->peer->has_parcels && plait_transport_is_near(in->peer->process) &&
           in->received / PLAIT_PACKET_PAYLOAD % plait_pieces_taken_per_turn() == 0;
}

bool plait_inflow_take(struct plait_transfer *transfer, size_t position,
                       const struct plait_delivery *packet)
{
    struct plait_inflow *in = &transfer->in;
    size_t end = position + packet->size;
    if (end > in->received) { /* else the receive has read these bytes itself */
        const char *fresh = (const char *)packet->payload + (in->received - position);
        uint64_t began = in->weight > 0 ? plait_nanoseconds() : 0;
        if (fresh != plait_inflow_place(transfer))
            store_piece(transfer, fresh, end - in->received);
        if (began)
            in->nanoseconds += (plait_nanoseconds() - began) * in->weight / 100;
        in->received = end;
    }
    if (in->received < in->end)
        return !ends_turn(in);
    complete(transfer);
    return false; /* the next message may have no receive yet */
}

bool plait_on_piece(const struct plait_delivery *packet)
{
    const struct plait_piece_header *piece = packet->header;
    struct plait_transfer *transfer = plait_inflow_of(packet);
    if (plait_peek(stalled_since) != 0)
        plait_poke(stalled_since, 0);
    return !transfer || plait_inflow_take(transfer, piece->position, packet);
}

bool plait_inflows_are_stalled(void)
{
    if (plait_roster_is_empty(&readable))
        return false;
    uint64_t since = plait_peek(stalled_since), now = plait_nanoseconds();
    if (since == 0)
        plait_poke(stalled_since, now);
    return since != 0 && now - since >= PATIENCE_NANOSECONDS;
}

static PLAIT_NOINLINE bool hasten(void)
{
    if (!plait_inflows_are_stalled())
        return false;
    struct plait_transfer *transfer =
        PLAIT_CONTAINER_OF(readable.next, struct plait_transfer, in.stall_link);
    if (!read_some(transfer))
        plait_roster_remove(&transfer->in.stall_link);
    else if (transfer->in.received == transfer->in.end)
        complete(transfer);
    return true;
}

bool plait_inflows_hasten(void)
{
    return plait_unlikely(!plait_list_is_empty(&readable)) && hasten();
}

bool plait_inflows_pending(void)
{
    return pending > 0;
}
