/* An origin's puts and gets that a fabric makes without the target's help. */
#include "mpi/rma/pending.h"

/* A lone small access needs no help from the target. A run of them is quicker as requests, which
 * are merged. */
enum { MOST_SMALL_MOVES = 2 };

/* Moves end in any order, and are counted in the order in which they began. */
static void on_moved(void *argument)
{
    struct plait_loan *loan = argument;
    struct plait_tie *tie = loan->tie;
    loan->has_moved = true;
    plait_list_for_each(entry, &tie->moving) {
        loan = PLAIT_CONTAINER_OF(entry, struct plait_loan, in_fetches);
        if (!loan->has_moved)
            return;
        plait_list_remove(entry);
        tie->moves.ended++;
        plait_loan_end(loan);
    }
    plait_tie_rest_unless_busy(tie);
}

/* The target registers its memory when the first origin asks. */
static bool is_exposed(struct plait_tie *tie)
{
    if (!tie->exposure) {
        tie->exposure = plait_alloc_zeroed(1, sizeof *tie->exposure);
        plait_origin_fetch(tie, PLAIT_RMA_EXPOSE, 0,
                           plait_span_of_bytes(tie->exposure, sizeof *tie->exposure));
        plait_tie_wait_until(tie, &tie->acknowledged, tie->sent);
    }
    return tie->exposure->base != 0;
}

static bool is_best_moved(const struct plait_tie *tie, const struct plait_access *access,
                          const struct plait_place *place)
{
    const struct plait_span *own = plait_access_buffer(access);
    if (access->kind == PLAIT_RMA_UPDATE || place->layout ||
        tie->win->flavor == PLAIT_FLAVOR_DYNAMIC)
        return false;
    if (place->size >= PLAIT_SMALLEST_READ)
        return plait_span_is_one_run(own);
    return !own->layout && !tie->win->targets[tie->rank].may_be_on_gpu &&
           tie->sent == tie->acknowledged && tie->moves.begun - tie->moves.ended < MOST_SMALL_MOVES;
}

bool plait_origin_move(struct plait_tie *tie, const struct plait_access *access,
                       const struct plait_place *place, struct plait_request **request)
{
    if (!is_best_moved(tie, access, place) || plait_transport_is_near(tie->process) ||
        !plait_remote_is_in_reach(tie->process) || !is_exposed(tie))
        return false;
    plait_tie_make_room(tie, &tie->moves);
    const struct plait_span *own = plait_access_buffer(access);
    struct plait_loan *loan = plait_loan_begin(tie, NULL);
    struct plait_move move = {.process = tie->process,
                              .writes = access->kind == PLAIT_RMA_PUT,
                              .is_on_gpu = plait_span_is_on_gpu(own),
                              .local = own->base,
                              .address = tie->exposure->base + (uint64_t)place->offset,
                              .size = place->size,
                              .pass = &tie->exposure->pass,
                              .on_done = on_moved,
                              .argument = loan};
    if (!plait_remote_move(&move)) {
        plait_loan_end(loan);
        return false;
    }
    if (request)
        plait_loan_attach(loan, request);
    plait_list_append(&tie->moving, &loan->in_fetches);
    plait_tie_become_busy(tie);
    tie->moves.begun++;
    return true;
}
