#include "engine/progress.h"

#include "engine/arrival.h"
#include "engine/concurrent.h"
#include "engine/guard.h"
#include "engine/holders.h"
#include "engine/inflow.h"
#include "engine/standby.h"

static plait_packet_handler *const handlers[PLAIT_PACKET_KINDS] = {
    [PLAIT_PACKET_WHOLE] = plait_on_whole,       [PLAIT_PACKET_OFFER] = plait_on_offer,
    [PLAIT_PACKET_WITHDRAW] = plait_on_withdraw, [PLAIT_PACKET_WITHDRAWN] = plait_on_withdrawn,
    [PLAIT_PACKET_FETCH] = plait_on_fetch,       [PLAIT_PACKET_PIECE] = plait_on_piece,
    [PLAIT_PACKET_RECEIVED] = plait_on_received, [PLAIT_PACKET_CREDIT] = plait_on_credit,
    [PLAIT_PACKET_WRITE] = plait_on_write,       [PLAIT_PACKET_WRITTEN] = plait_on_written,
    [PLAIT_PACKET_ACTIVE] = plait_on_active,
};

uint64_t plait_unwatched_moves;
bool plait_tasks_must_wait;

static struct plait_list tasks = PLAIT_LIST_EMPTY(tasks); /* a roster */
static struct plait_lock tasks_lock; /* which keeps its first member in place */

/* A program that calls MPI meanwhile waits, so the engine is handed back after a few steps. */
static struct plait_effort take_steps_and_return(void)
{
    enum { STEPS = 8 };
    struct plait_effort last = {.moved = true};
    for (int step = 0; step < STEPS && last.moved && !last.refused; step++)
        last = plait_progress_as_guest();
    plait_guard_return();
    return last;
}

static enum plait_stand_in stand_in(void)
{
    if (plait_guard_join()) {
        /* It has passed over what others were at, and so cannot tell that nothing is left. */
        struct plait_effort last = take_steps_and_return();
        if (!last.refused)
            return last.moved ? PLAIT_MORE_TO_DO : PLAIT_PROGRAM_IS_IN;
    }
    if (!plait_guard_borrow())
        return PLAIT_PROGRAM_IS_IN;
    return take_steps_and_return().moved ? PLAIT_MORE_TO_DO : PLAIT_NOTHING_TO_DO;
}

int plait_engine_start(const struct plait_job *job)
{
    static const struct plait_transport_client client = {
        .handler_count = PLAIT_PACKET_KINDS,
        .grow = plait_peers_grow,
        .place = plait_place_payload,
        .lock_of = plait_concurrent_lock_of,
        .take = plait_concurrent_take,
        .allow_stand_in = plait_guard_allow_borrowing,
        .stand_in = stand_in,
    };
    int error = plait_transport_start(job, &client);
    if (!error)
        plait_peers_start(job);
    return error;
}

static void discard(struct plait_unexpected *message)
{
    plait_arrival_discard(plait_arrival_of(message));
}

void plait_engine_stop(void)
{
    plait_standby_stop();
    plait_contexts_stop(discard);
    plait_transport_stop();
    plait_peers_stop();
    plait_holders_stop();
    plait_list_init(&tasks);
}

void plait_defer(struct plait_task *task)
{
    if (!task->queued)
        plait_list_append(&tasks, &task->link);
    task->queued = true;
}

void plait_defer_concurrently(struct plait_task *task)
{
    plait_lock(&tasks_lock);
    plait_roster_append(&tasks, &task->link);
    plait_unlock(&tasks_lock);
}

static void run_tasks(void)
{
    while (!plait_list_is_empty(&tasks)) {
        struct plait_task *task = PLAIT_CONTAINER_OF(tasks.next, struct plait_task, link);
        plait_undefer(task);
        task->run(task);
    }
}

/* `moved` is what a poll has just given. */
PLAIT_ALWAYS_INLINE bool follow_up(bool moved, bool with_tasks)
{
    if (moved)
        plait_inflows_end_poll();
    if (with_tasks && !plait_list_is_empty(&tasks)) {
        run_tasks();
        moved = true;
    }
    if (plait_unlikely(!plait_list_is_empty(&plait_peers.with_parcels)))
        moved |= plait_peers_flush();
    return moved || plait_inflows_hasten() || plait_arrivals_relieve();
}

static struct plait_task *take_concurrent_task(struct plait_effort *effort)
{
    if (plait_roster_is_empty(&tasks))
        return NULL;
    struct plait_task *task = NULL;
    plait_lock(&tasks_lock);
    if (!plait_list_is_empty(&tasks))
        task = PLAIT_CONTAINER_OF(tasks.next, struct plait_task, link);
    if (task && task->concurrent) {
        plait_roster_remove(&task->link);
    } else if (task) {
        effort->refused = true;
        task = NULL;
    }
    plait_unlock(&tasks_lock);
    return task;
}

static PLAIT_NOINLINE bool progress_concurrently(bool with_tasks)
{
    struct plait_effort effort = plait_concurrent_progress();
    if (effort.moved && !with_tasks)
        plait_count_up(&plait_unwatched_moves, 1);
    for (struct plait_task *task; with_tasks && (task = take_concurrent_task(&effort));) {
        task->run(task);
        effort.moved = true;
    }
    if (effort.refused) {
        plait_guard_exclude();
        effort.moved |= with_tasks ? plait_progress() : plait_progress_without_tasks();
        plait_guard_share();
    }
    if (effort.moved) /* perhaps what a sleeping thread waits for */
        plait_transport_ring(plait_peers.self);
    return effort.moved;
}

bool plait_progress(void)
{
    if (plait_unlikely(plait_concurrent))
        return progress_concurrently(true);
    return follow_up(plait_transport_poll(handlers), true);
}

bool plait_progress_on_news(void)
{
    return follow_up(plait_transport_take_news(handlers), true);
}

bool plait_progress_without_tasks(void)
{
    if (plait_unlikely(plait_concurrent))
        return progress_concurrently(false);
    if (plait_guard.is_pinned)
        return false;
    plait_tasks_must_wait = true;
    bool moved = follow_up(plait_transport_poll(handlers), false);
    plait_tasks_must_wait = false;
    plait_unwatched_moves += moved;
    return moved;
}

struct plait_effort plait_progress_as_guest(void)
{
    if (!plait_concurrent)
        return (struct plait_effort){.moved = plait_progress_without_tasks()};
    struct plait_effort effort = plait_concurrent_progress();
    if (effort.moved) {
        plait_count_up(&plait_unwatched_moves, 1);
        plait_transport_ring(plait_peers.self);
    }
    return effort;
}

bool plait_has_other_work(int process)
{
    return plait_transport_is_networked || !plait_list_is_empty(&tasks) ||
           plait_inflows_pending() || plait_arrivals_are_starved() ||
           plait_transport_has_other_packets(process);
}

bool plait_engine_is_quiet(void)
{
    return plait_list_is_empty(&plait_peers.with_parcels) && !plait_inflows_pending();
}
