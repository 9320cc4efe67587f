/* When the network's thread is to look in. The polls' times are made up, and the timer is a double.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/timerfd.h>

#include <cmocka.h>

#include "transport/tcp/alarm.h"

enum { MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND, SECOND = 1000 * MILLISECOND };

enum { TICK = 4 * MILLISECOND };

static uint64_t now, due_at;
static int dear_settings; /* of a timer that may be the processor's next */

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
int clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = (struct timespec){(time_t)(now / SECOND), (long)(now % SECOND)};
    return 0;
}

int timerfd_settime(int fd, int flags, const struct itimerspec *wanted, struct itimerspec *former)
{
    (void)fd, (void)flags, (void)former;
    dear_settings += due_at < now + TICK || wanted->it_value.tv_nsec < TICK;
    due_at = now + (uint64_t)wanted->it_value.tv_nsec;
    return 0;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/* Returns how far off the alarm was at most. It must not go off meanwhile. */
static uint64_t poll_for(int milliseconds)
{
    uint64_t farthest = 0;
    for (uint64_t end = now + (uint64_t)milliseconds * MILLISECOND; now < end; now += MICROSECOND) {
        plait_alarm_snooze(now, true);
        assert_true(due_at > now);
        farthest = due_at - now > farthest ? due_at - now : farthest;
    }
    return farthest;
}

static int begin_relaxed(void **state)
{
    (void)state;
    now += SECOND;
    plait_alarm_set();
    return poll_for(2) <= MILLISECOND;
}

static void test_steady_polls_set_the_timer_cheaply(void **state)
{
    (void)state;
    dear_settings = 0;
    assert_true(poll_for(100) <= 5ULL * MILLISECOND);
    assert_int_equal(dear_settings, 0);
    assert_true(plait_alarm_end_relaxing());
}

static void test_work_that_is_left_behind_waits_a_millisecond(void **state)
{
    (void)state;
    for (int i = 0; i < 20; i++) {
        poll_for(i);
        plait_alarm_hasten();
        assert_true(due_at - now <= MILLISECOND);
    }
    assert_false(plait_alarm_end_relaxing());
}

static void test_a_break_keeps_the_alarm_near_for_a_while(void **state)
{
    (void)state;
    now += 2ULL * MILLISECOND;
    assert_true(poll_for(9) <= MILLISECOND);
    assert_true(poll_for(3) > MILLISECOND);
}

static void test_a_thread_that_is_of_use_keeps_the_alarm_near(void **state)
{
    (void)state;
    int held_up = 0;
    for (int i = 0; i < 20; i++) {
        held_up += plait_alarm_end_relaxing();
        plait_alarm_stay_near();
        plait_alarm_set();
        poll_for(150);
    }
    assert_in_range(held_up, 1, 5);
    assert_false(plait_alarm_end_relaxing());
    assert_true(poll_for(60) > MILLISECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_steady_polls_set_the_timer_cheaply, begin_relaxed),
        cmocka_unit_test_setup(test_work_that_is_left_behind_waits_a_millisecond, begin_relaxed),
        cmocka_unit_test_setup(test_a_break_keeps_the_alarm_near_for_a_while, begin_relaxed),
        cmocka_unit_test_setup(test_a_thread_that_is_of_use_keeps_the_alarm_near, begin_relaxed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
