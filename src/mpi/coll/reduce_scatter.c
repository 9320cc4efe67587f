/* reduce_scatter.c - MPI_Reduce_scatter and MPI_Reduce_scatter_block. */
#include "mpi/coll/blocks.h"
#include "mpi/coll/coll.h"
#include "mpi/coll/reduction.h"

struct scattering {
    struct plait_reduction reduction;
    struct plait_vector whole; /* `out` has room for this rank's block alone */
    const int64_t *starts;     /* each rank's first element, then the number of all */
};

/* At most `length` elements of a rank's block, from `offset` on. Only `in` is meaningful. */
static struct plait_vector piece_of(const struct scattering *call, int rank, int64_t offset,
                                    int64_t length)
{
    struct plait_vector up_to_end = call->whole;
    up_to_end.count = call->starts[rank + 1];
    return plait_subvector(&call->reduction, &up_to_end, call->starts[rank] + offset, length);
}

static void *result_at(const struct scattering *call, int64_t offset)
{
    return plait_displaced(call->whole.out, offset * call->reduction.reducer->datatype->extent);
}

/* For short blocks on many ranks, where the number of messages is what costs. */
static void reduce_all_and_keep_own(const struct scattering *call)
{
    const struct plait_reduction *reduction = &call->reduction;
    int rank = reduction->plan->comm->rank;
    struct plait_vector all = call->whole;
    all.out = plait_scratch_vector(reduction, all.count);
    plait_reduce_in_group(reduction, &all, PLAIT_EVERY_RANK);
    struct plait_vector own = plait_subvector(reduction, &all, call->starts[rank],
                                              call->starts[rank + 1] - call->starts[rank]);
    plait_copy_elements(reduction, call->whole.out, own.out, own.count);
}

static void reduce_own_piece(const struct scattering *call, struct plait_contributors everyone,
                             int64_t offset, int64_t length)
{
    const struct plait_reduction *reduction = &call->reduction;
    struct plait_vector piece = piece_of(call, everyone.me, offset, length);
    if (piece.count <= 0)
        return;
    piece.out = call->whole.in == call->whole.out ? (void *)piece.in : result_at(call, offset);
    plait_combine_alone(reduction, everyone, &piece);
}

/* In place, a block is reduced where it lies and then moved to the front, perhaps over itself. */
static void move_to_front(const struct scattering *call, int64_t length)
{
    const struct plait_reduction *reduction = &call->reduction;
    int rank = reduction->plan->comm->rank;
    int64_t count = call->starts[rank + 1] - call->starts[rank];
    void *stage = plait_scratch_vector(reduction, count < length ? count : length);
    for (int64_t offset = 0; offset < count; offset += length) {
        struct plait_vector piece = piece_of(call, rank, offset, length);
        plait_copy_elements(reduction, stage, piece.in, piece.count);
        plait_copy_elements(reduction, result_at(call, offset), stage, piece.count);
    }
}

/* Each rank reduces its own block. A round takes a piece of every block, so that the operands that
 * a rank holds at once are about a segment. */
static void reduce_own_block(const struct scattering *call)
{
    const struct plait_reduction *reduction = &call->reduction;
    struct plait_plan *plan = reduction->plan;
    int rank = plan->comm->rank, size = plan->comm->size;
    int *ranks = plait_plan_scratch(plan, (size_t)size * sizeof *ranks);
    int64_t longest = 0;
    for (int i = 0; i < size; i++) {
        ranks[i] = i;
        longest = (int64_t)plait_max(longest, call->starts[i + 1] - call->starts[i]);
    }

    int64_t length =
        plait_count_within(reduction, plait_max(PLAIT_SEGMENT_BYTES / size, PLAIT_STREAMED_BYTES));
    struct plait_buffer *mark = plait_plan_mark_scratch(plan);
    for (int64_t offset = 0; offset < longest; offset += length) {
        for (int distance = 1; distance < size; distance++) {
            int owner = plait_ahead(rank, distance, size);
            struct plait_vector piece = piece_of(call, owner, offset, length);
            if (piece.count > 0)
                plait_plan_send(plan, owner, plait_elements(reduction, piece.in, piece.count));
        }
        reduce_own_piece(call, (struct plait_contributors){ranks, size, rank}, offset, length);
        plait_plan_reuse_scratch(plan, mark);
    }
    if (call->whole.in == call->whole.out && call->starts[rank] > 0)
        move_to_front(call, length);
}

/* Rank 0 has the other group's result for the elements from `start` on, and deals them out. */
static void deal_segment(const struct scattering *call, const struct plait_vector *segment,
                         int64_t start)
{
    const struct plait_reduction *reduction = &call->reduction;
    struct plait_plan *plan = reduction->plan;
    int me = plan->comm->rank;
    for (int rank = me; rank < (me == 0 ? plan->comm->size : me + 1); rank++) {
        int64_t low = (int64_t)plait_max(start, call->starts[rank]);
        int64_t high = (int64_t)plait_min(start + segment->count, call->starts[rank + 1]);
        if (low >= high)
            continue;
        struct plait_vector share = plait_subvector(reduction, segment, low - start, high - low);
        struct plait_span from = plait_elements(reduction, share.out, share.count);
        struct plait_span to =
            plait_elements(reduction, result_at(call, low - call->starts[rank]), share.count);
        if (me != 0)
            plait_plan_receive(plan, 0, to);
        else if (rank != 0)
            plait_plan_send(plan, rank, from);
        else
            plait_plan_copy(plan, to, from);
    }
}

static void scatter_between_groups(const struct scattering *call)
{
    const struct plait_reduction *reduction = &call->reduction;
    int64_t length = plait_count_within(reduction, PLAIT_SEGMENT_BYTES);
    struct plait_buffer *mark = plait_plan_mark_scratch(reduction->plan);
    for (int64_t start = 0; start < call->whole.count; start += length) {
        struct plait_vector segment = plait_subvector(reduction, &call->whole, start, length);
        if (reduction->plan->comm->rank == 0)
            segment.out = plait_scratch_vector(reduction, segment.count);
        plait_reduce_between_groups(reduction, &segment);
        deal_segment(call, &segment, start);
        plait_plan_reuse_scratch(reduction->plan, mark);
    }
}

static void reduce_and_scatter(const struct scattering *call)
{
    const struct plait_comm *comm = call->reduction.plan->comm;
    size_t size = plait_bytes_in(&call->reduction, call->whole.count);
    if (size == 0)
        return;
    if (plait_comm_is_inter(comm))
        scatter_between_groups(call);
    else if (comm->size == 1)
        plait_copy_elements(&call->reduction, call->whole.out, call->whole.in, call->whole.count);
    else if (comm->size > 2 * PLAIT_RADIX && size <= (size_t)comm->size * PLAIT_RELAYED_BLOCK_BYTES)
        reduce_all_and_keep_own(call);
    else if (size <= PLAIT_DIRECT_BYTES ||
             !plait_reduce_directly(&call->reduction, &call->whole, PLAIT_EVERY_RANK, call->starts))
        reduce_own_block(call);
}

/* The ranks get equal shares of the `total` elements if there are no `counts`. */
static int run(const void *sendbuf, void *recvbuf, const struct plait_integers *counts,
               int64_t total, struct plait_datatype *datatype, struct plait_op *op,
               struct plait_comm *comm, const struct plait_form *form)
{
    struct plait_reducer reducer;
    int64_t each = counts || total == 0 ? 0 : total / comm->size;
    int64_t own_count = counts ? plait_integer_at(*counts, comm->rank) : each;
    int error = plait_check_reduction(&reducer, sendbuf, recvbuf, own_count, datatype, op);
    if (error)
        return error;

    struct plait_intent intent = {PLAIT_REDUCE_SCATTER, PLAIT_NO_ROOT, total * datatype->size};
    if (plait_is_empty(comm, intent))
        return plait_plan_nothing(comm, form, intent);
    struct plait_plan storage;
    struct plait_plan *plan = plait_plan_begin(&storage, comm, form, intent);
    int64_t *starts = plait_plan_scratch(plan, ((size_t)comm->size + 1) * sizeof *starts);
    starts[0] = 0;
    for (int rank = 0; rank < comm->size; rank++)
        starts[rank + 1] = starts[rank] + (counts ? plait_integer_at(*counts, rank) : each);
    struct scattering call = {plait_reduction_of(plan, &reducer),
                              plait_vector_of(sendbuf, recvbuf, starts[comm->size]), starts};
    reduce_and_scatter(&call);
    return plait_plan_end(plan);
}

int plait_reduce_scatter(const void *sendbuf, void *recvbuf, struct plait_integers recvcounts,
                         struct plait_datatype *datatype, struct plait_op *op,
                         struct plait_comm *comm, const struct plait_form *form)
{
    if (plait_all_are_zero(recvcounts, comm->size))
        return plait_reduce_scatter_block(sendbuf, recvbuf, 0, datatype, op, comm, form);
    int64_t total = 0;
    for (int rank = 0; rank < comm->size; rank++)
        total += plait_integer_at(recvcounts, rank);
    int64_t own_count = plait_integer_at(recvcounts, comm->rank);
    bool in_place = sendbuf == PLAIT_IN_PLACE;

    int error = plait_check_counts(recvcounts, comm->size, "recv");
    if (!error && !in_place)
        error = plait_check_address(plait_span_of(sendbuf, total, datatype), "send");
    if (!error)
        error = plait_check_address(plait_span_of(recvbuf, in_place ? total : own_count, datatype),
                                    "recv");
    return error ? error : run(sendbuf, recvbuf, &recvcounts, total, datatype, op, comm, form);
}

int plait_reduce_scatter_block(const void *sendbuf, void *recvbuf, int64_t recvcount,
                               struct plait_datatype *datatype, struct plait_op *op,
                               struct plait_comm *comm, const struct plait_form *form)
{
    return run(sendbuf, recvbuf, NULL, recvcount * comm->size, datatype, op, comm, form);
}
