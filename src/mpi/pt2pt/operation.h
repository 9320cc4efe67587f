/* operation.h - MPI's sends and receives as the engine's transfers. For this folder's files. */
#pragma once

#include "engine/intercept.h"
#include "engine/standby.h"
#include "mpi/datatype/datatype.h"
#include "mpi/pt2pt/pt2pt.h"
#include "mpi/request/awaited.h"

/* The kinds of a request that is one transfer. */
extern const struct plait_request_kind plait_send_kind, plait_receive_kind;

/* Their members, for the kinds that build on them. */
int plait_send_outcome(struct plait_request *request, struct plait_status *status);
int plait_send_cancel(struct plait_request *request);
int plait_receive_outcome(struct plait_request *request, struct plait_status *status);
int plait_receive_cancel(struct plait_request *request);

/* An `on_done` that completes the request that the transfer is part of. */
void plait_complete_owner(struct plait_transfer *transfer);

/* Start a send in any mode on the request's own transfer. */
int plait_send_on_request(struct plait_request *request, const struct plait_span *span, int dest,
                          int tag, enum plait_send_mode mode);

/* End the transfer at once, as MPI has a receive from MPI_PROC_NULL end. */
void plait_transfer_nothing(struct plait_transfer *transfer);

PLAIT_COLD int plait_fail_truncated(const struct plait_transfer *transfer);

static inline struct plait_transfer *
plait_transfer_prepared(struct plait_transfer *transfer, void (*on_done)(struct plait_transfer *))
{
    transfer->on_done = on_done;
    transfer->absorb = NULL;
    return transfer;
}

/* Of a request whose transfer is done. */
static inline bool plait_is_uneventful(const struct plait_request *request)
{
    return !request->kind->destroy && request->transfer.message_size <= request->transfer.span.size;
}

static inline struct plait_envelope plait_envelope_for(const struct plait_comm *comm, int tag)
{
    return (struct plait_envelope){comm->pt2pt.id, comm->rank, tag};
}

static inline int plait_process_of(const struct plait_comm *comm, int rank)
{
    return rank >= 0 ? plait_group_process(comm->peers, rank) : PLAIT_ANY_PROCESS;
}

/* True if a send in standard mode is over already. */
PLAIT_ALWAYS_INLINE bool plait_send_at_once(const struct plait_span *span, int dest, int tag,
                                            const struct plait_comm *comm)
{
    return dest == PLAIT_PROC_NULL ||
           plait_transfer_try_send(plait_group_process(comm->peers, dest),
                                   plait_envelope_for(comm, tag), span);
}

/* `dest` is not PLAIT_PROC_NULL. */
static inline void plait_send_start(struct plait_transfer *transfer, const struct plait_span *span,
                                    int dest, int tag, const struct plait_comm *comm,
                                    bool synchronous)
{
    int process = plait_group_process(comm->peers, dest);
    plait_transfer_look_for_credit(process, span->size);
    plait_transfer_send(transfer, process, plait_envelope_for(comm, tag), span, synchronous);
}

PLAIT_ALWAYS_INLINE void plait_receive_start(struct plait_transfer *transfer,
                                             const struct plait_span *span, int source, int tag,
                                             const struct plait_comm *comm)
{
    if (plait_unlikely(source == PLAIT_PROC_NULL))
        plait_transfer_nothing(transfer);
    else
        plait_transfer_receive(transfer, comm->pt2pt.context, source, tag, span);
}

/* The same as plait_complete_owner(), for a receive that has invited the standby thread. */
void plait_complete_inviter(struct plait_transfer *transfer);

/* Start a receive on the request's own transfer. */
PLAIT_ALWAYS_INLINE void plait_receive_on_request(struct plait_request *request,
                                                  const struct plait_span *span, int source,
                                                  int tag, struct plait_comm *comm)
{
    struct plait_transfer *transfer =
        plait_transfer_prepared(&request->transfer, plait_complete_owner);
    if (plait_unlikely(span->size >= PLAIT_STANDBY_BYTES) && plait_standby_invite())
        transfer->on_done = plait_complete_inviter;
    plait_receive_start(transfer, span, source, tag, comm);
}

/* True if a blocking receive is over already. */
PLAIT_ALWAYS_INLINE bool plait_receive_at_once(const struct plait_span *span, int source, int tag,
                                               const struct plait_comm *comm,
                                               struct plait_status *status)
{
    struct plait_delivery message;
    if (source < 0 || span->layout ||
        !plait_intercept(plait_group_process(comm->peers, source), comm->pt2pt.context, source, tag,
                         0, span->size, &message))
        return false;
    plait_copy_bytes(span->base, message.payload, message.size);
    if (status) {
        const struct plait_envelope *envelope = message.header;
        *status = (struct plait_status){
            .source = source, .tag = envelope->tag, .bytes = (int64_t)message.size};
    }
    plait_intercept_end(&message);
    return true;
}

PLAIT_ALWAYS_INLINE void plait_transfer_await(const struct plait_transfer *transfer, int process)
{
    struct plait_waiter waiter = plait_waiter_on(process, PLAIT_AWAITS_TRANSFER, transfer);
    waiter.flag = &transfer->done;
    while (!transfer->done)
        plait_wait_step(&waiter);
}

/* The status, which may be NULL, and the error of a receive that was not cancelled. */
static inline int plait_receive_report(const struct plait_transfer *transfer,
                                       struct plait_status *status)
{
    if (status)
        *status = (struct plait_status){
            .source = transfer->source,
            .tag = transfer->tag,
            .bytes = (int64_t)plait_min(transfer->message_size, transfer->span.size),
        };
    if (plait_unlikely(transfer->message_size > transfer->span.size))
        return plait_fail_truncated(transfer);
    return 0;
}

/* A blocking receive that was not over at once, in a thread that is alone. It is inline since each
 * frame beneath a wait delays a message from a network: see wait.c. */
PLAIT_ALWAYS_INLINE int plait_receive_and_wait(const struct plait_span *span, int source, int tag,
                                               struct plait_comm *comm, struct plait_status *status)
{
    struct plait_transfer transfer;
    plait_receive_start(plait_transfer_prepared(&transfer, NULL), span, source, tag, comm);
    /* Another thread may free the communicator meanwhile. */
    plait_object_retain(&comm->object);
    plait_transfer_await(&transfer, plait_process_of(comm, source));
    plait_comm_release(comm);
    return plait_receive_report(&transfer, status);
}
