/* reduce.c - MPI_Reduce and MPI_Allreduce.
 *
 * A short vector goes whole, up a tree or through an exchange. A long one is cut into slices: in
 * each cell of a few consecutive ranks every slice has an owner, who reduces it; the owners of a
 * slice in all cells then reduce it among themselves; and each cell gathers its slices again. */
#include "engine/peer.h"
#include "mpi/coll/coll.h"
#include "mpi/coll/hosts.h"
#include "mpi/coll/reduction.h"

PLAIT_ALWAYS_INLINE void exchange_with_parts(const struct plait_reduction *reduction,
                                             struct plait_split split,
                                             const struct plait_vector *vector)
{
    plait_send_to_other_parts(reduction->plan, &split,
                              plait_elements(reduction, vector->in, vector->count));
    int ranks[PLAIT_RADIX];
    for (int part = 0; part < split.parts; part++)
        ranks[part] = plait_counterpart_rank(&split, part);
    plait_combine(reduction, (struct plait_contributors){ranks, split.parts, split.own}, vector);
}

static void reduce_by_exchange(const struct plait_reduction *reduction,
                               const struct plait_team *team, const struct plait_vector *whole)
{
    if (plait_likely(team->size <= PLAIT_RADIX)) {
        exchange_with_parts(reduction, plait_split_into_members(team), whole);
        return;
    }
    struct plait_split split = plait_split_of(team, PLAIT_RADIX);
    struct plait_vector vector = {whole->in, whole->out, whole->count};
    if (split.own_part.size > 1) {
        reduce_by_exchange(reduction, &split.own_part, whole);
        vector.in = vector.out;
    }
    exchange_with_parts(reduction, split, &vector);
}

static void reduce_up_tree(const struct plait_reduction *reduction, const struct plait_team *team,
                           struct plait_vector vector, int root)
{
    struct plait_split split = plait_split_of(team, PLAIT_RADIX);
    int leader = plait_leader_within(&split, split.own, root);
    bool leads = split.own_part.me == leader;
    if (split.own_part.size > 1) {
        if (leads && team->me != root)
            vector.out = plait_scratch_vector(reduction, vector.count);
        reduce_up_tree(reduction, &split.own_part, vector, leader);
        vector.in = vector.out;
    }
    if (team->me == root) {
        int ranks[PLAIT_RADIX];
        for (int part = 0; part < split.parts; part++)
            ranks[part] = plait_leader_rank(&split, part, root);
        plait_combine_alone(reduction, (struct plait_contributors){ranks, split.parts, split.own},
                            &vector);
    } else if (leads) {
        plait_plan_send(reduction->plan, plait_team_rank(team, root),
                        plait_elements(reduction, vector.in, vector.count));
        plait_plan_wait(reduction->plan);
    }
}

/* A team as cells of `width` members. The last cell also takes those left over, who own nothing. */
struct cells {
    int width, count;
    int own;
    struct plait_team own_cell;
    int stages, stage; /* each stage deals with one part of every slice */
};

static struct plait_vector staged_slice(const struct plait_reduction *reduction,
                                        const struct cells *cells,
                                        const struct plait_vector *vector, int owner)
{
    struct plait_vector slice = plait_slice_of(reduction, vector, owner, cells->width);
    return cells->stages == 1 ? slice
                              : plait_slice_of(reduction, &slice, cells->stage, cells->stages);
}

static int cell_of(const struct cells *cells, int member)
{
    return (int)plait_min(member / cells->width, cells->count - 1);
}

static struct cells cells_of(const struct plait_team *team)
{
    struct cells cells = {.width = team->size, .stages = 1};
    if (team->size >= 2 * PLAIT_RADIX) {
        cells.width = PLAIT_RADIX;
        for (int width = PLAIT_RADIX - 1; width > PLAIT_RADIX / 2; width--)
            if (team->size % width < team->size % cells.width)
                cells.width = width;
    }
    cells.count = team->size / cells.width;
    cells.own = cell_of(&cells, team->me);
    int start = cells.own * cells.width;
    cells.own_cell =
        plait_subteam(team, start, cells.own == cells.count - 1 ? team->size - start : cells.width);
    return cells;
}

enum direction { TO_OWNERS, FROM_OWNERS };

/* Send the other owners their operands, or receive their results. */
static void move_slices(const struct plait_reduction *reduction, const struct cells *cells,
                        const struct plait_vector *vector, enum direction direction)
{
    const struct plait_team *cell = &cells->own_cell;
    for (int distance = 1; distance < cell->size; distance++) {
        int owner = plait_ahead(cell->me, distance, cell->size);
        if (owner >= cells->width)
            continue;
        int rank = plait_team_rank(cell, owner);
        struct plait_vector slice = staged_slice(reduction, cells, vector, owner);
        if (direction == TO_OWNERS)
            plait_plan_send(reduction->plan, rank,
                            plait_elements(reduction, slice.in, slice.count));
        else
            plait_plan_receive(reduction->plan, rank,
                               plait_elements(reduction, slice.out, slice.count));
    }
}

static void reduce_in_team(const struct plait_reduction *reduction, const struct plait_team *team,
                           const struct plait_vector *vector, int root);

/* Reduce this rank's slice, and send it to those in its cell who want the result. */
static void reduce_own_slice(const struct plait_reduction *reduction, const struct plait_team *team,
                             const struct cells *cells, struct plait_vector slice, int root)
{
    const struct plait_team *cell = &cells->own_cell;
    bool everywhere = root == PLAIT_EVERY_RANK;
    if (!everywhere && team->me != root)
        slice.out = plait_scratch_vector(reduction, slice.count);
    int ranks[2 * PLAIT_RADIX];
    for (int member = 0; member < cell->size; member++)
        ranks[member] = plait_team_rank(cell, member);
    plait_combine_alone(reduction, (struct plait_contributors){ranks, cell->size, cell->me},
                        &slice);

    struct plait_team owners = {team->first + cell->me * team->stride,
                                team->stride * cells->width,
                                cells->count,
                                cells->own,
                                team->ranks,
                                team->on_one_host};
    slice.in = slice.out;
    reduce_in_team(reduction, &owners, &slice, everywhere ? root : cell_of(cells, root));

    struct plait_span result = plait_elements(reduction, slice.out, slice.count);
    if (everywhere)
        result = plait_multicast(reduction->plan, cell, result);
    for (int distance = 1; distance < cell->size; distance++) {
        int rank = ranks[plait_ahead(cell->me, distance, cell->size)];
        if (everywhere || rank == plait_team_rank(team, root))
            plait_plan_send(reduction->plan, rank, result);
    }
}

static void reduce_stage(const struct plait_reduction *reduction, const struct plait_team *team,
                         const struct cells *cells, const struct plait_vector *vector, int root)
{
    move_slices(reduction, cells, vector, TO_OWNERS);
    if (cells->own_cell.me < cells->width)
        reduce_own_slice(reduction, team, cells,
                         staged_slice(reduction, cells, vector, cells->own_cell.me), root);
    else
        plait_plan_wait(reduction->plan);
    if (root == PLAIT_EVERY_RANK || root == team->me)
        move_slices(reduction, cells, vector, FROM_OWNERS);
    plait_plan_wait(reduction->plan);
}

static void reduce_in_slices(const struct plait_reduction *reduction, const struct plait_team *team,
                             const struct plait_vector *vector, int root)
{
    struct cells cells = cells_of(team);
    if (team->size == 2 && team->on_one_host)
        cells.stages += (int)(plait_bytes_in(reduction, vector->count) / PLAIT_PAIR_STAGE_BYTES);
    for (; cells.stage < cells.stages; cells.stage++)
        reduce_stage(reduction, team, &cells, vector, root);
}

/* Where ranks share cores, work that is spread over them is done no sooner, and takes more
 * messages. */
static bool suits_one_reducer(const struct plait_reduction *reduction,
                              const struct plait_team *team, const struct plait_vector *vector)
{
    size_t size = plait_bytes_in(reduction, vector->count);
    /* In a larger team the other ways group the operands, which gives other bits. */
    return plait_unlikely(plait_peers.crowded) && team->on_one_host && team->size > 2 &&
           team->size <= PLAIT_RADIX && size > PLAIT_CROWDED_EXCHANGE_BYTES &&
           size <= PLAIT_CROWDED_UNSLICED_BYTES;
}

/* With the bits that an exchange or slices would give. */
static void reduce_at_first(const struct plait_reduction *reduction, const struct plait_team *team,
                            const struct plait_vector *vector)
{
    if (team->me == 0) {
        int ranks[PLAIT_RADIX];
        for (int member = 0; member < team->size; member++)
            ranks[member] = plait_team_rank(team, member);
        plait_combine(reduction, (struct plait_contributors){ranks, team->size, 0}, vector);
    } else {
        plait_plan_send(reduction->plan, plait_team_rank(team, 0),
                        plait_elements(reduction, vector->in, vector->count));
        plait_plan_wait(reduction->plan);
    }
    struct plait_span result = plait_elements(reduction, vector->out, vector->count);
    plait_bcast_in_team(reduction->plan, team, &result, 0);
}

static void reduce_in_team(const struct plait_reduction *reduction, const struct plait_team *team,
                           const struct plait_vector *vector, int root)
{
    size_t senders = plait_min(team->size, PLAIT_RADIX) - 1;
    bool is_short = senders * plait_bytes_in(reduction, vector->count) <= PLAIT_UNSLICED_BYTES;
    if (team->size == 1)
        plait_copy_elements(reduction, vector->out, vector->in, vector->count);
    else if (root == PLAIT_EVERY_RANK && suits_one_reducer(reduction, team, vector))
        reduce_at_first(reduction, team, vector);
    else if (root == PLAIT_EVERY_RANK && is_short)
        reduce_by_exchange(reduction, team, vector);
    else if (root != PLAIT_EVERY_RANK && (is_short || team->size == 2))
        reduce_up_tree(reduction, team, *vector, root);
    else if (!plait_reduce_by_relay(reduction, team, vector, root))
        reduce_in_slices(reduction, team, vector, root);
}

/* A leader's part: reduce its host's operands, then those of all leaders. */
static void reduce_as_leader(const struct plait_reduction *reduction,
                             const struct plait_hosts *hosts, struct plait_vector vector, int root)
{
    bool everywhere = root == PLAIT_EVERY_RANK;
    if (!everywhere && root != reduction->plan->comm->rank)
        vector.out = plait_scratch_vector(reduction, vector.count);
    reduce_in_team(reduction, &hosts->own, &vector, 0);
    vector.in = vector.out;
    reduce_in_team(reduction, &hosts->leaders, &vector, everywhere ? root : hosts->place[root]);
    if (!everywhere && plait_member_of_host(hosts, root) > 0)
        plait_plan_send(reduction->plan, root, plait_elements(reduction, vector.out, vector.count));
}

static PLAIT_NOINLINE void reduce_by_hosts(const struct plait_reduction *reduction,
                                           const struct plait_hosts *hosts,
                                           const struct plait_vector *vector, int root)
{
    struct plait_plan *plan = reduction->plan;
    if (plait_leads_host(hosts))
        reduce_as_leader(reduction, hosts, *vector, root);
    else
        reduce_in_team(reduction, &hosts->own, vector, 0);

    struct plait_span result = plait_elements(reduction, vector->out, vector->count);
    if (root == PLAIT_EVERY_RANK)
        plait_bcast_in_team(plan, &hosts->own, &result, 0);
    else if (root == plan->comm->rank && !plait_leads_host(hosts))
        plait_plan_receive(plan, plait_team_rank(&hosts->own, 0), result);
    plait_plan_wait(plan);
}

static void reduce_segment(const struct plait_reduction *reduction,
                           const struct plait_vector *segment, int root);

/* A short vector on a GPU is copied out and back once, and not at every step. */
static PLAIT_NOINLINE bool allreduce_on_host(const struct plait_reduction *reduction,
                                             const struct plait_vector *vector)
{
    struct plait_span in = plait_elements(reduction, vector->in, vector->count);
    if (!plait_span_is_on_gpu(&in) || in.size > PLAIT_STAGED_BYTES)
        return false;
    void *copy = plait_scratch_vector(reduction, vector->count);
    plait_copy_elements(reduction, copy, vector->in, vector->count);
    reduce_segment(reduction, &(struct plait_vector){copy, copy, vector->count}, PLAIT_EVERY_RANK);
    plait_copy_elements(reduction, vector->out, copy, vector->count);
    return true;
}

static void reduce_segment(const struct plait_reduction *reduction,
                           const struct plait_vector *segment, int root)
{
    if (plait_unlikely(plait_driver_may_be_loaded()) && root == PLAIT_EVERY_RANK &&
        allreduce_on_host(reduction, segment))
        return;
    const struct plait_hosts *hosts = plait_hosts_of(reduction->plan);
    struct plait_team team = plait_team_of(reduction->plan);
    if (hosts && (hosts->are_consecutive || reduction->reducer->op->commutative))
        reduce_by_hosts(reduction, hosts, segment, root);
    else
        reduce_in_team(reduction, &team, segment, root);
}

void plait_reduce_in_group(const struct plait_reduction *reduction,
                           const struct plait_vector *vector, int root)
{
    plait_for_each_segment(reduction, vector, reduce_segment, root);
}

/* Between groups */

/* Reduce within this group, whose rank 0 sends the result on. */
static void reduce_for_remote(const struct plait_reduction *reduction,
                              const struct plait_vector *segment, int remote_rank)
{
    struct plait_plan *plan = reduction->plan;
    struct plait_vector local = *segment;
    if (plan->comm->rank == 0)
        local.out = plait_scratch_vector(reduction, local.count);
    reduce_segment(reduction, &local, 0);
    if (plan->comm->rank == 0)
        plait_plan_send(plan, plait_plan_remote(plan, remote_rank),
                        plait_elements(reduction, local.out, local.count));
}

static void receive_from_remote(const struct plait_reduction *reduction,
                                const struct plait_vector *segment, int remote_rank)
{
    plait_plan_receive(reduction->plan, plait_plan_remote(reduction->plan, remote_rank),
                       plait_elements(reduction, segment->out, segment->count));
}

void plait_reduce_between_groups(const struct plait_reduction *reduction,
                                 const struct plait_vector *segment)
{
    reduce_for_remote(reduction, segment, 0);
    if (reduction->plan->comm->rank == 0)
        receive_from_remote(reduction, segment, 0);
    plait_plan_wait(reduction->plan);
}

static void allreduce_between_groups(const struct plait_reduction *reduction,
                                     const struct plait_vector *segment, int root)
{
    (void)root;
    plait_reduce_between_groups(reduction, segment);
    plait_plan_bcast(reduction->plan, plait_elements(reduction, segment->out, segment->count), 0);
}

int plait_reduce(const void *sendbuf, void *recvbuf, int64_t count, struct plait_datatype *datatype,
                 struct plait_op *op, int root, struct plait_comm *comm,
                 const struct plait_form *form)
{
    if (root == PLAIT_PROC_NULL)
        return plait_plan_nothing(comm, form, plait_intent_of(PLAIT_REDUCE));
    bool inter = plait_comm_is_inter(comm);
    plait_segment_steps *add_steps = reduce_segment;
    if (inter)
        add_steps = root == PLAIT_ROOT ? receive_from_remote : reduce_for_remote;
    /* A rank that uses only one of its buffers may pass anything for the other. */
    if (inter || root != comm->rank) {
        recvbuf = root == PLAIT_ROOT ? recvbuf : (void *)sendbuf;
        sendbuf = PLAIT_IN_PLACE;
    }
    return plait_run_reduction(sendbuf, recvbuf, count, datatype, op, comm, form, PLAIT_REDUCE,
                               add_steps, root == PLAIT_ROOT ? 0 : root);
}

int plait_allreduce_by_plan(const void *sendbuf, void *recvbuf, int64_t count,
                            struct plait_datatype *datatype, struct plait_op *op,
                            struct plait_comm *comm, const struct plait_form *form)
{
    return plait_run_reduction(
        sendbuf, recvbuf, count, datatype, op, comm, form, PLAIT_ALLREDUCE,
        plait_comm_is_inter(comm) ? allreduce_between_groups : reduce_segment, PLAIT_EVERY_RANK);
}
