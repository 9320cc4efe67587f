/* A send and a receive at once. */
#include <stdlib.h>

#include "base/error.h"
#include "mpi/pt2pt/concurrent.h"
#include "mpi/pt2pt/operation.h"

struct arguments {
    struct plait_span outgoing, incoming;
    int dest, sendtag, source, recvtag;
    bool replace; /* the two spans are the same */
};

/* The sending half, where that could not go at once. */
struct sending {
    struct plait_transfer transfer;
    struct plait_request *request; /* NULL in a blocking call */
    char copy[];                   /* of a buffer that is being replaced */
};

static void complete_if_both_done(struct plait_request *request)
{
    const struct sending *sending = request->state;
    if (request->transfer.done && (!sending || sending->transfer.done))
        plait_request_complete(request);
}

static void on_sent(struct plait_transfer *transfer)
{
    struct plait_request *request = PLAIT_CONTAINER_OF(transfer, struct sending, transfer)->request;
    if (request)
        complete_if_both_done(request);
}

static void on_received(struct plait_transfer *transfer)
{
    complete_if_both_done(PLAIT_CONTAINER_OF(transfer, struct plait_request, transfer));
}

static int fail_to_copy(size_t size)
{
    return plait_fail(PLAIT_ERR_NO_MEM, "no memory to send %zu bytes", size);
}

/* Gives NULL if the send is over already. */
static int start_sending(const struct arguments *call, const struct plait_comm *comm,
                         struct sending **result)
{
    struct plait_span span = call->outgoing;
    *result = NULL;
    if (plait_send_at_once(&span, call->dest, call->sendtag, comm))
        return 0;
    struct sending *sending = malloc(sizeof *sending + (call->replace ? span.size : 0));
    if (!sending)
        return fail_to_copy(span.size);
    if (call->replace) {
        plait_span_pack(&span, 0, sending->copy, span.size);
        span = plait_span_of_bytes(sending->copy, span.size);
    }
    sending->request = NULL;
    plait_send_start(plait_transfer_prepared(&sending->transfer, on_sent), &span, call->dest,
                     call->sendtag, comm, false);
    *result = sending;
    return 0;
}

/* Whether the call's receive is sure to get its send, and all of it. A periodic grid that is one
 * rank wide has such calls. */
static bool is_own_echo(const struct arguments *call, const struct plait_comm *comm)
{
    return call->dest == comm->rank && call->source == comm->rank && !plait_comm_is_inter(comm) &&
           (call->recvtag == call->sendtag || call->recvtag == PLAIT_ANY_TAG) &&
           call->outgoing.size <= call->incoming.size &&
           plait_has_nothing_queued(comm->pt2pt.context) && plait_transport_has_read_own_packets();
}

static int exchange(const struct arguments *call, struct plait_comm *comm,
                    struct plait_status *status)
{
    if (is_own_echo(call, comm)) {
        if (!call->replace)
            plait_span_copy(&call->incoming, &call->outgoing, call->outgoing.size);
        if (status)
            *status = (struct plait_status){.source = call->source,
                                            .tag = call->sendtag,
                                            .bytes = (int64_t)call->outgoing.size};
        return 0;
    }
    struct sending *sending;
    int error = start_sending(call, comm, &sending);
    if (error)
        return error;
    if (!sending &&
        plait_receive_at_once(&call->incoming, call->source, call->recvtag, comm, status))
        return 0;
    struct plait_transfer receive;
    plait_receive_start(plait_transfer_prepared(&receive, NULL), &call->incoming, call->source,
                        call->recvtag, comm);
    plait_object_retain(&comm->object);
    plait_transfer_await(&receive, plait_process_of(comm, call->source));
    if (sending) {
        plait_transfer_await(&sending->transfer, plait_process_of(comm, call->dest));
        free(sending);
    }
    plait_comm_release(comm);
    return plait_receive_report(&receive, status);
}

static int destroy(struct plait_request *request)
{
    struct sending *sending = request->state;
    plait_transfer_drop(&request->transfer);
    if (sending)
        plait_transfer_drop(&sending->transfer);
    free(sending);
    return 0;
}

/* Not to be cancelled, since one half could be and the other not. */
static const struct plait_request_kind exchange_kind = {
    .content = PLAIT_HOLDS_RECEIVE, .outcome = plait_receive_outcome, .destroy = destroy};

static int start_exchange(const struct arguments *call, struct plait_comm *comm,
                          struct plait_request **request)
{
    struct sending *sending;
    int error = start_sending(call, comm, &sending);
    if (error)
        return error;
    *request = plait_request_create(&exchange_kind, comm, sending);
    if (sending)
        sending->request = *request;
    plait_receive_start(plait_transfer_prepared(&(*request)->transfer, on_received),
                        &call->incoming, call->source, call->recvtag, comm);
    return 0;
}

int plait_sendrecv(const void *sendbuf, int64_t sendcount, struct plait_datatype *sendtype,
                   int dest, int sendtag, void *recvbuf, int64_t recvcount,
                   struct plait_datatype *recvtype, int source, int recvtag,
                   struct plait_comm *comm, struct plait_status *status)
{
    if (plait_unlikely(plait_concurrent)) {
        struct plait_request *receive;
        plait_irecv(recvbuf, recvcount, recvtype, source, recvtag, comm, &receive);
        plait_send(sendbuf, sendcount, sendtype, dest, sendtag, comm, PLAIT_SEND_STANDARD);
        return plait_finish_receive(receive, source, status);
    }
    struct plait_span outgoing = plait_span_of(sendbuf, sendcount, sendtype);
    struct plait_span incoming = plait_span_of(recvbuf, recvcount, recvtype);
    struct arguments call = {outgoing, incoming, dest, sendtag, source, recvtag, false};
    return exchange(&call, comm, status);
}

int plait_isendrecv(const void *sendbuf, int64_t sendcount, struct plait_datatype *sendtype,
                    int dest, int sendtag, void *recvbuf, int64_t recvcount,
                    struct plait_datatype *recvtype, int source, int recvtag,
                    struct plait_comm *comm, struct plait_request **request)
{
    struct plait_span outgoing = plait_span_of(sendbuf, sendcount, sendtype);
    struct plait_span incoming = plait_span_of(recvbuf, recvcount, recvtype);
    struct arguments call = {outgoing, incoming, dest, sendtag, source, recvtag, false};
    return start_exchange(&call, comm, request);
}

int plait_sendrecv_replace(void *buf, int64_t count, struct plait_datatype *datatype, int dest,
                           int sendtag, int source, int recvtag, struct plait_comm *comm,
                           struct plait_status *status)
{
    struct plait_span span = plait_span_of(buf, count, datatype);
    struct arguments call = {span, span, dest, sendtag, source, recvtag, true};
    if (plait_likely(!plait_concurrent))
        return exchange(&call, comm, status);
    char *copy = malloc(span.size + 1);
    if (!copy)
        return fail_to_copy(span.size);
    plait_span_pack(&span, 0, copy, span.size);
    int error =
        plait_sendrecv(copy, (int64_t)span.size, &plait_predefined_datatypes[PLAIT_TYPE_BYTE], dest,
                       sendtag, buf, count, datatype, source, recvtag, comm, status);
    free(copy);
    return error;
}

int plait_isendrecv_replace(void *buf, int64_t count, struct plait_datatype *datatype, int dest,
                            int sendtag, int source, int recvtag, struct plait_comm *comm,
                            struct plait_request **request)
{
    struct plait_span span = plait_span_of(buf, count, datatype);
    struct arguments call = {span, span, dest, sendtag, source, recvtag, true};
    return start_exchange(&call, comm, request);
}
