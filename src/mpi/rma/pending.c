/* Keeps the accounts of an origin's accesses, and takes its targets' answers. */
#include "mpi/rma/pending.h"

#include "engine/guard.h"

/* A request's state is NULL, unless it was refused. */
static int outcome(struct plait_request *request, struct plait_status *status)
{
    (void)status;
    return request->state ? plait_fail(PLAIT_ERR_RMA_RANGE,
                                       "target_disp names memory that the target has not attached")
                          : PLAIT_SUCCESS;
}

static const struct plait_request_kind access_kind = {.outcome = outcome, .concurrent = true};

struct plait_request *plait_loan_request_in_advance(const struct plait_tie *tie)
{
    struct plait_request *request =
        plait_request_create_concurrently(&access_kind, tie->win->comm, NULL);
    request->complete = true;
    return request;
}

void plait_loan_attach(struct plait_loan *loan, struct plait_request **request)
{
    if (plait_object_is_predefined(&(*request)->object))
        *request = plait_request_create(&access_kind, loan->tie->win->comm, NULL);
    else
        (*request)->complete = false;
    loan->request = *request;
}

void plait_tie_rest_concurrently(struct plait_tie *tie)
{
    plait_lock(&tie->win->lock);
    plait_list_remove(&tie->busy);
    plait_unlock(&tie->win->lock);
}

void plait_tie_wait_unlocked(const struct plait_tie *tie, struct plait_waiter *waiter)
{
    plait_unlock(plait_concurrent_lock_of(tie->process));
    plait_wait_step(waiter);
    plait_tie_lock(tie);
}

PLAIT_ALWAYS_INLINE void acknowledge(struct plait_tie *tie, uint64_t served)
{
    tie->acknowledged = served;
    if (tie->acknowledged == tie->asked)
        plait_expect_no_more(&tie->expectation);
    plait_tie_rest_unless_busy(tie);
}

PLAIT_ALWAYS_INLINE void take_receipt(const struct plait_active_piece *piece, uint64_t served)
{
    struct plait_tie *tie = plait_tie_from(piece);
    plait_expect_afresh(&tie->expectation);
    acknowledge(tie, served);
}

PLAIT_ALWAYS_INLINE void take_result(const struct plait_active_piece *piece, size_t position,
                                     uint64_t served)
{
    struct plait_tie *tie = plait_tie_from(piece);
    struct plait_loan *loan = PLAIT_CONTAINER_OF(tie->fetches.next, struct plait_loan, in_fetches);
    plait_expect_afresh(&tie->expectation);
    plait_span_unpack(&loan->result, loan->position + position, piece->payload, piece->size);
    if (!piece->is_last)
        return;
    if (piece->size == 0 && loan->result.size > 0 && loan->request)
        loan->request->state = loan->request;
    plait_list_remove(&loan->in_fetches);
    tie->results.ended++;
    plait_loan_end(loan);
    acknowledge(tie, served);
}

void plait_on_receipt(const struct plait_active_piece *piece)
{
    take_receipt(piece, ((const struct plait_rma_note *)piece->header)->value);
}

void plait_on_brief_receipt(const struct plait_active_piece *piece)
{
    take_receipt(piece, piece->position);
}

void plait_on_result(const struct plait_active_piece *piece)
{
    take_result(piece, piece->position, ((const struct plait_rma_note *)piece->header)->value);
}

void plait_on_standby_result(const struct plait_active_piece *piece)
{
    plait_tie_from(piece)->absence.is_confirmed = true;
    plait_on_result(piece);
}

void plait_on_brief_result(const struct plait_active_piece *piece)
{
    take_result(piece, 0, piece->position);
}

void plait_on_refusal(const struct plait_active_piece *piece)
{
    const struct plait_rma_note *refusal = piece->header;
    struct plait_win *win = plait_tie_from(piece)->win;
    if (win->refused)
        return;
    win->refused = true;
    win->refused_by = refusal->address.rank;
    win->refused_address = refusal->value;
}

int plait_origin_report_refusal(struct plait_win *win)
{
    plait_guard_exclude();
    if (!win->refused) /* another thread has reported it meanwhile */
        return PLAIT_SUCCESS;
    win->refused = false;
    return plait_fail_unattached(win->refused_by, win->refused_address);
}

void plait_origin_abandon(struct plait_tie *tie)
{
    plait_expect_no_more(&tie->expectation);
    plait_list_for_each(entry, &tie->fetches)
        plait_loan_end(PLAIT_CONTAINER_OF(entry, struct plait_loan, in_fetches));
    plait_list_for_each(entry, &tie->moving)
        plait_loan_end(PLAIT_CONTAINER_OF(entry, struct plait_loan, in_fetches));
    free(tie->spare_loan);
}
