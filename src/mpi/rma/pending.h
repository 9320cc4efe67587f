/* pending.h - what an origin keeps of its accesses that are under way, for the files that start and
 * end them. A concurrent thread locks the tie for all of this. */
#pragma once

#include <stdlib.h>

#include "base/memory.h"
#include "engine/concurrent.h"
#include "mpi/request/request.h"
#include "mpi/rma/origin.h"

enum {
    /* Bounds the memory that an origin's requests take, here and at the target. */
    PLAIT_MOST_UNFINISHED = 256,
    /* From here on a read that needs no help from the target is worth its fixed cost. */
    PLAIT_SMALLEST_READ = 16 * 1024,
};

/* A request that still needs a buffer of the user's: until its result is here, if it is among the
 * fetches, and else until its operand has left. Or a move. */
struct plait_loan {
    struct plait_list in_fetches; /* or among the moves */
    bool has_moved;
    struct plait_tie *tie;
    struct plait_span result;
    size_t position;
    struct plait_request *request; /* to complete, or NULL */
};

static inline void plait_tie_lock(const struct plait_tie *tie)
{
    if (plait_unlikely(plait_concurrent))
        plait_lock(plait_concurrent_lock_of(tie->process));
}

static inline void plait_tie_unlock(const struct plait_tie *tie)
{
    if (plait_unlikely(plait_concurrent))
        plait_concurrent_end_sending(tie->process);
}

/* Have the loan's end complete a request, which is stored there. */
void plait_loan_attach(struct plait_loan *loan, struct plait_request **request);

/* `request` may be NULL. */
static inline struct plait_loan *plait_loan_begin(struct plait_tie *tie,
                                                  struct plait_request **request)
{
    struct plait_loan *loan = tie->spare_loan ? tie->spare_loan : plait_alloc(sizeof *loan);
    tie->spare_loan = NULL;
    *loan = (struct plait_loan){.tie = tie};
    if (request)
        plait_loan_attach(loan, request);
    return loan;
}

static inline void plait_loan_end(struct plait_loan *loan)
{
    if (plait_unlikely(loan->result.layout))
        plait_layout_release(loan->result.layout);
    if (loan->request)
        plait_request_complete_concurrently(loan->request);
    if (loan->tie->spare_loan)
        free(loan);
    else
        loan->tie->spare_loan = loan;
}

static inline bool plait_tie_is_busy(const struct plait_tie *tie)
{
    return tie->acknowledged != tie->sent || tie->moves.ended != tie->moves.begun;
}

/* Call before counting a request or a move. */
static inline void plait_tie_become_busy(struct plait_tie *tie)
{
    if (plait_tie_is_busy(tie))
        return;
    struct plait_win *win = tie->win;
    plait_lock_if_concurrent(&win->lock);
    plait_list_append(&win->busy_ties, &tie->busy);
    plait_unlock(&win->lock);
}

/* The slow half of the next call. */
void plait_tie_rest_concurrently(struct plait_tie *tie);

PLAIT_ALWAYS_INLINE void plait_tie_rest_unless_busy(struct plait_tie *tie)
{
    if (plait_tie_is_busy(tie))
        return;
    if (plait_unlikely(plait_concurrent))
        plait_tie_rest_concurrently(tie);
    else
        plait_list_remove(&tie->busy);
}

/* The slow half of the next call. */
void plait_tie_wait_unlocked(const struct plait_tie *tie, struct plait_waiter *waiter);

/* The tie is locked before and after, but not meanwhile. */
PLAIT_ALWAYS_INLINE void plait_tie_wait_until(const struct plait_tie *tie, const uint64_t *count,
                                              uint64_t goal)
{
    struct plait_waiter waiter = plait_waiter_for(tie->process);
    while (*count < goal) {
        if (plait_unlikely(plait_concurrent))
            plait_tie_wait_unlocked(tie, &waiter);
        else
            plait_wait_step(&waiter);
    }
}

static inline void plait_tie_make_room(const struct plait_tie *tie, const struct plait_tally *tally)
{
    while (plait_unlikely(tally->begun - tally->ended >= PLAIT_MOST_UNFINISHED))
        plait_tie_wait_until(tie, &tally->ended, tally->begun - PLAIT_MOST_UNFINISHED / 2);
}

/* A request for a concurrent thread, which cannot make one under a lock. It is complete until it
 * is attached. */
struct plait_request *plait_loan_request_in_advance(const struct plait_tie *tie);

/* In origin.c. Send a request that has only a result. */
void plait_origin_fetch(struct plait_tie *tie, enum plait_rma_handler kind, uint8_t claim,
                        struct plait_span result);

/* In move.c. Over a fabric, a put or a get of one run of bytes is a remote write or read. False,
 * with nothing done, if this access is none. */
bool plait_origin_move(struct plait_tie *tie, const struct plait_access *access,
                       const struct plait_place *place, struct plait_request **request);
