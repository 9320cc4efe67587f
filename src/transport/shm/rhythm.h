/* rhythm.h - waiting for an answer without getting in its way.
 *
 * A look that comes too early takes the slot's line from the writer, who has to fetch it back: the
 * line travels three times instead of once. So where answers come quickly and regularly, the reader
 * rests before its first look, for as long as makes most first looks succeed.
 *
 * A slow answer shows that the two processes are not in step, and the rest dwindles. A quick one
 * would go unnoticed, so now and then a trial does without the rest, and cuts it to that wait. */
#pragma once

#include "transport/shm/route.h"

/* In the ticks of plait_cpu_relax_for(). */
enum { PLAIT_TICKS_PER_LOOK = 8, PLAIT_CLOSE_TRIP_TICKS = 8, PLAIT_DISTANT_TRIP_TICKS = 40 };

/* Between close cores a pause is as long as half a trip, so the first looks do without. */
enum { PLAIT_BRISK_LOOKS = 16, PLAIT_BRISK_GAP_TICKS = 2, PLAIT_TICKS_PER_BRISK_LOOK = 4 };

enum {
    PLAIT_TRIPS_IN_STEP = 8, /* the longest such wait */
    /* A prime, so that it falls on each wait of a program's loop in turn. */
    PLAIT_WAITS_PER_TRIAL = 23,
    /* A rest's length shrinks by 1 after a hit, so it settles where one look in seven is early. */
    PLAIT_REST_PER_TICK = 16,
    PLAIT_REST_PER_EARLY_LOOK = 6,
    PLAIT_REST_DWINDLES_BY = 16,
};

static inline unsigned plait_rest_ticks(struct plait_rest rest)
{
    return rest.until_trial > 0 ? rest.length / PLAIT_REST_PER_TICK : 0;
}

static inline unsigned plait_ticks_per_look(enum plait_distance distance)
{
    return distance == PLAIT_CLOSE ? PLAIT_TICKS_PER_BRISK_LOOK : PLAIT_TICKS_PER_LOOK;
}

/* The rest was followed by so many looks in vain. */
static inline void plait_rest_adapt(struct plait_rest *rest, unsigned misses,
                                    enum plait_distance distance)
{
    unsigned trip = distance == PLAIT_DISTANT ? PLAIT_DISTANT_TRIP_TICKS
                    : distance == PLAIT_CLOSE ? PLAIT_CLOSE_TRIP_TICKS
                                              : 0;
    unsigned waited = plait_rest_ticks(*rest) + misses * plait_ticks_per_look(distance);
    if (rest->until_trial-- == 0) {
        rest->until_trial = PLAIT_WAITS_PER_TRIAL - 1;
        rest->length =
            (uint16_t)plait_min(rest->length, (size_t)(waited + trip) * PLAIT_REST_PER_TICK);
    } else if (misses == 0) {
        rest->length -= rest->length > 0;
    } else if (waited <= PLAIT_TRIPS_IN_STEP * trip) {
        rest->length += PLAIT_REST_PER_EARLY_LOOK;
    } else {
        rest->length -= rest->length / PLAIT_REST_DWINDLES_BY;
    }
}

/* How many of so many looks are in vain. That process has a private ring here. */
PLAIT_ALWAYS_INLINE unsigned plait_route_watch(const struct plait_route *route, unsigned looks)
{
    unsigned misses = 0;
    while (!plait_reader_look(route->way_back) && ++misses < looks) {
        if (route->distance == PLAIT_CLOSE && misses <= PLAIT_BRISK_LOOKS)
            plait_cpu_relax_for(PLAIT_BRISK_GAP_TICKS);
        else
            plait_cpu_relax();
    }
    return misses;
}

/* Whether a packet from that process comes within so many looks, after a rest. */
PLAIT_ALWAYS_INLINE bool plait_rhythm_watch(struct plait_route *route, unsigned looks)
{
    bool is_answer = looks > 1 && route->watched_after != route->written.slots;
    if (is_answer && plait_rest_ticks(route->rest) > 0)
        plait_cpu_relax_for(plait_rest_ticks(route->rest));
    unsigned misses = plait_route_watch(route, looks);
    if (is_answer) {
        route->watched_after = route->written.slots;
        plait_rest_adapt(&route->rest, misses, route->distance);
    }
    return misses < looks;
}
