#include "mpi/request/completion.h"

#include "base/error.h"
#include "engine/guard.h"
#include "engine/progress.h"
#include "mpi/request/awaited.h"
#include "transport/transport.h"

/* The tests free or deactivate what is complete; the get_status calls only look. */
enum effect { CONSUME, LOOK };

static const struct plait_status empty_status = {.source = PLAIT_ANY_SOURCE, .tag = PLAIT_ANY_TAG};

static _Thread_local struct plait_comm *failed_comm;

void plait_request_blame(struct plait_comm *comm)
{
    plait_guard_exclude();
    if (comm)
        plait_object_retain(&comm->object);
    if (failed_comm)
        plait_comm_release(failed_comm);
    failed_comm = comm;
}

struct plait_comm *plait_request_take_failed_comm(void)
{
    struct plait_comm *comm = failed_comm;
    failed_comm = NULL;
    return comm;
}

static int blamed(const struct plait_request *request, int error)
{
    if (plait_unlikely(error))
        plait_request_blame(request->comm);
    return error;
}

static bool is_active(const struct plait_request *request)
{
    return request && request->active;
}

static bool is_under_way(const struct plait_request *request)
{
    return is_active(request) && !plait_request_is_complete(request);
}

static void prepare_for(const struct plait_request_kind *kind)
{
    if (plait_unlikely(plait_concurrent) && !kind->concurrent)
        plait_guard_exclude();
}

/* Report on a request that is not under way. */
static int report(struct plait_request **handle, struct plait_status *status, enum effect effect)
{
    struct plait_request *request = *handle;
    struct plait_status ignored;
    if (!status)
        status = &ignored;
    *status = empty_status;
    if (!is_active(request))
        return 0;
    if (plait_unlikely(request->object.references == 0)) {
        *handle = NULL;
        return status->error = plait_fail(PLAIT_ERR_REQUEST, "it is in the array twice");
    }

    const struct plait_request_kind *kind = request->kind;
    prepare_for(kind);
    int error = kind->outcome ? blamed(request, kind->outcome(request, status)) : 0;
    if (effect == CONSUME && kind->start) {
        request->active = false;
    } else if (effect == CONSUME) {
        int destroy_error = plait_request_destroy(request);
        error = error ? error : destroy_error;
        *handle = NULL;
    }
    return status->error = error;
}

/* The same, with a shortcut for most sends and receives. */
PLAIT_ALWAYS_INLINE int conclude(struct plait_request **handle, struct plait_status *status,
                                 enum effect effect)
{
    if (status || effect == LOOK || !*handle || !(*handle)->uneventful)
        return report(handle, status, effect);
    plait_request_give_back(*handle);
    *handle = NULL;
    return 0;
}

static PLAIT_COLD int fail_in_status(int position)
{
    return plait_fail(PLAIT_ERR_IN_STATUS, "request %d of the array failed: %s", position,
                      plait_error_text());
}

/* If it is a receive that names one and has had nothing yet; else PLAIT_ANY_PROCESS. */
static int awaited_sender(const struct plait_request *request)
{
    const struct plait_transfer *transfer = &request->transfer;
    bool is_known = !plait_concurrent && request->kind->content == PLAIT_HOLDS_RECEIVE &&
                    transfer->stage == PLAIT_POSTED && transfer->posted.source >= 0;
    return is_known ? plait_group_process(request->comm->peers, transfer->posted.source)
                    : PLAIT_ANY_PROCESS;
}

static inline void await(struct plait_request *request)
{
    if (!is_under_way(request))
        return;
    if (request->kind->hasten && !plait_concurrent)
        request->kind->hasten(request);
    if (!plait_request_is_complete(request))
        plait_request_await(request, awaited_sender(request));
}

int plait_start(struct plait_request **handle)
{
    struct plait_request *request = *handle;
    if (!request)
        return plait_fail(PLAIT_ERR_REQUEST, "request is MPI_REQUEST_NULL");
    if (!request->kind->start)
        return blamed(request, plait_fail(PLAIT_ERR_REQUEST, "request is not persistent"));
    if (request->active)
        return blamed(request,
                      plait_fail(PLAIT_ERR_REQUEST,
                                 "request is already active; wait for it or test it first"));
    prepare_for(request->kind);
    request->active = true;
    request->complete = false;
    int error = request->kind->start(request);
    if (error)
        request->active = false;
    return blamed(request, error);
}

int plait_startall(int count, struct plait_request **requests)
{
    for (int i = 0; i < count; i++) {
        int error = plait_start(&requests[i]);
        if (error)
            return plait_fail(error, "array_of_requests[%d]: %s", i, plait_error_text());
    }
    return 0;
}

int plait_cancel(struct plait_request **handle)
{
    struct plait_request *request = *handle;
    if (!request)
        return plait_fail(PLAIT_ERR_REQUEST, "request is MPI_REQUEST_NULL");
    if (!request->active || !request->kind->cancel)
        return 0;
    return blamed(request, request->kind->cancel(request));
}

int plait_request_free(struct plait_request **handle)
{
    struct plait_request *request = *handle;
    if (!request)
        return plait_fail(PLAIT_ERR_REQUEST, "request is MPI_REQUEST_NULL");
    *handle = NULL;
    if (!is_under_way(request))
        return plait_request_destroy(request);
    request->abandoned = true;
    request->transfer.concurrent = false; /* since whoever ends it destroys it */
    /* Nobody will wait for it, and a program that frees every request never waits at all. */
    plait_progress_without_tasks();
    return 0;
}

/* One request */

int plait_wait(struct plait_request **request, struct plait_status *status)
{
    plait_transport_flush();
    await(*request);
    return conclude(request, status, CONSUME);
}

static int test_one(struct plait_request **request, int *flag, struct plait_status *status,
                    enum effect effect)
{
    plait_transport_flush();
    if (is_under_way(*request))
        plait_poll();
    *flag = !is_under_way(*request);
    return *flag ? conclude(request, status, effect) : 0;
}

int plait_test(struct plait_request **request, int *flag, struct plait_status *status)
{
    return test_one(request, flag, status, CONSUME);
}

int plait_request_get_status(struct plait_request *request, int *flag, struct plait_status *status)
{
    return test_one(&request, flag, status, LOOK);
}

/* All of an array */

/* Most of an array are over by the time that its first is. Gives the next that is not so. */
static int conclude_uneventful(int from, int count, struct plait_request **requests)
{
    for (; from < count && requests[from] && requests[from]->uneventful; from++) {
        plait_request_give_back_alone(requests[from]);
        requests[from] = NULL;
    }
    return from;
}

int plait_waitall(int count, struct plait_request **requests, struct plait_status *statuses)
{
    int error = 0;
    plait_transport_flush();
    for (int i = 0; i < count; i++) {
        if (!statuses && !plait_concurrent &&
            (i = conclude_uneventful(i, count, requests)) == count)
            break;
        await(requests[i]);
        if (conclude(&requests[i], statuses ? &statuses[i] : NULL, CONSUME))
            error = fail_in_status(i);
    }
    return error;
}

static int first_under_way(int from, int count, struct plait_request *const *requests)
{
    while (from < count && !is_under_way(requests[from]))
        from++;
    return from;
}

static int test_all(int count, struct plait_request **requests, int *flag,
                    struct plait_status *statuses, enum effect effect)
{
    int first = first_under_way(0, count, requests), error = 0;
    plait_transport_flush();
    if (first < count)
        plait_poll();
    *flag = first_under_way(first, count, requests) == count;
    for (int i = 0; *flag && i < count; i++)
        if (conclude(&requests[i], statuses ? &statuses[i] : NULL, effect))
            error = fail_in_status(i);
    return error;
}

int plait_testall(int count, struct plait_request **requests, int *flag,
                  struct plait_status *statuses)
{
    return test_all(count, requests, flag, statuses, CONSUME);
}

int plait_request_get_status_all(int count, struct plait_request **requests, int *flag,
                                 struct plait_status *statuses)
{
    return test_all(count, requests, flag, statuses, LOOK);
}

/* Any or some of an array */

enum { NONE_COMPLETE = -1 };

/* The position of the first complete request, NONE_COMPLETE, or PLAIT_UNDEFINED if none is even
 * active. */
static int first_complete(int count, struct plait_request *const *requests)
{
    int result = PLAIT_UNDEFINED;
    for (int i = 0; i < count; i++) {
        if (!is_active(requests[i]))
            continue;
        if (plait_request_is_complete(requests[i]))
            return i;
        result = NONE_COMPLETE;
    }
    return result;
}

/* While this stays the same no request has changed, unless threads are concurrent now. */
static uint64_t era(void)
{
    return plait_requests_completed + plait_guard.turnovers;
}

static bool may_have_changed(uint64_t since)
{
    return era() != since || plait_concurrent;
}

static int poll_for_any(int count, struct plait_request *const *requests)
{
    plait_transport_flush();
    int first = first_complete(count, requests);
    if (first != NONE_COMPLETE)
        return first;
    uint64_t before = era();
    plait_poll();
    return may_have_changed(before) ? first_complete(count, requests) : first;
}

static int wait_for_any(int count, struct plait_request *const *requests)
{
    struct plait_awaited_requests any = {count, requests};
    struct plait_waiter waiter = plait_waiter_on(PLAIT_ANY_PROCESS, PLAIT_AWAITS_ANY, &any);
    int first;
    plait_transport_flush();
    while ((first = first_complete(count, requests)) == NONE_COMPLETE) {
        uint64_t before = era();
        do
            plait_wait_step(&waiter);
        while (!may_have_changed(before));
    }
    return first;
}

static int conclude_any(int first, struct plait_request **requests, int *index,
                        struct plait_status *status, enum effect effect)
{
    struct plait_request *none = NULL;
    *index = first >= 0 ? first : PLAIT_UNDEFINED;
    if (first == NONE_COMPLETE)
        return 0;
    return conclude(first >= 0 ? &requests[first] : &none, status, effect);
}

int plait_waitany(int count, struct plait_request **requests, int *index,
                  struct plait_status *status)
{
    return conclude_any(wait_for_any(count, requests), requests, index, status, CONSUME);
}

int plait_testany(int count, struct plait_request **requests, int *index, int *flag,
                  struct plait_status *status)
{
    int first = poll_for_any(count, requests);
    *flag = first != NONE_COMPLETE;
    return conclude_any(first, requests, index, status, CONSUME);
}

int plait_request_get_status_any(int count, struct plait_request **requests, int *index, int *flag,
                                 struct plait_status *status)
{
    int first = poll_for_any(count, requests);
    *flag = first != NONE_COMPLETE;
    return conclude_any(first, requests, index, status, LOOK);
}

static int conclude_some(int first, int count, struct plait_request **requests, int *outcount,
                         int *indices, struct plait_status *statuses, enum effect effect)
{
    int error = 0, found = 0;
    for (int i = first; first >= 0 && i < count; i++) {
        if (!plait_request_is_ready(requests[i]))
            continue;
        if (conclude(&requests[i], statuses ? &statuses[found] : NULL, effect))
            error = fail_in_status(i);
        indices[found++] = i;
    }
    *outcount = first == PLAIT_UNDEFINED ? PLAIT_UNDEFINED : found;
    return error;
}

/* These make progress even if some request is complete, so that a busy peer starves no other. */

int plait_waitsome(int count, struct plait_request **requests, int *outcount, int *indices,
                   struct plait_status *statuses)
{
    plait_progress();
    int first = wait_for_any(count, requests);
    return conclude_some(first, count, requests, outcount, indices, statuses, CONSUME);
}

int plait_testsome(int count, struct plait_request **requests, int *outcount, int *indices,
                   struct plait_status *statuses)
{
    plait_poll();
    int first = first_complete(count, requests);
    return conclude_some(first, count, requests, outcount, indices, statuses, CONSUME);
}

int plait_request_get_status_some(int count, struct plait_request **requests, int *outcount,
                                  int *indices, struct plait_status *statuses)
{
    plait_poll();
    int first = first_complete(count, requests);
    return conclude_some(first, count, requests, outcount, indices, statuses, LOOK);
}
