/* Builds layouts, simplifying as it goes: adjacent runs merge, a loop absorbs one that continues
 * it, and a list that repeats itself becomes a loop. */
#include "layout/layout.h"

#include <stdlib.h>

#include "base/concurrent.h"
#include "base/memory.h"
#include "layout/gpu/pipe.h"

static struct plait_layout *owner_of(struct plait_layout *layout)
{
    return layout && layout->on_gpu && layout->twin ? layout->twin : layout;
}

void plait_layout_retain(struct plait_layout *layout)
{
    if (layout)
        plait_count_up(&owner_of(layout)->references, 1);
}

struct plait_layout *plait_layout_hold(const struct plait_span *span)
{
    if (span->layout->on_gpu)
        return plait_pipe_open(span);
    plait_layout_retain(span->layout);
    return span->layout;
}

/* Returns the chain of `dead` layouts, with this one in front if it lost its last reference. */
static struct plait_layout *drop(struct plait_layout *layout, struct plait_layout *dead)
{
    if (!layout || plait_count_down(&layout->references, 1) > 0)
        return dead;
    layout->next_dead = dead;
    return layout;
}

/* Without recursion, since layouts nest to any depth. */
void plait_layout_release(struct plait_layout *layout)
{
    struct plait_layout *dead = drop(owner_of(layout), NULL);
    while (dead) {
        layout = dead;
        dead = layout->next_dead;
        if (layout->is_pipe) {
            dead = drop(owner_of(plait_pipe_close(layout)), dead);
        } else if (layout->is_loop) {
            dead = drop(layout->loop.body.layout, dead);
        } else if (layout->list.layouts) {
            for (size_t i = 0; i < layout->list.count; i++)
                dead = drop(layout->list.layouts[i], dead);
        }
        free(layout->twin);
        free(layout);
    }
}

/* Pieces are passed field by field. A copy of a whole one cannot be loaded until its fields have
 * been stored, which after packing means waiting for all that was packed. */
size_t plait_layout_flatten(const struct plait_layout *layout, ptrdiff_t offset, size_t size,
                            struct plait_piece *runs)
{
    size_t parts = layout->is_loop ? size / layout->loop.body.size : layout->list.count;
    size_t count = 0;
    for (size_t i = 0; i < parts; i++) {
        struct plait_piece part =
            layout->is_loop ? layout->loop.body : plait_entry_at(&layout->list, i);
        part.offset += offset + (layout->is_loop ? (ptrdiff_t)i * layout->loop.stride : 0);
        count += plait_piece_flatten(part, runs + count);
    }
    return count;
}

struct plait_piece plait_piece_run_at(struct plait_piece piece, size_t position)
{
    while (piece.layout) {
        const struct plait_layout *layout = piece.layout;
        ptrdiff_t offset = piece.offset;
        if (layout->is_loop) {
            piece = layout->loop.body;
            piece.offset = offset + (ptrdiff_t)(position / piece.size) * layout->loop.stride;
            position %= piece.size;
        } else {
            size_t index = plait_entry_holding(&layout->list, position);
            piece = plait_entry_at(&layout->list, index);
            piece.offset += offset;
            position -= plait_entry_start(&layout->list, index);
        }
    }
    return (struct plait_piece){piece.offset + (ptrdiff_t)position, piece.size - position, NULL};
}

/* Whether `piece` is a loop whose next turn would begin `distance` bytes after its first. */
static bool continues_at(struct plait_piece piece, ptrdiff_t distance)
{
    if (!piece.layout || !piece.layout->is_loop)
        return false;
    const struct plait_loop *loop = &piece.layout->loop;
    ptrdiff_t next;
    return !__builtin_mul_overflow(piece.size / loop->body.size, loop->stride, &next) &&
           next == distance;
}

struct plait_layout *plait_layout_repeating(struct plait_piece body, ptrdiff_t stride)
{
    plait_layout_retain(body.layout);
    if (continues_at(body, stride))
        return body.layout;
    body.offset = 0;
    struct plait_layout *layout = plait_alloc(sizeof *layout);
    *layout = (struct plait_layout){
        .references = 1,
        .is_loop = true,
        .runs = plait_piece_runs(body),
        .loop = {body, stride},
    };
    return layout;
}

void plait_piece_repeat(struct plait_piece *piece, size_t count, ptrdiff_t stride)
{
    struct plait_layout *old = piece->layout;
    if (count == 0 || piece->size == 0) {
        *piece = (struct plait_piece){0};
        plait_layout_release(old);
    } else if (count > 1 && (old || stride != (ptrdiff_t)piece->size)) {
        piece->layout = plait_layout_repeating(*piece, stride);
        plait_layout_release(old);
    }
    piece->size *= count;
}

void plait_sequence_begin(struct plait_sequence *sequence, size_t expected)
{
    sequence->pieces = sequence->few;
    sequence->count = 0;
    sequence->is_nested = false;
    sequence->capacity = PLAIT_COUNT_OF(sequence->few);
    sequence->expected = expected;
}

void plait_sequence_grow(struct plait_sequence *sequence)
{
    bool first = sequence->pieces == sequence->few;
    sequence->capacity = plait_max(2 * sequence->capacity, sequence->expected);
    sequence->pieces = plait_resize(first ? NULL : sequence->pieces, sequence->capacity,
                                    sizeof(struct plait_piece));
    if (first)
        memcpy(sequence->pieces, sequence->few, sizeof sequence->few);
}

static void push(struct plait_sequence *sequence, const struct plait_piece *piece, ptrdiff_t shift)
{
    if (sequence->count > 0 && !piece->layout) {
        struct plait_piece *last = &sequence->pieces[sequence->count - 1];
        if (!last->layout && last->offset + (ptrdiff_t)last->size == piece->offset + shift) {
            last->size += piece->size;
            return;
        }
    }
    plait_layout_retain(piece->layout);
    plait_sequence_push(sequence, piece->offset + shift, piece->size, piece->layout);
}

void plait_sequence_append(struct plait_sequence *sequence, const struct plait_piece *piece,
                           ptrdiff_t shift)
{
    /* Beyond this, a call for the piece costs less than the room that its runs would take. */
    enum { INLINED_RUNS = PLAIT_FEW_RUNS / 2 };
    if (piece->layout && plait_piece_runs(*piece) <= INLINED_RUNS) {
        struct plait_piece runs[INLINED_RUNS];
        size_t count = plait_piece_flatten(*piece, runs);
        for (size_t i = 0; i < count; i++)
            push(sequence, &runs[i], shift);
    } else if (piece->size > 0) {
        push(sequence, piece, shift);
    }
}

static bool same_shape(struct plait_piece a, struct plait_piece b)
{
    while (a.size == b.size) {
        if (a.layout == b.layout)
            return true;
        if (!a.layout || !b.layout || !a.layout->is_loop || !b.layout->is_loop ||
            a.layout->loop.stride != b.layout->loop.stride)
            return false;
        a = a.layout->loop.body;
        b = b.layout->loop.body;
    }
    return false;
}

static bool has_period(const struct plait_piece *pieces, size_t count, size_t period)
{
    ptrdiff_t stride = pieces[period].offset - pieces[0].offset;
    /* From the end, where a list that is nearly regular most often differs. */
    for (size_t i = count - 1; i >= period; i--) {
        if (pieces[i].offset - pieces[i - period].offset != stride ||
            !same_shape(pieces[i], pieces[i - period]))
            return false;
    }
    return true;
}

/* The fewest pieces that, repeated at a constant stride, make up all `count`. */
static size_t shortest_period(const struct plait_piece *pieces, size_t count)
{
    size_t shortest = count;
    for (size_t divisor = 1; divisor * divisor <= count; divisor++) {
        if (count % divisor != 0)
            continue;
        if (has_period(pieces, count, divisor))
            return divisor;
        if (divisor > 1 && has_period(pieces, count, count / divisor))
            shortest = count / divisor;
    }
    return shortest;
}

/* One block holds the layout and its arrays. */
struct plait_layout *plait_layout_allocate_list(size_t count, size_t common_size, bool nested)
{
    size_t offsets_size = count * sizeof(ptrdiff_t);
    size_t starts_size = common_size ? 0 : (count + 1) * sizeof(size_t);
    size_t layouts_size = nested ? count * sizeof(struct plait_layout *) : 0;
    struct plait_layout *layout =
        plait_alloc(sizeof *layout + offsets_size + starts_size + layouts_size);
    char *arrays = (char *)(layout + 1);
    *layout = (struct plait_layout){.references = 1};
    layout->list = (struct plait_entries){
        .count = count,
        .common_size = common_size,
        .offsets = (void *)arrays,
        .starts = common_size ? NULL : (void *)(arrays + offsets_size),
        .layouts = nested ? (void *)(arrays + offsets_size + starts_size) : NULL,
    };
    return layout;
}

static struct plait_piece list_of(const struct plait_piece *pieces, size_t count, bool may_nest)
{
    size_t alike = 1, plain = may_nest ? 0 : count;
    while (alike < count && pieces[alike].size == pieces[0].size)
        alike++;
    while (plain < count && !pieces[plain].layout)
        plain++;
    struct plait_layout *layout =
        plait_layout_allocate_list(count, alike == count ? pieces[0].size : 0, plain < count);
    struct plait_entries list = layout->list;
    struct plait_piece whole = {pieces[0].offset, 0, layout};
    for (size_t i = 0; i < count; i++) {
        list.offsets[i] = pieces[i].offset - whole.offset;
        if (list.starts)
            list.starts[i] = whole.size;
        whole.size += pieces[i].size;
    }
    if (list.starts)
        list.starts[count] = whole.size;
    layout->runs = list.layouts ? 0 : count;
    for (size_t i = 0; list.layouts && i < count; i++) {
        list.layouts[i] = pieces[i].layout;
        layout->runs += plait_piece_runs(pieces[i]);
    }
    return whole;
}

/* Takes over the references of the pieces. */
static struct plait_piece simplest(const struct plait_piece *pieces, size_t count, bool may_nest)
{
    if (count == 1)
        return pieces[0];
    size_t period = shortest_period(pieces, count);
    if (period == count)
        return list_of(pieces, count, may_nest);
    size_t turns = count / period;
    for (size_t i = period; may_nest && i < count; i++)
        plait_layout_release(pieces[i].layout);
    struct plait_piece whole = simplest(pieces, period, may_nest);
    plait_piece_repeat(&whole, turns, pieces[period].offset - pieces[0].offset);
    return whole;
}

struct plait_piece plait_sequence_end(struct plait_sequence *sequence)
{
    if (sequence->count == 0)
        return (struct plait_piece){0};
    struct plait_piece whole = simplest(sequence->pieces, sequence->count, sequence->is_nested);
    if (sequence->pieces != sequence->few)
        free(sequence->pieces);
    return whole;
}
