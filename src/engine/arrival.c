#include "engine/arrival.h"

#include "base/clock.h"
#include "engine/holders.h"
#include "engine/inflow.h"
#include "engine/ticket.h"

enum {
    LOOK_NANOSECONDS = 200 * 1000,         /* between looks at whether the whole job waits */
    RELIEF_NANOSECONDS = 10 * 1000 * 1000, /* otherwise, before each relief ... */
    BYTES_PER_DELAY = 4 * 1024 * 1024,     /* ... and again for each this much that is held */
    /* A program that only tests may be about to receive. It gets no more than this. */
    UNBLOCKED_BYTES = 64 * 1024 * 1024,
};

static struct plait_list starved = PLAIT_LIST_EMPTY(starved); /* a roster */
static uint64_t starved_since;                                /* 0 after any of them was received */
static uint64_t last_look;
static size_t bytes_held; /* apart from the smallest payloads */
static bool is_blocked;   /* since the last relief */

static void count_held(size_t size, bool is_held)
{
    if (plait_credit_for(size) > 0)
        plait_count_up(&bytes_held, is_held ? size : -size);
}

/* A token is an aligned address in its sender. */
static uint64_t key_of(int process, uint64_t token)
{
    enum { TOKEN_BITS = 45 };
    return token / 8 + ((uint64_t)process << TOKEN_BITS);
}

static void hold(struct plait_arrival *arrival, const void *first_piece, size_t size)
{
    struct plait_transfer *holder = plait_holder_take(sizeof *holder + arrival->offer.size);
    struct plait_span bytes = plait_span_of_bytes(holder + 1, arrival->offer.size);
    holder->on_done = NULL;
    holder->absorb = NULL;
    plait_transfer_begin(holder, &bytes);
    holder->concurrent = true;
    plait_inflow_store(holder, 0, first_piece, size);
    arrival->holder = holder;
    count_held(arrival->offer.size, true);
    plait_inflow_start(holder, arrival->peer, &arrival->offer, size, 0);
}

static bool has_payload(const struct plait_arrival *arrival)
{
    return arrival->offer.eager || arrival->holder;
}

/* A process only offers itself what it would send to another unasked, but must buffer it alike. */
static bool is_own_medium_message(int process, const struct plait_offer *offer)
{
    return process == plait_peers.self && !offer->eager && !offer->synchronous &&
           offer->size <= PLAIT_EAGER_BYTES && plait_peek(bytes_held) < UNBLOCKED_BYTES;
}

void plait_arrival_keep(struct plait_context *context, int process, const struct plait_offer *offer,
                        const void *payload, size_t size)
{
    bool is_whole = offer->eager && size == offer->size;
    size_t kept = is_whole || offer->has_ticket ? size : 0;
    struct plait_arrival *arrival = plait_holder_take(sizeof *arrival + kept);
    arrival->payload_size = kept;
    plait_copy_bytes(arrival->payload, payload, kept);
    arrival->peer = plait_peer_of(process);
    arrival->offer = *offer;
    arrival->holder = NULL;
    plait_list_init(&arrival->starved_link);
    plait_match_add_unexpected(context, &arrival->queued, offer->envelope.source,
                               offer->envelope.tag);
    arrival->offered.key = 0;
    if (is_own_medium_message(process, offer)) {
        hold(arrival, NULL, 0);
        return;
    }
    if (plait_offer_wants_receipt(offer))
        plait_table_insert(&context->offers, &arrival->offered, key_of(process, offer->token));
    if (is_whole) {
        count_held(size, true);
    } else if (offer->eager) {
        hold(arrival, payload, size);
    } else if (offer->size <= PLAIT_EAGER_BYTES && !offer->synchronous) {
        plait_roster_append(&starved, &arrival->starved_link);
    }
}

struct plait_arrival *plait_arrival_offered(struct plait_context *context, int process,
                                            uint64_t token)
{
    struct plait_table_entry *entry;
    while ((entry = plait_table_find(&context->offers, key_of(process, token)))) {
        struct plait_arrival *arrival = PLAIT_CONTAINER_OF(entry, struct plait_arrival, offered);
        if (!arrival->holder)
            return arrival->peer->process == process ? arrival : NULL;
        /* Relief has fetched it, and its sender may have used the token again. */
        plait_arrival_unlist(context, arrival);
    }
    return NULL;
}

void plait_arrival_discard(struct plait_arrival *arrival)
{
    if (has_payload(arrival))
        count_held(arrival->offer.size, false);
    if (!plait_roster_is_empty(&arrival->starved_link)) {
        plait_poke(starved_since, 0);
        plait_roster_remove(&arrival->starved_link);
    }
    if (arrival->holder)
        plait_holder_give_back(arrival->holder, sizeof *arrival->holder + arrival->offer.size);
    plait_holder_give_back(arrival, sizeof *arrival + arrival->payload_size);
}

void plait_arrival_deliver(struct plait_arrival *arrival, struct plait_transfer *transfer)
{
    const struct plait_offer *offer = &arrival->offer;
    struct plait_transfer *holder = arrival->holder;
    size_t credit = offer->eager ? plait_credit_for(offer->size) : 0;
    if (holder && !holder->done) {
        plait_inflow_take_over(transfer, holder, credit);
    } else if (!has_payload(arrival) && offer->has_ticket) {
        plait_ticket_use(transfer, arrival->peer, offer, arrival->payload);
    } else if (!has_payload(arrival)) {
        plait_inflow_start(transfer, arrival->peer, offer, 0, 0);
    } else {
        plait_inflow_store(transfer, 0, holder ? holder->span.base : arrival->payload, offer->size);
        if (offer->synchronous) {
            plait_inflow_start(transfer, arrival->peer, offer, offer->size, credit);
        } else {
            plait_credit_return(arrival->peer->process, credit);
            plait_transfer_finish(transfer);
        }
    }
    plait_arrival_discard(arrival);
}

bool plait_arrivals_are_starved(void)
{
    return !plait_roster_is_empty(&starved);
}

bool plait_arrivals_may_need_relief(void)
{
    return plait_arrivals_are_starved() && plait_nanoseconds() - last_look >= LOOK_NANOSECONDS;
}

void plait_arrivals_note_blocking(void)
{
    plait_poke(is_blocked, plait_arrivals_are_starved());
}

static PLAIT_NOINLINE bool relief_is_due(void)
{
    uint64_t now = plait_nanoseconds();
    if (starved_since == 0)
        starved_since = last_look = now;
    if (now - last_look < LOOK_NANOSECONDS)
        return false;
    last_look = now;
    uint64_t waited = now - starved_since;
    if (bytes_held >= UNBLOCKED_BYTES && !is_blocked)
        return false;
    return waited > (1 + bytes_held / BYTES_PER_DELAY) * RELIEF_NANOSECONDS ||
           plait_transport_others_asleep();
}

static PLAIT_NOINLINE void relieve(void)
{
    size_t limit = bytes_held + PLAIT_CREDIT_BYTES;
    plait_list_for_each(link, &starved) {
        struct plait_arrival *arrival =
            PLAIT_CONTAINER_OF(link, struct plait_arrival, starved_link);
        plait_roster_remove(link);
        hold(arrival, NULL, 0);
        /* A sender in a loop of blocking sends shows only one at a time. One that offers from its
         * outbox does not lack credit, and would only hoard it. */
        if (plait_list_is_empty(&starved) && !arrival->offer.in_outbox)
            plait_credit_lend(arrival->peer, PLAIT_CREDIT_BYTES);
        if (bytes_held >= limit)
            break;
    }
    starved_since = 0;
    is_blocked = false;
}

bool plait_arrivals_relieve(void)
{
    if (plait_likely(plait_list_is_empty(&starved)) || !relief_is_due())
        return false;
    relieve();
    return true;
}
