/* rhythm.h - waiting for an answer without getting in its way.
 *
 * A look that comes too early takes the slot's line from the writer, who has to fetch it back: the
 * line travels three times instead of once. So where answers come quickly and regularly, the reader
 * rests before its first look, for as long as makes most first looks succeed. A slow answer shows
 * that the two processes are not in step, and the rest dwindles. */
#pragma once

#include "transport/shm/route.h"

/* In the ticks of plait_cpu_relax_for(). */
enum {
    PLAIT_TICKS_PER_LOOK = 8,
    /* The longest wait that is in step: six to eight trips of a line. */
    PLAIT_CLOSE_STEP_TICKS = 64,
    PLAIT_DISTANT_STEP_TICKS = 240,
};

/* A rest shrinks by 1 after each hit, so it settles where one first look in seven is early. */
enum { PLAIT_REST_PER_TICK = 16, PLAIT_REST_PER_EARLY_LOOK = 6, PLAIT_REST_DWINDLES_BY = 8 };

/* The next rest, after one that so many looks in vain have followed. */
static inline unsigned plait_rest_after(unsigned rest, unsigned misses,
                                        enum plait_distance distance)
{
    if (misses == 0)
        return rest - (rest > 0);
    unsigned in_step = distance == PLAIT_DISTANT ? PLAIT_DISTANT_STEP_TICKS
                       : distance == PLAIT_CLOSE ? PLAIT_CLOSE_STEP_TICKS
                                                 : 0;
    if (rest / PLAIT_REST_PER_TICK + misses * PLAIT_TICKS_PER_LOOK <= in_step)
        return rest + PLAIT_REST_PER_EARLY_LOOK;
    return rest - rest / PLAIT_REST_DWINDLES_BY;
}

/* Whether a packet from that process comes within so many looks. It has a private ring here. */
PLAIT_ALWAYS_INLINE bool plait_rhythm_watch(struct plait_route *route, unsigned looks)
{
    bool is_answer = looks > 1 && route->watched_after != route->written.slots;
    if (is_answer && route->rest >= PLAIT_REST_PER_TICK)
        plait_cpu_relax_for(route->rest / PLAIT_REST_PER_TICK);
    unsigned misses = 0;
    while (!plait_reader_look(route->way_back) && ++misses < looks)
        plait_cpu_relax();
    if (is_answer) {
        route->watched_after = route->written.slots;
        route->rest = (uint16_t)plait_rest_after(route->rest, misses, route->distance);
    }
    return misses < looks;
}
