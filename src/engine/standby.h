/* standby.h - answers from a process whose program computes or sleeps outside MPI.
 *
 * Its standby thread sleeps until a process that gets no answer summons it. It then borrows the
 * engine for as long as packets keep coming. */
#pragma once

#include <stdint.h>

#include "base/concurrent.h"

/* Start this process's standby thread, unless it runs already. Call inside an MPI call. */
int plait_standby_start(void);
void plait_standby_stop(void);

/* Whether the caller is that thread. */
bool plait_is_standby_thread(void);

/* A message this long is worth a summons: the thread receives it while the program computes. */
enum { PLAIT_STANDBY_BYTES = 1024 * 1024 };

/* Have the thread stand by for a nonblocking receive of that length. False where that would be of
 * no use; otherwise call plait_standby_dismiss() when the receive is over. */
bool plait_standby_invite(void);
void plait_standby_dismiss(void);

/* For a process that has long been idle: summon those that may so receive a message of its own. */
void plait_summon_receivers(uint64_t now, uint64_t waited);

/* An answer that a process owes. While it is expected, waiting and polling summon that process's
 * standby thread from time to time. All zeros is one that is not expected. A concurrent thread
 * changes it under that process's lock. */
struct plait_expectation {
    struct plait_list link;
    int process;
    bool active;
    uint64_t since, due; /* 0 until a wait has seen it */
};

extern PLAIT_HIDDEN struct plait_list plait_expectations; /* a roster */

/* Does nothing if the answer is expected already. */
static inline void plait_expect(struct plait_expectation *expectation, int process)
{
    if (expectation->active)
        return;
    expectation->active = true;
    plait_poke(expectation->process, process);
    plait_poke(expectation->since, 0);
    plait_roster_append(&plait_expectations, &expectation->link);
}

static inline void plait_expect_no_more(struct plait_expectation *expectation)
{
    if (expectation->active)
        plait_roster_remove(&expectation->link);
    expectation->active = false;
}

/* The process has shown that it is at work on the answer. */
static inline void plait_expect_afresh(struct plait_expectation *expectation)
{
    plait_poke(expectation->since, 0);
}

static inline bool plait_expects_answers(void)
{
    return plait_unlikely(!plait_roster_is_empty(&plait_expectations));
}

/* Call now and then while waiting, with the time. */
void plait_summon_the_late(uint64_t now);
