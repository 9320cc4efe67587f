/* A loop is chosen once for the size of its blocks. Inside it a block is one move of a fixed width,
 * or two that overlap, so no block costs a call or a branch on its size. */
#include "layout/move.h"

enum {
    WIDEST = 32,
    /* From this size on, a general copy is worth its call. */
    LARGE_BLOCK = 256,
};

/* Where the blocks lie on one side of a copy. */
struct side {
    char *base;
    bool listed; /* at `offsets`, not at multiples of `stride` */
    bool is_fetched_ahead;
    ptrdiff_t stride;
    const ptrdiff_t *offsets;
};

enum cover { ONE_MOVE, TWO_MOVES, STREAMED_WORDS, MANY_MOVES, ONE_CALL };

PLAIT_ALWAYS_INLINE char *next_block(struct side *side)
{
    if (side->listed)
        return side->base + *side->offsets++;
    side->base += side->stride;
    return side->base - side->stride;
}

PLAIT_ALWAYS_INLINE void move_block(char *restrict to, const char *restrict from, size_t size,
                                    size_t width, enum cover cover)
{
    if (cover == ONE_CALL) {
        plait_copy_vectors(to, from, size);
        return;
    }
    if (cover == STREAMED_WORDS) {
        plait_stream_words(to, from, size);
        return;
    }
    memcpy(to, from, width);
    if (cover == MANY_MOVES) {
        for (size_t done = width; done < size - width; done += width)
            memcpy(to + done, from + done, width);
    }
    if (cover != ONE_MOVE)
        memcpy(to + size - width, from + size - width, width);
}

PLAIT_ALWAYS_INLINE void move_each(struct side to, struct side from, size_t count, size_t size,
                                   size_t width, enum cover cover)
{
    for (; cover < MANY_MOVES && count >= 4; count -= 4) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            if (from.is_fetched_ahead && i * width % WIDEST == 0) /* about once for each line */
                plait_fetch_packed(from.base);
            move_block(next_block(&to), next_block(&from), size, width, cover);
        }
    }
    size_t fetched =
        from.is_fetched_ahead && cover >= MANY_MOVES ? plait_min(size, PLAIT_SCATTER_AHEAD) : 0;
    for (; count > 0; count--) {
        for (size_t at = 0; at < fetched; at += PLAIT_CACHE_LINE)
            plait_fetch_packed(from.base + at);
        move_block(next_block(&to), next_block(&from), size, width, cover);
    }
}

/* For a size from `width` up to twice that. */
PLAIT_ALWAYS_INLINE void move_by_width(struct side to, struct side from, size_t count, size_t size,
                                       size_t width)
{
    if (size == width)
        move_each(to, from, count, size, width, ONE_MOVE);
    else
        move_each(to, from, count, size, width, TWO_MOVES);
}

PLAIT_ALWAYS_INLINE void move_blocks(struct side to, struct side from, size_t count, size_t size)
{
    if (size < 2)
        move_each(to, from, count, size, 1, ONE_MOVE);
    else if (size < 4)
        move_by_width(to, from, count, size, 2);
    else if (size < 8)
        move_by_width(to, from, count, size, 4);
    else if (size < 16)
        move_by_width(to, from, count, size, 8);
    else if (size <= WIDEST)
        move_by_width(to, from, count, size, 16);
    else if (size <= 2 * WIDEST)
        move_each(to, from, count, size, WIDEST, TWO_MOVES);
    else if (size < LARGE_BLOCK)
        move_each(to, from, count, size, WIDEST, MANY_MOVES);
    else
        move_each(to, from, count, size, 0, ONE_CALL);
}

PLAIT_ALWAYS_INLINE struct side strided(const char *base, ptrdiff_t stride)
{
    return (struct side){.base = (char *)base, .stride = stride};
}

PLAIT_ALWAYS_INLINE struct side listed(const char *base, const ptrdiff_t *offsets)
{
    return (struct side){.base = (char *)base, .listed = true, .offsets = offsets};
}

PLAIT_ALWAYS_INLINE struct side fetched(struct side side)
{
    side.is_fetched_ahead = true;
    return side;
}

PLAIT_ALWAYS_INLINE void move_strided(struct side to, struct side from, size_t count, size_t size)
{
    if (to.stride == (ptrdiff_t)size && from.stride == (ptrdiff_t)size)
        plait_copy_bytes(to.base, from.base, count * size);
    else
        move_blocks(to, from, count, size);
}

void plait_gather_strided(char *packed, ptrdiff_t packed_stride, const char *memory,
                          ptrdiff_t stride, size_t count, size_t size)
{
    move_strided(strided(packed, packed_stride), strided(memory, stride), count, size);
}

void plait_scatter_strided(char *memory, ptrdiff_t stride, const char *packed,
                           ptrdiff_t packed_stride, size_t count, size_t size)
{
    move_strided(strided(memory, stride), fetched(strided(packed, packed_stride)), count, size);
}

void plait_stream_strided(char *packed, const char *memory, ptrdiff_t stride, size_t count,
                          size_t size)
{
    enum { WORD = PLAIT_STREAMED_WORD };
    struct side to = strided(packed, (ptrdiff_t)size), from = strided(memory, stride);
    if (size == WORD)
        move_each(to, from, count, WORD, 0, STREAMED_WORDS);
    else
        move_each(to, from, count, 2 * WORD, 0, STREAMED_WORDS);
}

PLAIT_ALWAYS_INLINE void move_any(char *to, const char *from, size_t size)
{
    if (size <= 16)
        plait_copy_bytes(to, from, size);
    else if (size <= WIDEST)
        move_block(to, from, size, 16, TWO_MOVES);
    else if (size <= 2 * WIDEST)
        move_block(to, from, size, WIDEST, TWO_MOVES);
    else
        plait_copy_vectors(to, from, size);
}

PLAIT_ALWAYS_INLINE void move_runs(bool gathering, char *memory, char *packed,
                                   const struct plait_entries *list, size_t first, size_t end)
{
    const ptrdiff_t *offsets = list->offsets;
    const size_t *starts = list->starts;
    if (!starts) {
        struct side spread = listed(memory, offsets + first);
        struct side close = strided(packed, (ptrdiff_t)list->common_size);
        move_blocks(gathering ? close : spread, gathering ? spread : fetched(close), end - first,
                    list->common_size);
        return;
    }
    for (size_t i = first; i < end; i++) {
        size_t size = starts[i + 1] - starts[i];
        char *run = memory + offsets[i];
        if (!gathering)
            plait_fetch_packed(packed);
        move_any(gathering ? packed : run, gathering ? run : packed, size);
        packed += size;
    }
}

void plait_gather_runs(char *packed, const char *memory, const struct plait_entries *list,
                       size_t first, size_t end)
{
    move_runs(true, (char *)memory, packed, list, first, end);
}

void plait_scatter_runs(char *memory, const char *packed, const struct plait_entries *list,
                        size_t first, size_t end)
{
    move_runs(false, memory, (char *)packed, list, first, end);
}
