/* Sends and receives, blocking and not. */
#include "mpi/pt2pt/buffered.h"
#include "mpi/pt2pt/concurrent.h"
#include "mpi/pt2pt/operation.h"

PLAIT_ALWAYS_INLINE bool is_sent_at_once(const struct plait_span *span, int dest, int tag,
                                         const struct plait_comm *comm, enum plait_send_mode mode)
{
    if (plait_likely(mode == PLAIT_SEND_STANDARD))
        return plait_send_at_once(span, dest, tag, comm);
    return dest == PLAIT_PROC_NULL;
}

static PLAIT_NOINLINE int send_and_wait(const struct plait_span *span, int dest, int tag,
                                        struct plait_comm *comm, enum plait_send_mode mode)
{
    if (mode == PLAIT_SEND_BUFFERED)
        return plait_buffered_send(span, dest, tag, comm);
    struct plait_transfer transfer;
    plait_send_start(plait_transfer_prepared(&transfer, NULL), span, dest, tag, comm,
                     mode == PLAIT_SEND_SYNCHRONOUS);
    plait_transfer_await(&transfer, plait_process_of(comm, dest));
    return 0;
}

int plait_send(const void *buf, int64_t count, struct plait_datatype *datatype, int dest, int tag,
               struct plait_comm *comm, enum plait_send_mode mode)
{
    if (plait_unlikely(plait_concurrent))
        return plait_send_concurrently(buf, count, datatype, dest, tag, comm, mode);
    struct plait_span span = plait_span_of(buf, count, datatype);
    if (plait_likely(is_sent_at_once(&span, dest, tag, comm, mode)))
        return 0;
    return send_and_wait(&span, dest, tag, comm, mode);
}

/* For a send that could not go at once. */
static int start_on_request(struct plait_request *request, const struct plait_span *span, int dest,
                            int tag, enum plait_send_mode mode)
{
    struct plait_transfer *transfer =
        plait_transfer_prepared(&request->transfer, plait_complete_owner);
    if (mode != PLAIT_SEND_BUFFERED) {
        plait_send_start(transfer, span, dest, tag, request->comm, mode == PLAIT_SEND_SYNCHRONOUS);
        return 0;
    }
    int error = plait_buffered_send(span, dest, tag, request->comm);
    plait_transfer_nothing(transfer);
    return error;
}

int plait_send_on_request(struct plait_request *request, const struct plait_span *span, int dest,
                          int tag, enum plait_send_mode mode)
{
    if (plait_unlikely(plait_concurrent))
        return plait_start_send_concurrently(request, span, dest, tag, mode);
    if (!is_sent_at_once(span, dest, tag, request->comm, mode))
        return start_on_request(request, span, dest, tag, mode);
    plait_transfer_nothing(plait_transfer_prepared(&request->transfer, plait_complete_owner));
    return 0;
}

int plait_isend(const void *buf, int64_t count, struct plait_datatype *datatype, int dest, int tag,
                struct plait_comm *comm, struct plait_request **request, enum plait_send_mode mode)
{
    if (plait_unlikely(plait_concurrent))
        return plait_isend_concurrently(buf, count, datatype, dest, tag, comm, request, mode);
    struct plait_span span = plait_span_of(buf, count, datatype);
    if (plait_likely(is_sent_at_once(&span, dest, tag, comm, mode))) {
        *request = &plait_predefined_requests[PLAIT_REQUEST_DONE];
        return 0;
    }
    struct plait_request *send = plait_request_create(&plait_send_kind, comm, NULL);
    int error = start_on_request(send, &span, dest, tag, mode);
    if (error)
        plait_request_destroy(send);
    else
        *request = send;
    return error;
}

/* A worker's wildcard is mostly met by its master. Once one rank has met several in a row, its ring
 * is watched first. */
static PLAIT_NOINLINE int receive_from_any(const struct plait_span *span, int tag,
                                           struct plait_comm *comm, struct plait_status *status)
{
    enum { TELLING_RUN = 4 };
    static struct {
        uint64_t context;
        int source, length;
    } run;
    uint64_t context = comm->pt2pt.id;
    if (run.context == context && run.length == TELLING_RUN &&
        plait_receive_at_once(span, run.source, tag, comm, status))
        return 0;
    struct plait_status own;
    status = status ? status : &own;
    int error = plait_receive_and_wait(span, PLAIT_ANY_SOURCE, tag, comm, status);
    bool goes_on = run.context == context && run.source == status->source;
    run.context = context;
    run.source = status->source;
    run.length = goes_on ? run.length + (run.length < TELLING_RUN) : 1;
    return error;
}

int plait_recv(void *buf, int64_t count, struct plait_datatype *datatype, int source, int tag,
               struct plait_comm *comm, struct plait_status *status)
{
    if (plait_unlikely(plait_concurrent))
        return plait_recv_concurrently(buf, count, datatype, source, tag, comm, status);
    struct plait_span span = plait_span_of(buf, count, datatype);
    if (source == PLAIT_ANY_SOURCE)
        return receive_from_any(&span, tag, comm, status);
    if (plait_receive_at_once(&span, source, tag, comm, status))
        return 0;
    return plait_receive_and_wait(&span, source, tag, comm, status);
}

int plait_irecv(void *buf, int64_t count, struct plait_datatype *datatype, int source, int tag,
                struct plait_comm *comm, struct plait_request **request)
{
    if (plait_unlikely(plait_concurrent))
        return plait_irecv_concurrently(buf, count, datatype, source, tag, comm, request);
    struct plait_span span = plait_span_of(buf, count, datatype);
    struct plait_request *receive = plait_request_create(&plait_receive_kind, comm, NULL);
    plait_receive_on_request(receive, &span, source, tag, comm);
    *request = receive;
    return 0;
}
