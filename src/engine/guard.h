/* guard.h - keeps threads out of each other's way.
 *
 * Every MPI call runs between plait_enter() and plait_leave(), which nest. In between it has the
 * library to itself, except while it waits or is suspended. Without MPI_THREAD_MULTIPLE the two
 * only count, with plain stores, so that a thread of Plait's own can tell when to stand in.
 *
 * Under MPI_THREAD_MULTIPLE a thread is inside in one of three ways:
 *
 *   favoured    While one thread alone makes calls, it only counts too. Another that enters ends
 *               the favour, and a thread that is alone for long earns it again.
 *   exclusive   It holds a mutex, and nobody else is inside.
 *   concurrent  It came by plait_enter_concurrently(), and plait_concurrent is true. Others that
 *               came that way may be inside too, but no exclusive one.
 *
 * Only the code that says so may run concurrently (engine/concurrent.h). It must be correct in all
 * three ways, and calls plait_guard_exclude() for anything else. It may read whatever only
 * exclusive threads change, and takes these locks, in this order, for what it changes itself:
 *
 *   a ring's      reading it. Only ever tried
 *   a peer's      its struct, its route or circuit, the transfers with it that are under way, and
 *                 windows' ties to it. Never two at once. All beyond a fabric have the same one
 *   a window's    its count of locks and its busy ties; likewise an attached buffer's entries
 *   a context's   its two queues; its communicator's count of references and spare requests
 *   a pool's      its vacant places; likewise the outbox and the blocks of TCP's logs
 *   the tasks'    taking the first of them
 *   the rosters'  lists of the whole process (base/concurrent.h)
 *
 * Nobody waits, suspends or excludes while holding one. Exclusive threads need none of them. */
#pragma once

#include "base/concurrent.h"

struct plait_guard {
    _Atomic unsigned depth;   /* of the calls that the program is in; unused if `plait_threaded` */
    _Atomic unsigned detours; /* see plait_enter_plainly() */
    _Atomic bool borrowed;
    /* A packet's handler is running the user's code, in the midst of a poll. Meanwhile suspending
     * does nothing, and nor does plait_progress_without_tasks(). */
    bool is_pinned;
    uint64_t turnovers; /* how often plait_concurrent has changed */
};

extern PLAIT_HIDDEN struct plait_guard plait_guard;
extern PLAIT_HIDDEN bool plait_threaded;

/* Turn the lock on. Call inside one MPI call, while no other thread uses MPI. */
void plait_guard_enable(void);

/* The slow halves of entering and leaving. */
void plait_guard_lock(bool concurrently);
void plait_guard_unlock(void);
void plait_guard_await_return(void);

/* Have the library alone for the rest of the call, or until plait_guard_share(). Either may let
 * other threads run first, as a wait does. Sharing gives the new value of plait_concurrent. */
void plait_guard_exclude(void);
bool plait_guard_share(void);

/* For a thread that waits: whether another wants to enter, and letting it, however deeply this
 * one has entered. Resuming takes what suspending returned. Suspend around the user's callbacks
 * too: one may need a lock whose holder is about to call MPI. */
bool plait_guard_is_wanted(void);
unsigned plait_guard_suspend(void);
void plait_guard_resume(unsigned depth);

/* For a thread of Plait's own: take the engine over if the program is outside MPI, and hand it
 * back. Never waits for a call to end, but costs every running thread of the process an interrupt.
 * Call plait_guard_allow_borrowing() inside an MPI call, before starting such a thread. */
void plait_guard_allow_borrowing(void);
bool plait_guard_borrow(void);
void plait_guard_return(void);

/* Instead of borrowing, become one of the concurrent threads if any is inside now. Such a
 * guest must not exclude them, since one may be waiting for it to end. It returns as a borrower
 * does. */
bool plait_guard_join(void);

/* For the borrower: whether the program waits to have the engine back. */
static inline bool plait_guard_is_recalled(void)
{
    return atomic_load(&plait_guard.depth) > 0 || plait_guard_is_wanted();
}

/* For a call that only reads what never changes. Programs make those from any thread, whatever
 * they asked for, so it must not be counted; and the lock may be turned on meanwhile. */
static inline bool plait_enter_query(void)
{
    bool locks = __atomic_load_n(&plait_threaded, __ATOMIC_ACQUIRE);
    if (plait_unlikely(locks))
        plait_guard_lock(true);
    return locks;
}

static inline void plait_leave_query(bool locked)
{
    if (plait_unlikely(locked))
        plait_guard_unlock();
}

/* Count an entry. False if the caller must yet wait for a borrower. */
static inline bool plait_guard_count_in(unsigned depth_before)
{
    atomic_store_explicit(&plait_guard.depth, depth_before + 1, memory_order_relaxed);
    /* The borrower supplies the fence that belongs here, by membarrier(). */
    atomic_signal_fence(memory_order_seq_cst);
    return plait_likely(!atomic_load_explicit(&plait_guard.borrowed, memory_order_acquire));
}

static inline void plait_guard_enter(bool concurrently)
{
    if (plait_unlikely(plait_threaded))
        plait_guard_lock(concurrently);
    else if (!plait_guard_count_in(atomic_load_explicit(&plait_guard.depth, memory_order_relaxed)))
        plait_guard_await_return();
}

static inline void plait_enter(void)
{
    plait_guard_enter(false);
}

static inline void plait_enter_concurrently(void)
{
    plait_guard_enter(true);
}

static inline void plait_leave(void)
{
    if (plait_unlikely(plait_threaded)) {
        plait_guard_unlock();
        return;
    }
    unsigned depth = atomic_load_explicit(&plait_guard.depth, memory_order_relaxed);
    atomic_store_explicit(&plait_guard.depth, depth - 1, memory_order_release);
}

/* What gives a binding more to do than to count itself in. */
enum plait_detour { PLAIT_NOT_RUNNING = 1, PLAIT_THREADED = 2, PLAIT_PROFILED = 4 };

static inline void plait_guard_set_detour(enum plait_detour detour, bool applies)
{
    if (applies)
        atomic_fetch_or(&plait_guard.detours, detour);
    else
        atomic_fetch_and(&plait_guard.detours, ~(unsigned)detour);
}

static inline bool plait_has_detours(void)
{
    return plait_unlikely(atomic_load_explicit(&plait_guard.detours, memory_order_relaxed));
}

/* For a call that has entered plainly, unless a detour has come to apply meanwhile. */
static inline void plait_leave_plainly(void)
{
    atomic_store_explicit(&plait_guard.depth, 0, memory_order_release);
}

/* Enter, unless a detour applies, another call is under way, or the engine is borrowed. */
static inline bool plait_enter_plainly(void)
{
    if (plait_unlikely(atomic_load_explicit(&plait_guard.detours, memory_order_relaxed) |
                       atomic_load_explicit(&plait_guard.depth, memory_order_relaxed)))
        return false;
    if (plait_guard_count_in(0))
        return true;
    plait_leave_plainly();
    return false;
}
