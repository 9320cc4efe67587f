/* shortcuts.h - the commonest one-sided calls, inline: plain data, in memory that is mapped here
 * or of only a few bytes. Each does what the call of rma.h does, and leaves all other cases to
 * that, errors included. */
#pragma once

#include "engine/guard.h"
#include "mpi/rma/epoch.h"
#include "mpi/rma/origin.h"

/* The offset of `count` elements in a target, if they are one run that may be accessed now; else
 * negative. */
PLAIT_ALWAYS_INLINE int64_t plait_plain_offset(const struct plait_win *win, int rank, int64_t disp,
                                               int64_t count, const struct plait_datatype *datatype)
{
    if (!plait_win_has_rank(win, rank) || !datatype->dense || datatype->true_lb != 0 ||
        plait_driver_may_be_loaded())
        return -1;
    const struct plait_target *target = &win->targets[rank];
    int64_t start;
    if (!plait_epoch_admits(win, rank) || __builtin_mul_overflow(disp, target->disp_unit, &start) ||
        start > target->size - count * datatype->size)
        return -1;
    return start;
}

/* The same for a put or a get, whose two sides must then be described alike. */
PLAIT_ALWAYS_INLINE int64_t plait_twin_offset(const struct plait_win *win, int rank, int64_t disp,
                                              int64_t count, const struct plait_datatype *datatype,
                                              int64_t own_count,
                                              const struct plait_datatype *own_datatype)
{
    return own_datatype == datatype && own_count == count
               ? plait_plain_offset(win, rank, disp, own_count, own_datatype)
               : -1;
}

/* Where such an offset is mapped here, or NULL. */
PLAIT_ALWAYS_INLINE char *plait_mapped_place(const struct plait_win *win, int rank, int64_t offset)
{
    return plait_likely(offset >= 0 && win->targets[rank].is_mapped)
               ? plait_displaced(win->targets[rank].base, offset)
               : NULL;
}

/* The tie by which to ask for such an offset, or NULL. */
PLAIT_ALWAYS_INLINE struct plait_tie *plait_plain_tie(const struct plait_win *win, int rank,
                                                      int64_t offset)
{
    return offset >= 0 && !plait_concurrent && !win->targets[rank].direct ? win->targets[rank].tie
                                                                          : NULL;
}

PLAIT_ALWAYS_INLINE int plait_put_inline(const void *origin_addr, int64_t origin_count,
                                         struct plait_datatype *origin_datatype, int target_rank,
                                         int64_t target_disp, int64_t target_count,
                                         struct plait_datatype *target_datatype,
                                         struct plait_win *win)
{
    int64_t offset = plait_twin_offset(win, target_rank, target_disp, target_count, target_datatype,
                                       origin_count, origin_datatype);
    size_t size = (size_t)(origin_count * origin_datatype->size);
    char *place = plait_mapped_place(win, target_rank, offset);
    if (plait_likely(place)) {
        plait_win_need_fence(win);
        plait_copy_bytes(place, origin_addr, size);
        return PLAIT_SUCCESS;
    }
    struct plait_tie *tie = plait_plain_tie(win, target_rank, offset);
    if (tie && plait_origin_put_briefly(tie, offset, size, origin_addr))
        return PLAIT_SUCCESS;
    return plait_put(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                     target_count, target_datatype, win, NULL);
}

PLAIT_ALWAYS_INLINE int plait_get_inline(void *origin_addr, int64_t origin_count,
                                         struct plait_datatype *origin_datatype, int target_rank,
                                         int64_t target_disp, int64_t target_count,
                                         struct plait_datatype *target_datatype,
                                         struct plait_win *win)
{
    int64_t offset = plait_twin_offset(win, target_rank, target_disp, target_count, target_datatype,
                                       origin_count, origin_datatype);
    size_t size = (size_t)(origin_count * origin_datatype->size);
    const char *place = plait_mapped_place(win, target_rank, offset);
    if (plait_likely(place)) {
        plait_copy_bytes(origin_addr, place, size);
        return PLAIT_SUCCESS;
    }
    struct plait_tie *tie = plait_plain_tie(win, target_rank, offset);
    if (tie && plait_origin_get_briefly(tie, offset, size, origin_addr))
        return PLAIT_SUCCESS;
    return plait_get(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                     target_count, target_datatype, win, NULL);
}

PLAIT_ALWAYS_INLINE int plait_fetch_and_op_inline(const void *origin_addr, void *result_addr,
                                                  struct plait_datatype *datatype, int target_rank,
                                                  int64_t target_disp, struct plait_op *op,
                                                  struct plait_win *win)
{
    int64_t offset = origin_addr && plait_reducer_is_recent(op, datatype)
                         ? plait_plain_offset(win, target_rank, target_disp, 1, datatype)
                         : -1;
    size_t size = (size_t)datatype->size;
    struct plait_update update = {(uint8_t)op->object.index, datatype->basic};
    char *word = plait_mapped_place(win, target_rank, offset);
    if (plait_likely(word && plait_update_word(win, &win->targets[target_rank], update, word, size,
                                               origin_addr, result_addr))) {
        if (PLAIT_ATOMICS_ARE_FENCES && !plait_threaded)
            win->is_fenced = true;
        return PLAIT_SUCCESS;
    }
    struct plait_tie *tie = plait_plain_tie(win, target_rank, offset);
    if (tie && plait_origin_fetch_briefly(tie, offset, size, update, origin_addr, result_addr))
        return PLAIT_SUCCESS;
    return plait_fetch_and_op(origin_addr, result_addr, datatype, target_rank, target_disp, op,
                              win);
}

/* With mapped memory a local flush is the same. */
PLAIT_ALWAYS_INLINE int plait_win_flush_inline(int rank, struct plait_win *win,
                                               int (*flush)(int rank, struct plait_win *win))
{
    if (plait_unlikely(!plait_win_has_rank(win, rank) || !plait_epoch_is_passive(win) ||
                       !win->targets[rank].direct))
        return flush(rank, win);
    if (win->is_fenced)
        win->is_fenced = false;
    else
        atomic_thread_fence(memory_order_seq_cst);
    return plait_origin_end_call(win);
}
