/* What to do when there is nothing to do: spin, then yield the core, then sleep. */
#include <sched.h>

#include "base/clock.h"
#include "engine/arrival.h"
#include "engine/guard.h"
#include "engine/intercept.h"
#include "engine/peer.h"
#include "engine/progress.h"
#include "engine/standby.h"

enum {
    MICROSECOND = 1000,
    MILLISECOND = 1000 * MICROSECOND,
    SPINS_PER_CLOCK = 32,
    SPIN_TIME = 40 * MICROSECOND,
    SWITCH_TIME = 2 * MICROSECOND,
    /* A yield that takes this long has run another thread. */
    BUSY_YIELD = 3 * MICROSECOND,
    /* One that takes this long has lost a time slice to a thread that computes. */
    LONG_YIELD = 500 * MICROSECOND,
    LONGEST_RESPITE = 200 * MILLISECOND,
    LONGEST_NETWORKED_RESPITE = 20 * MILLISECOND,
    /* Waking takes some 50 microseconds, which is little after waits this long. */
    AWAKE_TIME = 5 * MILLISECOND,
    CROWDED_AWAKE_TIME = MILLISECOND,
    SHORTEST_SLEEP = 200 * MICROSECOND,
    LONGEST_SLEEP = 100 * MILLISECOND,
    LONG_WAIT = 250 * MILLISECOND,
    POLLS_PER_CLOCK = 4096,
    USUAL_LONG_YIELDS = 3,
    INTERCEPT_YIELDS = 2,
    BRISK_TIME = 4 * MILLISECOND,
};

void (*plait_wait_witness)(const struct plait_waiter *waiter);

/* What a thread has learnt of its core. */
struct core {
    bool is_shared; /* as the latest yield found, perhaps with another job */
    /* A thread that yields goes behind one that computes, and one that wakes goes ahead of it. So
     * after a long yield it sleeps instead for a time, which grows while long yields recur. */
    uint64_t respite, respite_ends;
    uint64_t yielded_at;
    uint64_t brisk_since; /* its yields have come in quick turn */
    unsigned vain_polls;
    uint8_t long_yields; /* a bit for each of the latest eight */
};

static void (*long_wait_look)(void);

/* Finding a thread's own variable takes a call, which other programs are spared. */
static PLAIT_NOINLINE struct core *own_core(void)
{
    static _Thread_local struct core own;
    return &own;
}

static struct core *this_core(void)
{
    static struct core only;
    return plait_unlikely(plait_threaded) ? own_core() : &only;
}

void plait_on_long_wait(void (*look)(void))
{
    long_wait_look = look;
}

static bool look_is_due(uint64_t now)
{
    static uint64_t looked_at;
    if (now - plait_peek(looked_at) < LONG_WAIT || !long_wait_look)
        return false;
    plait_poke(looked_at, now);
    return true;
}

/* Both hooks need the library alone. `waiter` may be NULL. */
static void call_hooks(const struct plait_waiter *waiter, bool looks)
{
    bool was_concurrent = plait_concurrent;
    plait_guard_exclude();
    if (waiter && plait_wait_witness)
        plait_wait_witness(waiter);
    if (looks && long_wait_look)
        long_wait_look();
    if (was_concurrent)
        plait_guard_share();
}

static void note_long_idleness(const struct plait_waiter *waiter, uint64_t now)
{
    plait_arrivals_note_blocking();
    /* It must not hold other threads up for a short wait, nor whenever their packets wake it. */
    if (plait_concurrent &&
        (now - waiter->idle_since < LONG_WAIT || plait_transport_arm() != waiter->token ||
         now - waiter->armed_at < SHORTEST_SLEEP))
        return;
    call_hooks(waiter, now - waiter->idle_since >= LONG_WAIT && look_is_due(now));
}

/* The kernel places ranks well while they compute. Those that do little but yield all look alike to
 * it, and it leaves them wherever they happen to be. */
static void go_home_if_brisk(struct core *core, uint64_t now)
{
    bool is_brisk = now - core->yielded_at < LONG_YIELD;
    core->yielded_at = now;
    if (is_brisk && now - core->brisk_since < BRISK_TIME)
        return;
    core->brisk_since = now;
    if (is_brisk)
        plait_transport_go_home();
}

static void yield(struct core *core, uint64_t now)
{
    unsigned depth = plait_guard_suspend();
    if (plait_peers.crowded && !plait_threaded)
        go_home_if_brisk(core, now);
    plait_transport_set_yielding(true);
    sched_yield();
    plait_transport_set_yielding(false);
    uint64_t lost = plait_nanoseconds() - now;
    plait_guard_resume(depth);
    core->is_shared = lost > BUSY_YIELD;
    /* A network wakes a sleeper by way of its thread, which is worth it only while long yields are
     * the rule, and are not for the job's own ranks. */
    core->long_yields = (uint8_t)(core->long_yields << 1 | (lost > LONG_YIELD));
    if (plait_transport_is_networked &&
        (plait_peers.crowded || __builtin_popcount(core->long_yields) < USUAL_LONG_YIELDS))
        return;
    /* Ranks that pass messages may keep the core for long too, but they soon need this one. */
    if (lost > LONG_YIELD && now + lost > plait_transport_core_waited_at() + LONG_YIELD) {
        bool recurs = now < core->respite_ends + core->respite;
        uint64_t longest =
            plait_transport_is_networked ? LONGEST_NETWORKED_RESPITE : LONGEST_RESPITE;
        core->respite = plait_min(recurs ? 4 * core->respite : lost, longest);
        core->respite_ends = now + lost + core->respite;
    }
}

static void sleep_on(uint32_t token, uint64_t nanoseconds)
{
    unsigned depth = plait_guard_suspend();
    plait_transport_sleep(token, nanoseconds);
    plait_guard_resume(depth);
}

/* Sleeps grow with the time since the doorbell was armed, as plait_transport_arm() asks. */
static void doze(struct plait_waiter *waiter, uint64_t now)
{
    uint32_t token = plait_transport_arm();
    if (token == waiter->token) {
        sleep_on(token, plait_min(SHORTEST_SLEEP + (now - waiter->armed_at) / 4, LONGEST_SLEEP));
    } else {
        waiter->token = token;
        waiter->armed_at = now;
    }
}

/* Even on a shared core, spinning beats a switch while the awaited process runs on another. */
static bool is_running(int process)
{
    return !plait_guard_is_wanted() && !plait_transport_is_yielding(process);
}

static bool answer_is_near(const struct plait_waiter *waiter, uint64_t waited)
{
    return waited < SWITCH_TIME && waiter->process != PLAIT_ANY_PROCESS &&
           is_running(waiter->process);
}

static void wait_beside_others(struct plait_waiter *waiter)
{
    const bool *flag = waiter->flag;
    waiter->flag = NULL;
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {
        plait_guard_share();
        plait_wait_step(waiter);
    }
    plait_guard_exclude();
}

static void idle(struct plait_waiter *waiter)
{
    struct core *core = this_core();
    bool may_spin = !plait_peers.crowded && !core->is_shared && !plait_guard_is_wanted();
    if (may_spin && ++waiter->idle_steps % SPINS_PER_CLOCK != 0) {
        waiter->looks = plait_transport_spin(waiter->process);
        return;
    }
    if (plait_threaded && waiter->flag && !plait_concurrent && plait_guard_share()) {
        wait_beside_others(waiter);
        return;
    }
    uint64_t now = plait_nanoseconds();
    if (plait_expects_answers())
        plait_summon_the_late(now);
    if (waiter->idle_since == 0)
        waiter->idle_since = now;
    if (plait_peers.crowded)
        plait_transport_note_wait_on_core(now);
    uint64_t waited = now - waiter->idle_since;
    if (waited >= SPIN_TIME)
        plait_summon_receivers(now, waited);
    if (waited >= (plait_peers.crowded ? CROWDED_AWAKE_TIME : AWAKE_TIME)) {
        note_long_idleness(waiter, now);
        doze(waiter, now);
    } else if (may_spin ? waited >= SPIN_TIME : !answer_is_near(waiter, waited)) {
        if (now < core->respite_ends)
            doze(waiter, now);
        else
            yield(core, now);
    }
}

static void note_progress(struct plait_waiter *waiter)
{
    waiter->idle_since = 0;
    if (plait_unlikely(waiter->token || plait_threaded)) {
        /* Disarm the doorbell, and wake the threads whose work this one may have done. */
        plait_transport_ring(plait_peers.self);
        waiter->token = 0;
        if (plait_guard_is_wanted()) /* else a stream of packets would keep the others out */
            plait_guard_resume(plait_guard_suspend());
    }
}

/* After a system call the processor mispredicts the return from each function that was under way.
 * So a look is a step of its own, and is reached through tail calls. */
static PLAIT_NOINLINE void watch_network(struct plait_waiter *waiter)
{
    if (!plait_concurrent && !plait_transport_has_news()) {
        waiter->looks--;
        plait_transport_look();
        return;
    }
    waiter->looks = 0;
    if (!plait_concurrent && plait_progress_on_news())
        note_progress(waiter);
}

void plait_wait_step(struct plait_waiter *waiter)
{
    if (plait_unlikely(waiter->looks > 0)) {
        watch_network(waiter);
        return;
    }
    if (!plait_concurrent && !plait_peers.crowded)
        plait_transport_linger(waiter->process);
    if (plait_progress())
        note_progress(waiter);
    else
        idle(waiter);
}

void plait_yield_to(int process)
{
    if (!plait_transport_can_peek(process))
        return;
    for (int yields = 0; yields < INTERCEPT_YIELDS; yields++) {
        if (plait_transport_peek(process, 1) ||
            (is_running(process) && plait_transport_peek(process, PLAIT_INTERCEPT_LOOKS)))
            return;
        struct core *core = this_core();
        uint64_t now = plait_nanoseconds();
        if (now < core->respite_ends)
            return;
        plait_transport_note_wait_on_core(now);
        yield(core, now);
        plait_transport_catch_up();
    }
}

static void nap(void)
{
    uint32_t token = plait_transport_arm();
    if (!plait_progress())
        sleep_on(token, SHORTEST_SLEEP);
    plait_transport_ring(plait_peers.self);
}

static void note_vain_polls(uint64_t now)
{
    plait_summon_receivers(now, MILLISECOND);
    if (look_is_due(now))
        call_hooks(NULL, true);
}

void plait_poll(void)
{
    if (plait_expects_answers())
        plait_summon_the_late(plait_nanoseconds());
    if (plait_progress())
        return;
    struct core *core = this_core();
    if (++core->vain_polls % POLLS_PER_CLOCK == 0)
        note_vain_polls(plait_nanoseconds());
    if (!plait_peers.crowded && !plait_guard_is_wanted())
        return;
    uint64_t now = plait_nanoseconds();
    if (now < core->respite_ends && plait_peers.crowded)
        nap();
    else
        yield(core, now);
}
