/* small.h - shortcuts for small packets within a host, whose whole cost is a few instructions. */
#pragma once

#include "transport/shm/rhythm.h"

/* As plait_transport_send(), which the caller tries next if this gives false. */
PLAIT_ALWAYS_INLINE bool plait_transport_send_small(int process, const struct plait_packet *packet)
{
    return plait_route_send_small(process, packet);
}

/* The same for a packet of up to a few kilobytes. */
PLAIT_ALWAYS_INLINE bool plait_transport_send_short(int process, const struct plait_packet *packet)
{
    return plait_route_send_short(process, packet);
}

/* A packet for the process is likely within some 50 ns. Its line can be on the way meanwhile. */
static inline void plait_transport_anticipate(int process)
{
    plait_route_anticipate(process);
}

/* How many bytes can be written for the process at the speed of this core's own cache. */
static inline size_t plait_transport_warm_room(int process)
{
    const struct plait_shuttles *shuttles = plait_routes[process].shuttles;
    return shuttles && plait_shuttles_are_used() ? plait_shuttles_room(shuttles) : 0;
}

/* Whether that process has a ring of its own here, without which it cannot be peeked at. */
static inline bool plait_transport_can_peek(int process)
{
    return plait_routes[process].way_back;
}

/* Taking one process's next packet without a poll. Not for concurrent threads, nor in a handler.
 * Peeking gives its slot, if that can be seen within so many looks; else NULL. Once taken, a packet
 * is valid until it is released, before which nothing may poll. */
PLAIT_ALWAYS_INLINE const struct plait_ring_slot *plait_transport_peek(int process, unsigned looks)
{
    struct plait_route *route = &plait_routes[process];
    struct plait_reader *reader = route->way_back;
    if (!reader)
        return NULL;
    plait_express_partner = route;
    bool came = plait_route_expects_express(route) ? plait_express_watch(reader, looks)
                                                   : plait_rhythm_watch(route, looks);
    return came ? reader->next : NULL;
}

/* Call before each poll of a wait, which is for this process unless that is -1. If its answer may
 * come sooner than a poll would end, this waits for it. Not for concurrent threads. */
static inline void plait_transport_linger(int process)
{
    struct plait_route *route =
        process >= 0 && plait_routes[process].way_back ? &plait_routes[process] : NULL;
    plait_express_partner = route;
    if (!route)
        return;
    if (plait_route_expects_express(route)) {
        if (!plait_express_watch(route->way_back, 2 * PLAIT_EXPRESS_LOOKS))
            route->way_back->last_token = 0;
    } else if (route->distance == PLAIT_CLOSE && route->lingered_after != route->written.slots) {
        route->lingered_after = route->written.slots;
        plait_route_watch(route, PLAIT_BRISK_LOOKS);
    }
}

/* Whether any process but this one has a packet here. */
bool plait_transport_has_other_packets(int process);

PLAIT_ALWAYS_INLINE struct plait_delivery plait_transport_take(int process)
{
    return plait_reader_take(plait_routes[process].way_back);
}

PLAIT_ALWAYS_INLINE void plait_transport_release(int process)
{
    plait_reader_release(plait_routes[process].way_back);
    plait_reader_tell_of_room(plait_routes[process].way_back, process);
}
