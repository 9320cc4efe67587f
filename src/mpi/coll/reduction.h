/* reduction.h - what the reducing collectives share: vectors, and combining those of some ranks. */
#pragma once

#include "mpi/coll/team.h"

struct plait_reduction {
    struct plait_plan *plan;
    const struct plait_reducer *reducer; /* kept by the plan */
};

/* This rank's operand, and the place for the result. They may be the same. */
struct plait_vector {
    const void *in;
    void *out;
    int64_t count;
};

/* The ranks that have an operand each, in order. This rank is number `me`. */
struct plait_contributors {
    const int *ranks;
    int count, me;
};

/* Vectors in scratch memory, laid out as the datatype says. */
struct plait_vector_store {
    void *first;
    int64_t stride;
};

/* The vector of a call's arguments. */
static inline struct plait_vector plait_vector_of(const void *sendbuf, void *recvbuf, int64_t count)
{
    return (struct plait_vector){sendbuf == PLAIT_IN_PLACE ? recvbuf : sendbuf, recvbuf, count};
}

static inline struct plait_reduction plait_reduction_of(struct plait_plan *plan,
                                                        const struct plait_reducer *reducer)
{
    return (struct plait_reduction){plan, plait_plan_keep_reducer(plan, reducer)};
}

static inline size_t plait_bytes_in(const struct plait_reduction *reduction, int64_t count)
{
    return (size_t)count * (size_t)reduction->reducer->datatype->size;
}

static inline struct plait_span plait_elements(const struct plait_reduction *reduction,
                                               const void *first, int64_t count)
{
    return plait_span_of(first, count, reduction->reducer->datatype);
}

/* At most `count` elements of `vector`, from `start` on. */
static inline struct plait_vector plait_subvector(const struct plait_reduction *reduction,
                                                  const struct plait_vector *vector, int64_t start,
                                                  int64_t count)
{
    int64_t offset = start * reduction->reducer->datatype->extent;
    int64_t left = vector->count - start;
    return (struct plait_vector){plait_displaced(vector->in, offset),
                                 plait_displaced(vector->out, offset), count < left ? count : left};
}

/* One of `slices` nearly equal parts. */
static inline struct plait_vector plait_slice_of(const struct plait_reduction *reduction,
                                                 const struct plait_vector *vector, int slice,
                                                 int slices)
{
    int64_t start = vector->count * slice / slices, end = vector->count * (slice + 1) / slices;
    return plait_subvector(reduction, vector, start, end - start);
}

/* How many elements fit in `bytes`, but at least one. */
static inline int64_t plait_count_within(const struct plait_reduction *reduction, size_t bytes)
{
    return (int64_t)plait_max(bytes / plait_bytes_in(reduction, 1), 1);
}

static inline void plait_copy_elements(const struct plait_reduction *reduction, void *to,
                                       const void *from, int64_t count)
{
    plait_plan_copy(reduction->plan, plait_elements(reduction, to, count),
                    plait_elements(reduction, from, count));
}

typedef void plait_segment_steps(const struct plait_reduction *reduction,
                                 const struct plait_vector *segment, int option);

/* Add the steps for each segment of `vector` in turn, with the same scratch memory. An empty
 * vector has no segments. */
static inline void plait_for_each_segment(const struct plait_reduction *reduction,
                                          const struct plait_vector *vector,
                                          plait_segment_steps *add_steps, int option)
{
    size_t size = plait_bytes_in(reduction, vector->count);
    if (plait_likely(size <= PLAIT_SEGMENT_BYTES)) {
        if (size > 0)
            add_steps(reduction, vector, option);
        return;
    }
    int64_t length = plait_count_within(reduction, PLAIT_SEGMENT_BYTES);
    struct plait_buffer *mark = plait_plan_mark_scratch(reduction->plan);
    for (int64_t start = 0; start < vector->count; start += length) {
        struct plait_vector segment = plait_subvector(reduction, vector, start, length);
        add_steps(reduction, &segment, option);
        plait_plan_reuse_scratch(reduction->plan, mark);
    }
}

/* Room for `vectors` vectors of `count` elements. */
struct plait_vector_store plait_store_vectors(const struct plait_reduction *reduction, int vectors,
                                              int64_t count);

static inline void *plait_scratch_vector(const struct plait_reduction *reduction, int64_t count)
{
    return plait_store_vectors(reduction, 1, count).first;
}

static inline void *plait_stored_vector(struct plait_vector_store store, int index)
{
    return plait_displaced(store.first, index * store.stride);
}

/* Receive the operands of two or more contributors and reduce them in their order, so that all
 * who do so get the same bits. `vector->in` may still be being sent. Ends with a wait. */
void plait_combine(const struct plait_reduction *reduction, struct plait_contributors contributors,
                   const struct plait_vector *vector);

/* The same for a result that no other rank computes, from an operand that is not being sent. A
 * commutative operation may be applied in another fixed order. */
void plait_combine_alone(const struct plait_reduction *reduction,
                         struct plait_contributors contributors, const struct plait_vector *vector);

/* Reduce among the communicator's own group. The result goes to `root`, and `vector->out` is
 * unused elsewhere; or it goes to every rank. Ends with a wait. */
enum { PLAIT_EVERY_RANK = -1 };
void plait_reduce_in_group(const struct plait_reduction *reduction,
                           const struct plait_vector *vector, int root);

/* Try the same within a team, in its members' outboxes. `root` is a member. All of them get the
 * same answer: true if it is done. */
bool plait_reduce_by_relay(const struct plait_reduction *reduction, const struct plait_team *team,
                           const struct plait_vector *vector, int root);

/* Reduce within an intercommunicator's group and swap results with the other group. Only rank 0
 * gets theirs, in `segment->out`. Ends with a wait. */
void plait_reduce_between_groups(const struct plait_reduction *reduction,
                                 const struct plait_vector *segment);

/* Try to have kernels reduce the GPU buffers of all ranks where they lie, with the bits that the
 * usual steps give. The result goes to `root`; or, if there are `starts`, each rank gets the
 * elements from its entry there up to the next. True if that is done. Otherwise the caller adds the
 * usual steps and no others, since a recorded plan skips the rest if it is done after all. */
bool plait_reduce_directly(const struct plait_reduction *reduction,
                           const struct plait_vector *vector, int root, const int64_t *starts);

/* As plait_allreduce(), without its shortcut. */
int plait_allreduce_by_plan(const void *sendbuf, void *recvbuf, int64_t count,
                            struct plait_datatype *datatype, struct plait_op *op,
                            struct plait_comm *comm, const struct plait_form *form);

/* Check that the buffers are distinct, and set up the reducer. */
int plait_check_reduction(struct plait_reducer *reducer, const void *sendbuf, const void *recvbuf,
                          int64_t count, struct plait_datatype *datatype, struct plait_op *op);

/* A whole call whose steps are the same for each segment. They are given `option`. */
PLAIT_ALWAYS_INLINE int plait_run_reduction(const void *sendbuf, void *recvbuf, int64_t count,
                                            struct plait_datatype *datatype, struct plait_op *op,
                                            struct plait_comm *comm, const struct plait_form *form,
                                            enum plait_coll_kind kind,
                                            plait_segment_steps *add_steps, int option)
{
    struct plait_reducer reducer;
    int error = plait_check_reduction(&reducer, sendbuf, recvbuf, count, datatype, op);
    if (error)
        return error;

    struct plait_intent intent = {kind, kind == PLAIT_REDUCE ? option : PLAIT_NO_ROOT,
                                  count * datatype->size};
    if (plait_is_empty(comm, intent))
        return plait_plan_nothing(comm, form, intent);
    struct plait_plan storage;
    struct plait_plan *plan = plait_plan_begin(&storage, comm, form, intent);
    struct plait_reduction reduction = plait_reduction_of(plan, &reducer);
    struct plait_vector vector = plait_vector_of(sendbuf, recvbuf, count);
    if (plait_likely(intent.bytes <= PLAIT_DIRECT_BYTES) ||
        (kind != PLAIT_REDUCE && kind != PLAIT_ALLREDUCE) ||
        !plait_reduce_directly(&reduction, &vector, option, NULL))
        plait_for_each_segment(&reduction, &vector, add_steps, option);
    return plait_plan_end(plan);
}
