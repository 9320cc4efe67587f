/* Serves the requests of origins. They have checked the range, unless the window is dynamic. */
#include <stdlib.h>

#include "base/memory.h"
#include "layout/wire.h"
#include "mpi/rma/lock.h"
#include "mpi/rma/protocol.h"

static bool answer_briefly(const struct plait_tie *tie, enum plait_rma_handler handler,
                           const void *result, size_t size)
{
    return plait_active_try_send_brief(tie->process, handler, &tie->address, tie->served, result,
                                       size);
}

/* Finish a request. If it wants a result, that is `size` bytes at `result`. */
PLAIT_ALWAYS_INLINE void answer(struct plait_tie *tie, const struct plait_active_piece *piece,
                                const void *result, size_t size)
{
    const struct plait_rma_request *request = piece->header;
    if (!piece->is_last)
        return;
    tie->served++;
    if (request->flags & (PLAIT_RMA_WANTS_RESULT | PLAIT_RMA_WANTS_RELEASE)) {
        if (!answer_briefly(tie, PLAIT_RMA_BRIEF_RESULT, result, size))
            plait_tie_note(tie, PLAIT_RMA_RESULT, tie->served, result, size);
    } else if (request->flags & PLAIT_RMA_WANTS_RECEIPT) {
        if (!answer_briefly(tie, PLAIT_RMA_BRIEF_RECEIPT, NULL, 0))
            plait_tie_note(tie, PLAIT_RMA_RECEIPT, tie->served, NULL, 0);
    }
}

/* Find the memory that a request names. If that is refused, the piece has been dealt with. */
PLAIT_ALWAYS_INLINE bool locate(struct plait_tie *tie, const struct plait_active_piece *piece,
                                struct plait_span *memory)
{
    const struct plait_rma_request *request = piece->header;
    struct plait_win *win = tie->win;
    struct plait_place place = {request->offset, request->position + request->size,
                                request->flags & PLAIT_RMA_DESCRIBED ? tie->layout : NULL};
    if (win->flavor == PLAIT_FLAVOR_DYNAMIC && piece->position == 0) {
        tie->refusing = !plait_regions_hold(win, place, request->position, request->size);
        if (tie->refusing)
            plait_tie_note(tie, PLAIT_RMA_REFUSAL, (uint64_t)place.offset, NULL, 0);
    }
    if (tie->refusing) {
        answer(tie, piece, NULL, 0);
        return false;
    }
    *memory = plait_place_span(plait_win_self(win), place);
    return true;
}

PLAIT_ALWAYS_INLINE void put(const struct plait_active_piece *piece)
{
    const struct plait_rma_request *request = piece->header;
    struct plait_tie *tie = plait_tie_from(piece);
    struct plait_span memory;
    if (!locate(tie, piece, &memory))
        return;
    if (plait_unlikely(plait_span_is_on_gpu(&memory)))
        memory.layout = tie->held = tie->held ? tie->held : plait_layout_hold(&memory);
    plait_span_unpack(&memory, request->position + piece->position, piece->payload, piece->size);
    if (plait_unlikely(tie->held) && piece->is_last) {
        plait_layout_release(tie->held);
        tie->held = NULL;
    }
    answer(tie, piece, NULL, 0);
}

void plait_on_put(const struct plait_active_piece *piece)
{
    put(piece);
}

void plait_on_get(const struct plait_active_piece *piece)
{
    const struct plait_rma_request *request = piece->header;
    struct plait_tie *tie = plait_tie_from(piece);
    struct plait_span memory;
    if (!locate(tie, piece, &memory))
        return;
    struct plait_rma_note note = {tie->address, ++tie->served};
    if (!memory.layout &&
        answer_briefly(tie, PLAIT_RMA_BRIEF_RESULT, memory.base + request->position, request->size))
        return;
    struct plait_active_message result = {
        .handler = plait_is_standby_thread() ? PLAIT_RMA_STANDBY_RESULT : PLAIT_RMA_RESULT,
        .header = &note,
        .header_size = sizeof note,
        .span = &memory,
        .position = request->position,
        .size = request->size,
        .lasting = request->size > PLAIT_RMA_LARGEST_COPY};
    if (result.size <= PLAIT_RMA_LARGEST_COPY)
        plait_active_send(tie->process, &result);
    else
        plait_active_lend(tie->process, &result, NULL, NULL);
}

/* An update that wants a result comes in one piece. */
void plait_on_update(const struct plait_active_piece *piece)
{
    const struct plait_rma_request *request = piece->header;
    struct plait_tie *tie = plait_tie_from(piece);
    struct plait_span memory;
    if (!locate(tie, piece, &memory))
        return;
    bool fetches = request->flags & PLAIT_RMA_WANTS_RESULT;
    char before[PLAIT_RMA_LARGEST_COPY];
    plait_update_apply(tie->win, plait_win_self(tie->win), request->update, &memory,
                       request->position + piece->position, fetches ? request->size : piece->size,
                       piece->payload, fetches ? before : NULL);
    answer(tie, piece, before, fetches ? request->size : 0);
}

void plait_on_brief(const struct plait_active_piece *piece)
{
    union plait_rma_brief brief = {piece->position};
    struct plait_rma_request request = {.address = *(const struct plait_rma_address *)piece->header,
                                        .offset = brief.offset,
                                        .size = brief.size,
                                        .update = {brief.op, brief.basic},
                                        .flags = brief.flags};
    struct plait_active_piece whole = {piece->process, &request, piece->payload, 0,
                                       piece->size,    true};
    if (brief.kind == 0)
        put(&whole);
    else if (brief.kind == PLAIT_RMA_GET - PLAIT_RMA_PUT)
        plait_on_get(&whole);
    else
        plait_on_update(&whole);
}

void plait_on_lock(const struct plait_active_piece *piece)
{
    const struct plait_rma_request *request = piece->header;
    struct plait_tie *tie = plait_tie_from(piece);
    bool granted = plait_lock_try(tie->win, plait_win_self(tie->win)->control, request->claim);
    answer(tie, piece, &granted, sizeof granted);
}

void plait_on_unlock(const struct plait_active_piece *piece)
{
    const struct plait_rma_request *request = piece->header;
    struct plait_tie *tie = plait_tie_from(piece);
    plait_lock_release(plait_win_self(tie->win)->control, request->claim);
    answer(tie, piece, NULL, 0);
}

void plait_on_flush(const struct plait_active_piece *piece)
{
    answer(plait_tie_from(piece), piece, NULL, 0);
}

void plait_on_expose(const struct plait_active_piece *piece)
{
    struct plait_tie *tie = plait_tie_from(piece);
    struct plait_win *win = tie->win;
    const struct plait_target *self = plait_win_self(win);
    if (!win->exposed_memory)
        win->exposed_memory =
            plait_region_open(self->base, (size_t)self->size, self->may_be_on_gpu, true);
    struct plait_exposure exposure = {.base = (uintptr_t)self->base};
    if (win->exposed_memory)
        exposure.pass = *plait_region_pass(win->exposed_memory);
    answer(tie, piece, &exposure, win->exposed_memory ? sizeof exposure : 0);
}

void plait_on_describe(const struct plait_active_piece *piece)
{
    const struct plait_rma_note *note = piece->header;
    struct plait_tie *tie = plait_tie_from(piece);
    if (piece->position == 0)
        tie->description = plait_alloc(note->value);
    memcpy((char *)tie->description + piece->position, piece->payload, piece->size);
    if (!piece->is_last)
        return;
    plait_layout_release(tie->layout);
    tie->layout = plait_layout_decode(tie->description, note->value);
    if (!tie->layout)
        plait_die("a process has described a datatype as no Plait of this version would");
    free(tie->description);
    tie->description = NULL;
}
