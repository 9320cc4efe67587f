#include "mpi/rma/protocol.h"

#include <stdlib.h>

#include "base/memory.h"
#include "engine/guard.h"
#include "mpi/rma/origin.h"

static bool has_tie(const struct plait_active_piece *piece)
{
    const struct plait_rma_address *address = piece->header;
    const struct plait_win *win = plait_pool_find(&plait_win_pool, address->window);
    return win->targets[address->rank].tie;
}

/* The handlers of these change the window, or the fabric. */
static bool needs_library(unsigned number)
{
    return number == PLAIT_RMA_POST || number == PLAIT_RMA_COMPLETE ||
           number == PLAIT_RMA_REFUSAL || number == PLAIT_RMA_EXPOSE;
}

void plait_rma_register_handlers(void)
{
    static plait_active_handler *const handlers[] = {
        [PLAIT_RMA_PUT] = plait_on_put,
        [PLAIT_RMA_GET] = plait_on_get,
        [PLAIT_RMA_UPDATE] = plait_on_update,
        [PLAIT_RMA_LOCK] = plait_on_lock,
        [PLAIT_RMA_UNLOCK] = plait_on_unlock,
        [PLAIT_RMA_FLUSH] = plait_on_flush,
        [PLAIT_RMA_DESCRIBE] = plait_on_describe,
        [PLAIT_RMA_POST] = plait_on_post,
        [PLAIT_RMA_COMPLETE] = plait_on_complete,
        [PLAIT_RMA_RECEIPT] = plait_on_receipt,
        [PLAIT_RMA_RESULT] = plait_on_result,
        [PLAIT_RMA_STANDBY_RESULT] = plait_on_standby_result,
        [PLAIT_RMA_REFUSAL] = plait_on_refusal,
        [PLAIT_RMA_EXPOSE] = plait_on_expose,
        [PLAIT_RMA_BRIEF] = plait_on_brief,
        [PLAIT_RMA_BRIEF_RECEIPT] = plait_on_brief_receipt,
        [PLAIT_RMA_BRIEF_RESULT] = plait_on_brief_result,
    };
    for (unsigned number = PLAIT_ACTIVE_FOR_WINDOWS; number < PLAIT_COUNT_OF(handlers); number++) {
        plait_active_register(number, handlers[number], number >= PLAIT_RMA_POST);
        plait_active_allow_concurrently(number, needs_library(number) ? NULL : has_tie);
    }
}

struct plait_tie *plait_tie_create(struct plait_win *win, int rank)
{
    plait_guard_exclude();
    if (win->targets[rank].tie)
        return win->targets[rank].tie;
    struct plait_tie *tie = plait_alloc(sizeof *tie);
    *tie = (struct plait_tie){
        .win = win,
        .rank = rank,
        .process = plait_group_process(win->comm->group, rank),
        .address = {win->targets[rank].index, win->rank},
        .fetches = PLAIT_LIST_EMPTY(tie->fetches),
        .moving = PLAIT_LIST_EMPTY(tie->moving),
    };
    return win->targets[rank].tie = tie;
}

void plait_tie_destroy(struct plait_tie *tie)
{
    if (!tie)
        return;
    plait_origin_abandon(tie);
    plait_layout_release(tie->described);
    plait_layout_release(tie->layout);
    plait_layout_release(tie->held);
    free(tie->description);
    free(tie->exposure);
    free(tie);
}

void plait_tie_note(const struct plait_tie *tie, enum plait_rma_handler handler, uint64_t value,
                    const void *payload, size_t size)
{
    struct plait_rma_note note = {tie->address, value};
    struct plait_span span = plait_span_of_bytes(payload, size);
    struct plait_active_message message = {.handler = handler,
                                           .header = &note,
                                           .header_size = sizeof note,
                                           .span = &span,
                                           .size = size};
    plait_active_send(tie->process, &message);
}
