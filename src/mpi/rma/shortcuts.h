/* shortcuts.h - the commonest one-sided calls, inline: plain data, in memory that is mapped here.
 * Each does what the call of rma.h does, and leaves all other cases to that, errors included. */
#pragma once

#include "engine/guard.h"
#include "mpi/rma/epoch.h"
#include "mpi/rma/origin.h"

/* Where `count` elements lie in a target, if they are one run that may be touched now; else NULL.
 */
PLAIT_ALWAYS_INLINE char *plait_mapped_elements(const struct plait_win *win, int rank, int64_t disp,
                                                int64_t count,
                                                const struct plait_datatype *datatype)
{
    if (!plait_win_has_rank(win, rank) || !datatype->dense || datatype->true_lb != 0 ||
        plait_driver_may_be_loaded())
        return NULL;
    const struct plait_target *target = &win->targets[rank];
    int64_t start;
    if (!target->is_mapped || !plait_epoch_admits(win, rank) ||
        __builtin_mul_overflow(disp, target->disp_unit, &start) || start < 0 ||
        start > target->size - count * datatype->size)
        return NULL;
    return plait_displaced(target->base, start);
}

/* The same for a put or a get, whose two sides must then be described alike. */
PLAIT_ALWAYS_INLINE char *plait_mapped_twin(const struct plait_win *win, int rank, int64_t disp,
                                            int64_t count, const struct plait_datatype *datatype,
                                            int64_t own_count,
                                            const struct plait_datatype *own_datatype)
{
    return own_datatype == datatype && own_count == count
               ? plait_mapped_elements(win, rank, disp, own_count, own_datatype)
               : NULL;
}

PLAIT_ALWAYS_INLINE int plait_put_inline(const void *origin_addr, int64_t origin_count,
                                         struct plait_datatype *origin_datatype, int target_rank,
                                         int64_t target_disp, int64_t target_count,
                                         struct plait_datatype *target_datatype,
                                         struct plait_win *win)
{
    char *place = plait_mapped_twin(win, target_rank, target_disp, target_count, target_datatype,
                                    origin_count, origin_datatype);
    if (plait_unlikely(!place))
        return plait_put(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                         target_count, target_datatype, win, NULL);
    plait_win_need_fence(win);
    plait_copy_bytes(place, origin_addr, (size_t)(origin_count * origin_datatype->size));
    return PLAIT_SUCCESS;
}

PLAIT_ALWAYS_INLINE int plait_get_inline(void *origin_addr, int64_t origin_count,
                                         struct plait_datatype *origin_datatype, int target_rank,
                                         int64_t target_disp, int64_t target_count,
                                         struct plait_datatype *target_datatype,
                                         struct plait_win *win)
{
    const char *place = plait_mapped_twin(win, target_rank, target_disp, target_count,
                                          target_datatype, origin_count, origin_datatype);
    if (plait_unlikely(!place))
        return plait_get(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                         target_count, target_datatype, win, NULL);
    plait_copy_bytes(origin_addr, place, (size_t)(origin_count * origin_datatype->size));
    return PLAIT_SUCCESS;
}

PLAIT_ALWAYS_INLINE int plait_fetch_and_op_inline(const void *origin_addr, void *result_addr,
                                                  struct plait_datatype *datatype, int target_rank,
                                                  int64_t target_disp, struct plait_op *op,
                                                  struct plait_win *win)
{
    char *word = origin_addr && plait_reducer_is_recent(op, datatype)
                     ? plait_mapped_elements(win, target_rank, target_disp, 1, datatype)
                     : NULL;
    struct plait_update update = {(uint8_t)op->object.index, datatype->basic};
    if (plait_unlikely(!word ||
                       !plait_update_word(win, &win->targets[target_rank], update, word,
                                          (size_t)datatype->size, origin_addr, result_addr)))
        return plait_fetch_and_op(origin_addr, result_addr, datatype, target_rank, target_disp, op,
                                  win);
    if (PLAIT_ATOMICS_ARE_FENCES && !plait_threaded)
        win->is_fenced = true;
    return PLAIT_SUCCESS;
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
