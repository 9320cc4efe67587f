/* How long a reader rests before it looks for an answer. Answers come at made-up times. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../random.h"
#include "transport/shm/rhythm.h"

enum { WAITS = 10000 };

static const struct plait_rest none;

struct outcome {
    struct plait_rest rest;
    int hits;
    int foreseen, foreseen_too_early; /* by more than a trip */
    int ticks_lost;                   /* resting after the answer had come */
};

/* Each answer comes from `least` to `most` ticks after its wait begins. */
static struct outcome wait_often(struct plait_rest rest, enum plait_distance distance, int least,
                                 int most)
{
    struct random random = random_start((uint64_t)most);
    struct outcome outcome = {.rest = rest};
    for (int wait = 0; wait < WAITS; wait++) {
        int ticks = (int)plait_rest_ticks(outcome.rest);
        int comes = random_between(&random, least, most), early = comes - ticks;
        unsigned misses = early > 0 ? (unsigned)(early - 1) / plait_tempo_at(distance).look + 1 : 0;
        outcome.hits += misses == 0;
        if (plait_rest_ends_in_answer(outcome.rest)) {
            outcome.foreseen++;
            outcome.foreseen_too_early += early > (int)plait_tempo_at(distance).trip;
        }
        outcome.ticks_lost += misses == 0 ? ticks - (comes > 0 ? comes : 0) : 0;
        plait_rest_adapt(&outcome.rest, misses, distance);
        assert_in_range(plait_rest_ticks(outcome.rest), 0, plait_tempo_at(PLAIT_DISTANT).step);
    }
    return outcome;
}

static void test_regular_answers_are_mostly_found_by_the_first_look(void **state)
{
    (void)state;
    for (int ticks = 4; ticks <= (int)plait_tempo_at(PLAIT_DISTANT).step * 3 / 4; ticks++) {
        bool is_close = ticks <= (int)plait_tempo_at(PLAIT_CLOSE).step * 3 / 4;
        struct outcome outcome =
            wait_often(none, is_close ? PLAIT_CLOSE : PLAIT_DISTANT, ticks - 2, ticks + 2);
        assert_in_range(outcome.hits, WAITS * 7 / 10, WAITS);
        assert_in_range(outcome.ticks_lost, 0, 3 * WAITS);
    }
}

/* As between ranks that compute for a microsecond or more, of which either may be the later. */
static void test_irregular_answers_lose_under_a_tick_each(void **state)
{
    (void)state;
    for (int spread = 1000; spread <= 100000; spread *= 10) {
        assert_in_range(wait_often(none, PLAIT_CLOSE, -spread, spread).ticks_lost, 0, WAITS);
        assert_in_range(wait_often(none, PLAIT_DISTANT, -spread, spread).ticks_lost, 0, WAITS);
    }
}

static void test_the_rest_ends_when_answers_are_there_already_or_slow(void **state)
{
    (void)state;
    struct plait_rest rest = wait_often(none, PLAIT_DISTANT, 150, 150).rest;
    assert_in_range(rest.length / PLAIT_REST_PER_TICK, 149, 151);
    assert_int_equal(wait_often(rest, PLAIT_DISTANT, 0, 0).rest.length, 0);
    assert_in_range(wait_often(rest, PLAIT_DISTANT, 900, 900).rest.length, 0, PLAIT_REST_PER_TICK);
    assert_in_range(wait_often(rest, PLAIT_CLOSE, 200, 200).rest.length, 0, PLAIT_REST_PER_TICK);
}

/* Without trials, each quick wait would come to take as long as the slow one. */
static void test_a_slow_answer_holds_up_quick_ones_by_little_more_than_a_trip(void **state)
{
    (void)state;
    struct plait_tempo tempo = plait_tempo_at(PLAIT_DISTANT);
    unsigned slow = tempo.step * 3 / 4;
    for (int period = 2; period <= 6; period++) {
        struct plait_rest rest = none;
        for (int wait = 0; wait < WAITS; wait++) {
            unsigned ticks = plait_rest_ticks(rest);
            assert_in_range(ticks, 0, tempo.trip * 5 / 4);
            plait_rest_adapt(&rest, wait % period ? 0 : (slow - ticks) / tempo.look, PLAIT_DISTANT);
        }
    }
}

static void test_payloads_are_foreseen_only_while_answers_are_prompt(void **state)
{
    (void)state;
    struct outcome regular = wait_often(none, PLAIT_CLOSE, 48, 52);
    assert_in_range(regular.foreseen, WAITS * 9 / 10, WAITS);
    assert_int_equal(regular.foreseen_too_early, 0);
    assert_in_range(wait_often(regular.rest, PLAIT_CLOSE, 900, 900).foreseen, 0, 1);
    assert_in_range(wait_often(none, PLAIT_CLOSE, -1000, 1000).foreseen_too_early, 0, WAITS / 10);
}

static void test_there_is_no_rest_at_an_unknown_distance(void **state)
{
    (void)state;
    assert_int_equal(wait_often(none, PLAIT_UNKNOWN_DISTANCE, 10, 10).rest.length, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_regular_answers_are_mostly_found_by_the_first_look),
        cmocka_unit_test(test_irregular_answers_lose_under_a_tick_each),
        cmocka_unit_test(test_the_rest_ends_when_answers_are_there_already_or_slow),
        cmocka_unit_test(test_a_slow_answer_holds_up_quick_ones_by_little_more_than_a_trip),
        cmocka_unit_test(test_payloads_are_foreseen_only_while_answers_are_prompt),
        cmocka_unit_test(test_there_is_no_rest_at_an_unknown_distance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
