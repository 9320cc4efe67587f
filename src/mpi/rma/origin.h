/* origin.h - asking a target for what is out of reach, and waiting for that to be done.
 *
 * A call that asks may wait for earlier requests, but never for the target's program.
 * Concurrent threads may make these calls, while they hold no lock. */
#pragma once

#include "engine/progress.h"
#include "mpi/rma/lock.h"
#include "mpi/rma/protocol.h"

/* What one of MPI's communication calls does. */
struct plait_access {
    enum plait_rma_handler kind; /* put, get or update */
    struct plait_update update;
    /* Either may be empty, if the access has no use for it. */
    struct plait_span operand, result;
};

/* Of a put or a get. */
static inline const struct plait_span *plait_access_buffer(const struct plait_access *access)
{
    return access->kind == PLAIT_RMA_PUT ? &access->operand : &access->result;
}

/* Start an access to a place of at least one byte. If `request` is not NULL, it gets one that is
 * complete once the buffers are free, unless they are already. An update that has a result needs
 * its operand only during the call. */
void plait_origin_access(struct plait_tie *tie, const struct plait_access *access,
                         const struct plait_place *place, struct plait_request **request);

/* Waits for the answer. */
bool plait_origin_try_lock(struct plait_tie *tie, enum plait_claim claim);
/* Takes effect after all earlier requests. Flush to wait for that. */
void plait_origin_unlock(struct plait_tie *tie, enum plait_claim claim);

/* Wait until the requests so far are done: at the target, or only here. `tie` may be NULL. */
void plait_origin_flush(struct plait_tie *tie);
void plait_origin_flush_local(struct plait_tie *tie);
void plait_origin_flush_all(struct plait_win *win);
void plait_origin_flush_local_all(struct plait_win *win);

/* The slow half of plait_origin_outcome(). */
PLAIT_COLD int plait_origin_report_refusal(struct plait_win *win);

/* The error of an access that a target has refused since the last call, if there is one. */
static inline int plait_origin_outcome(struct plait_win *win)
{
    return plait_unlikely(win->refused) ? plait_origin_report_refusal(win) : PLAIT_SUCCESS;
}

/* The same for a call of passive synchronisation. Programs wait for each other in loops of such
 * calls that have nothing to wait for. */
static inline int plait_origin_end_call(struct plait_win *win)
{
    enum { CALLS_PER_POLL = 32 };
    unsigned calls = plait_peek(win->calls) + 1;
    plait_poke(win->calls, calls);
    if (plait_unlikely(calls % CALLS_PER_POLL == 0))
        plait_poll();
    return plait_origin_outcome(win);
}

/* Forget the results that are due. Only when the engine will make no more progress. */
void plait_origin_abandon(struct plait_tie *tie);
