/* plan.h - a collective operation as a list of steps, which serves all three of its forms.
 *
 *     struct plait_plan storage;
 *     struct plait_plan *plan = plait_plan_begin(&storage, comm, form, intent);
 *     plait_plan_bcast(plan, span, 0);
 *     plait_plan_call(plan, finish, state);
 *     return plait_plan_end(plan);
 *
 * Steps start in order, and a transfer runs beside the steps after it until the next wait. A step
 * starts as it is added, if it can: a blocking plan waits on the spot and so records nothing, a
 * nonblocking one records what lies behind an unfinished wait, and a persistent one records all.
 * Whoever builds a plan must therefore not look at the data, nor wait for anything else.
 *
 * A blocking plan may watch for a small message at its receive, so a round's sends come first.
 * Messages between two peers match in the order of their steps. A plan keeps alive the layouts,
 * datatypes and operations that its steps use. After a failure the transfers go on, so that no
 * other rank hangs, and the first error is the plan's outcome.
 *
 * Concurrent threads (engine/guard.h) may begin blocking and nonblocking plans, each on its own
 * communicator, and start persistent ones. The steps and cleanups of such plans then run beside
 * other threads (concurrent.h), as do the functions of their plait_plan_call(). */
#pragma once

#include <stdalign.h>

#include "engine/progress.h"
#include "mpi/comm/comm.h"
#include "mpi/op/op.h"

/* Enough for a round of small messages among PLAIT_RADIX ranks to need no malloc(). */
enum { PLAIT_PLAN_INLINE_BYTES = 2048 };

/* What becomes of a new step. */
enum plait_manner {
    PLAIT_BLOCKS,        /* it runs, and a wait waits */
    PLAIT_STARTS,        /* it runs, unless it is a wait that is not over */
    PLAIT_RECORDS,       /* it is kept for later */
    PLAIT_BLOCKS_BESIDE, /* as the first, in a thread that may be concurrent */
};

struct plait_plan {
    struct plait_comm *comm;
    /* Unless this is set, a message or a copy that does not fill its place is PLAIT_ERR_NOT_SAME.
     * Set it where that can do no harm: programs count on other MPIs allowing it there. */
    bool allows_short;

    /* The rest is the executor's own. */
    int tag, signature;  /* see audit.h */
    int sends, receives; /* under way */
    int awaited;         /* the process of the latest transfer */
    bool blocking;
    uint8_t manner;
    bool stalled; /* `next` is a wait, and the transfer that ends it must resume the plan */
    int error;
    char *error_text;
    struct plait_slot *idle_slots;
    struct plait_cleanup *cleanups;
    struct plait_layout *last_kept_layout;
    struct plait_buffer *buffers, *last_used_buffer;
    char *room, *room_end; /* what is left for small allocations */

    /* Set if it runs beside other threads: the transfers that it has yet to wait for. */
    struct plait_slot *open_sends, *open_receives;
    struct plait_task resume_beside;

    /* Unset in a blocking plan. */
    struct plait_step *first, *next, **end;
    struct plait_request *request;
    struct plait_task resume;
    struct plait_plan *next_spare;

    alignas(max_align_t) char inline_room[PLAIT_PLAN_INLINE_BYTES];
};

/* Begin the communicator's next collective. Only a blocking plan lives in `storage`; the other
 * forms store their request now. */
struct plait_plan *plait_plan_begin(struct plait_plan *storage, struct plait_comm *comm,
                                    const struct plait_form *form, struct plait_intent intent);

/* The same outside the communicator's order of collectives. `tag` is below PLAIT_ANY_TAG. */
struct plait_plan *plait_plan_begin_tagged(struct plait_plan *storage, struct plait_comm *comm,
                                           const struct plait_form *form, int tag);

/* A plan for the rest of a collective that began without one (round.h). It is a blocking one if
 * `request` is NULL, and otherwise takes that request over. */
struct plait_plan *plait_plan_take_up(struct plait_plan *storage, struct plait_comm *comm,
                                      struct plait_request *request, int tag, int signature);

/* The `cancel` of a collective's request. */
int plait_plan_refuse_cancel(struct plait_request *request);

/* A blocking plan runs to its end and returns its outcome. The other forms return 0. */
int plait_plan_end(struct plait_plan *plan);

/* The plan behind a request, or NULL if that is no collective. */
const struct plait_plan *plait_plan_of(const struct plait_request *request);

/* A whole collective in which this rank has no steps. */
int plait_plan_nothing(struct plait_comm *comm, const struct plait_form *form,
                       struct plait_intent intent);

/* Whether no rank has any data to move. */
static inline bool plait_is_empty(const struct plait_comm *comm, struct plait_intent intent)
{
    return plait_unlikely(intent.bytes == 0) && !plait_comm_is_inter(comm);
}

/* A peer is a rank in the communicator's own group, or this for a rank in its remote group. */
static inline int plait_plan_remote(const struct plait_plan *plan, int rank)
{
    return plan->comm->size + rank;
}

/* The next three calls hand a span's members to these in registers. A struct would be copied with
 * wider loads than its stores, which stalls until the previous message has left the cache. */
void plait_step_send(struct plait_plan *plan, int peer, char *base, size_t size,
                     struct plait_layout *layout);
void plait_step_receive(struct plait_plan *plan, int peer, char *base, size_t size,
                        struct plait_layout *layout);
void plait_step_copy(struct plait_plan *plan, char *to, size_t to_size,
                     struct plait_layout *to_layout, char *from, size_t from_size,
                     struct plait_layout *from_layout);

static inline void plait_plan_send(struct plait_plan *plan, int peer, struct plait_span span)
{
    plait_step_send(plan, peer, span.base, span.size, span.layout);
}

static inline void plait_plan_receive(struct plait_plan *plan, int peer, struct plait_span span)
{
    plait_step_receive(plan, peer, span.base, span.size, span.layout);
}

/* A message to oneself. Does nothing if both spans are in the same place. */
static inline void plait_plan_copy(struct plait_plan *plan, struct plait_span to,
                                   struct plait_span from)
{
    if (to.base != from.base || to.layout != from.layout)
        plait_step_copy(plan, to.base, to.size, to.layout, from.base, from.size, from.layout);
}

/* Copy between `packed`, which is one run, and the bytes of `span` from `position` on. */
void plait_plan_pack(struct plait_plan *plan, struct plait_span span, size_t position,
                     struct plait_span packed);
void plait_plan_unpack(struct plait_plan *plan, struct plait_span span, size_t position,
                       struct plait_span packed);

/* A reducer like this one that lasts as long as the plan. Steps take no other. A blocking plan may
 * get `reducer` itself. */
const struct plait_reducer *plait_plan_keep_reducer(struct plait_plan *plan,
                                                    const struct plait_reducer *reducer);

/* out[i] = left[i] op right[i]. `out` may be either input. */
void plait_plan_reduce(struct plait_plan *plan, const struct plait_reducer *reducer,
                       const void *left, const void *right, void *out, int64_t count);

/* Receive the left operand, or else the right one, and reduce it with `own` piece by piece as it
 * arrives. The reducer must have a kernel. */
void plait_plan_receive_reduce(struct plait_plan *plan, int peer, bool receives_left,
                               const struct plait_reducer *reducer, const void *own, void *out,
                               int64_t count);

/* Whether all that has been added to be sent is known to have left its buffer. */
static inline bool plait_plan_has_sent(const struct plait_plan *plan)
{
    return plan->blocking && plan->sends == 0;
}

/* Hold later steps back until all transfers so far, or just the receives, are done. */
void plait_plan_wait(struct plait_plan *plan);
void plait_plan_wait_for_receives(struct plait_plan *plan);

/* Wait, then call `function` unless a step has failed. It runs outside the engine, so it may run
 * the user's code. An error that it returns becomes the plan's. It must add no steps. */
void plait_plan_call(struct plait_plan *plan, int (*function)(void *argument), void *argument);

/* Wait, then skip all later steps if `*is_done` is set. True if that is known to be so already: no
 * more steps may be added then. */
bool plait_plan_end_if(struct plait_plan *plan, const bool *is_done);

/* Call `function` when the plan is freed, whatever its outcome. The last one added runs first. */
void plait_plan_on_free(struct plait_plan *plan, void (*function)(void *argument), void *argument);

/* Uninitialised memory, aligned for any type, that lasts as long as the plan. */
void *plait_plan_scratch(struct plait_plan *plan, size_t size);

static inline struct plait_span plait_plan_scratch_span(struct plait_plan *plan, size_t size)
{
    return plait_span_of_bytes(plait_plan_scratch(plan, size), size);
}

/* Scratch memory from which ranks on this host receive in place, or NULL if there is none. */
void *plait_plan_outbox(struct plait_plan *plan, size_t size);

/* A copy of `span` in such memory; or else `span` itself. */
struct plait_span plait_plan_copy_to_outbox(struct plait_plan *plan, struct plait_span span);

/* Wait, then let later steps have the scratch memory that was taken since the mark. */
struct plait_buffer *plait_plan_mark_scratch(const struct plait_plan *plan);
void plait_plan_reuse_scratch(struct plait_plan *plan, struct plait_buffer *mark);

/* Whole collectives as parts of a plan. They run among the communicator's own group, even in an
 * intercommunicator, and end with a wait. */
void plait_plan_barrier(struct plait_plan *plan);
void plait_plan_bcast(struct plait_plan *plan, struct plait_span span, int root);
/* `all` has room for a copy of `mine` from each rank. */
void plait_plan_allgather(struct plait_plan *plan, const void *mine, size_t size, void *all);
