/* Puts packets into other processes' rings. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/memory.h"
#include "transport/shm/route.h"

enum {
    /* Where rings are scarce, a peer earns one by sending this many packets. */
    PACKETS_TO_EARN_RING = 32,
    /* A line comes from a cache that two cores share in 20 to 60 ns, and otherwise in over 90. */
    DISTANT_NANOSECONDS = 75,
    MOST_VOTES = 3,
    /* A writer that resumed with fewer would soon look again, and hold the reader up each time. */
    RESUMING_SLOTS = PLAIT_RING_SLOTS / 4,
    SMALLEST_PIECE = 10 * 1024, /* of a long message, which needs all the room there is */
    FIRST_ROUND_BYTES = 16 * 1024,
    ROUNDS_TO_GROW = 128, /* by a factor of e */
};

/* A slot and its part of the data area, reserved and not yet filled. */
struct place {
    uint32_t slots;
    size_t offset;
    uint8_t payload_at; /* if it is in the data area */
};

struct plait_route *plait_routes;

void plait_writer_start(void)
{
    plait_routes = plait_alloc_zeroed((size_t)plait_segment.job_size, sizeof *plait_routes);
}

void plait_writer_grow(int before, int capacity)
{
    plait_express_partner = NULL;
    plait_routes =
        plait_extend(plait_routes, (size_t)before, (size_t)capacity, sizeof *plait_routes);
}

void plait_writer_stop(void)
{
    free(plait_routes);
    plait_routes = NULL;
}

/* Fetch the reader's position, and time the fetch to learn whether the two cores share a cache.
 * Topology cannot tell: a virtual machine's cores move about on their host. */
static void look_at_reader(struct plait_route *route)
{
    uint64_t start = plait_nanoseconds(), before = plait_nanoseconds();
    struct plait_ring_position read =
        atomic_load_explicit(&route->ring->read, memory_order_acquire);
    uint64_t after = plait_nanoseconds();
    if (read.slots == route->read.slots)
        return;
    route->read = read;
    if (after - before > before - start + DISTANT_NANOSECONDS)
        route->distant_votes += route->distant_votes < MOST_VOTES;
    else
        route->distant_votes -= route->distant_votes > 0;
    if (plait_cpu_is_amd())
        route->distance = route->distant_votes > MOST_VOTES / 2 ? PLAIT_DISTANT : PLAIT_CLOSE;
}

static bool lacks_bytes(const struct plait_route *route, struct plait_ring_position end)
{
    return end.bytes - route->read.bytes > plait_ring_capacity;
}

/* Each look takes a line from the reader, which then stalls for it. So one that has a full data
 * area to read is left alone for up to a third of the time that this takes. */
static bool may_look_again(const struct plait_route *route)
{
    enum { BYTES_PER_NANOSECOND = 200 };
    return plait_nanoseconds() - route->refused_at >= plait_ring_capacity / BYTES_PER_NANOSECOND;
}

/* For one more packet, which ends at `end`. */
PLAIT_ALWAYS_INLINE bool has_room(const struct plait_route *route, struct plait_ring_position end)
{
    return route->is_private
               ? route->written.slots != route->slots_limit && !lacks_bytes(route, end)
               : plait_ring_fits(end, route->read);
}

static PLAIT_NOINLINE bool find_room(struct plait_route *route, struct plait_ring_position end,
                                     size_t size)
{
    if (size > 0 && lacks_bytes(route, end) && !may_look_again(route))
        return false;
    look_at_reader(route);
    uint32_t limit = route->read.slots + PLAIT_RING_SLOTS;
    if (route->is_private && limit - route->written.slots >= RESUMING_SLOTS)
        route->slots_limit = limit;
    if (has_room(route, end))
        return true;
    if (lacks_bytes(route, end))
        route->refused_at = plait_nanoseconds();
    if (!atomic_load_explicit(&route->ring->writer_refused, memory_order_relaxed))
        atomic_store_explicit(&route->ring->writer_refused, true, memory_order_relaxed);
    return false;
}

/* A page costs as much as twenty small messages when it is first touched. So while the reader keeps
 * up, small payloads go round in the start of the data area. That part grows slowly to the whole,
 * which is quicker once it has its pages. */
static PLAIT_NOINLINE bool should_rewind(struct plait_route *route)
{
    uint32_t offset = (uint32_t)plait_ring_offset(route->written.bytes);
    look_at_reader(route);
    bool keeps_up = route->written.bytes - route->read.bytes <= offset / 4;
    route->round_bytes =
        keeps_up ? route->round_bytes + route->round_bytes / ROUNDS_TO_GROW : 2 * offset;
    return keeps_up;
}

/* Of a short payload for the data area: shuttles run out when they all go one way. */
static bool is_in_distant_stream(const struct plait_route *route, size_t size)
{
    return size <= PLAIT_SHORT_PAYLOAD && route->distance == PLAIT_DISTANT &&
           plait_route_wants_shuttle(route, size);
}

PLAIT_ALWAYS_INLINE bool reserve_privately(struct plait_route *route, size_t size,
                                           struct place *place)
{
    struct plait_ring_position end = route->written;
    *place = (struct place){.slots = end.slots, .payload_at = PLAIT_IN_DATA_AREA};
    bool rewinds = size > 0 && size < SMALLEST_PIECE &&
                   plait_ring_offset(end.bytes) >= route->round_bytes && should_rewind(route);
    if (plait_unlikely(rewinds)) {
        plait_ring_rewind(&end);
        place->payload_at = PLAIT_AT_START_OF_DATA_AREA;
    }
    place->offset = plait_ring_advance(&end, size);
    if (!rewinds && is_in_distant_stream(route, size)) {
        end.bytes += PLAIT_PAYLOAD_GAP;
        place->payload_at = PLAIT_BEFORE_GAP;
    }
    if (plait_unlikely(!has_room(route, end)) && !find_room(route, end, size))
        return false;
    route->written = end;
    return true;
}

static bool reserve_in_inbox(struct plait_route *route, size_t size, struct place *place)
{
    struct plait_ring *inbox = route->ring;
    for (;;) {
        /* Others may have taken the counters all the way round since this writer's last look. */
        struct plait_ring_position read = atomic_load(&inbox->read);
        struct plait_ring_position start = atomic_load(&inbox->reserved), end = start;
        *place = (struct place){.slots = start.slots, .payload_at = PLAIT_IN_DATA_AREA};
        place->offset = plait_ring_advance(&end, size);
        if (!plait_ring_fits(end, read) && !find_room(route, end, size))
            return false;
        if (atomic_compare_exchange_weak(&inbox->reserved, &start, end))
            return true;
    }
}

static size_t data_size(const struct plait_packet *packet)
{
    return packet->header_size + packet->size <= PLAIT_PACKET_INLINE ? 0 : packet->size;
}

/* Into lines that the reader has. */
static void pack_for_reader(const struct plait_route *route, const struct plait_packet *packet,
                            char *payload)
{
    const struct plait_span *span = packet->span;
    if (packet->size >= PLAIT_LONG_PAYLOAD && route->distance == PLAIT_DISTANT &&
        (span->layout || !plait_copy_overwrites(payload, span->base + packet->position)))
        plait_span_pack_past_cache(span, packet->position, payload, packet->size);
    else
        plait_span_pack(span, packet->position, payload, packet->size);
}

PLAIT_ALWAYS_INLINE void fill(struct plait_route *route, struct place place,
                              const struct plait_packet *packet)
{
    struct plait_ring_slot *slot = plait_ring_slot_at(route->ring, place.slots);
    bool is_inline = data_size(packet) == 0;
    char *payload = is_inline ? slot->body + packet->header_size : route->ring->data + place.offset;
    if (packet->size >= PLAIT_LONG_PAYLOAD)
        pack_for_reader(route, packet, payload);
    else if (packet->size > 0)
        plait_span_pack(packet->span, packet->position, payload, packet->size);
    plait_route_publish(route, place.slots, packet,
                        is_inline ? packet->header_size : place.payload_at, 0);
    if (!is_inline && route->is_private && packet->size < PLAIT_LONG_PAYLOAD)
        plait_route_prepare(route, packet->size);
}

static bool deserves_ring(const struct plait_route *route, int process)
{
    bool ring_for_everyone = plait_segment.rings == (unsigned)plait_segment.processes - 1;
    return process != plait_segment.self &&
           (ring_for_everyone || route->inbox_packets >= PACKETS_TO_EARN_RING) &&
           atomic_load(&route->mailbox->rings_claimed) < plait_segment.rings;
}

void plait_route_find_express(int process)
{
    struct plait_route *route = &plait_routes[process];
    if (!route->is_private || !route->way_back)
        return;
    bool is_lower = plait_segment.self < process;
    struct plait_ring *common = is_lower ? route->ring : route->way_back->ring;
    plait_express_open(route->way_back, common->express, 1 + is_lower);
    route->shuttles = route->way_back->shuttles;
    plait_shuttles_start(route->shuttles, common, is_lower);
}

/* The reader learns of the move through its inbox, after all that went that way before. */
static void move_to_ring(struct plait_route *route)
{
    struct place place;
    if (!reserve_in_inbox(route, 0, &place))
        return;
    uint64_t number = atomic_fetch_add(&route->mailbox->rings_claimed, 1);
    struct plait_packet notice = {
        .handler = PLAIT_MOVE_TO_RING, .header = &number, .header_size = sizeof number};
    /* The notice goes last, since another thread may at once receive a shuttle in answer. */
    struct plait_route to_inbox = *route;
    if (number < plait_segment.rings) {
        route->ring = plait_private_ring_of(route->mailbox, number);
        route->read = (struct plait_ring_position){0};
        route->round_bytes = FIRST_ROUND_BYTES;
        route->is_private = true;
        plait_route_find_express((int)(route - plait_routes));
    }
    fill(&to_inbox, place, &notice);
}

static PLAIT_NOINLINE bool reserve_without_ring(int process, size_t size, struct place *place)
{
    struct plait_route *route = &plait_routes[process];
    if (!route->mailbox) {
        route->mailbox = plait_mailbox_of(process);
        route->ring = plait_inbox_of(route->mailbox);
    }
    if (deserves_ring(route, process))
        move_to_ring(route);
    if (route->is_private)
        return reserve_privately(route, size, place);
    route->inbox_packets++;
    return reserve_in_inbox(route, size, place);
}

static size_t bytes_after(const struct plait_packet *packet)
{
    return packet->span->size - packet->position - packet->size;
}

static bool send_in_shuttle(struct plait_route *route, unsigned berth,
                            const struct plait_packet *packet)
{
    struct place place;
    if (!reserve_privately(route, 0, &place))
        return false;
    plait_shuttles_dispatch(route->shuttles, berth, packet->size, bytes_after(packet));
    unsigned number = berth % PLAIT_SHUTTLES;
    char *payload = plait_shuttle_bytes(route->shuttles, number);
    if (plait_route_outgrows(route, number, packet->size))
        pack_for_reader(route, packet, payload);
    else
        plait_span_pack(packet->span, packet->position, payload, packet->size);
    plait_route_publish(route, place.slots, packet, PLAIT_IN_SHUTTLE + berth, 0);
    return true;
}

PLAIT_ALWAYS_INLINE bool reserve(int process, size_t size, struct place *place)
{
    struct plait_route *route = &plait_routes[process];
    return plait_likely(route->is_private) ? reserve_privately(route, size, place)
                                           : reserve_without_ring(process, size, place);
}

/* Shuttles would only add to what a very long message sweeps through the caches. */
static PLAIT_NOINLINE bool send_in_whole_lines(int process, const struct plait_packet *packet)
{
    struct place place;
    if (!reserve(process, packet->size, &place))
        return false;
    const struct plait_route *route = &plait_routes[process];
    pack_for_reader(route, packet, route->ring->data + place.offset);
    struct plait_packet in_lines = *packet;
    in_lines.size /= PLAIT_CACHE_LINE;
    plait_route_publish(route, place.slots, &in_lines, PLAIT_IN_WHOLE_LINES, 0);
    return true;
}

bool plait_shm_send(int process, const struct plait_packet *packet)
{
    if (plait_unlikely(packet->size > PLAIT_PACKET_PAYLOAD))
        return send_in_whole_lines(process, packet);
    struct plait_route *route = &plait_routes[process];
    if (plait_route_wants_shuttle(route, packet->size)) {
        unsigned berth = plait_shuttle_find(route->shuttles, packet->size, bytes_after(packet));
        if (berth != PLAIT_NO_BERTH)
            return send_in_shuttle(route, berth, packet);
        /* A close core takes lines back in less time than it would wait. */
        if (packet->can_wait && route->distance != PLAIT_CLOSE &&
            plait_shuttles_are_away(route->shuttles))
            return false;
    }
    struct place place;
    bool reserved = reserve(process, data_size(packet), &place);
    if (plait_likely(reserved))
        fill(route, place, packet);
    return reserved;
}
