/* Walks a layout from any position, and hands its runs to the inner loops.
 *
 * Each step copies all of its range but one part, which it leaves for the next step. It recurses
 * only into parts that hold at most half of their layout, so the stack stays shallow however deeply
 * layouts nest. Parts are therefore not always copied in their packed order. */
#include "layout/span.h"

#include <stdalign.h>
#include <stdlib.h>

#include "layout/gpu/gpu.h"
#include "layout/layout.h"
#include "layout/move.h"
#include "layout/stencil.h"

/* `size` packed bytes, from `position` on, of a layout whose first byte is at `memory`. */
struct range {
    enum plait_way way;
    const struct plait_layout *layout;
    char *memory;
    size_t position, size;
    char *packed;
};

static void walk(enum plait_way way, const struct plait_layout *layout, char *memory,
                 size_t position, size_t size, char *packed);

/* The steps are inlined and this call spreads its range out, so that ranges stay in registers. */
PLAIT_ALWAYS_INLINE void copy_range(struct range range)
{
    walk(range.way, range.layout, range.memory, range.position, range.size, range.packed);
}

/* What `range` has in common with a piece that begins at the packed position `start`. */
PLAIT_ALWAYS_INLINE struct range within(const struct range *range, struct plait_piece piece,
                                        size_t start)
{
    size_t from = plait_max(start, range->position);
    size_t to = plait_min(start + piece.size, range->position + range->size);
    return (struct range){
        .way = range->way,
        .layout = piece.layout,
        .memory = range->memory + piece.offset,
        .position = from - start,
        .size = to - from,
        .packed = range->packed + (from - range->position),
    };
}

PLAIT_ALWAYS_INLINE struct range within_turn(const struct range *range, size_t turn)
{
    struct plait_piece body = range->layout->loop.body;
    body.offset = (ptrdiff_t)turn * range->layout->loop.stride;
    return within(range, body, turn * body.size);
}

PLAIT_ALWAYS_INLINE struct range within_entry(const struct range *range, size_t index)
{
    const struct plait_entries *list = &range->layout->list;
    return within(range, plait_entry_at(list, index), plait_entry_start(list, index));
}

/* The same run of `size` bytes in each of `count` turns. */
PLAIT_ALWAYS_INLINE void copy_column(enum plait_way way, const struct plait_loop *loop,
                                     char *memory, char *packed, size_t count, size_t size)
{
    ptrdiff_t packed_stride = (ptrdiff_t)loop->body.size;
    if (way == PLAIT_STREAM && size == loop->body.size && plait_can_stream_strided(size))
        plait_stream_strided(packed, memory, loop->stride, count, size);
    else if (way != PLAIT_SCATTER)
        plait_gather_strided(packed, packed_stride, memory, loop->stride, count, size);
    else
        plait_scatter_strided(memory, loop->stride, packed, packed_stride, count, size);
}

PLAIT_ALWAYS_INLINE void prefetch_bytes(const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += PLAIT_CACHE_LINE)
        __builtin_prefetch(bytes + at);
}

PLAIT_ALWAYS_INLINE void prefetch_turns(const char *memory, ptrdiff_t stride, size_t count)
{
    size_t turns_in_line = plait_max(PLAIT_CACHE_LINE / plait_max(labs(stride), 1), 1);
    for (size_t i = 0; i < count; i += turns_in_line)
        __builtin_prefetch(memory + (ptrdiff_t)i * stride);
}

/* A body of few runs, such as a struct, is copied one run at a time over many turns, so that each
 * inner loop has a single size. A tile of turns stays in the first-level cache meanwhile. */
static PLAIT_NOINLINE void copy_by_columns(enum plait_way way, const struct plait_loop *loop,
                                           char *memory, char *packed, size_t count)
{
    enum { TILE_BYTES = 4096, FEWEST_TURNS = 16 };
    struct plait_piece runs[PLAIT_FEW_RUNS];
    size_t run_count = plait_piece_flatten(loop->body, runs);
    size_t reach = plait_max(loop->body.size, (size_t)labs(loop->stride));

    size_t tile = plait_max(TILE_BYTES / plait_max(reach, 1), FEWEST_TURNS);
    for (size_t done = 0; done < count; done += tile) {
        char *turn = memory + (ptrdiff_t)done * loop->stride;
        char *field = packed + done * loop->body.size;
        for (size_t i = 0; i < run_count; i++) {
            copy_column(way, loop, turn + runs[i].offset, field, plait_min(tile, count - done),
                        runs[i].size);
            field += runs[i].size;
            /* Memory would idle while the other runs come from the cache. */
            if (i == 0 && done + 2 * tile <= count)
                prefetch_turns(turn + (ptrdiff_t)tile * loop->stride, loop->stride, tile);
        }
    }
}

/* Whether the turns are neighbouring columns of a matrix, and so share their cache lines. */
PLAIT_ALWAYS_INLINE bool transposes(const struct plait_loop *loop)
{
    const struct plait_layout *inner = loop->body.layout;
    return labs(loop->stride) <= PLAIT_CACHE_LINE / 4 && inner->is_loop &&
           !inner->loop.body.layout && labs(inner->loop.stride) >= PLAIT_CACHE_LINE;
}

/* Crosses a band of columns row by row, to fetch each line once and not once for each column. */
static PLAIT_NOINLINE void copy_by_bands(enum plait_way way, const struct plait_loop *loop,
                                         char *memory, char *packed, size_t count)
{
    enum { BAND = 8 }; /* no more streams than a set of the cache has ways */
    enum { FETCHED_BYTES = 32 * 1024 };
    const struct plait_loop *column = &loop->body.layout->loop;
    for (size_t done = 0; done < count; done += BAND) {
        char *row = memory + (ptrdiff_t)done * loop->stride;
        char *first = packed + done * loop->body.size;
        size_t width = plait_min(BAND, count - done);
        if (way == PLAIT_SCATTER)
            prefetch_bytes(first, plait_min(width * loop->body.size, FETCHED_BYTES));
        for (size_t at = 0; at < loop->body.size; at += column->body.size, row += column->stride)
            copy_column(way, loop, row, first + at, width, column->body.size);
    }
}

/* A quick test that most other loops fail. */
PLAIT_ALWAYS_INLINE bool may_have_stencil(const struct plait_layout *layout)
{
    return layout->loop.body.layout ? layout->runs <= PLAIT_FEW_RUNS
                                    : (size_t)layout->loop.stride < PLAIT_CACHE_LINE / 3;
}

/* Whether `count` turns save the time that it takes to cut one. */
PLAIT_ALWAYS_INLINE bool repays_stencil(const struct plait_layout *layout, size_t count)
{
    enum { RUNS_OF_STRUCTS = 32, PLAIN_RUNS = 192 };
    return count * layout->runs >= (layout->loop.body.layout ? RUNS_OF_STRUCTS : PLAIN_RUNS);
}

static PLAIT_NOINLINE bool copy_by_stencil(enum plait_way way, const struct plait_loop *loop,
                                           char *memory, char *packed, size_t count)
{
    struct plait_stencil stencil;
    if (!plait_stencil_cut(loop, &stencil))
        return false;
    plait_stencil_copy(way, &stencil, memory, packed, count);
    return true;
}

PLAIT_ALWAYS_INLINE void copy_whole_turns(const struct range *range, size_t first, size_t end)
{
    enum { FEW_TURNS = 4, LONG_RUN = 128 };
    const struct plait_loop *loop = &range->layout->loop;
    size_t runs = range->layout->runs, count = end - first;
    struct range turn = within_turn(range, first);
    if (may_have_stencil(range->layout) &&
        (turn.way == PLAIT_STREAM || repays_stencil(range->layout, count)) &&
        copy_by_stencil(turn.way, loop, turn.memory, turn.packed, count))
        return;
    if (!loop->body.layout) {
        copy_column(turn.way, loop, turn.memory, turn.packed, count, turn.size);
    } else if (count > FEW_TURNS && runs <= PLAIT_FEW_RUNS && turn.size < runs * LONG_RUN) {
        copy_by_columns(turn.way, loop, turn.memory, turn.packed, count);
    } else if (count > FEW_TURNS && transposes(loop)) {
        copy_by_bands(turn.way, loop, turn.memory, turn.packed, count);
    } else {
        for (size_t i = first; i < end; i++)
            copy_range(within_turn(range, i));
    }
}

PLAIT_ALWAYS_INLINE struct range step_in_loop(const struct range *range)
{
    size_t body_size = range->layout->loop.body.size;
    size_t first = range->position / body_size;
    size_t stop = range->position + range->size;
    if (stop <= (first + 1) * body_size)
        return within_turn(range, first);
    if (first * body_size < range->position)
        copy_range(within_turn(range, first++));
    size_t end = stop / body_size;
    if (first < end)
        copy_whole_turns(range, first, end);
    return end * body_size < stop ? within_turn(range, end) : (struct range){0};
}

PLAIT_ALWAYS_INLINE struct range step_in_runs(const struct range *range)
{
    const struct plait_entries *list = &range->layout->list;
    size_t stop = range->position + range->size;
    size_t first = plait_entry_holding(list, range->position),
           end = plait_entry_holding(list, stop);
    if (first == end)
        return within_entry(range, first);
    if (plait_entry_start(list, first) < range->position)
        copy_range(within_entry(range, first++));
    char *packed = range->packed + (plait_entry_start(list, first) - range->position);
    if (plait_runs_need_masks(list))
        plait_copy_masked_runs(range->way, range->memory, packed, list, first, end);
    else if (range->way != PLAIT_SCATTER)
        plait_gather_runs(packed, range->memory, list, first, end);
    else
        plait_scatter_runs(range->memory, packed, list, first, end);
    return plait_entry_start(list, end) < stop ? within_entry(range, end) : (struct range){0};
}

PLAIT_ALWAYS_INLINE struct range step_in_nested_list(const struct range *range)
{
    const struct plait_entries *list = &range->layout->list;
    size_t stop = range->position + range->size;
    struct range largest = {0};
    for (size_t i = plait_entry_holding(list, range->position); plait_entry_start(list, i) < stop;
         i++) {
        struct range part = within_entry(range, i);
        if (part.size > range->size / 2)
            largest = part;
        else
            copy_range(part);
    }
    return largest;
}

static void walk(enum plait_way way, const struct plait_layout *layout, char *memory,
                 size_t position, size_t size, char *packed)
{
    struct range range = {way, layout, memory, position, size, packed};
    while (range.layout) {
        if (range.layout->is_loop)
            range = step_in_loop(&range);
        else if (range.layout->list.layouts)
            range = step_in_nested_list(&range);
        else
            range = step_in_runs(&range);
    }
    if (range.size == 0)
        return;
    char *run = range.memory + range.position;
    if (way == PLAIT_SCATTER)
        plait_copy_vectors(run, range.packed, range.size);
    else
        plait_copy_vectors(range.packed, run, range.size);
}

void plait_span_gather(const struct plait_span *span, size_t position, void *packed, size_t size)
{
    if (size > 0 && plait_span_is_on_gpu(span))
        plait_gpu_gather(span, position, packed, size);
    else if (size > 0)
        walk(PLAIT_GATHER, span->layout, span->base, position, size, packed);
}

/* Whether a layout is nothing but loops, of which the innermost yields whole words in order. */
static bool can_stream(const struct plait_layout *layout)
{
    for (; layout->is_loop; layout = layout->loop.body.layout) {
        const struct plait_loop *loop = &layout->loop;
        struct plait_stencil stencil;
        if (may_have_stencil(layout) && plait_stencil_cut(loop, &stencil))
            return stencil.is_in_words;
        if (!loop->body.layout)
            return plait_can_stream_strided(loop->body.size);
        if (layout->runs <= PLAIT_FEW_RUNS || transposes(loop))
            break;
    }
    return false;
}

void plait_span_scatter(const struct plait_span *span, size_t position, const void *packed,
                        size_t size)
{
    if (size > 0 && plait_span_is_on_gpu(span)) {
        plait_gpu_scatter(span, position, packed, size);
    } else if (size > 0) {
        if (size < span->size) /* a message's piece, whose start no loop fetches */
            prefetch_bytes(packed, plait_min(size, PLAIT_SCATTER_AHEAD));
        walk(PLAIT_SCATTER, span->layout, span->base, position, size, (char *)packed);
    }
}

static PLAIT_NOINLINE void copy_in_parts(const struct plait_span *to, const struct plait_span *from,
                                         size_t size)
{
    _Alignas(PLAIT_CACHE_LINE) char packed[8192];
    for (size_t done = 0; done < size; done += sizeof packed) {
        size_t part = plait_min(sizeof packed, size - done);
        plait_span_gather(from, done, packed, part);
        plait_span_scatter(to, done, packed, part);
    }
}

void plait_span_copy(const struct plait_span *to, const struct plait_span *from, size_t size)
{
    if (!to->layout)
        plait_span_pack(from, 0, to->base, size);
    else if (!from->layout)
        plait_span_scatter(to, 0, from->base, size);
    else if (to->layout->on_gpu || from->layout->on_gpu)
        plait_gpu_copy(to, from, size);
    else
        copy_in_parts(to, from, size);
}

void plait_span_pack_past_cache(const struct plait_span *span, size_t position, char *packed,
                                size_t size)
{
    if (span->layout && !span->layout->on_gpu && can_stream(span->layout)) {
        walk(PLAIT_STREAM, span->layout, span->base, position, size, packed);
    } else if (span->layout) {
        alignas(PLAIT_CACHE_LINE) char staging[4096];
        for (size_t at = 0; at < size; at += sizeof staging) {
            size_t length = plait_min(size - at, sizeof staging);
            plait_span_gather(span, position + at, staging, length);
            plait_copy_past_cache(packed + at, staging, length);
        }
    } else {
        plait_copy_past_cache(packed, span->base + position, size);
    }
    plait_copy_fence();
}
