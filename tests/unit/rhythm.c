/* How long a reader rests before it looks for an answer. Answers come at made-up times. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../random.h"
#include "transport/shm/rhythm.h"

enum { WAITS = 5000 };

struct outcome {
    unsigned rest;
    int hits;
    int ticks_lost; /* resting after the answer had come */
};

/* Each answer comes from `least` to `most` ticks after its wait begins. */
static struct outcome wait_often(unsigned rest, enum plait_distance distance, int least, int most)
{
    struct random random = random_start((uint64_t)most);
    struct outcome outcome = {.rest = rest};
    for (int wait = 0; wait < WAITS; wait++) {
        int ticks = (int)outcome.rest / PLAIT_REST_PER_TICK;
        int comes = random_between(&random, least, most), early = comes - ticks;
        unsigned misses = early > 0 ? (unsigned)(early - 1) / PLAIT_TICKS_PER_LOOK + 1 : 0;
        outcome.hits += misses == 0;
        outcome.ticks_lost += misses == 0 ? ticks - (comes > 0 ? comes : 0) : 0;
        outcome.rest = plait_rest_after(outcome.rest, misses, distance);
        assert_in_range(outcome.rest, 0, PLAIT_DISTANT_STEP_TICKS * PLAIT_REST_PER_TICK);
    }
    return outcome;
}

static void test_regular_answers_are_mostly_found_by_the_first_look(void **state)
{
    (void)state;
    for (int ticks = 4; ticks <= PLAIT_DISTANT_STEP_TICKS * 3 / 4; ticks++) {
        bool is_close = ticks <= PLAIT_CLOSE_STEP_TICKS * 3 / 4;
        struct outcome outcome =
            wait_often(0, is_close ? PLAIT_CLOSE : PLAIT_DISTANT, ticks - 2, ticks + 2);
        assert_in_range(outcome.hits, WAITS * 3 / 4, WAITS);
        assert_in_range(outcome.ticks_lost, 0, 3 * WAITS);
    }
}

/* As between ranks that compute for a microsecond or more, of which either may be the later. */
static void test_irregular_answers_lose_under_a_tick_each(void **state)
{
    (void)state;
    for (int spread = 1000; spread <= 100000; spread *= 10) {
        assert_in_range(wait_often(0, PLAIT_CLOSE, -spread, spread).ticks_lost, 0, WAITS);
        assert_in_range(wait_often(0, PLAIT_DISTANT, -spread, spread).ticks_lost, 0, WAITS);
    }
}

static void test_the_rest_ends_when_answers_are_there_already_or_slow(void **state)
{
    (void)state;
    unsigned rest = wait_often(0, PLAIT_DISTANT, 150, 150).rest;
    assert_in_range(rest / PLAIT_REST_PER_TICK, 149, 151);
    assert_int_equal(wait_often(rest, PLAIT_DISTANT, 0, 0).rest, 0);
    assert_int_equal(wait_often(rest, PLAIT_DISTANT, 900, 900).rest / PLAIT_REST_PER_TICK, 0);
    assert_int_equal(wait_often(rest, PLAIT_CLOSE, 200, 200).rest / PLAIT_REST_PER_TICK, 0);
}

static void test_there_is_no_rest_at_an_unknown_distance(void **state)
{
    (void)state;
    assert_int_equal(wait_often(0, PLAIT_UNKNOWN_DISTANCE, 10, 10).rest, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_regular_answers_are_mostly_found_by_the_first_look),
        cmocka_unit_test(test_irregular_answers_lose_under_a_tick_each),
        cmocka_unit_test(test_the_rest_ends_when_answers_are_there_already_or_slow),
        cmocka_unit_test(test_there_is_no_rest_at_an_unknown_distance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
