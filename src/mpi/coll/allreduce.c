/* allreduce.c - MPI_Allreduce, with a shortcut for a short vector in one round.
 *
 * As in round.h, the shortcut has the messages of the plan, and the bits of plait_combine(). It
 * folds the operands where they arrive. A nonblocking call only sends: the wait for it does the
 * rest, unless some poll comes first and leaves that to a plan. */
#include "engine/guard.h"
#include "mpi/coll/coll.h"
#include "mpi/coll/reduction.h"
#include "mpi/coll/round.h"
#include "mpi/request/request.h"

struct shortcut {
    struct plait_comm *comm;
    struct plait_reducer reducer; /* has a kernel */
    struct plait_vector vector;
    size_t size;
    int tag, sent;
};

/* The one nonblocking call that has yet to be waited for or planned, unless `request` is NULL. */
static struct {
    struct shortcut shortcut;
    struct plait_request *request;
    struct plait_task task;
} pending;

static int signature(void)
{
    return plait_signature_of(plait_intent_of(PLAIT_ALLREDUCE));
}

/* `request` is NULL for a blocking call. */
static PLAIT_NOINLINE int finish_by_plan(const struct shortcut *shortcut,
                                         struct plait_request *request)
{
    struct plait_comm *comm = shortcut->comm;
    struct plait_plan storage;
    struct plait_plan *plan =
        plait_plan_take_up(&storage, comm, request, shortcut->tag, signature());
    struct plait_reduction reduction = plait_reduction_of(plan, &shortcut->reducer);
    for (int sent = shortcut->sent; sent < comm->size - 1; sent++)
        plait_plan_send(plan, plait_round_receiver(comm, PLAIT_ALL_OTHERS, sent),
                        plait_span_of_bytes(shortcut->vector.in, shortcut->size));
    int ranks[PLAIT_RADIX];
    for (int rank = 0; rank < comm->size; rank++)
        ranks[rank] = rank;
    plait_combine(&reduction, (struct plait_contributors){ranks, comm->size, comm->rank},
                  &shortcut->vector);
    return plait_plan_end(plan);
}

/* False, with nothing taken, unless the operands of all other ranks come soon. */
PLAIT_ALWAYS_INLINE bool fold_in_place(const struct shortcut *shortcut)
{
    struct plait_comm *comm = shortcut->comm;
    int last = comm->size - 1, me = comm->rank;
    for (int rank = 0; rank <= last; rank++)
        if (rank != me && !plait_watch_for_message(plait_group_process(comm->group, rank),
                                                   comm->collective.context, rank ^ signature(),
                                                   shortcut->tag, shortcut->size, shortcut->size))
            return false;
    alignas(max_align_t) char partial[PLAIT_ROUND_OPERAND_BYTES];
    const void *right = NULL;
    for (int rank = last; rank >= 0; rank--) {
        const void *left =
            rank == me ? shortcut->vector.in
                       : plait_transport_take(plait_group_process(comm->group, rank)).payload;
        void *out = rank == 0 ? shortcut->vector.out : partial;
        if (right)
            shortcut->reducer.kernel(left, right, out, (size_t)shortcut->vector.count);
        right = right ? out : left;
    }
    for (int rank = 0; rank <= last; rank++)
        if (rank != me)
            plait_intercept_end(&(struct plait_delivery){plait_group_process(comm->group, rank),
                                                         .size = shortcut->size});
    comm->ledger.unfinished--;
    return true;
}

static void plan_pending(struct plait_task *task)
{
    (void)task;
    struct plait_request *request = pending.request;
    pending.request = NULL;
    finish_by_plan(&pending.shortcut, request);
}

static void hasten(struct plait_request *request)
{
    plait_undefer(&pending.task);
    if (!fold_in_place(&pending.shortcut)) {
        plan_pending(NULL);
        return;
    }
    pending.request = NULL;
    request->uneventful = true;
    plait_request_complete(request);
}

static void discard(struct plait_request *request)
{
    if (request == pending.request) {
        plait_undefer(&pending.task);
        pending.request = NULL;
    }
    plait_request_destroy(request);
}

static const struct plait_request_kind shortcut_kind = {
    .hasten = hasten, .cancel = plait_plan_refuse_cancel, .discard = discard};

/* In a crowd, watching for one operand lets other threads in, who might take an earlier one. */
PLAIT_ALWAYS_INLINE bool takes_shortcut(const struct plait_comm *comm,
                                        const struct plait_form *form, size_t size)
{
    /* Two ranks have no partial result to keep. */
    size_t most = comm->size == 2 ? PLAIT_UNSLICED_BYTES : PLAIT_ROUND_OPERAND_BYTES;
    return size > 0 && size <= most && comm->size > 1 && plait_round_suits(comm, NULL, 0) &&
           !plait_driver_may_be_loaded() && !(plait_peers.crowded && plait_threaded) &&
           (!form || (!form->persistent && !pending.request));
}

int plait_allreduce(const void *sendbuf, void *recvbuf, int64_t count,
                    struct plait_datatype *datatype, struct plait_op *op, struct plait_comm *comm,
                    const struct plait_form *form)
{
    size_t size = (size_t)count * (size_t)datatype->size;
    if (!takes_shortcut(comm, form, size) || sendbuf == recvbuf ||
        !plait_reducer_is_recent(op, datatype))
        return plait_allreduce_by_plan(sendbuf, recvbuf, count, datatype, op, comm, form);

    struct plait_vector vector = plait_vector_of(sendbuf, recvbuf, count);
    struct plait_envelope envelope = plait_round_begin(
        comm, (struct plait_intent){PLAIT_ALLREDUCE, PLAIT_NO_ROOT, (int64_t)size});
    int sent = plait_round_send(
        comm, envelope,
        &(struct plait_round){.to = PLAIT_ALL_OTHERS, .size = size, .out = vector.in});
    struct shortcut own, *shortcut = form ? &pending.shortcut : &own;
    *shortcut = (struct shortcut){comm, plait_recent_reducer, vector, size, envelope.tag, sent};
    bool all_sent = sent == comm->size - 1;
    if (!form)
        return all_sent && fold_in_place(shortcut) ? PLAIT_SUCCESS : finish_by_plan(shortcut, NULL);

    *form->request = plait_request_create(&shortcut_kind, comm, NULL);
    if (!all_sent)
        return finish_by_plan(shortcut, *form->request);
    pending.request = *form->request;
    pending.task.run = plan_pending;
    plait_defer(&pending.task);
    return PLAIT_SUCCESS;
}
