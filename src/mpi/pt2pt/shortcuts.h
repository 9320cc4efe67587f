/* shortcuts.h - the commonest sends and receives, inline: plain data, in a thread that is alone.
 * Each does what the call of pt2pt.h does, and leaves all other cases to that. */
#pragma once

#include "mpi/pt2pt/operation.h"

PLAIT_ALWAYS_INLINE bool plait_is_plain(const struct plait_datatype *datatype, int rank)
{
    return plait_likely(datatype->dense && rank != PLAIT_PROC_NULL && !plait_concurrent &&
                        !plait_driver_may_be_loaded());
}

PLAIT_ALWAYS_INLINE bool plait_send_plainly(const void *buf, int64_t count,
                                            const struct plait_datatype *datatype, int dest,
                                            int tag, const struct plait_comm *comm)
{
    if (!plait_is_plain(datatype, dest))
        return false;
    struct plait_span span = plait_host_span_of(buf, count, datatype);
    return plait_transfer_try_send(plait_group_process(comm->peers, dest),
                                   plait_envelope_for(comm, tag), &span);
}

PLAIT_ALWAYS_INLINE int plait_send_inline(const void *buf, int64_t count,
                                          struct plait_datatype *datatype, int dest, int tag,
                                          struct plait_comm *comm)
{
    if (plait_likely(plait_send_plainly(buf, count, datatype, dest, tag, comm)))
        return 0;
    return plait_send(buf, count, datatype, dest, tag, comm, PLAIT_SEND_STANDARD);
}

PLAIT_ALWAYS_INLINE int plait_isend_inline(const void *buf, int64_t count,
                                           struct plait_datatype *datatype, int dest, int tag,
                                           struct plait_comm *comm, struct plait_request **request)
{
    if (plait_unlikely(!plait_send_plainly(buf, count, datatype, dest, tag, comm)))
        return plait_isend(buf, count, datatype, dest, tag, comm, request, PLAIT_SEND_STANDARD);
    *request = &plait_predefined_requests[PLAIT_REQUEST_DONE];
    return 0;
}

PLAIT_ALWAYS_INLINE int plait_recv_inline(void *buf, int64_t count, struct plait_datatype *datatype,
                                          int source, int tag, struct plait_comm *comm,
                                          struct plait_status *status)
{
    if (source < 0 || !plait_is_plain(datatype, source))
        return plait_recv(buf, count, datatype, source, tag, comm, status);
    struct plait_span span = plait_host_span_of(buf, count, datatype);
    if (plait_likely(plait_receive_at_once(&span, source, tag, comm, status)))
        return 0;
    return plait_receive_and_wait(&(struct plait_span){span.base, span.size, NULL}, source, tag,
                                  comm, status);
}

PLAIT_ALWAYS_INLINE int plait_irecv_inline(void *buf, int64_t count,
                                           struct plait_datatype *datatype, int source, int tag,
                                           struct plait_comm *comm, struct plait_request **request)
{
    struct plait_span span = plait_host_span_of(buf, count, datatype);
    struct plait_context *context = comm->pt2pt.context;
    /* What is left makes no call, and so has few registers to save. */
    if (plait_unlikely(!plait_is_plain(datatype, source) || span.size >= PLAIT_STANDBY_BYTES ||
                       !plait_list_is_empty(&context->unexpected) || !plait_request_pool.vacant)) {
        struct plait_request *receive;
        int error = plait_irecv(buf, count, datatype, source, tag, comm, &receive);
        *request = receive;
        return error;
    }
    struct plait_request *receive = plait_request_create(&plait_receive_kind, comm, NULL);
    plait_transfer_begin(plait_transfer_prepared(&receive->transfer, plait_complete_owner), &span);
    plait_transfer_post(&receive->transfer, context, source, tag);
    *request = receive;
    return 0;
}
