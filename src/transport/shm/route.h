/* route.h - a writer's way to one process, and the path of a packet that fits in one slot. */
#pragma once

#include "transport/shm/express.h"

enum { PLAIT_SLOTS_AHEAD = 16 };

/* Whether two cores share a cache. It is unknown except on AMD's processors, where it is known to
 * matter. */
enum plait_distance { PLAIT_UNKNOWN_DISTANCE, PLAIT_CLOSE, PLAIT_DISTANT };

/* See rhythm.h. */
struct plait_rest {
    uint16_t length;
    uint8_t until_trial;  /* waits */
    uint8_t prompt_waits; /* in a row, up to PLAIT_PROMPT_WAITS */
};

/* All zeros until the first packet. */
struct plait_route {
    struct plait_ring *ring;
    struct plait_mailbox *mailbox;
    struct plait_reader *way_back;      /* NULL until that process has a private ring here */
    struct plait_shuttles *shuttles;    /* NULL until both rings are private */
    struct plait_ring_position written; /* in a private ring */
    struct plait_ring_position read;    /* as last seen */
    uint64_t refused_at;                /* when the data area was last found full */
    uint32_t slots_limit;               /* `written.slots` may go up to here; equal in an inbox */
    uint32_t round_bytes;               /* of the data area, after which it may rewind */
    uint32_t line_end; /* `written.slots` after the latest packet that went by express.h */
    uint32_t inbox_packets;
    /* `written.slots` at the latest watch of rhythm.h, and at the latest before a poll. */
    uint32_t watched_after, lingered_after;
    struct plait_rest rest;
    uint8_t misses; /* after the latest rest */
    uint8_t distance, distant_votes;
    bool is_private;
    char gap[56]; /* so that threads with different routes share no line */
};

/* By process. */
extern PLAIT_HIDDEN struct plait_route *plait_routes;

/* Call when either ring between this process and that one has become private. */
void plait_route_find_express(int process);

/* Hand the reader a slot whose payload is in place. The slot's line is written in one burst, since
 * the reader takes it away each time that it looks. */
PLAIT_ALWAYS_INLINE void plait_route_publish(const struct plait_route *route, uint32_t slots,
                                             const struct plait_packet *packet, size_t payload_at,
                                             uint8_t token)
{
    struct plait_ring *ring = route->ring;
    struct plait_mailbox *mailbox = route->mailbox;
    struct plait_ring_slot *slot = plait_ring_slot_at(ring, slots);
    uint16_t self = (uint16_t)plait_segment.seat;
    for (size_t at = 0; at < packet->header_size; at += sizeof(uint64_t))
        memcpy(slot->body + at, (const char *)packet->header + at, sizeof(uint64_t));
    slot->handler = (uint8_t)packet->handler;
    slot->payload_at = (uint8_t)payload_at;
    slot->token = token;
    slot->source = self;
    slot->size = (uint16_t)packet->size;
    atomic_store_explicit(&slot->lap, plait_ring_lap(slots), memory_order_release);
    plait_doorbell_ring(mailbox);
    /* The next slot, so that one answer in an exchange is out before the reader looks for it; and
     * one further on, so that a stream never waits for a line. */
    plait_prefetch_for_writing(plait_ring_slot_at(ring, slots + 1));
    plait_prefetch_for_writing(plait_ring_slot_at(ring, slots + PLAIT_SLOTS_AHEAD));
}

static inline void plait_route_anticipate(int process)
{
    struct plait_route *route = &plait_routes[process];
    if (route->is_private)
        plait_prefetch_for_writing(plait_ring_slot_at(route->ring, route->written.slots));
}

/* A word whose memory begins with these bytes, which are 8 at most. */
PLAIT_ALWAYS_INLINE uint64_t plait_word_of(const char *bytes, size_t size)
{
    uint64_t word = 0;
    uint32_t half;
    if (size == sizeof word) {
        memcpy(&word, bytes, sizeof word);
    } else if (size >= sizeof half) {
        memcpy(&half, bytes + size - sizeof half, sizeof half);
        word = (uint64_t)half << 8 * (size - sizeof half);
        memcpy(&half, bytes, sizeof half);
        word |= half;
    } else {
        while (size-- > 0)
            word = word << 8 | (uint8_t)bytes[size];
    }
    return word;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "see plait_word_of()");

/* False unless the packet fits in a slot, and a private ring is known to have one free. */
PLAIT_ALWAYS_INLINE bool plait_route_send_small(int process, const struct plait_packet *packet)
{
    struct plait_route *route = &plait_routes[process];
    uint32_t slots = route->written.slots;
    if (packet->header_size + packet->size > PLAIT_PACKET_INLINE || slots == route->slots_limit ||
        (packet->span && packet->span->layout))
        return false;
    route->written.slots = slots + 1;
    char *payload = plait_ring_slot_at(route->ring, slots)->body + packet->header_size;
    const char *bytes = packet->size > 0 ? packet->span->base + packet->position : NULL;
    uint8_t token = 0;
    if (plait_express_fits(packet)) {
        uint64_t word = plait_word_of(bytes, packet->size);
        if (route->distance != PLAIT_CLOSE && route == plait_express_partner && !plait_concurrent &&
            route->way_back->tokens) {
            route->line_end = slots + 1;
            token = plait_express_write(route->way_back, slots, packet, word);
        }
        memcpy(payload, &word, sizeof word);
    } else {
        plait_copy_bytes(payload, bytes, packet->size);
    }
    plait_route_publish(route, slots, packet, packet->header_size, token);
    return true;
}

/* More payloads of this size are likely in a private ring, so fetch the lines for one. In a stream,
 * those of the very next would come too late, unless they are few. */
PLAIT_ALWAYS_INLINE void plait_route_prepare(const struct plait_route *route, size_t size)
{
    enum { PAYLOADS_AHEAD = 2 };
    struct plait_ring_position later = route->written;
    for (int skipped = 0; size > PLAIT_SHORT_PAYLOAD && skipped < PAYLOADS_AHEAD; skipped++)
        plait_ring_advance(&later, size);
    const char *payload = route->ring->data + plait_ring_offset(later.bytes);
    for (size_t at = 0; at < size; at += PLAIT_CACHE_LINE)
        plait_prefetch_for_writing(payload + at);
}

/* A reader polls a short payload in the data area together with its slot, and so may take its lines
 * from the writer. That pays for a few lines, and for more only between close cores in rhythm. */
static inline bool plait_route_wants_shuttle(const struct plait_route *route, size_t size)
{
    enum { FEW_LINES = 4 * PLAIT_CACHE_LINE };
    if (size <= FEW_LINES || !route->shuttles || !plait_shuttles_are_used())
        return false;
    return size > PLAIT_SHORT_PAYLOAD || route->distance == PLAIT_DISTANT ||
           route->watched_after != route->written.slots;
}

/* Whether most of a payload would go into lines of that shuttle that this core has not just read.
 */
static inline bool plait_route_outgrows(const struct plait_route *route, unsigned number,
                                        size_t size)
{
    return size > 2 * (size_t)plait_peek(route->shuttles->last_read[number]);
}

/* For the next function. One shuttle is here, and has room for the payload and its clearance. */
PLAIT_ALWAYS_INLINE bool plait_route_send_in_one(struct plait_route *route,
                                                 const struct plait_packet *packet, unsigned number)
{
    if (plait_route_outgrows(route, number, packet->size))
        return false;
    uint32_t slots = route->written.slots++;
    plait_shuttles_flip(&route->shuttles->went, (uint64_t)1 << number);
    plait_copy_vectors(plait_shuttle_bytes(route->shuttles, number),
                       packet->span->base + packet->position, packet->size);
    plait_route_publish(route, slots, packet, PLAIT_IN_SHUTTLE + number, 0);
    return true;
}

/* False unless the payload is one short run for a shuttle or the data area, and a private ring is
 * known to have room for it without rewinding. */
PLAIT_ALWAYS_INLINE bool plait_route_send_short(int process, const struct plait_packet *packet)
{
    struct plait_route *route = &plait_routes[process];
    struct plait_ring_position start = route->written, end = start;
    if (packet->size > PLAIT_SHUTTLE_BYTES - PLAIT_SHUTTLE_CLEARANCE ||
        packet->header_size + packet->size <= PLAIT_PACKET_INLINE || packet->span->layout ||
        start.slots == route->slots_limit)
        return false;
    if (plait_route_wants_shuttle(route, packet->size)) {
        uint64_t here = plait_shuttles_here(route->shuttles);
        if (here)
            return plait_route_send_in_one(route, packet, (unsigned)__builtin_ctzll(here));
        if (route->distance == PLAIT_DISTANT)
            return false;
    }
    if (packet->size >= PLAIT_LONG_PAYLOAD || plait_ring_offset(start.bytes) >= route->round_bytes)
        return false;
    size_t offset = plait_ring_advance(&end, packet->size);
    if (!plait_ring_fits(end, route->read))
        return false;
    route->written = end;
    plait_copy_vectors(route->ring->data + offset, packet->span->base + packet->position,
                       packet->size);
    plait_route_publish(route, start.slots, packet, PLAIT_IN_DATA_AREA, 0);
    plait_route_prepare(route, packet->size);
    return true;
}

/* Whether the latest packets both ways went by express.h, and the next one from there can. */
static inline bool plait_route_expects_express(const struct plait_route *route)
{
    const struct plait_reader *reader = route->way_back;
    return reader->last_token && reader->tokens != PLAIT_BOTH_TOKENS &&
           route->line_end == route->written.slots;
}
