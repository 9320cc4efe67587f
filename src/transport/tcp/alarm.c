#include "transport/tcp/alarm.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/concurrent.h"

enum {
    NAP_NANOSECONDS = 900 * 1000,
    SNOOZE_NANOSECONDS = 700 * 1000, /* between the times that the alarm is put off */
    /* So a tick of 250 Hz always comes first, and putting the alarm off is cheap. */
    RELAXED_NAP_NANOSECONDS = 5 * 1000 * 1000,
    SHORTEST_WARINESS = 2 * RELAXED_NAP_NANOSECONDS,
    LONGEST_WARINESS = 40 * RELAXED_NAP_NANOSECONDS,
};

static int fd = -1;
/* Raised after the timer is set far, and lowered before it is set near. So however threads race, a
 * far timer is known to be one. */
static _Atomic bool is_relaxed;
static bool was_hastened; /* since the last snooze */
static uint64_t polled_at, snoozed_at;
static uint64_t wary_since, wariness = SHORTEST_WARINESS;

int plait_alarm_open(void)
{
    is_relaxed = false;
    fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    return fd;
}

void plait_alarm_close(void)
{
    if (fd >= 0)
        close(fd);
    fd = -1;
}

static void set_timer(long nanoseconds)
{
    timerfd_settime(fd, 0, &(struct itimerspec){.it_value.tv_nsec = nanoseconds}, NULL);
}

void plait_alarm_set(void)
{
    is_relaxed = false;
    set_timer(NAP_NANOSECONDS);
}

void plait_alarm_hasten(void)
{
    plait_poke(was_hastened, true);
    if (plait_unlikely(is_relaxed))
        plait_alarm_set();
}

bool plait_alarm_end_relaxing(void)
{
    return atomic_exchange(&is_relaxed, false);
}

void plait_alarm_stay_near(void)
{
    uint64_t now = plait_nanoseconds();
    bool recurs = now < plait_peek(wary_since) + LONGEST_WARINESS;
    uint64_t longer = plait_min(2 * plait_peek(wariness), LONGEST_WARINESS);
    plait_poke(wariness, recurs ? longer : SHORTEST_WARINESS);
    plait_poke(wary_since, now);
}

static void put_off(uint64_t now)
{
    if (plait_peek(was_hastened) || now < plait_peek(wary_since) + plait_peek(wariness)) {
        plait_poke(was_hastened, false);
        plait_alarm_set();
    } else {
        set_timer(RELAXED_NAP_NANOSECONDS);
        is_relaxed = true;
    }
}

void plait_alarm_snooze(uint64_t now, bool is_heard)
{
    /* With a near alarm the thread would have stood in during this break. */
    if (plait_unlikely(now > plait_peek(polled_at) + NAP_NANOSECONDS) && is_relaxed) {
        plait_alarm_stay_near();
        plait_alarm_set();
    }
    plait_poke(polled_at, now);
    uint64_t since = now - plait_peek(snoozed_at);
    if (since < SNOOZE_NANOSECONDS)
        return;
    /* Polls that come seldom would not keep the thread asleep. */
    if (is_heard && (is_relaxed || since < NAP_NANOSECONDS))
        put_off(now);
    plait_poke(snoozed_at, now);
}
