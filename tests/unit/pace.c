/* Which way long messages take, given what each way costs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "engine/pace.h"

enum { SIZE = 120 * 1000, SLOW = 15 * 1000, QUICK = 10 * 1000, MANY = 10 * 1000 };
enum { RING_BYTES = 1024 * 1024 };

static struct plait_paces *paces;
static size_t ring_bytes;

static void start(void)
{
    free(paces);
    paces = plait_paces_create();
    ring_bytes = 0;
}

/* Returns how many of the messages went straight. The first after a change of way is slow, and so
 * is a ring until it has all its pages. */
static int receive(int messages, uint64_t ring, uint64_t straight)
{
    uint8_t index = plait_pace_index(SIZE, false);
    struct plait_pace *pace = &paces->of[index];
    int straight_ones = 0;
    for (enum plait_way last = pace->way; messages > 0; messages--) {
        struct plait_choice choice = plait_pace_choose(paces, index, SIZE);
        enum plait_way way = choice.way;
        uint64_t slowing = way == last ? 1 : 4;
        if (way == PLAIT_STRAIGHT)
            plait_pace_note(pace, way, SIZE, straight * slowing);
        else if (choice.is_timed)
            plait_pace_note(pace, way, SIZE, ring * (ring_bytes < RING_BYTES ? 10 : slowing));
        straight_ones += way == PLAIT_STRAIGHT;
        ring_bytes += way == PLAIT_STRAIGHT ? 0 : SIZE;
        last = way;
    }
    return straight_ones;
}

static void test_the_quicker_way_is_found_soon_and_seldom_left(void **state)
{
    (void)state;
    start();
    assert_int_equal(receive(15, SLOW, QUICK), 15);
    assert_in_range(receive(MANY, SLOW, QUICK), MANY * 99 / 100, MANY - 1);
    start();
    assert_int_equal(receive(36, QUICK, SLOW), 15);
    assert_in_range(receive(MANY, QUICK, SLOW), 1, MANY / 100);
}

static void test_a_far_slower_way_is_left_alone_after_one_trial(void **state)
{
    (void)state;
    start();
    receive(36, QUICK, 3ULL * QUICK);
    assert_int_equal(receive(500, QUICK, 3ULL * QUICK), 0);
}

static void test_a_straight_way_that_turns_slow_is_left_within_three_rounds(void **state)
{
    (void)state;
    for (int before = 1000; before < 2000; before++) {
        start();
        receive(before, SLOW, QUICK);
        assert_in_range(receive(15, SLOW, 2ULL * SLOW), 0, 9);
    }
}

static void test_one_slow_message_changes_nothing(void **state)
{
    (void)state;
    start();
    receive(MANY, SLOW, QUICK);
    int straight_ones = 0;
    for (int i = 0; i < 20; i++)
        straight_ones += receive(1, SLOW, 10ULL * QUICK) + receive(9, SLOW, QUICK);
    assert_in_range(straight_ones, 197, 200);
}

static void test_a_way_that_turns_quick_is_found_by_a_trial(void **state)
{
    (void)state;
    start();
    receive(MANY, QUICK, SLOW);
    assert_in_range(receive(MANY, QUICK, QUICK / 2), MANY * 9 / 10, MANY);
    assert_in_range(receive(MANY, QUICK / 4, QUICK / 2), 0, MANY / 10);
}

/* The same for windows of messages that all begin before any is noted. */
static int receive_in_windows(int windows, uint64_t ring, uint64_t straight)
{
    enum { WINDOW = 64 };
    uint8_t index = plait_pace_index(SIZE, false);
    int straight_ones = 0;
    for (; windows > 0; windows--) {
        struct plait_choice choices[WINDOW];
        for (int i = 0; i < WINDOW; i++)
            choices[i] = plait_pace_choose(paces, index, SIZE);
        for (int i = 0; i < WINDOW; i++) {
            bool is_straight = choices[i].way == PLAIT_STRAIGHT;
            if (is_straight || choices[i].is_timed)
                plait_pace_note(&paces->of[index], choices[i].way, SIZE,
                                is_straight ? straight : ring);
            straight_ones += is_straight;
        }
    }
    return straight_ones;
}

static void test_trials_cost_a_stream_no_more(void **state)
{
    (void)state;
    start();
    receive_in_windows(100, QUICK, SLOW);
    assert_in_range(receive_in_windows(1000, QUICK, SLOW), 1, 64 * 1000 / 100);
}

static void test_messages_that_are_never_noted_do_not_end_the_trials(void **state)
{
    (void)state;
    start();
    receive(MANY, QUICK, SLOW);
    for (int i = 0; i < MANY; i++)
        plait_pace_choose(paces, plait_pace_index(SIZE, false), SIZE);
    assert_in_range(receive(MANY, QUICK, QUICK / 2), MANY * 9 / 10, MANY);
}

static void test_every_message_has_a_pace(void **state)
{
    (void)state;
    for (size_t size = PLAIT_EAGER_BYTES + 1; plait_is_paced(size); size += size / 16) {
        assert_in_range(plait_pace_index(size, true), 0, PLAIT_PACES - 1);
        assert_int_not_equal(plait_pace_index(size, false), plait_pace_index(size, true));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_quicker_way_is_found_soon_and_seldom_left),
        cmocka_unit_test(test_a_far_slower_way_is_left_alone_after_one_trial),
        cmocka_unit_test(test_a_straight_way_that_turns_slow_is_left_within_three_rounds),
        cmocka_unit_test(test_one_slow_message_changes_nothing),
        cmocka_unit_test(test_a_way_that_turns_quick_is_found_by_a_trial),
        cmocka_unit_test(test_trials_cost_a_stream_no_more),
        cmocka_unit_test(test_messages_that_are_never_noted_do_not_end_the_trials),
        cmocka_unit_test(test_every_message_has_a_pace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
