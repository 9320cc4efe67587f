/* gather.c - MPI_Gather and MPI_Scatter, which are one pattern run in opposite directions. */
#include "mpi/coll/blocks.h"
#include "mpi/coll/coll.h"
#include "mpi/coll/team.h"

enum direction { GATHER, SCATTER };

/* A call's arguments, by their part in the pattern instead of by who sends. */
struct arguments {
    enum direction direction;
    int root;
    /* The block that each rank has. */
    const void *buffer;
    int64_t count;
    struct plait_datatype *datatype;
    /* All blocks, at the root: equal ones, unless there is a list. */
    const void *all;
    int64_t block_count;
    struct plait_datatype *block_type;
    const struct plait_block_list *list;
};

static void move_with_parent(struct plait_plan *plan, enum direction direction, int parent,
                             struct plait_span span)
{
    if (direction == GATHER)
        plait_plan_send(plan, parent, span);
    else
        plait_plan_receive(plan, parent, span);
}

static void move_with_child(struct plait_plan *plan, enum direction direction, int child,
                            struct plait_span span)
{
    move_with_parent(plan, direction == GATHER ? SCATTER : GATHER, child, span);
}

static void move_own_block(struct plait_plan *plan, enum direction direction, struct plait_span own,
                           struct plait_span among_all)
{
    if (direction == GATHER)
        plait_plan_copy(plan, among_all, own);
    else
        plait_plan_copy(plan, own, among_all);
}

/* This rank is the team's root, and `all` has a block for each member. */
static void lead_tree(struct plait_plan *plan, enum direction direction,
                      const struct plait_team *team, struct plait_blocks all, struct plait_span own)
{
    struct plait_split split = plait_split_of(team, PLAIT_RADIX);
    for (int part = 0; part < split.parts; part++)
        if (part != split.own)
            move_with_child(plan, direction, plait_leader_rank(&split, part, team->me),
                            plait_block_run(&all, plait_part_start(&split, part),
                                            plait_part_size(&split, part)));
    all.first = plait_block(&all, plait_part_start(&split, split.own));
    if (split.own_part.size > 1)
        lead_tree(plan, direction, &split.own_part, all, own);
    else
        move_own_block(plan, direction, own, all.first);
}

static void follow_tree(struct plait_plan *plan, enum direction direction,
                        const struct plait_team *team, int root, struct plait_span own)
{
    struct plait_split split = plait_split_of(team, PLAIT_RADIX);
    const struct plait_team *part = &split.own_part;
    int leader = plait_leader_within(&split, split.own, root);
    int parent = plait_team_rank(team, root);
    if (part->me != leader) {
        follow_tree(plan, direction, part, leader, own);
        return;
    }
    if (part->size == 1) {
        move_with_parent(plan, direction, parent, own);
        return;
    }

    struct plait_span relayed = plait_plan_scratch_span(plan, (size_t)part->size * own.size);
    if (direction == SCATTER) {
        plait_plan_receive(plan, parent, relayed);
        plait_plan_wait(plan);
    }
    lead_tree(plan, direction, part, plait_blocks_of_bytes(relayed.base, own.size), own);
    if (direction == GATHER) {
        plait_plan_wait(plan);
        plait_plan_send(plan, parent, relayed);
    }
}

static void lead_directly(struct plait_plan *plan, enum direction direction,
                          const struct plait_blocks *all, struct plait_span own)
{
    const struct plait_comm *comm = plan->comm;
    bool inter = plait_comm_is_inter(comm);
    for (int rank = 0; rank < comm->peer_count; rank++) {
        if (rank > 0 && rank % PLAIT_WINDOW == 0)
            plait_plan_wait(plan);
        struct plait_span block = plait_block(all, rank);
        if ((inter || rank != comm->rank) && (block.size > 0 || !all->list))
            move_with_child(plan, direction, inter ? plait_plan_remote(plan, rank) : rank, block);
    }
    if (!inter)
        move_own_block(plan, direction, own, plait_block(all, comm->rank));
}

/* Only the root knows the sizes of listed blocks, so no other rank could relay them. */
static bool uses_tree(const struct arguments *call, const struct plait_comm *comm,
                      size_t block_size)
{
    return comm->size > PLAIT_RADIX && block_size <= PLAIT_RELAYED_BLOCK_BYTES && !call->list &&
           !plait_comm_is_inter(comm);
}

static struct plait_intent intent_of(const struct arguments *call, size_t block_size)
{
    if (call->list)
        return (struct plait_intent){call->direction == GATHER ? PLAIT_GATHERV : PLAIT_SCATTERV,
                                     call->root, PLAIT_ANY_BYTES};
    return (struct plait_intent){call->direction == GATHER ? PLAIT_GATHER : PLAIT_SCATTER,
                                 call->root, (int64_t)block_size};
}

static int run_at_root(const struct arguments *call, struct plait_comm *comm,
                       const struct plait_form *form)
{
    const char *side = call->direction == GATHER ? "recv" : "send";
    int error = call->list ? plait_check_block_list(call->list, comm->peer_count, side) : 0;
    if (error)
        return error;

    struct plait_blocks all = call->list
                                  ? plait_blocks_listed(call->list)
                                  : plait_blocks_of(call->all, call->block_count, call->block_type);
    struct plait_span own = {0};
    if (!plait_comm_is_inter(comm)) {
        own = plait_block(&all, comm->rank);
        if (call->buffer != PLAIT_IN_PLACE) {
            own = plait_span_of(call->buffer, call->count, call->datatype);
            error = plait_check_distinct(own, plait_block(&all, comm->rank));
        }
    }
    if (error)
        return error;

    struct plait_intent intent = intent_of(call, all.first.size);
    if (plait_is_empty(comm, intent))
        return plait_plan_nothing(comm, form, intent);
    struct plait_plan storage;
    struct plait_plan *plan = plait_plan_begin(&storage, comm, form, intent);
    plan->allows_short = call->list != NULL;
    struct plait_team team = plait_team_of(plan);
    if (uses_tree(call, comm, all.first.size))
        lead_tree(plan, call->direction, &team, all, own);
    else
        lead_directly(plan, call->direction, &all, own);
    return plait_plan_end(plan);
}

static int run_elsewhere(const struct arguments *call, struct plait_comm *comm,
                         const struct plait_form *form)
{
    struct plait_span own = plait_span_of(call->buffer, call->count, call->datatype);
    struct plait_intent intent = intent_of(call, own.size);
    if (call->list ? own.size == 0 : plait_is_empty(comm, intent))
        return plait_plan_nothing(comm, form, intent);
    struct plait_plan storage;
    struct plait_plan *plan = plait_plan_begin(&storage, comm, form, intent);
    plan->allows_short = call->list != NULL;
    struct plait_team team = plait_team_of(plan);
    if (uses_tree(call, comm, own.size))
        follow_tree(plan, call->direction, &team, call->root, own);
    else if (plait_comm_is_inter(comm))
        move_with_parent(plan, call->direction, plait_plan_remote(plan, call->root), own);
    else
        move_with_parent(plan, call->direction, call->root, own);
    return plait_plan_end(plan);
}

/* Whether the counts alone show that this rank has no data. */
PLAIT_ALWAYS_INLINE bool is_idle(const struct arguments *call, const struct plait_comm *comm)
{
    if (plait_likely(call->count != 0) || plait_comm_is_inter(comm))
        return false;
    return call->root != comm->rank ||
           (call->list ? plait_all_are_zero(call->list->counts, comm->size)
                       : call->block_count == 0);
}

PLAIT_ALWAYS_INLINE int run(const struct arguments *call, struct plait_comm *comm,
                            const struct plait_form *form)
{
    if (call->root == PLAIT_PROC_NULL || is_idle(call, comm))
        return plait_plan_nothing(comm, form, intent_of(call, 0));
    if (call->root == (plait_comm_is_inter(comm) ? PLAIT_ROOT : comm->rank))
        return run_at_root(call, comm, form);
    return run_elsewhere(call, comm, form);
}

int plait_gather(const void *sendbuf, int64_t sendcount, struct plait_datatype *sendtype,
                 void *recvbuf, int64_t recvcount, struct plait_datatype *recvtype, int root,
                 struct plait_comm *comm, const struct plait_form *form)
{
    struct arguments call = {GATHER,  root,      sendbuf,  sendcount, sendtype,
                             recvbuf, recvcount, recvtype, NULL};
    return run(&call, comm, form);
}

int plait_gatherv(const void *sendbuf, int64_t sendcount, struct plait_datatype *sendtype,
                  void *recvbuf, struct plait_integers recvcounts, struct plait_integers displs,
                  struct plait_datatype *recvtype, int root, struct plait_comm *comm,
                  const struct plait_form *form)
{
    struct plait_block_list list = {recvbuf, recvcounts, displs, .datatype = recvtype};
    struct arguments call = {GATHER, root, sendbuf, sendcount, sendtype, .list = &list};
    return run(&call, comm, form);
}

int plait_scatter(const void *sendbuf, int64_t sendcount, struct plait_datatype *sendtype,
                  void *recvbuf, int64_t recvcount, struct plait_datatype *recvtype, int root,
                  struct plait_comm *comm, const struct plait_form *form)
{
    struct arguments call = {SCATTER, root,      recvbuf,  recvcount, recvtype,
                             sendbuf, sendcount, sendtype, NULL};
    return run(&call, comm, form);
}

int plait_scatterv(const void *sendbuf, struct plait_integers sendcounts,
                   struct plait_integers displs, struct plait_datatype *sendtype, void *recvbuf,
                   int64_t recvcount, struct plait_datatype *recvtype, int root,
                   struct plait_comm *comm, const struct plait_form *form)
{
    struct plait_block_list list = {sendbuf, sendcounts, displs, .datatype = sendtype};
    struct arguments call = {SCATTER, root, recvbuf, recvcount, recvtype, .list = &list};
    return run(&call, comm, form);
}
