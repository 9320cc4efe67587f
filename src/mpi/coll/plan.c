/* plan.c - the life of a plan in each of its forms. */
#include "mpi/coll/plan.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "mpi/coll/audit.h"
#include "mpi/coll/coll.h"
#include "mpi/coll/concurrent.h"
#include "mpi/coll/scratch.h"
#include "mpi/request/request.h"
#include "transport/transport.h"

enum {
    /* A persistent plan may outlive the wrap of the counter, so it has tags of its own. */
    PERSISTENT_TAG = PLAIT_COLLECTIVE_NUMBERS,
    MOST_SPARE_PLANS = 64,
};

static struct plait_plan *spare_plans;
static int spare_count;

static struct plait_plan *take_plan(void)
{
    struct plait_plan *plan = spare_plans;
    if (plait_unlikely(!plan))
        return plait_alloc(sizeof *plan);
    spare_plans = plan->next_spare;
    spare_count--;
    return plan;
}

static void give_back_plan(struct plait_plan *plan)
{
    if (plait_unlikely(spare_count == MOST_SPARE_PLANS)) {
        free(plan);
        return;
    }
    plan->next_spare = spare_plans;
    spare_plans = plan;
    spare_count++;
}

void plait_coll_stop(void)
{
    while (spare_plans)
        free(take_plan());
}

static int outcome_of(const struct plait_plan *plan)
{
    return plait_unlikely(plan->error) ? plait_fail(plan->error, "%s", plan->error_text) : 0;
}

static void forget_error(struct plait_plan *plan)
{
    if (plait_unlikely(plan->error)) {
        free(plan->error_text);
        plan->error = PLAIT_SUCCESS;
    }
}

static void advance(struct plait_plan *plan)
{
    if (plait_steps_run(plan))
        plait_request_complete(plan->request);
}

static void start_steps(struct plait_plan *plan)
{
    plan->next = plan->first;
    advance(plan);
}

static void resume(struct plait_task *task)
{
    advance(PLAIT_CONTAINER_OF(task, struct plait_plan, resume));
}

static int start_request(struct plait_request *request)
{
    struct plait_plan *plan = request->state;
    forget_error(plan);
    if (plait_unlikely(plait_concurrent))
        plait_steps_start_beside(plan);
    else
        start_steps(plan);
    return PLAIT_SUCCESS;
}

static int request_outcome(struct plait_request *request, struct plait_status *status)
{
    (void)status;
    return outcome_of(request->state);
}

int plait_plan_refuse_cancel(struct plait_request *request)
{
    (void)request;
    return plait_fail(PLAIT_ERR_REQUEST, "request is a collective, which cannot be cancelled");
}

static int destroy_request(struct plait_request *request)
{
    struct plait_plan *plan = request->state;
    forget_error(plan);
    plan->comm->ledger.unfinished--;
    plait_scratch_free(plan);
    give_back_plan(plan);
    return PLAIT_SUCCESS;
}

static int destroy_beside(struct plait_request *request)
{
    struct plait_plan *plan = request->state;
    forget_error(plan);
    __atomic_fetch_add(&plan->comm->ledger.finished_beside, 1, __ATOMIC_RELEASE);
    plait_scratch_free(plan);
    free(plan);
    return PLAIT_SUCCESS;
}

static const struct plait_request_kind nonblocking_kind = {
    .outcome = request_outcome,
    .cancel = plait_plan_refuse_cancel,
    .destroy = destroy_request,
    .content = PLAIT_HOLDS_PLAN,
};

static const struct plait_request_kind beside_kind = {
    .outcome = request_outcome,
    .cancel = plait_plan_refuse_cancel,
    .destroy = destroy_beside,
    .concurrent = true,
    .content = PLAIT_HOLDS_PLAN,
};

static const struct plait_request_kind persistent_kind = {
    .start = start_request,
    .outcome = request_outcome,
    .cancel = plait_plan_refuse_cancel,
    .destroy = destroy_request,
    .concurrent = true,
    .content = PLAIT_HOLDS_PLAN,
};

const struct plait_plan *plait_plan_of(const struct plait_request *request)
{
    return request->kind->content == PLAIT_HOLDS_PLAN ? request->state : NULL;
}

PLAIT_ALWAYS_INLINE struct plait_plan *
give_request(struct plait_plan *plan, const struct plait_form *form, struct plait_request *request)
{
    plan->resume = (struct plait_task){.run = resume};
    plan->first = NULL;
    plan->end = &plan->first;
    *form->request = plan->request = request;
    return plan;
}

static struct plait_plan *create_with_request(struct plait_comm *comm,
                                              const struct plait_form *form)
{
    struct plait_plan *plan = take_plan();
    return give_request(
        plan, form,
        plait_request_create(form->persistent ? &persistent_kind : &nonblocking_kind, comm, plan));
}

static struct plait_plan *create_beside(struct plait_comm *comm, const struct plait_form *form)
{
    struct plait_plan *plan = plait_alloc(sizeof *plan);
    return give_request(plan, form, plait_request_create_concurrently(&beside_kind, comm, plan));
}

PLAIT_ALWAYS_INLINE struct plait_plan *begin(struct plait_plan *plan, struct plait_comm *comm,
                                             const struct plait_form *form, int tag, int signature)
{
    comm->ledger.unfinished++;
    plan->comm = comm;
    plan->allows_short = false;
    plan->tag = tag;
    plan->signature = signature;
    plan->sends = plan->receives = 0;
    plan->awaited = PLAIT_ANY_PROCESS;
    plan->blocking = !form;
    plan->manner = !form ? PLAIT_BLOCKS : form->persistent ? PLAIT_RECORDS : PLAIT_STARTS;
    plan->stalled = false;
    plan->error = PLAIT_SUCCESS;
    plan->idle_slots = NULL;
    plan->last_kept_layout = NULL;
    plait_scratch_init(plan);
    return plan;
}

struct plait_plan *plait_plan_begin_tagged(struct plait_plan *storage, struct plait_comm *comm,
                                           const struct plait_form *form, int tag)
{
    return begin(form ? create_with_request(comm, form) : storage, comm, form, tag, 0);
}

struct plait_plan *plait_plan_take_up(struct plait_plan *storage, struct plait_comm *comm,
                                      struct plait_request *request, int tag, int signature)
{
    comm->ledger.unfinished--; /* the plan counts in its place */
    if (!request)
        return begin(storage, comm, NULL, tag, signature);
    struct plait_form form = {.request = &request};
    request->kind = &nonblocking_kind;
    request->state = take_plan();
    return begin(give_request(request->state, &form, request), comm, &form, tag, signature);
}

static bool is_ordinary(const struct plait_comm *comm, const struct plait_form *form)
{
    return !form && !plait_comm_is_inter(comm) && !plait_audit_is_due(comm);
}

PLAIT_ALWAYS_INLINE struct plait_plan *begin_next(struct plait_plan *plan, struct plait_comm *comm,
                                                  const struct plait_form *form,
                                                  struct plait_intent intent)
{
    if (plait_comm_is_inter(comm)) /* its two groups pass different arguments */
        intent = plait_intent_of(intent.kind);
    int tag = plait_audit_enter(&comm->ledger, intent);
    if (form && form->persistent)
        tag += PERSISTENT_TAG;
    return begin(plan, comm, form, tag, plait_signature_of(intent));
}

/* A nonblocking plan records all its steps, and starts them at its end. */
static PLAIT_NOINLINE struct plait_plan *begin_beside(struct plait_plan *storage,
                                                      struct plait_comm *comm,
                                                      const struct plait_form *form,
                                                      struct plait_intent intent)
{
    struct plait_plan *plan =
        begin_next(form ? create_beside(comm, form) : storage, comm, form, intent);
    plan->manner = form ? PLAIT_RECORDS : PLAIT_BLOCKS_BESIDE;
    plan->open_sends = plan->open_receives = NULL;
    return plan;
}

/* Apart from the ordinary case, which so needs no stack frame. */
static PLAIT_NOINLINE struct plait_plan *begin_any(struct plait_plan *storage,
                                                   struct plait_comm *comm,
                                                   const struct plait_form *form,
                                                   struct plait_intent intent)
{
    if (plait_audit_is_due(comm)) {
        plait_audit_oldest(comm);
        if (plait_concurrent)
            return begin_beside(storage, comm, form, intent);
    }
    return begin_next(form ? create_with_request(comm, form) : storage, comm, form, intent);
}

struct plait_plan *plait_plan_begin(struct plait_plan *storage, struct plait_comm *comm,
                                    const struct plait_form *form, struct plait_intent intent)
{
    if (!is_ordinary(comm, form))
        return begin_any(storage, comm, form, intent);
    return begin(storage, comm, NULL, plait_audit_enter(&comm->ledger, intent),
                 plait_signature_of(intent));
}

int plait_plan_end(struct plait_plan *plan)
{
    plait_plan_wait(plan);
    if (!plan->blocking) {
        if (plan->request->kind == &nonblocking_kind)
            start_steps(plan);
        else if (plan->request->kind == &beside_kind)
            plait_steps_start_beside(plan);
        return PLAIT_SUCCESS;
    }
    plait_transport_flush();
    plan->comm->ledger.unfinished--;
    plait_scratch_free(plan);
    int error = outcome_of(plan);
    forget_error(plan);
    return error;
}

int plait_plan_nothing(struct plait_comm *comm, const struct plait_form *form,
                       struct plait_intent intent)
{
    if (is_ordinary(comm, NULL) && !(form && form->persistent)) {
        plait_audit_enter(&comm->ledger, intent);
        if (form)
            *form->request = &plait_predefined_requests[PLAIT_REQUEST_DONE];
        return PLAIT_SUCCESS;
    }
    struct plait_plan storage;
    return plait_plan_end(begin_any(&storage, comm, form, intent));
}
