#include "mpi/pt2pt/probe.h"

#include "base/error.h"
#include "engine/arrival.h"
#include "engine/concurrent.h"
#include "engine/guard.h"
#include "mpi/comm/spares.h"
#include "mpi/pt2pt/concurrent.h"
#include "mpi/pt2pt/operation.h"
#include "mpi/request/completion.h"

struct plait_pool plait_message_pool = PLAIT_POOL_OF(struct plait_message, "matched messages");

struct plait_message plait_predefined_messages[PLAIT_PREDEFINED_MESSAGES] = {
    [PLAIT_MESSAGE_NO_PROC] = {.object = {PLAIT_MESSAGE_NO_PROC, 1}},
};

static struct plait_message *message_for(struct plait_comm *comm, struct plait_arrival *arrival)
{
    if (!arrival)
        return &plait_predefined_messages[PLAIT_MESSAGE_NO_PROC];
    struct plait_message *message;
    if (plait_concurrent) {
        message = plait_comm_take_spare(comm, &plait_message_pool, &comm->spare_messages);
    } else {
        message = plait_pool_take(&plait_message_pool);
        plait_object_retain(&comm->object);
    }
    message->comm = comm;
    message->arrival = arrival;
    return message;
}

static void release(struct plait_message *message)
{
    if (!plait_object_release(&message->object))
        return;
    plait_comm_release(message->comm);
    plait_pool_give_back(&plait_message_pool, message);
}

static bool search(int source, int tag, struct plait_comm *comm, struct plait_message **message,
                   struct plait_status *status)
{
    struct plait_sighting found = {.source = PLAIT_PROC_NULL, .tag = PLAIT_ANY_TAG};
    if (source != PLAIT_PROC_NULL) {
        struct plait_context *context = comm->pt2pt.context;
        found = plait_unlikely(plait_concurrent)
                    ? plait_concurrent_probe(context, source, tag, message != NULL)
                    : plait_transfer_probe(context, source, tag, message != NULL);
        if (!found.arrival)
            return false;
    }
    if (message)
        *message = message_for(comm, found.arrival);
    if (status)
        *status = (struct plait_status){
            .source = found.source, .tag = found.tag, .bytes = (int64_t)found.size};
    return true;
}

/* True if there is such a message. Claims it, unless `message` is NULL. */
PLAIT_ALWAYS_INLINE bool look(int source, int tag, struct plait_comm *comm,
                              struct plait_message **message, struct plait_status *status)
{
    if (!plait_concurrent && source != PLAIT_PROC_NULL &&
        plait_list_is_empty(&comm->pt2pt.context->unexpected)) {
        plait_context_note_vain_probe(comm->pt2pt.context, source, tag);
        return false;
    }
    return search(source, tag, comm, message, status);
}

/* A message that is seen in its ring stays there, for the next receive or poll to take. */
static bool is_seen_in_ring(int source, int tag, const struct plait_comm *comm,
                            struct plait_status *status)
{
    if (source < 0 || plait_concurrent)
        return false;
    const struct plait_ring_slot *slot = plait_watch_for_message(
        plait_process_of(comm, source), comm->pt2pt.context, source, tag, 0, SIZE_MAX);
    if (slot && status) {
        const struct plait_envelope *envelope = (const void *)slot->body;
        *status =
            (struct plait_status){.source = source, .tag = envelope->tag, .bytes = slot->size};
    }
    return slot;
}

int plait_mprobe(int source, int tag, struct plait_comm *comm, struct plait_message **message,
                 struct plait_status *status)
{
    /* Watching pays for a claim too, since it finds an answer sooner than a poll does. */
    if (is_seen_in_ring(source, tag, comm, status) && !message)
        return 0;
    struct plait_awaited_rank wanted = {comm, source, tag};
    struct plait_waiter waiter =
        plait_waiter_on(plait_process_of(comm, source), PLAIT_AWAITS_MESSAGE, &wanted);
    if (look(source, tag, comm, message, status))
        return 0;
    bool was_concurrent = plait_concurrent;
    plait_comm_retain_concurrently(comm);
    do {
        if (plait_unlikely(plait_threaded))
            plait_guard_share();
        plait_wait_step(&waiter);
    } while (!look(source, tag, comm, message, status));
    plait_comm_release_concurrently(comm);
    if (!was_concurrent)
        plait_guard_exclude();
    return 0;
}

int plait_probe(int source, int tag, struct plait_comm *comm, struct plait_status *status)
{
    return plait_mprobe(source, tag, comm, NULL, status);
}

int plait_improbe(int source, int tag, struct plait_comm *comm, int *flag,
                  struct plait_message **message, struct plait_status *status)
{
    if (message)
        *message = NULL;
    *flag = look(source, tag, comm, message, status);
    if (!*flag) {
        plait_poll();
        *flag = look(source, tag, comm, message, status);
    }
    return 0;
}

int plait_iprobe(int source, int tag, struct plait_comm *comm, int *flag,
                 struct plait_status *status)
{
    return plait_improbe(source, tag, comm, flag, NULL, status);
}

int plait_imrecv(void *buf, int64_t count, struct plait_datatype *datatype,
                 struct plait_message **handle, struct plait_request **request)
{
    struct plait_message *message = *handle;
    if (!message)
        return plait_fail(PLAIT_ERR_REQUEST, "message is MPI_MESSAGE_NULL");
    if (plait_unlikely(plait_concurrent))
        return plait_imrecv_concurrently(buf, count, datatype, handle, request);
    struct plait_span span = plait_span_of(buf, count, datatype);
    *request = plait_request_create(&plait_receive_kind, message->comm, NULL);
    struct plait_transfer *transfer =
        plait_transfer_prepared(&(*request)->transfer, plait_complete_owner);
    if (message->arrival)
        plait_transfer_accept(transfer, message->arrival, &span);
    else
        plait_transfer_nothing(transfer);
    release(message);
    *handle = NULL;
    return 0;
}

static int receive_claimed(struct plait_span span, struct plait_message **handle,
                           struct plait_status *status)
{
    struct plait_message *message = *handle;
    struct plait_transfer transfer;
    int process = message->arrival->peer->process;
    plait_transfer_accept(plait_transfer_prepared(&transfer, NULL), message->arrival, &span);
    plait_transfer_await(&transfer, process);
    int error = plait_receive_report(&transfer, status);
    if (plait_unlikely(error))
        plait_request_blame(message->comm);
    release(message);
    *handle = NULL;
    return error;
}

int plait_mrecv(void *buf, int64_t count, struct plait_datatype *datatype,
                struct plait_message **message, struct plait_status *status)
{
    if (plait_likely(*message && (*message)->arrival && !plait_concurrent))
        return receive_claimed(plait_span_of(buf, count, datatype), message, status);
    struct plait_request *request = NULL;
    int error = plait_imrecv(buf, count, datatype, message, &request);
    return error ? error : plait_wait(&request, status);
}

void plait_messages_stop(void)
{
    plait_pool_for_each(struct plait_message, message, &plait_message_pool) {
        plait_arrival_discard(message->arrival);
        release(message);
    }
    plait_pool_clear(&plait_message_pool);
}
