/* Which sends over TCP wait for others. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "transport/merging.h"

enum { MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND };

struct program {
    struct plait_merging merging;
    struct plait_streak streak;
    uint64_t now;
};

/* Make sends `gap` apart, compute for `delay`, and wait. Returns how many were held back. */
static int run(struct program *program, int sends, uint64_t gap, uint64_t delay)
{
    int held = 0;
    for (int i = 0; i < sends; i++) {
        program->now += gap;
        held += plait_merging_is_rapid(&program->merging, &program->streak) ||
                plait_merging_send(&program->merging, &program->streak, program->now);
    }
    plait_merging_pause(&program->merging, program->now += delay);
    return held;
}

static void test_a_program_that_computes_after_sending_is_not_delayed(void **state)
{
    (void)state;
    struct program program = {0};
    for (int i = 0; i < 100; i++) {
        assert_int_equal(run(&program, 3, 100, MILLISECOND), 0);
        assert_int_equal(run(&program, 10, 50ULL * MICROSECOND, 0), 0);
        assert_int_equal(run(&program, 10, 100, MILLISECOND), 7);
    }
}

static void test_a_habit_is_trusted_until_it_is_broken(void **state)
{
    (void)state;
    struct program program = {0};
    for (int i = 0; i < 20; i++)
        run(&program, 2, 100, 100);
    assert_int_equal(run(&program, 2, 100, MILLISECOND), 2);
    for (int i = 0; i < 8; i++)
        assert_int_equal(run(&program, 2, 100, 100), 0);
    assert_int_equal(run(&program, 2, 100, 100), 2);
}

static void test_a_habit_that_is_often_broken_seldom_delays(void **state)
{
    (void)state;
    struct program program = {0};
    int delays = 0;
    while (program.now < 10000ULL * MILLISECOND) {
        for (int i = 0; i < 20; i++)
            run(&program, 2, 100, 100);
        delays += run(&program, 2, 100, MILLISECOND) > 0;
    }
    assert_in_range(delays, 50, 55);
}

static void test_a_new_phase_is_trusted_sooner_but_not_for_ever(void **state)
{
    (void)state;
    struct program program = {0};
    int delays = 0;
    for (int phase = 0; phase < 10; phase++) {
        for (int i = 0; i < 20; i++)
            run(&program, 2, 100, 100);
        delays += run(&program, 1, 100, MILLISECOND);
    }
    assert_int_equal(delays, 4);
}

static void test_sends_that_skip_the_clock_do_not_hide_a_habit(void **state)
{
    (void)state;
    for (uint64_t gap = 50; gap < 2ULL * MICROSECOND; gap += 50) {
        struct program program = {0};
        for (int sends = 4; sends < 30; sends++)
            run(&program, sends, gap, 100);
        assert_int_equal(run(&program, 20, gap, 100), 20);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_program_that_computes_after_sending_is_not_delayed),
        cmocka_unit_test(test_a_habit_is_trusted_until_it_is_broken),
        cmocka_unit_test(test_a_habit_that_is_often_broken_seldom_delays),
        cmocka_unit_test(test_a_new_phase_is_trusted_sooner_but_not_for_ever),
        cmocka_unit_test(test_sends_that_skip_the_clock_do_not_hide_a_habit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
