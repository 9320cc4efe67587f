/* rhythm.h - waiting for an answer without getting in its way.
 *
 * A look that comes too early takes the slot's line from the writer, who has to fetch it back: the
 * line travels three times instead of once. So where answers come quickly and regularly, the reader
 * rests before its first look, for as long as makes most first looks succeed.
 *
 * A slow answer shows that the two processes are not in step, and the rest dwindles. A quick one
 * would go unnoticed, so now and then a trial does without the rest, and cuts it to that wait.
 *
 * While answers are prompt, a payload in a shuttle is fetched along with the first look, which
 * saves a trip. Otherwise that would take its lines from a writer who has yet to fill them. */
#pragma once

#include "transport/shm/route.h"

/* Between close cores a pause is as long as half a trip, so the first looks do without. */
enum { PLAIT_BRISK_LOOKS = 16, PLAIT_BRISK_GAP_TICKS = 2 };

enum {
    PLAIT_PROMPT_WAITS = 3,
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

static inline bool plait_rest_ends_in_answer(struct plait_rest rest)
{
    return rest.until_trial > 0 && rest.prompt_waits == PLAIT_PROMPT_WAITS;
}

/* In the ticks of plait_cpu_relax_for(). */
struct plait_tempo {
    unsigned look, trip;
    unsigned step; /* the longest wait of processes that are in step */
};

static inline struct plait_tempo plait_tempo_at(enum plait_distance distance)
{
    if (distance == PLAIT_CLOSE)
        return (struct plait_tempo){.look = 4, .trip = 8, .step = 128};
    if (distance == PLAIT_DISTANT)
        return (struct plait_tempo){.look = 8, .trip = 40, .step = 320};
    return (struct plait_tempo){.look = 8};
}

/* The rest was followed by so many looks in vain. */
static inline void plait_rest_adapt(struct plait_rest *rest, unsigned misses,
                                    enum plait_distance distance)
{
    struct plait_tempo tempo = plait_tempo_at(distance);
    unsigned waited = plait_rest_ticks(*rest) + misses * tempo.look;
    if (misses * tempo.look <= tempo.trip)
        rest->prompt_waits += rest->prompt_waits < PLAIT_PROMPT_WAITS;
    else if (rest->until_trial > 0)
        rest->prompt_waits = 0;
    if (rest->until_trial-- == 0) {
        rest->until_trial = PLAIT_WAITS_PER_TRIAL - 1;
        rest->length =
            (uint16_t)plait_min(rest->length, (size_t)(waited + tempo.trip) * PLAIT_REST_PER_TICK);
    } else if (misses == 0) {
        rest->length -= rest->length > 0;
    } else if (waited <= tempo.step) {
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

/* Whether a packet from that process comes within so many looks, at most 255, after a rest. */
PLAIT_ALWAYS_INLINE bool plait_rhythm_watch(struct plait_route *route, unsigned looks)
{
    if (looks <= 1 || route->watched_after == route->written.slots)
        return plait_route_watch(route, looks) < looks;
    route->watched_after = route->written.slots;
    /* There is time for this now, which there was not when the last answer came. */
    plait_rest_adapt(&route->rest, route->misses, route->distance);
    if (plait_rest_ticks(route->rest) > 0)
        plait_cpu_relax_for(plait_rest_ticks(route->rest));
    if (route->way_back->shuttled && plait_rest_ends_in_answer(route->rest))
        plait_reader_foresee(route->way_back);
    route->misses = (uint8_t)plait_route_watch(route, looks);
    return route->misses < looks;
}
