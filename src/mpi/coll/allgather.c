/* allgather.c - MPI_Allgather and MPI_Allgatherv. */
#include "mpi/coll/blocks.h"
#include "mpi/coll/coll.h"
#include "mpi/coll/round.h"
#include "mpi/coll/team.h"

/* Blocks that lie in rank order, so that those of consecutive ranks can be one message. */
struct runs {
    struct plait_blocks blocks;
    const size_t *offsets; /* or NULL: where unequal blocks lie, packed, from the first on */
};

static struct plait_span run_of(const struct runs *runs, int rank, int count)
{
    if (!runs->offsets)
        return plait_block_run(&runs->blocks, rank, count);
    return plait_span_of_bytes(runs->blocks.first.base + runs->offsets[rank],
                               runs->offsets[rank + count] - runs->offsets[rank]);
}

PLAIT_ALWAYS_INLINE void exchange_with_parts(struct plait_plan *plan, struct plait_split split,
                                             const struct runs *runs, struct plait_span own)
{
    bool alone = split.own_part.size == 1;
    struct plait_span held = run_of(runs, split.own_part.first, split.own_part.size);
    plait_send_to_other_parts(plan, &split, alone ? own : held);
    if (alone)
        plait_plan_copy(plan, held, own);
    for (int part = 0; part < split.parts; part++)
        if (part != split.own)
            plait_plan_receive(plan, plait_counterpart_rank(&split, part),
                               run_of(runs, split.team->first + plait_part_start(&split, part),
                                      plait_part_size(&split, part)));
    plait_plan_wait(plan);
}

static void exchange_runs(struct plait_plan *plan, const struct plait_team *team,
                          const struct runs *runs, struct plait_span own)
{
    if (plait_likely(team->size <= PLAIT_RADIX)) {
        exchange_with_parts(plan, plait_split_into_members(team), runs, own);
        return;
    }
    struct plait_split split = plait_split_of(team, PLAIT_RADIX);
    if (split.own_part.size > 1)
        exchange_runs(plan, &split.own_part, runs, own);
    exchange_with_parts(plan, split, runs, own);
}

static size_t total_size(const struct plait_blocks *all, int count)
{
    if (!all->list)
        return (size_t)count * all->first.size;
    size_t total = 0;
    for (int rank = 0; rank < count; rank++)
        total += plait_block(all, rank).size;
    return total;
}

static void exchange_packed_runs(struct plait_plan *plan, const struct plait_team *team,
                                 const struct plait_blocks *all, struct plait_span own)
{
    size_t *offsets = plait_plan_scratch(plan, ((size_t)team->size + 1) * sizeof *offsets);
    offsets[0] = 0;
    for (int rank = 0; rank < team->size; rank++)
        offsets[rank + 1] = offsets[rank] + plait_block(all, rank).size;

    struct runs packed = {{.first = plait_plan_scratch_span(plan, offsets[team->size])}, offsets};
    exchange_runs(plan, team, &packed, own);
    for (int rank = 0; rank < team->size; rank++)
        plait_plan_copy(plan, plait_block(all, rank), run_of(&packed, rank, 1));
}

static void allgather(struct plait_plan *plan, struct plait_span own,
                      const struct plait_blocks *all)
{
    struct plait_team team = plait_team_of(plan);
    if (team.size <= PLAIT_RADIX || plait_comm_is_inter(plan->comm) ||
        total_size(all, team.size) > (size_t)team.size * PLAIT_RELAYED_BLOCK_BYTES) {
        struct plait_blocks out = plait_blocks_repeating(plait_multicast(plan, &team, own));
        plait_plan_exchange(plan, &out, all);
    } else if (all->list) {
        exchange_packed_runs(plan, &team, all, own);
    } else {
        exchange_runs(plan, &team, &(struct runs){.blocks = *all}, own);
    }
}

void plait_plan_allgather(struct plait_plan *plan, const void *mine, size_t size, void *all)
{
    struct plait_team team = plait_team_of(plan);
    struct runs runs = {.blocks = plait_blocks_of_bytes(all, size)};
    exchange_runs(plan, &team, &runs, plait_span_of_bytes(mine, size));
}

static int run(const void *sendbuf, int64_t sendcount, const struct plait_datatype *sendtype,
               const struct plait_blocks *all, struct plait_comm *comm,
               const struct plait_form *form)
{
    bool in_place = sendbuf == PLAIT_IN_PLACE;
    struct plait_span own =
        in_place ? plait_block(all, comm->rank) : plait_span_of(sendbuf, sendcount, sendtype);
    if (!in_place && !plait_comm_is_inter(comm)) {
        int error = plait_check_distinct(own, plait_block(all, comm->rank));
        if (error)
            return error;
    }
    struct plait_intent intent = plait_intent_for(all, PLAIT_ALLGATHER, PLAIT_ALLGATHERV);
    if (plait_is_empty(comm, intent))
        return plait_plan_nothing(comm, form, intent);
    struct plait_plan storage;
    struct plait_plan *plan = plait_plan_begin(&storage, comm, form, intent);
    allgather(plan, own, all);
    return plait_plan_end(plan);
}

int plait_allgather(const void *sendbuf, int64_t sendcount, struct plait_datatype *sendtype,
                    void *recvbuf, int64_t recvcount, struct plait_datatype *recvtype,
                    struct plait_comm *comm, const struct plait_form *form)
{
    size_t size = (size_t)recvcount * (size_t)recvtype->size;
    if (plait_round_suits(comm, form, size) &&
        plait_round_takes_blocks(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype))
        return plait_round_exchange(comm, PLAIT_ALLGATHER, sendbuf, 0, recvbuf, size);
    struct plait_blocks all = plait_blocks_of(recvbuf, recvcount, recvtype);
    return run(sendbuf, sendcount, sendtype, &all, comm, form);
}

int plait_allgatherv(const void *sendbuf, int64_t sendcount, struct plait_datatype *sendtype,
                     void *recvbuf, struct plait_integers recvcounts, struct plait_integers displs,
                     struct plait_datatype *recvtype, struct plait_comm *comm,
                     const struct plait_form *form)
{
    if (sendcount == 0 && plait_all_are_zero(recvcounts, comm->peer_count))
        return plait_plan_nothing(comm, form, plait_intent_of(PLAIT_ALLGATHERV));
    struct plait_block_list list = {recvbuf, recvcounts, displs, .datatype = recvtype};
    struct plait_blocks all = plait_blocks_listed(&list);
    int error = plait_check_block_list(&list, comm->peer_count, "recv");
    return error ? error : run(sendbuf, sendcount, sendtype, &all, comm, form);
}
