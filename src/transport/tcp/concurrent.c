/* Polls and flushes by threads that run side by side. Each passes over the circuits that another is
 * at, so those of different processes are read and written at the same time. */
#include <sys/epoll.h>

#include "base/clock.h"
#include "transport/shm/segment.h"
#include "transport/tcp/alarm.h"
#include "transport/tcp/circuit.h"

enum {
    STREAKS = 16,
    /* A thread's run of sends is left to merge for this long, although other threads poll. */
    HOLD_NANOSECONDS = 50 * 1000,
};

/* Runs and pauses are those of one thread. Processes that share a streak merge a bit sooner. */
static _Thread_local struct {
    struct plait_merging merging;
    struct plait_streak streaks[STREAKS];
    uint64_t looked_at; /* the sockets */
} own;

static struct plait_lock *lock_of(const struct plait_circuit *circuit)
{
    return plait_transport_client.lock_of(circuit->process);
}

static void ask_for_library(void)
{
    plait_tcp.wants_library = true;
    plait_tcp.has_work = true;
    plait_alarm_hasten();
    plait_watcher_alert();
}

bool plait_tcp_can_send_concurrently(int process)
{
    const struct plait_circuit *circuit = plait_circuit_if_any(process);
    if (circuit && (circuit->main || plait_circuit_is_over(circuit)))
        return true;
    ask_for_library();
    return false;
}

struct plait_merging *plait_tcp_own_merging(void)
{
    return &own.merging;
}

bool plait_tcp_hold_concurrently(struct plait_circuit *circuit)
{
    struct plait_streak *streak = &own.streaks[circuit->process % STREAKS];
    bool waits = plait_merging_is_rapid(&own.merging, streak) ||
                 plait_merging_send(&own.merging, streak, plait_nanoseconds());
    if (waits && !circuit->is_busy)
        plait_poke(circuit->held_until, own.merging.last_send + HOLD_NANOSECONDS);
    return waits;
}

/* Call `visit` under the lock of each busy circuit that is not held past `now`. True if any of the
 * calls was. */
static bool visit_busy(uint64_t now, bool (*visit)(struct plait_circuit *circuit))
{
    if (plait_roster_is_empty(&plait_tcp.busy))
        return false;
    bool moved = false;
    struct plait_list *sample[PLAIT_ROSTER_SAMPLE];
    int count = plait_roster_sample(&plait_tcp.busy, sample);
    for (int i = 0; i < count; i++) {
        struct plait_circuit *circuit =
            PLAIT_CONTAINER_OF(sample[i], struct plait_circuit, busy_link);
        if (plait_peek(circuit->held_until) > now)
            continue;
        plait_poke(circuit->held_until, 0);
        if (plait_try_lock(lock_of(circuit))) {
            moved |= circuit->is_busy && visit(circuit);
            plait_unlock(lock_of(circuit));
        }
    }
    return moved;
}

static bool flush(struct plait_circuit *circuit)
{
    plait_output_flush(circuit);
    return false;
}

void plait_tcp_flush_concurrently(void)
{
    bool has_sent = own.merging.last_send != 0;
    if (has_sent)
        plait_merging_pause(&own.merging, plait_nanoseconds());
    visit_busy(has_sent ? UINT64_MAX : 0, flush);
}

static bool needs_library(const struct plait_circuit *circuit)
{
    plait_list_for_each(link, &circuit->links)
        if (plait_link_at(link)->role == PLAIT_GREETING && plait_link_at(link)->readable)
            return true;
    return !circuit->main || circuit->is_broken || circuit->wants_review;
}

static bool serve(struct plait_circuit *circuit)
{
    bool moved = false;
    if (!needs_library(circuit)) {
        plait_roster_remove(&circuit->busy_link);
        circuit->is_busy = false;
        moved = plait_circuit_exchange(circuit, NULL);
    }
    if (needs_library(circuit)) {
        plait_circuit_wake(circuit);
        ask_for_library();
    }
    return moved;
}

/* Waiting for a circuit's lock would mean waiting for another process's data. */
static void note_event(struct plait_link *link, uint32_t events)
{
    if (!plait_try_lock(lock_of(link->circuit))) {
        plait_link_watch_afresh(link);
        return;
    }
    plait_link_note_event(link, events);
    plait_poke(link->circuit->held_until, 0);
    plait_unlock(lock_of(link->circuit));
}

/* Trying the sockets instead would keep their locks from threads that have something to send. */
static void ask_kernel(void)
{
    struct epoll_event events[PLAIT_ROSTER_SAMPLE];
    int count = epoll_wait(plait_tcp.epoll_fd, events, PLAIT_COUNT_OF(events), 0);
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr == plait_tcp.board || events[i].data.ptr == &plait_tcp.timer_fd)
            ask_for_library(); /* and these stay ready */
        else
            note_event(events[i].data.ptr, events[i].events);
    }
}

/* A thread that adds work sets the flag unless it finds it set. The roster's lock makes sure that
 * it finds the flag cleared, or that the second look here finds its work. */
static void report_work(void)
{
    if (plait_roster_is_empty(&plait_tcp.busy)) {
        if (!plait_tcp.has_work)
            return;
        plait_tcp.has_work = false;
        struct plait_list *sample[PLAIT_ROSTER_SAMPLE];
        if (plait_roster_sample(&plait_tcp.busy, sample) == 0 && !plait_tcp.wants_library)
            return;
    }
    plait_watcher_note_work();
}

void plait_tcp_poll_concurrently(struct plait_effort *effort)
{
    plait_tcp_flush_concurrently();
    uint64_t now = plait_nanoseconds();
    plait_watcher_note_poll(now);
    if (plait_tcp.unwatched_count > 0)
        ask_for_library();
    if (plait_segment.processes == 1 || now - own.looked_at >= PLAIT_SHARED_NANOSECONDS) {
        own.looked_at = now;
        ask_kernel();
    }
    bool moved = visit_busy(now, serve);
    plait_merging_disregard(&own.merging);
    report_work();
    if (moved)
        plait_watcher_note_arrival();
    effort->moved |= moved;
    effort->refused |= plait_tcp.wants_library;
}
