/* layout.h - the compiled form of a datatype: loops and lists over runs of bytes.
 *
 * A layout never changes once built, and is shared by counting references. Its addresses are
 * relative to its first packed byte, which need not be its lowest. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "layout/span.h"

/* `size` packed bytes, the first of which lies at `offset`. */
struct plait_piece {
    ptrdiff_t offset;
    size_t size;
    struct plait_layout *layout; /* NULL if the bytes are one run */
};

/* A body, repeated as often as the size of the piece or span that refers to it calls for. */
struct plait_loop {
    struct plait_piece body; /* at offset 0 */
    ptrdiff_t stride;
};

/* Two or more entries in no regular pattern. None is empty. */
struct plait_entries {
    size_t count;
    size_t common_size; /* of every entry, or 0 if they differ */
    ptrdiff_t *offsets;
    size_t *starts;                /* count + 1 packed positions; NULL with a common size */
    struct plait_layout **layouts; /* NULL if every entry is one run */
};

struct plait_layout {
    union {
        size_t references;
        struct plait_layout *next_dead;
    };
    bool is_loop;
    /* One that is on a GPU has no loop or list: see gpu/gpu.h. Its twin is the same shape on the
     * host, and counts the references of both. */
    bool on_gpu, is_pipe;
    struct plait_layout *twin;
    size_t runs; /* in one turn of the loop, or in the whole list */
    union {
        struct plait_loop loop;
        struct plait_entries list;
    };
};

static inline size_t plait_entry_start(const struct plait_entries *list, size_t index)
{
    return list->starts ? list->starts[index] : index * list->common_size;
}

static inline struct plait_piece plait_entry_at(const struct plait_entries *list, size_t index)
{
    return (struct plait_piece){
        .offset = list->offsets[index],
        .size = list->starts ? list->starts[index + 1] - list->starts[index] : list->common_size,
        .layout = list->layouts ? list->layouts[index] : NULL,
    };
}

/* The index of the entry that holds `position`, or the count of entries if that is their end. */
PLAIT_ALWAYS_INLINE size_t plait_entry_holding(const struct plait_entries *list, size_t position)
{
    if (!list->starts)
        return position / list->common_size;
    if (position < list->starts[1])
        return 0;
    if (position == list->starts[list->count])
        return list->count;
    size_t low = 0;
    for (size_t left = list->count; left > 1; left -= left / 2)
        low += list->starts[low + left / 2] <= position ? left / 2 : 0;
    return low;
}

static inline size_t plait_piece_runs(struct plait_piece piece)
{
    if (!piece.layout)
        return 1;
    size_t turns = piece.layout->is_loop ? piece.size / piece.layout->loop.body.size : 1;
    return turns * piece.layout->runs;
}

enum { PLAIT_FEW_RUNS = 16 };

/* The out-of-line half of the next. */
size_t plait_layout_flatten(const struct plait_layout *layout, ptrdiff_t offset, size_t size,
                            struct plait_piece *runs);

/* List the runs of a piece that has no more than PLAIT_FEW_RUNS. Returns their number. */
PLAIT_ALWAYS_INLINE size_t plait_piece_flatten(struct plait_piece piece, struct plait_piece *runs)
{
    if (piece.layout)
        return plait_layout_flatten(piece.layout, piece.offset, piece.size, runs);
    *runs = (struct plait_piece){piece.offset, piece.size, NULL};
    return 1;
}

/* What is left, from the packed byte at `position` on, of the run that holds it. */
struct plait_piece plait_piece_run_at(struct plait_piece piece, size_t position);

/* A list whose arrays and `runs` the caller fills in. A new reference. */
struct plait_layout *plait_layout_allocate_list(size_t count, size_t common_size, bool nested);

/* Below, the caller has made sure that sizes, and distances between bytes, fit in a ptrdiff_t. */

/* A loop that has `body`, which is not empty, every `stride` bytes. A new reference. */
struct plait_layout *plait_layout_repeating(struct plait_piece body, ptrdiff_t stride);

/* Turn a piece, and the reference that it holds, into `count` copies that are `stride` apart. */
void plait_piece_repeat(struct plait_piece *piece, size_t count, ptrdiff_t stride);

/* Collects pieces in their packed order. Must not move. */
struct plait_sequence {
    struct plait_piece *pieces;
    size_t count, capacity, expected;
    bool is_nested; /* some piece has a layout */
    struct plait_piece few[PLAIT_FEW_RUNS];
};

/* `expected` is a guess at the number of pieces. */
void plait_sequence_begin(struct plait_sequence *sequence, size_t expected);

/* The slow half of plait_sequence_push(). */
void plait_sequence_grow(struct plait_sequence *sequence);

/* Append a piece that is not empty, and take over its reference. If it is one run, it must not
 * continue the last one. */
PLAIT_ALWAYS_INLINE void plait_sequence_push(struct plait_sequence *sequence, ptrdiff_t offset,
                                             size_t size, struct plait_layout *layout)
{
    if (layout)
        sequence->is_nested = true;
    if (plait_unlikely(sequence->count == sequence->capacity))
        plait_sequence_grow(sequence);
    sequence->pieces[sequence->count++] = (struct plait_piece){offset, size, layout};
}

/* Append `piece`, which is only borrowed, moved by `shift`. */
void plait_sequence_append(struct plait_sequence *sequence, const struct plait_piece *piece,
                           ptrdiff_t shift);

/* The simplest piece that covers the same bytes in the same order. It holds a reference. */
struct plait_piece plait_sequence_end(struct plait_sequence *sequence);
