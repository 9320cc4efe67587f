/* alarm.h - when the network's thread looks in.
 *
 * It naps until an alarm that the program's polls keep putting off, so it takes over about a
 * millisecond after the last of them. But a timer that near must be set in the processor, which in
 * a virtual machine can take 10 microseconds: over 1% of a rank's time. So while a program polls
 * without a break the alarm is relaxed to five milliseconds, unless the thread has been of use
 * within twice that time, or within up to forty times if it often is.
 *
 * Any thread may make these calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A descriptor that is readable once the alarm has gone off, or -1 with errno. */
int plait_alarm_open(void);
void plait_alarm_close(void);

/* Have it go off in about a millisecond. This also silences one that has gone off. */
void plait_alarm_set(void);

/* The program polls. `is_heard` if the thread is napping. */
void plait_alarm_snooze(uint64_t now, bool is_heard);

/* The program may leave work behind. */
void plait_alarm_hasten(void);

/* For the thread, when its nap is over. True if the alarm was relaxed, which it is no longer. */
bool plait_alarm_end_relaxing(void);

/* The thread has found work waiting, which a relaxed alarm would hold up. */
void plait_alarm_stay_near(void);
