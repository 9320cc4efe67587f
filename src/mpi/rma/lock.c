/* Passive target: locks and flushes.
 *
 * A lock is one word in shared memory. Neighbours change it themselves, and its owner does so for
 * the other ranks. Either way a rank that is refused tries again, so a target keeps no queue.
 *
 * For MPI_Win_lock_all a rank only raises a flag of its own and reads the words, or every rank
 * would write all of them. A writer takes its word and reads the flags, so one of the two sees the
 * other. */
#include "mpi/rma/lock.h"

#include "base/clock.h"
#include "engine/progress.h"
#include "mpi/request/awaited.h"
#include "mpi/rma/epoch.h"
#include "mpi/rma/origin.h"

enum {
    /* The rest of the word counts those who share the lock. */
    EXCLUSIVE = 1 << 30,
    WANTED = 1 << 29,
    MAY_BE_FLAGGED = 1 << 28, /* since the first MPI_Win_lock_all of any neighbour */
    /* Readers hold back, or a stream of them would starve a writer. But not for ever: the rank that
     * keeps the writer out may be waiting for one of them. */
    POLITE_NANOSECONDS = 2 * 1000 * 1000,
    LONGEST_PAUSE_NANOSECONDS = 20 * 1000 * 1000,
};

static const uint32_t obstacles[] = {[PLAIT_CLAIM_EXCLUSIVE] = ~(uint32_t)(WANTED | MAY_BE_FLAGGED),
                                     [PLAIT_CLAIM_SHARED] = EXCLUSIVE,
                                     [PLAIT_CLAIM_POLITE] = EXCLUSIVE | WANTED};

static bool is_flagged(const struct plait_win *win, uint32_t word)
{
    const struct plait_control *controls = (const struct plait_control *)win->block.base;
    for (int i = 0; word & MAY_BE_FLAGGED && i < win->neighbours; i++)
        if (atomic_load(&controls[i].shares_all))
            return true;
    return false;
}

/* The first look at the flags keeps a waiting writer from turning readers away again and again. */
static bool try_exclusively(const struct plait_win *win, struct plait_control *control)
{
    uint32_t word = atomic_load(&control->lock);
    while (!(word & obstacles[PLAIT_CLAIM_EXCLUSIVE]) && !is_flagged(win, word)) {
        if (!atomic_compare_exchange_weak(&control->lock, &word, (word & ~WANTED) | EXCLUSIVE))
            continue;
        if (!is_flagged(win, word))
            return true;
        word = atomic_fetch_sub(&control->lock, EXCLUSIVE);
        break;
    }
    if (!(word & WANTED))
        atomic_fetch_or(&control->lock, WANTED);
    return false;
}

bool plait_lock_try(const struct plait_win *win, struct plait_control *control,
                    enum plait_claim claim)
{
    if (claim == PLAIT_CLAIM_EXCLUSIVE)
        return try_exclusively(win, control);
    uint32_t word = atomic_load(&control->lock);
    while (!(word & obstacles[claim]))
        if (atomic_compare_exchange_weak(&control->lock, &word, word + 1))
            return true;
    return false;
}

void plait_lock_release(struct plait_control *control, enum plait_claim claim)
{
    atomic_fetch_sub(&control->lock, claim == PLAIT_CLAIM_EXCLUSIVE ? EXCLUSIVE : 1);
    /* An unlock completes the puts before it, so no later get may overtake them. */
    if (!PLAIT_ATOMICS_ARE_FENCES)
        atomic_thread_fence(memory_order_seq_cst);
}

static bool try_target(struct plait_win *win, int rank, enum plait_claim claim)
{
    struct plait_control *control = win->targets[rank].control;
    return control ? plait_lock_try(win, control, claim)
                   : plait_origin_try_lock(plait_tie_of(win, rank), claim);
}

static void contend(struct plait_win *win, int rank, enum plait_claim claim)
{
    struct plait_awaited_rank wanted = {win->comm, .rank = rank};
    struct plait_waiter waiter = plait_waiter_on(PLAIT_ANY_PROCESS, PLAIT_AWAITS_LOCK, &wanted);
    uint64_t start = plait_nanoseconds(), waited = 0;
    do {
        /* A try that costs messages is made ever more seldom. */
        uint64_t pause =
            win->targets[rank].control ? 0 : plait_min(waited / 4, LONGEST_PAUSE_NANOSECONDS);
        uint64_t next_try = waited + pause;
        do {
            plait_wait_step(&waiter);
            waited = plait_nanoseconds() - start;
        } while (waited < next_try);
        if (claim == PLAIT_CLAIM_POLITE && waited > POLITE_NANOSECONDS)
            claim = PLAIT_CLAIM_SHARED;
    } while (!try_target(win, rank, claim));
}

PLAIT_ALWAYS_INLINE void acquire(struct plait_win *win, int rank, bool exclusive)
{
    enum plait_claim claim = exclusive ? PLAIT_CLAIM_EXCLUSIVE : PLAIT_CLAIM_POLITE;
    if (!try_target(win, rank, claim))
        contend(win, rank, claim);
    win->targets[rank].right = exclusive ? PLAIT_HELD_EXCLUSIVE : PLAIT_HELD_SHARED;
}

void plait_lock_acquire(struct plait_win *win, int rank, bool exclusive)
{
    win->targets[rank].right = PLAIT_ONCE_LOCKED;
    acquire(win, rank, exclusive);
}

/* Give up the right to a target. One that is no neighbour then needs a flush. */
static void release(struct plait_win *win, int rank)
{
    struct plait_target *target = &win->targets[rank];
    enum plait_right right = target->right;
    enum plait_claim claim =
        right == PLAIT_HELD_EXCLUSIVE ? PLAIT_CLAIM_EXCLUSIVE : PLAIT_CLAIM_SHARED;
    target->right = PLAIT_NO_RIGHT;
    if (right == PLAIT_NO_RIGHT)
        return;
    if (right < PLAIT_HELD_SHARED) {
        atomic_thread_fence(memory_order_seq_cst);
    } else if (target->control) {
        if (target->tie)
            plait_origin_flush(target->tie);
        plait_lock_release(target->control, claim);
    } else {
        plait_origin_unlock(target->tie, claim);
    }
}

static int count_lock(struct plait_win *win, int rank, int assertion)
{
    int error = plait_epoch_begin(win, PLAIT_LOCK_EPOCH, assertion, PLAIT_MODE_NOCHECK);
    if (error)
        return error;
    if (win->targets[rank].right != PLAIT_NO_RIGHT)
        return plait_fail(PLAIT_ERR_RMA_SYNC, "rank is %d, which this rank has locked already",
                          rank);
    win->targets[rank].right = PLAIT_ONCE_LOCKED;
    win->locks++;
    return PLAIT_SUCCESS;
}

int plait_win_lock(int lock_type, int rank, int assertion, struct plait_win *win)
{
    if (lock_type != PLAIT_LOCK_EXCLUSIVE && lock_type != PLAIT_LOCK_SHARED)
        return plait_fail(PLAIT_ERR_LOCKTYPE,
                          "lock_type is %d, but must be MPI_LOCK_EXCLUSIVE or MPI_LOCK_SHARED",
                          lock_type);
    if (!plait_win_has_rank(win, rank))
        return plait_win_excuse_rank(win, "rank", rank);
    plait_lock_if_concurrent(&win->lock);
    int error = count_lock(win, rank, assertion);
    plait_unlock(&win->lock);
    if (error)
        return error;
    if (assertion & PLAIT_MODE_NOCHECK)
        win->targets[rank].right = PLAIT_GRANTED;
    else
        acquire(win, rank, lock_type == PLAIT_LOCK_EXCLUSIVE);
    return PLAIT_SUCCESS;
}

int plait_win_unlock(int rank, struct plait_win *win)
{
    if (!plait_win_has_rank(win, rank))
        return plait_win_excuse_rank(win, "rank", rank);
    if (win->epoch != PLAIT_LOCK_EPOCH || win->targets[rank].right < PLAIT_GRANTED)
        return plait_fail(PLAIT_ERR_RMA_SYNC, "rank is %d, which MPI_Win_lock has not locked",
                          rank);
    release(win, rank);
    if (win->targets[rank].tie)
        plait_origin_flush(win->targets[rank].tie);
    plait_lock_if_concurrent(&win->lock);
    if (--win->locks == 0)
        plait_epoch_end(win);
    plait_unlock(&win->lock);
    return plait_origin_end_call(win);
}

/* Raises the flag. Returns the first neighbour whose lock is not to be had at once, or -1. */
static int try_neighbours(struct plait_win *win, enum plait_claim claim)
{
    atomic_store(&plait_win_self(win)->control->shares_all, true);
    for (int rank = 0; rank < win->size; rank++) {
        struct plait_target *target = &win->targets[rank];
        if (!target->control)
            continue;
        uint32_t word = atomic_load(&target->control->lock);
        if (plait_unlikely(!(word & MAY_BE_FLAGGED)))
            word = atomic_fetch_or(&target->control->lock, MAY_BE_FLAGGED);
        if (word & obstacles[claim])
            return rank;
        if (target->right != PLAIT_HELD_SHARED)
            target->right = PLAIT_GRANTED;
    }
    return -1;
}

static void lower_flag(const struct plait_win *win)
{
    atomic_store_explicit(&plait_win_self(win)->control->shares_all, false, memory_order_release);
}

static void release_all(struct plait_win *win)
{
    for (int rank = 0; rank < win->size; rank++) {
        if (win->targets[rank].right == PLAIT_GRANTED)
            win->targets[rank].right = PLAIT_NO_RIGHT;
        else
            release(win, rank);
    }
}

/* Loads and stores may follow, so the neighbours are locked now, and the other ranks when they are
 * first accessed. No lock is held while waiting for one, whose holder might want it too. */
int plait_win_lock_all(int assertion, struct plait_win *win)
{
    int error = plait_epoch_begin(win, PLAIT_LOCK_ALL_EPOCH, assertion, PLAIT_MODE_NOCHECK);
    if (error)
        return error;
    win->open_to_all = assertion & PLAIT_MODE_NOCHECK;
    int busy = win->open_to_all ? -1 : try_neighbours(win, PLAIT_CLAIM_POLITE);
    while (busy >= 0) {
        release_all(win);
        lower_flag(win);
        plait_lock_acquire(win, busy, false);
        busy = try_neighbours(win, PLAIT_CLAIM_SHARED);
    }
    return PLAIT_SUCCESS;
}

int plait_win_unlock_all(struct plait_win *win)
{
    if (win->epoch != PLAIT_LOCK_ALL_EPOCH)
        return plait_fail(PLAIT_ERR_RMA_SYNC, "MPI_Win_lock_all has not locked win");
    atomic_thread_fence(memory_order_seq_cst);
    release_all(win);
    plait_origin_flush_all(win);
    lower_flag(win);
    plait_epoch_end(win);
    return plait_origin_end_call(win);
}

static int fail_not_passive(void)
{
    return plait_fail(PLAIT_ERR_RMA_SYNC,
                      "win is not locked: call MPI_Win_lock or MPI_Win_lock_all first");
}

PLAIT_ALWAYS_INLINE int flush_one(struct plait_win *win, int rank,
                                  void (*flush)(struct plait_tie *tie))
{
    if (!plait_win_has_rank(win, rank))
        return plait_win_excuse_rank(win, "rank", rank);
    if (!plait_epoch_is_passive(win))
        return fail_not_passive();
    if (win->targets[rank].direct)
        atomic_thread_fence(memory_order_seq_cst);
    else
        flush(win->targets[rank].tie);
    return plait_origin_end_call(win);
}

static int flush_every(struct plait_win *win, void (*flush)(struct plait_win *win))
{
    if (!plait_epoch_is_passive(win))
        return fail_not_passive();
    atomic_thread_fence(memory_order_seq_cst);
    flush(win);
    return plait_origin_end_call(win);
}

int plait_win_flush(int rank, struct plait_win *win)
{
    return flush_one(win, rank, plait_origin_flush);
}

int plait_win_flush_local(int rank, struct plait_win *win)
{
    return flush_one(win, rank, plait_origin_flush_local);
}

int plait_win_flush_all(struct plait_win *win)
{
    return flush_every(win, plait_origin_flush_all);
}

int plait_win_flush_local_all(struct plait_win *win)
{
    return flush_every(win, plait_origin_flush_local_all);
}

int plait_win_sync(struct plait_win *win)
{
    atomic_thread_fence(memory_order_seq_cst);
    plait_epoch_show_writes(win);
    return plait_origin_end_call(win);
}
