/* stencil.h - packing with AVX-512, for loops whose runs lie close together.
 *
 * A mask picks all the runs out of 64 bytes at once, so they take one load, one shuffle and one
 * store, however many they are. No byte between them is read or written. */
#pragma once

#include "base/cpu.h"
#include "layout/move.h"

enum { PLAIT_STENCIL_FRAMES = 4 };

struct plait_stencil {
    size_t turns; /* of the loop that it covers: 1, unless it has a single frame */
    ptrdiff_t stride;
    bool is_in_words; /* every frame's size is a multiple of PLAIT_STREAMED_WORD */
    size_t count;
    struct plait_frame {
        ptrdiff_t offset;
        uint64_t mask;
        size_t size;
    } frames[PLAIT_STENCIL_FRAMES];
};

/* False if the processor has no such instructions, or if plain moves would be as quick. */
bool plait_stencil_cut(const struct plait_loop *loop, struct plait_stencil *stencil);

/* Copy `count` turns of the stencil's loop. */
void plait_stencil_copy(enum plait_way way, const struct plait_stencil *stencil, char *memory,
                        char *packed, size_t count);

/* A mask also spares a short run the branch on its size. That is quicker only in a list too long
 * for the processor to learn by heart. */
static inline bool plait_runs_need_masks(const struct plait_entries *list)
{
    enum { LEARNT_RUNS = 20 * 1024 };
    return list->count > LEARNT_RUNS && list->starts && plait_best_instructions() >= PLAIT_AVX512;
}

/* As plait_gather_runs() and plait_scatter_runs(), for such a list. */
void plait_copy_masked_runs(enum plait_way way, char *memory, char *packed,
                            const struct plait_entries *list, size_t first, size_t end);
