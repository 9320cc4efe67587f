/* progress.h - moving transfers on, and the one way to wait for them:
 *
 *     struct plait_waiter waiter = plait_waiter_for(process);
 *     while (!condition)
 *         plait_wait_step(&waiter);
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"
#include "boot/boot.h"
#include "transport/transport.h"

/* Connect this process to its job, and disconnect it. Stopping drops whatever is unreceived. */
int plait_engine_start(const struct plait_job *job);
void plait_engine_stop(void);

/* Handle what has arrived, send what was held up, run deferred tasks. True if there was any.
 * Concurrent threads may make progress, wait and poll too. They exclude the others when need be. */
bool plait_progress(void);

/* The same for the packets that plait_transport_look() has found. Not for concurrent threads. */
bool plait_progress_on_news(void);

/* Progress where the user's code must not run, as in a thread that has borrowed the engine. */
bool plait_progress_without_tasks(void);
extern bool plait_tasks_must_wait; /* true during that call */

/* That call for a thread of Plait's own, which never waits for the others: if it is concurrent, it
 * leaves what needs the library alone. */
struct plait_effort plait_progress_as_guest(void);

/* How often those have found work, of which no waiter learns. */
extern uint64_t plait_unwatched_moves;

/* Whether nothing waits for room, and no message is partly received. */
bool plait_engine_is_quiet(void);

/* Whether a poll might do more than take the packets of this process, and send what is held up. */
bool plait_has_other_work(int process);

enum { PLAIT_ANY_PROCESS = -1 };

struct plait_waiter {
    int process; /* whose move it is, or PLAIT_ANY_PROCESS; only a hint */
    unsigned idle_steps;
    unsigned looks; /* at the network, that are left before the next poll */
    uint32_t token; /* of the doorbell, once armed */
    int awaited;    /* with `subject`, what the wait is for: see mpi/request/awaited.h */
    const void *subject;
    /* The wait's whole condition, or NULL. With it, a step can go on waiting for that beside other
     * threads, where it would otherwise take the library from them each time. */
    const bool *flag;
    uint64_t idle_since, armed_at;
};

static inline struct plait_waiter plait_waiter_for(int process)
{
    return (struct plait_waiter){.process = process};
}

static inline struct plait_waiter plait_waiter_on(int process, int awaited, const void *subject)
{
    return (struct plait_waiter){.process = process, .awaited = awaited, .subject = subject};
}

/* Unless NULL, this is called before each sleep of a wait that has long been idle. It is how a
 * deadlock is proved (watch/proof.h), which holds only if every wait keeps two rules. It tests its
 * condition between any two steps, and takes a new waiter once that has held. And nothing ends it
 * but a packet, or what another thread or a rank of this host does inside MPI: never the clock. */
extern void (*plait_wait_witness)(const struct plait_waiter *waiter);

/* Make progress. If there is none to make: spin, yield or sleep, and let other threads in. */
void plait_wait_step(struct plait_waiter *waiter);

/* Make progress for a call that must not block, such as MPI_Test. Programs spin on those, so where
 * cores are shared this yields if there was nothing to do. */
void plait_poll(void);

/* Have `look` called a few times a second while the program waits or polls in vain. It may do what
 * a packet's handler may, and needs the library to itself. */
void plait_on_long_wait(void (*look)(void));

/* Work that may call the user's code or wait, and so cannot be done inside the engine. */
struct plait_task {
    void (*run)(struct plait_task *task);
    struct plait_list link;
    bool queued;
    bool concurrent; /* a concurrent thread may run it */
};

/* Have plait_progress() run the task once, soon. Does nothing if it is queued already. */
void plait_defer(struct plait_task *task);

/* Take a queued task back. */
static inline void plait_undefer(struct plait_task *task)
{
    plait_list_remove(&task->link);
    task->queued = false;
}

/* Deferring for a thread that may be concurrent, and for a task that is not queued. */
void plait_defer_concurrently(struct plait_task *task);
