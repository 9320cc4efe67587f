#include "mpi/request/request.h"

#include "engine/guard.h"
#include "mpi/comm/spares.h"
#include "mpi/pt2pt/buffered.h"
#include "mpi/pt2pt/probe.h"
#include "mpi/request/awaited.h"

static const struct plait_request_kind nothing_to_do = {.concurrent = true};

struct plait_pool plait_request_pool = PLAIT_POOL_OF(struct plait_request, "requests");

struct plait_request plait_predefined_requests[PLAIT_PREDEFINED_REQUESTS] = {
    [PLAIT_REQUEST_DONE] = {.object = {PLAIT_REQUEST_DONE, 1},
                            .kind = &nothing_to_do,
                            .active = true,
                            .complete = true,
                            .uneventful = true},
};

uint64_t plait_requests_completed;

struct plait_request *plait_request_create_concurrently(const struct plait_request_kind *kind,
                                                        struct plait_comm *comm, void *state)
{
    void *spare = plait_comm_take_spare(comm, &plait_request_pool, &comm->spare_requests);
    return plait_request_set_up(spare, kind, comm, state);
}

static void complete_abandoned(struct plait_task *task)
{
    plait_request_complete(PLAIT_CONTAINER_OF(task, struct plait_request, completion));
}

void plait_request_complete_beside(struct plait_request *request)
{
    if (request->abandoned) { /* destroying it needs the library alone */
        request->completion = (struct plait_task){.run = complete_abandoned};
        plait_defer_concurrently(&request->completion);
    } else {
        __atomic_store_n(&request->complete, true, __ATOMIC_RELEASE);
    }
    plait_transport_ring(plait_peers.self); /* its owner may be asleep */
}

void plait_request_await(const struct plait_request *request, int process)
{
    struct plait_waiter waiter = plait_waiter_on(process, PLAIT_AWAITS_REQUEST, request);
    waiter.flag = &request->complete;
    while (!plait_request_is_complete(request))
        plait_wait_step(&waiter);
}

void plait_request_give_back_concurrently(struct plait_request *request)
{
    if (plait_object_is_predefined(&request->object))
        return;
    struct plait_comm *comm = request->comm;
    request->uneventful = false;
    if (plait_likely(comm)) {
        plait_comm_give_spare(comm, &plait_request_pool, &comm->spare_requests, request);
    } else {
        plait_guard_exclude();
        plait_pool_give_back(&plait_request_pool, request);
    }
}

int plait_request_destroy(struct plait_request *request)
{
    int error = request->kind->destroy ? request->kind->destroy(request) : 0;
    plait_request_give_back(request);
    return error;
}

void plait_requests_stop(void)
{
    plait_comms_reclaim_spares();
    plait_buffers_stop();
    plait_messages_stop();
    plait_pool_for_each(struct plait_request, request, &plait_request_pool) {
        if (request->kind->discard)
            request->kind->discard(request);
        else
            plait_request_destroy(request);
    }
    plait_pool_clear(&plait_request_pool);
}
