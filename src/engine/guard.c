/* A gate admits threads without the mutex: nobody, one favourite, or everyone whose call is
 * concurrent. Such a thread marks itself as inside, on a line of its own, and then looks at the
 * gate. The mutex's holder shuts the gate, and then waits for those marks to go. */
#include "engine/guard.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <stdalign.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "engine/mutex.h"
#include "engine/peer.h"
#include "layout/gpu/gpu.h"

enum {
    /* Ending a favour costs microseconds, which is little after this many calls. */
    CALLS_TO_EARN_FAVOUR = 16384,
    WAS_CONCURRENT = 1 << 30, /* in what suspending returns */
};

/* A thread that has entered. Others may look at it at any time, so it is reused but never freed. */
struct caller {
    alignas(2 * PLAIT_CACHE_LINE) _Atomic uintptr_t thread; /* 0 while it is vacant */
    _Atomic unsigned passes;                                /* its depth, if the gate admitted it */
    unsigned holds;                                         /* its depth, if it has the mutex */
    _Atomic unsigned suspensions, calls;
    unsigned others_calls; /* as of its last bid for the favour */
    struct caller *next;
};

struct plait_guard plait_guard = {.detours = PLAIT_NOT_RUNNING};
bool plait_threaded;

static struct caller nobody, everyone;
static _Atomic(struct caller *) admitted = &nobody;
static struct caller *lender; /* the favourite whose place a borrower has, or NULL */
static bool can_favour;

static _Atomic(struct caller *) callers;
static _Thread_local struct caller *own_caller;
static pthread_key_t exit_key;

/* A program under ThreadSanitizer sees the library's mutex and its copies, but not its atomics. */
extern void __tsan_init(void) __attribute__((weak, visibility("default")));

static bool must_use_mutex(void)
{
#if defined(PLAIT_SANITIZES_THREADS)
    return false;
#else
    return __tsan_init;
#endif
}

static bool prepare_fences(void)
{
    return !must_use_mutex() &&
           syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

static void fence_all_threads(void)
{
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}

/* Callers */

static struct caller *add_caller(void)
{
    static struct caller few[64];
    static _Atomic size_t count;
    size_t number = count++;
    struct caller *caller = number < PLAIT_COUNT_OF(few)
                                ? &few[number]
                                : plait_alloc_aligned(alignof(struct caller), sizeof *caller);
    *caller = (struct caller){.thread = plait_thread_id(), .next = callers};
    while (!atomic_compare_exchange_weak(&callers, &caller->next, caller))
        continue;
    return caller;
}

static PLAIT_COLD struct caller *enrol(void)
{
    struct caller *me = callers;
    while (me && !atomic_compare_exchange_strong(&me->thread, &(uintptr_t){0}, plait_thread_id()))
        me = me->next;
    own_caller = me ? me : add_caller();
    pthread_setspecific(exit_key, own_caller);
    return own_caller;
}

/* Takes no lock, whose holder may be joining this thread. The next thread inherits any favour. */
static void retire(void *caller)
{
    struct caller *me = caller;
    own_caller = NULL;
    me->suspensions = 0;
    me->thread = 0;
}

static struct caller *this_caller(void)
{
    struct caller *me = own_caller;
    return plait_likely(me) ? me : enrol();
}

/* Only its own thread changes a caller. */
static unsigned add_to(_Atomic unsigned *count, int step)
{
    unsigned sum = atomic_load_explicit(count, memory_order_relaxed) + (unsigned)step;
    atomic_store_explicit(count, sum, memory_order_release);
    return sum;
}

/* Whether no other thread is in a call, or has made one since the last bid. */
static bool is_alone(struct caller *me)
{
    unsigned before = me->others_calls;
    bool others_are_in = false;
    me->others_calls = 0;
    for (struct caller *other = callers; other; other = other->next) {
        if (other != me) {
            me->others_calls += other->calls;
            others_are_in |= other->passes > 0 || other->suspensions > 0;
        }
    }
    return !others_are_in && me->others_calls == before;
}

/* The gate. Only the mutex's holder moves it. */

static bool may_admit_everyone(void)
{
    return !plait_gpu_needs_one_thread() && !must_use_mutex();
}

static void admit(struct caller *whom, struct caller *me, unsigned depth)
{
    if (whom == &everyone && !plait_concurrent) {
        plait_concurrent = true;
        plait_guard.turnovers++;
    }
    me->holds = 0;
    atomic_store_explicit(&me->passes, depth, memory_order_relaxed);
    atomic_store_explicit(&admitted, whom, memory_order_release);
    plait_mutex_unlock();
}

static void shut_gate(void)
{
    struct caller *before = admitted;
    if (before == &nobody)
        return;
    plait_mutex_contenders++;
    admitted = &nobody;
    if (before != &everyone)
        fence_all_threads();
    for (struct caller *other = callers; other; other = other->next)
        for (unsigned turns = 0; other->passes > 0; turns++)
            plait_back_off(turns);
    plait_mutex_contenders--;
    plait_guard.turnovers += plait_concurrent;
    plait_concurrent = false;
}

/* Entering and leaving */

static void enter_by_mutex(struct caller *me, unsigned depth, bool concurrently, bool bids)
{
    plait_mutex_lock();
    if (bids && admitted != me)
        shut_gate();
    if (admitted == me || (bids && is_alone(me))) {
        admit(me, me, depth);
        return;
    }
    if (!concurrently || admitted != &everyone)
        shut_gate();
    if (concurrently && (plait_concurrent || may_admit_everyone()))
        admit(&everyone, me, depth);
    else
        me->holds = depth;
}

static bool join_everyone(struct caller *me, unsigned depth)
{
    if (atomic_load_explicit(&admitted, memory_order_relaxed) != &everyone)
        return false;
    atomic_exchange(&me->passes, depth);
    if (admitted == &everyone)
        return true;
    me->passes = 0;
    return false;
}

static void enter(struct caller *me, unsigned depth, bool concurrently)
{
    bool bids = add_to(&me->calls, 1) % CALLS_TO_EARN_FAVOUR == 0 && can_favour && is_alone(me);
    if (bids || !concurrently || !join_everyone(me, depth))
        enter_by_mutex(me, depth, concurrently, bids);
}

/* Step out, however deep the thread is in. Gives the depth. */
static unsigned step_out(struct caller *me)
{
    unsigned depth = me->holds;
    if (depth == 0) {
        depth = atomic_load_explicit(&me->passes, memory_order_relaxed);
        atomic_store_explicit(&me->passes, 0, memory_order_release);
        return depth;
    }
    me->holds = 0;
    if (lender)
        admitted = lender;
    lender = NULL;
    plait_mutex_unlock();
    return depth;
}

static PLAIT_NOINLINE void lock_slowly(bool concurrently)
{
    struct caller *me = this_caller();
    if (me->holds > 0) {
        me->holds++;
    } else if (atomic_load_explicit(&me->passes, memory_order_relaxed) == 0) {
        enter(me, 1, concurrently);
        if (plait_concurrent && plait_driver_may_be_loaded() && plait_gpu_needs_one_thread())
            plait_guard_exclude();
    } else {
        add_to(&me->passes, 1);
        if (!concurrently)
            plait_guard_exclude();
    }
}

static PLAIT_NOINLINE void unlock_slowly(void)
{
    struct caller *me = own_caller;
    if (me->holds == 0) {
        add_to(&me->passes, -1);
    } else if (me->holds > 1) {
        me->holds--;
    } else {
        /* It may have completed what a sleeping thread waits for. A favourite has no such one. */
        if (plait_peers.table)
            plait_transport_ring(plait_peers.self);
        step_out(me);
    }
}

static bool is_this_thread(const struct caller *caller)
{
    return atomic_load_explicit(&caller->thread, memory_order_relaxed) == plait_thread_id();
}

void plait_guard_lock(bool concurrently)
{
    struct caller *favourite = atomic_load_explicit(&admitted, memory_order_acquire);
    if (is_this_thread(favourite)) {
        add_to(&favourite->passes, 1);
        /* Whoever shuts the gate supplies the fence that belongs here. */
        atomic_signal_fence(memory_order_seq_cst);
        if (plait_likely(atomic_load_explicit(&admitted, memory_order_acquire) == favourite))
            return;
        add_to(&favourite->passes, -1);
    }
    lock_slowly(concurrently);
}

void plait_guard_unlock(void)
{
    struct caller *favourite = atomic_load_explicit(&admitted, memory_order_acquire);
    if (is_this_thread(favourite))
        add_to(&favourite->passes, -1);
    else
        unlock_slowly();
}

void plait_guard_enable(void)
{
    if (plait_threaded)
        return;
    int error = pthread_key_create(&exit_key, retire);
    if (error)
        plait_die("cannot prepare for threads: %s", strerror(error));
    can_favour = prepare_fences();
    plait_before_gpu_memory = plait_guard_exclude;
    struct caller *me = this_caller();
    plait_mutex_lock();
    plait_guard_set_detour(PLAIT_THREADED, true);
    me->holds = atomic_exchange(&plait_guard.depth, 0);
    __atomic_store_n(&plait_threaded, true, __ATOMIC_RELEASE);
    if (can_favour)
        admit(me, me, me->holds);
}

void plait_guard_exclude(void)
{
    if (plait_concurrent)
        enter_by_mutex(own_caller, step_out(own_caller), false, false);
}

bool plait_guard_share(void)
{
    struct caller *me = own_caller;
    if (plait_threaded && me->holds > 0 && !lender && may_admit_everyone())
        admit(&everyone, me, me->holds);
    return plait_concurrent;
}

bool plait_guard_is_wanted(void)
{
    return atomic_load_explicit(&plait_mutex_contenders, memory_order_relaxed) > 0;
}

unsigned plait_guard_suspend(void)
{
    if (!plait_threaded || plait_guard.is_pinned)
        return 0;
    struct caller *me = own_caller;
    unsigned way = plait_concurrent ? WAS_CONCURRENT : 0;
    add_to(&me->suspensions, 1);
    return step_out(me) | way;
}

void plait_guard_resume(unsigned depth)
{
    if (depth == 0)
        return;
    struct caller *me = own_caller;
    enter(me, depth & ~WAS_CONCURRENT, depth & WAS_CONCURRENT);
    add_to(&me->suspensions, -1);
}

/* Borrowing. The borrower holds the mutex, whether or not the program's threads use it. */

void plait_guard_allow_borrowing(void)
{
    if (!plait_threaded && !prepare_fences())
        plait_guard_enable();
}

static bool borrow_from_program(void)
{
    plait_guard.borrowed = true;
    fence_all_threads();
    if (plait_guard.depth == 0)
        return true;
    plait_guard_return();
    return false;
}

/* A favourite may be waiting for the borrower to end. Concurrent threads soon step aside. */
static bool borrow_from_threads(void)
{
    struct caller *me = this_caller(), *before = admitted;
    me->holds = 1;
    if (before == &nobody || before == &everyone) {
        shut_gate();
        return true;
    }
    if (before->passes == 0) {
        lender = before;
        admitted = &nobody;
        fence_all_threads();
        if (before->passes == 0)
            return true;
    }
    step_out(me);
    return false;
}

bool plait_guard_borrow(void)
{
    if (plait_guard.depth > 0 || !plait_mutex_try_lock())
        return false;
    return plait_threaded ? borrow_from_threads() : borrow_from_program();
}

bool plait_guard_join(void)
{
    if (admitted != &everyone)
        return false;
    for (const struct caller *other = callers; other; other = other->next)
        if (other->passes > 0)
            return join_everyone(this_caller(), 1);
    return false;
}

void plait_guard_return(void)
{
    if (plait_threaded) {
        unlock_slowly();
        return;
    }
    plait_guard.borrowed = false;
    plait_mutex_unlock();
}

void plait_guard_await_return(void)
{
    plait_mutex_lock();
    plait_mutex_unlock();
}

/* Forking. A child may still ask for its rank, say, and must not wait for threads that it lacks. */

static void forget_other_threads(void)
{
    for (struct caller *other = callers; other; other = other->next)
        if (other != own_caller)
            *other = (struct caller){.next = other->next};
    admitted = &nobody;
    lender = NULL;
    plait_concurrent = false;
    plait_guard.borrowed = false;
    plait_mutex_reset();
    if (own_caller && own_caller->holds > 0)
        plait_mutex_lock();
}

__attribute__((constructor)) static void mind_forks(void)
{
    pthread_atfork(NULL, NULL, forget_other_threads);
}
