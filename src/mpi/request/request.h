/* request.h - an operation that the user can wait for, whatever its kind. */
#pragma once

#include "base/pool.h"
#include "engine/transfer.h"
#include "mpi/comm/comm.h"

/* What a request is, where others must know. */
enum plait_request_content {
    PLAIT_HOLDS_OTHER,
    PLAIT_HOLDS_SEND, /* as its `transfer`, like the next */
    PLAIT_HOLDS_RECEIVE,
    PLAIT_HOLDS_PLAN, /* as its `state`: it is a collective */
};

/* What one kind of request does. Any member may be NULL, if the kind has nothing to do. */
struct plait_request_kind {
    /* Begin a persistent operation. Only persistent kinds have this. */
    int (*start)(struct plait_request *request);
    /* Of a complete operation: amend `status`, which starts empty, and return its error. */
    int (*outcome)(struct plait_request *request, struct plait_status *status);
    /* A thread that is alone is about to wait for the operation, which may end it on the spot. */
    void (*hasten)(struct plait_request *request);
    int (*cancel)(struct plait_request *request);
    /* Release `state`. The operation is under way only if the engine is about to stop. */
    int (*destroy)(struct plait_request *request);
    /* If set, MPI_Finalize calls this for a request that was left, instead of `destroy`. */
    void (*discard)(struct plait_request *request);
    /* Concurrent threads may call `start` and `outcome`; and `destroy`, unless it is persistent. */
    bool concurrent;
    enum plait_request_content content;
};

struct plait_request {
    struct plait_object object;
    const struct plait_request_kind *kind;
    struct plait_comm *comm; /* referenced; errors are raised on it; may be NULL */
    bool active;             /* started, and not yet waited for */
    bool complete;
    /* Complete, with no error and nothing to destroy: only a status could be asked of it. */
    bool uneventful;
    bool abandoned; /* freed by the user while under way */
    void *state;    /* the kind's own */
    union {
        struct plait_transfer transfer;
        struct plait_task completion; /* see plait_request_complete_concurrently() */
    };
};

extern PLAIT_HIDDEN struct plait_pool plait_request_pool;

/* Index 1 is a request that is always complete. Small sends share it. */
enum { PLAIT_REQUEST_DONE = 1, PLAIT_PREDEFINED_REQUESTS };
extern PLAIT_HIDDEN struct plait_request plait_predefined_requests[PLAIT_PREDEFINED_REQUESTS];

/* How many operations have ever ended, other than in concurrent threads. */
extern PLAIT_HIDDEN uint64_t plait_requests_completed;

/* Fill in a request that has just been taken, and for which `comm` has been retained. */
static inline struct plait_request *plait_request_set_up(struct plait_request *request,
                                                         const struct plait_request_kind *kind,
                                                         struct plait_comm *comm, void *state)
{
    request->kind = kind;
    request->comm = comm;
    request->active = !kind->start;
    request->complete = request->uneventful = request->abandoned = false;
    request->state = state;
    return request;
}

/* A new request: inactive if its kind is persistent, else active. */
static inline struct plait_request *plait_request_create(const struct plait_request_kind *kind,
                                                         struct plait_comm *comm, void *state)
{
    struct plait_request *request =
        plait_request_set_up(plait_pool_take(&plait_request_pool), kind, comm, state);
    if (comm)
        plait_object_retain(&comm->object);
    return request;
}

/* The same for a thread that may be concurrent, and holds no lock. `comm` is not NULL. */
struct plait_request *plait_request_create_concurrently(const struct plait_request_kind *kind,
                                                        struct plait_comm *comm, void *state);

/* Another thread may be completing it. */
static inline bool plait_request_is_complete(const struct plait_request *request)
{
    return __atomic_load_n(&request->complete, __ATOMIC_ACQUIRE);
}

/* Whether a call that waits for any of several would take it. It may be NULL. */
static inline bool plait_request_is_ready(const struct plait_request *request)
{
    return request && request->active && plait_request_is_complete(request);
}

/* Wait for an active request. The process is the waiter's hint. */
void plait_request_await(const struct plait_request *request, int process);

/* The halves of plait_request_give_back(), for a thread that is concurrent and one that is not. */
void plait_request_give_back_concurrently(struct plait_request *request);

static inline void plait_request_give_back_alone(struct plait_request *request)
{
    if (plait_object_is_predefined(&request->object))
        return;
    struct plait_comm *comm = request->comm;
    request->uneventful = false; /* in case an array names it twice */
    plait_pool_give_back(&plait_request_pool, request);
    if (comm)
        plait_comm_release(comm);
}

/* Free a request whose kind has nothing more to destroy. */
static inline void plait_request_give_back(struct plait_request *request)
{
    if (plait_unlikely(plait_concurrent))
        plait_request_give_back_concurrently(request);
    else
        plait_request_give_back_alone(request);
}

/* Free a request whose operation is not under way. */
int plait_request_destroy(struct plait_request *request);

/* The operation has ended. If the user freed the request, it is destroyed before this returns. */
static inline void plait_request_complete(struct plait_request *request)
{
    request->complete = true;
    plait_requests_completed++;
    if (plait_unlikely(request->abandoned))
        plait_request_destroy(request);
}

/* The slow half of the next call. */
void plait_request_complete_beside(struct plait_request *request);

/* The same for a thread that may be concurrent, even one that holds locks, and for a request that
 * does not use its `transfer`. Its owner may free it at once. */
static inline void plait_request_complete_concurrently(struct plait_request *request)
{
    if (plait_unlikely(plait_concurrent))
        plait_request_complete_beside(request);
    else
        plait_request_complete(request);
}

/* Free the requests and messages that the user left, before what they refer to. For
 * MPI_Finalize, after which the engine makes no more progress. */
void plait_requests_stop(void);
