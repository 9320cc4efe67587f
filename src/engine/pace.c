#include "engine/pace.h"

#include "base/memory.h"

enum {
    SHORTEST_KIND_BYTES = 256 * 1024,
    /* The first does not count, since it moves lines from cache to cache. The others add up: a
     * program may send fresh and old data in turn. */
    ROUND_MESSAGES = 3,
    /* Between trials. With the most, they cost under one percent. */
    FEWEST_ROUNDS = 16,
    MOST_ROUNDS = 256,
    /* The largest ring. Kinds up to that of this size go straight at first. */
    FRESH_RING_BYTES = 1024 * 1024,
    FIRST_ROUNDS = 4,
};

uint8_t plait_pace_index(size_t size, bool is_exchange)
{
    uint8_t index = is_exchange;
    for (size_t bound = SHORTEST_KIND_BYTES; size > bound && index + 2 < PLAIT_PACES; bound *= 3)
        index += 2;
    return index;
}

/* A ring's new pages cost several times a copy, which a pair with few long messages is spared. */
struct plait_paces *plait_paces_create(void)
{
    struct plait_paces *paces = plait_alloc_zeroed(1, sizeof *paces);
    for (int index = 0; index <= plait_pace_index(FRESH_RING_BYTES, true); index++)
        paces->of[index] = (struct plait_pace){
            .way = PLAIT_STRAIGHT, .best = PLAIT_STRAIGHT, .rounds_to_trial = FIRST_ROUNDS};
    return paces;
}

static enum plait_way other_than(enum plait_way way)
{
    return way == PLAIT_STRAIGHT ? PLAIT_THROUGH_RING : PLAIT_STRAIGHT;
}

/* Enough for the next trial of the slower way to cost one percent, if it is as slow again. */
static void put_off_trial(struct plait_pace *pace, size_t least_rounds)
{
    float loss = pace->cost[other_than(pace->best)] / pace->cost[pace->best] - 1;
    size_t rounds = plait_max(least_rounds, FEWEST_ROUNDS);
    if (100 * loss > (float)rounds)
        rounds = 100 * loss < MOST_ROUNDS ? (size_t)(100 * loss) : MOST_ROUNDS;
    pace->rounds_to_trial = pace->rounds_between_trials = plait_min(rounds, MOST_ROUNDS);
}

static void end_round(struct plait_pace *pace)
{
    enum plait_way best = pace->best, other = other_than(best);
    bool is_beaten = pace->cost[other] > 0 && pace->cost[other] < pace->cost[best];
    /* One slow round may be an interrupt's. */
    pace->is_in_doubt = is_beaten && pace->way == best && !pace->is_in_doubt;
    if (is_beaten && !pace->is_in_doubt) {
        pace->best = other;
        put_off_trial(pace, 0);
    } else if (pace->way == other) {
        put_off_trial(pace, 4 * (size_t)pace->rounds_between_trials);
    }
    pace->messages = pace->begun = 0;
    pace->way = pace->rounds_to_trial > 0 ? pace->best : other_than(pace->best);
    pace->rounds_to_trial -= pace->rounds_to_trial > 0;
}

static void count(struct plait_pace *pace)
{
    if (++pace->messages == ROUND_MESSAGES)
        end_round(pace);
}

void plait_pace_note(struct plait_pace *pace, enum plait_way way, size_t size, uint64_t nanoseconds)
{
    if (way != pace->way)
        return;
    float cost = (float)(nanoseconds + 1) / (float)size;
    pace->cost[way] = pace->messages <= 1 ? cost : pace->cost[way] + cost;
    count(pace);
}

struct plait_choice plait_pace_choose(struct plait_paces *paces, uint8_t index, size_t size)
{
    struct plait_pace *pace = &paces->of[index];
    /* New pages would make the ring look far slower than it is. */
    if (pace->way == PLAIT_THROUGH_RING && paces->ring_bytes < FRESH_RING_BYTES) {
        paces->ring_bytes += size;
        return (struct plait_choice){.way = PLAIT_THROUGH_RING};
    }
    /* In a stream, many more begin before a round's own have been timed. */
    if (pace->begun++ >= ROUND_MESSAGES)
        return (struct plait_choice){.way = pace->best};
    /* Timing each piece costs too much to do other than in a trial, or just before one. */
    struct plait_choice choice = {pace->way, pace->way != pace->best || pace->rounds_to_trial == 0};
    if (choice.way == PLAIT_THROUGH_RING && !choice.is_timed)
        count(pace);
    return choice;
}
