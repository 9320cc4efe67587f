/* Splitting a communicator takes one allgather: each rank's ballot carries context ids along with
 * its colour and key, and each colour uses those of its first member. */
#include <stdlib.h>

#include "base/error.h"
#include "mpi/coll/round.h"
#include "mpi/comm/create.h"
#include "mpi/comm/lifetime.h"

struct ballot {
    union {
        int color;
        int old_rank; /* once the ballots of one colour have been picked out */
    };
    int key;
    uint64_t ids;
};

struct split {
    struct plait_comm *parent, *child;
    struct ballot mine;
    struct ballot *local, *remote; /* by rank */
    int *processes;                /* room for either group */
};

static int compare_ballots(const void *left, const void *right)
{
    const struct ballot *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->old_rank - b->old_rank;
}

/* Moves the ballots of one colour to the front, in their new order, and returns their number. */
static int rank_ballots(struct ballot *ballots, int total, int color)
{
    enum { INSERTION_LIMIT = 16 }; /* up to here, quicker than qsort() */
    int count = 0;
    bool sorted = true;
    for (int rank = 0; rank < total; rank++) {
        struct ballot ballot = ballots[rank];
        if (ballot.color != color)
            continue;
        ballot.old_rank = rank;
        int place = count++;
        for (; count <= INSERTION_LIMIT && place > 0 && ballots[place - 1].key > ballot.key;
             place--)
            ballots[place] = ballots[place - 1];
        ballots[place] = ballot;
        sorted &= place == 0 || ballots[place - 1].key <= ballot.key;
    }
    if (!sorted)
        qsort(ballots, (size_t)count, sizeof *ballots, compare_ballots);
    return count;
}

/* The members of `old` with this rank's colour. Their first ballot ends up in ballots[0]. */
static struct plait_group *group_of_color(struct split *split, struct ballot *ballots,
                                          const struct plait_group *old)
{
    int size = rank_ballots(ballots, old->size, split->mine.color);
    for (int rank = 0; rank < size; rank++)
        split->processes[rank] = plait_group_process(old, ballots[rank].old_rank);
    return plait_group_of_list(split->processes, size);
}

static int count_ballots(void *argument)
{
    struct split *split = argument;
    struct plait_group *remote = NULL;
    if (split->remote) {
        remote = group_of_color(split, split->remote, split->parent->peers);
        if (remote->size == 0)
            return PLAIT_SUCCESS;
    }
    struct plait_group *group = group_of_color(split, split->local, split->parent->group);
    split->child = plait_comm_derive(split->parent, group, remote);
    plait_comm_open(split->child, split->local[0].ids, remote ? split->remote[0].ids : 0);
    return PLAIT_SUCCESS;
}

static int split_in_round(struct split split, struct plait_comm **newcomm)
{
    struct ballot ballots[PLAIT_RADIX] = {0};
    int processes[PLAIT_RADIX];
    split.local = ballots;
    split.processes = processes;
    struct plait_round round = {.to = PLAIT_ALL_OTHERS,
                                .from = PLAIT_ALL_OTHERS,
                                .size = sizeof *ballots,
                                .out = (const char *)&split.mine,
                                .in = (char *)ballots,
                                .in_stride = sizeof *ballots,
                                .copies_own = true};
    int error = plait_round_run(split.parent, plait_intent_of(PLAIT_COMM_SPLIT), round);
    if (!error && split.mine.color != PLAIT_UNDEFINED)
        error = count_ballots(&split);
    *newcomm = split.child;
    return error;
}

static int split_by_plan(struct split split, struct plait_comm **newcomm)
{
    struct plait_comm *comm = split.parent;
    struct plait_plan storage;
    struct plait_plan *plan =
        plait_plan_begin(&storage, comm, NULL, plait_intent_of(PLAIT_COMM_SPLIT));
    size_t size = (size_t)comm->size, peer_count = (size_t)comm->peer_count;
    struct plait_span local = plait_plan_scratch_span(plan, size * sizeof(struct ballot));
    split.local = (void *)local.base;
    split.processes = plait_plan_scratch(plan, plait_max(size, peer_count) * sizeof(int));

    plait_plan_allgather(plan, &split.mine, sizeof split.mine, split.local);
    if (plait_comm_is_inter(comm)) {
        struct plait_span remote =
            plait_plan_scratch_span(plan, peer_count * sizeof(struct ballot));
        split.remote = (void *)remote.base;
        plait_plan_swap_sides(plan, local, remote);
    }
    if (split.mine.color != PLAIT_UNDEFINED)
        plait_plan_call(plan, count_ballots, &split);
    int error = plait_plan_end(plan);
    *newcomm = split.child;
    return error;
}

int plait_comm_split(struct plait_comm *comm, int color, int key, struct plait_comm **newcomm)
{
    if (color < 0 && color != PLAIT_UNDEFINED)
        return plait_fail(PLAIT_ERR_ARG, "color is %d, but must be 0 or more, or MPI_UNDEFINED",
                          color);
    struct split split = {.parent = comm,
                          .mine = {.color = color, .key = key, .ids = plait_comm_propose_ids()}};
    return plait_round_suits(comm, NULL, sizeof split.mine) ? split_in_round(split, newcomm)
                                                            : split_by_plan(split, newcomm);
}
