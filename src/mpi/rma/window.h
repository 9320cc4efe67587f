/* window.h - the window object, for the files of this folder.
 *
 * A rank's neighbours are the ranks of the window that share memory with it, itself included. Their
 * locks lie in a block that they all map, as does their memory if Plait allocated it. Whatever an
 * origin cannot reach in that way it asks the target for, by the messages of protocol.h.
 *
 * Concurrent threads (engine/guard.h) may access, flush, lock and fence. They read the epoch and
 * the rights without a lock: a correct program changes neither while an access relies on it. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>

#include "base/list.h"
#include "mpi/comm/comm.h"
#include "mpi/rma/rma.h"
#include "transport/shared.h"

/* Whether an atomic read-modify-write orders all loads and stores around it. */
#if defined(__x86_64__)
enum { PLAIT_ATOMICS_ARE_FENCES = true };
#else
enum { PLAIT_ATOMICS_ARE_FENCES = false };
#endif

enum plait_flavor {
    PLAIT_FLAVOR_CREATE,
    PLAIT_FLAVOR_ALLOCATE,
    PLAIT_FLAVOR_DYNAMIC,
    PLAIT_FLAVOR_SHARED,
};

/* What each rank has in shared memory. Processors fetch lines in pairs. */
struct plait_control {
    alignas(2 * PLAIT_CACHE_LINE) _Atomic uint32_t lock; /* MPI's; see lock.c */
    /* See update.c. The first two concern this rank as a target, and the last as an origin. */
    _Atomic bool latch, needs_latch;
    alignas(2 * PLAIT_CACHE_LINE) _Atomic bool updating;
    /* Of the neighbours' locks; see lock.c. */
    alignas(2 * PLAIT_CACHE_LINE) _Atomic bool shares_all;
};

/* This rank's right to access a target. */
enum plait_right {
    PLAIT_NO_RIGHT,
    PLAIT_ONCE_POSTED, /* named in MPI_Win_start */
    PLAIT_ONCE_LOCKED, /* some thread is waiting for the lock */
    PLAIT_GRANTED,     /* not counted in its lock; this and the rest allow access */
    PLAIT_HELD_SHARED,
    PLAIT_HELD_EXCLUSIVE,
};

struct plait_target {
    char *base; /* as this process sees it if `direct`, else as the target does */
    int64_t size, disp_unit;
    int64_t reach; /* for an origin's checks: the size, unless the window is dynamic */
    struct plait_control *control; /* NULL unless it is a neighbour */
    struct plait_tie *tie;         /* see protocol.h; NULL until a message has passed */
    uint32_t index;                /* of the window in the target's pool */
    uint32_t posts;                /* its calls of MPI_Win_post that no epoch here has used */
    uint8_t right;
    bool direct;    /* its memory is in reach of loads and stores */
    bool is_mapped; /* and is all of the host's memory from `base` to `size` */
    bool may_be_on_gpu;
};

/* Of access. Exposure goes on beside it. */
enum plait_epoch {
    PLAIT_NO_EPOCH,
    PLAIT_FENCE_EPOCH,
    PLAIT_START_EPOCH,
    PLAIT_LOCK_EPOCH,
    PLAIT_LOCK_ALL_EPOCH,
};

enum { PLAIT_WINDOW_HINTS = 6 };

struct plait_win {
    struct plait_object object;
    int rank, size;
    struct plait_target *targets; /* by rank */
    enum plait_flavor flavor;

    struct plait_lock lock; /* on `busy_ties`, `locks` and the epoch that those make */
    enum plait_epoch epoch;
    bool open_to_all; /* in this epoch every target may be accessed, whatever its `right` */
    int locks;        /* ranks that MPI_Win_lock has been called for */
    int *started, started_count; /* the ranks of MPI_Win_start */
    bool exposed;
    int64_t completions_due; /* calls of MPI_Win_complete that MPI_Win_wait needs yet */
    unsigned calls;          /* that synchronise with passive targets */
    bool is_fenced;          /* by the latest access, so that a flush needs no fence of its own */

    struct plait_list busy_ties; /* with requests that are not known to be done */
    /* The first access that a target of a dynamic window refused, until it is reported. */
    bool refused;
    int refused_by;
    uint64_t refused_address;

    struct plait_comm *comm; /* private; has the error handler and the name */
    struct plait_shared_block block;
    int neighbours;                      /* their controls begin the block */
    struct plait_ticket *tickets;        /* by rank, or NULL: see gpu.h */
    struct plait_region *exposed_memory; /* NULL until an origin on a fabric asks for it */
    void *regions;                       /* attached memory, as a tree for tsearch() */
    size_t empty_regions;                /* of size 0, which are only counted */
    char *hints[PLAIT_WINDOW_HINTS];     /* NULL where the user has given none */
    struct plait_attributes attributes;
    int disp_unit; /* for the attribute */
};

static inline struct plait_target *plait_win_self(const struct plait_win *win)
{
    return &win->targets[win->rank];
}

/* Before an access that may store. Threads that run side by side only read the line. */
static inline void plait_win_need_fence(struct plait_win *win)
{
    if (plait_unlikely(win->is_fenced))
        win->is_fenced = false;
}

/* Whether neighbours touch each other's memory themselves. */
static inline bool plait_win_is_allocated(const struct plait_win *win)
{
    return win->flavor == PLAIT_FLAVOR_ALLOCATE || win->flavor == PLAIT_FLAVOR_SHARED;
}

static inline struct plait_owner plait_win_as_owner(struct plait_win *win)
{
    return (struct plait_owner){PLAIT_OWNER_WINDOW, win, &win->attributes};
}

/* Some of a rank's memory. */
struct plait_place {
    int64_t offset; /* of the first packed byte, from the rank's base */
    size_t size;
    struct plait_layout *layout; /* as in a span */
};

/* For a target that is `direct`. */
static inline struct plait_span plait_place_span(const struct plait_target *target,
                                                 struct plait_place place)
{
    char *base = plait_displaced(target->base, place.offset);
    if (plait_unlikely(target->may_be_on_gpu))
        return plait_span_at(base, place.size, place.layout);
    return (struct plait_span){base, place.size, place.layout};
}

static inline bool plait_win_has_rank(const struct plait_win *win, int rank)
{
    return plait_likely((unsigned)rank < (unsigned)win->size);
}

/* For a rank that the window lacks: PLAIT_ERR_RANK, unless it is PLAIT_PROC_NULL. */
int plait_win_excuse_rank(const struct plait_win *win, const char *parameter, int rank);

/* Check the parameters `base` and `size` of memory that the user provides. */
int plait_win_check_memory(const void *base, int64_t size);

void plait_win_forget_hints(struct plait_win *win);

/* In regions.c. Whether `size` bytes of a place, from `position` on, are all attached here. */
bool plait_regions_hold(const struct plait_win *win, struct plait_place place, size_t position,
                        size_t size);
PLAIT_COLD int plait_fail_unattached(int rank, uint64_t address);
void plait_regions_clear(struct plait_win *win);
