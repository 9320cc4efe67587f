#include "engine/standby.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "engine/guard.h"
#include "engine/peer.h"
#include "engine/progress.h"

enum {
    MICROSECOND = 1000,
    /* A process that is inside MPI answers well within this time, if it has a core. */
    PATIENCE = 10 * MICROSECOND,
    CROWDED_PATIENCE = 200 * MICROSECOND,
    LONGEST_PATIENCE = 2000 * MICROSECOND,
    /* The thread spins this long for a next packet, since waking it again would take as long. */
    LINGER_TIME = 30 * MICROSECOND,
};

struct plait_list plait_expectations = PLAIT_LIST_EMPTY(plait_expectations);

static pthread_t thread;
static uintptr_t running_as; /* its id, while it runs */
static bool started;
static _Atomic bool stopping;

void plait_summon_the_late(uint64_t now)
{
    static uint64_t next_look;
    static struct plait_lock lock; /* concurrent threads wait too */
    if (now < plait_peek(next_look) || !plait_try_lock(&lock))
        return;
    uint64_t patience = plait_peers.crowded ? CROWDED_PATIENCE : PATIENCE;
    plait_poke(next_look, now + patience / 2);
    struct plait_list *sample[PLAIT_ROSTER_SAMPLE];
    int count = plait_roster_sample(&plait_expectations, sample);
    for (int i = 0; i < count; i++) {
        struct plait_expectation *expected =
            PLAIT_CONTAINER_OF(sample[i], struct plait_expectation, link);
        uint64_t since = plait_peek(expected->since);
        if (since == 0)
            plait_poke(expected->since, since = now);
        else if (now >= expected->due)
            plait_transport_summon(plait_peek(expected->process));
        else
            continue;
        expected->due = now + plait_min(patience + (now - since), LONGEST_PATIENCE);
    }
    plait_unlock(&lock);
}

bool plait_standby_invite(void)
{
    /* In a crowd the sender's core has other work, and a network has a thread of its own. */
    if (plait_peers.crowded || !plait_transport_has_neighbours() || plait_standby_start() != 0)
        return false;
    plait_transport_count_invitations(1);
    return true;
}

void plait_standby_dismiss(void)
{
    plait_transport_count_invitations(-1);
}

void plait_summon_receivers(uint64_t now, uint64_t waited)
{
    static uint64_t due;
    if (plait_concurrent || plait_list_is_empty(&plait_peers.with_long_offers) || now < due)
        return;
    due = now + plait_min(waited, LONGEST_PATIENCE);
    plait_list_for_each(link, &plait_peers.with_long_offers) {
        int process = PLAIT_CONTAINER_OF(link, struct plait_peer, offers_link)->process;
        if (plait_transport_invites(process))
            plait_transport_summon(process);
    }
}

/* False if some work needs the library alone. */
static bool serve(void)
{
    uint64_t linger = plait_peers.crowded ? 0 : LINGER_TIME, last_work = plait_nanoseconds();
    do {
        struct plait_effort effort = plait_progress_as_guest();
        if (effort.refused)
            return false;
        if (effort.moved)
            last_work = plait_nanoseconds();
        else if (plait_nanoseconds() - last_work >= linger)
            break;
    } while (!plait_guard_is_recalled());
    return true;
}

static void *stand_by(void *unused)
{
    plait_thread_be_prompt();
    plait_poke(running_as, plait_thread_id());
    for (;;) {
        plait_transport_await_summons();
        if (stopping)
            return unused;
        /* If the program is inside MPI and yet does not answer, another summons will come. */
        bool is_served = false;
        if (plait_guard_join()) {
            is_served = serve();
            plait_guard_return();
        }
        if (!is_served && plait_guard_borrow()) {
            serve();
            plait_guard_return();
        }
    }
}

int plait_standby_start(void)
{
    if (started)
        return PLAIT_SUCCESS;
    plait_guard_allow_borrowing();
    stopping = false;
    int error = plait_thread_start(&thread, "plait-standby", stand_by, NULL);
    started = !error;
    return error;
}

bool plait_is_standby_thread(void)
{
    return plait_peek(running_as) == plait_thread_id();
}

void plait_standby_stop(void)
{
    if (!started)
        return;
    stopping = true;
    plait_transport_summon(plait_peers.self);
    pthread_join(thread, NULL);
    plait_poke(running_as, 0);
    started = false;
}
