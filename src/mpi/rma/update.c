/* Only its owner touches memory that the user provided, and the engine's guard makes that atomic,
 * unless threads are concurrent. They treat it as allocated memory.
 *
 * That is touched by every neighbour, and by its owner for the other ranks. Single
 * numbers take one of the processor's atomic instructions. Arrays would crawl that way, and some
 * types have none, so they take the target's latch instead. The two ways do not exclude each other:
 * the first use of a latch therefore waits out the instructions under way, and from then on every
 * update of that target takes the latch. */
#include "mpi/rma/update.h"

#include <sched.h>
#include <stdlib.h>

#include "base/memory.h"
#include "mpi/datatype/basic.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's first bytes are its low ones");

static struct plait_reducer reducer_for(struct plait_update update)
{
    struct plait_reducer reducer;
    plait_reducer_init(&reducer, &plait_predefined_ops[update.op],
                       &plait_predefined_datatypes[update.basic]);
    return reducer;
}

/* Memory with holes, and pairs, whose packed form has none, are reduced in copies. */
static PLAIT_NOINLINE void reduce_copies(const struct plait_reducer *reducer,
                                         const struct plait_span *memory, size_t position,
                                         size_t size, const char *operand)
{
    enum { PART = 8 * PLAIT_UPDATE_UNIT };
    alignas(PLAIT_CACHE_LINE) char packed[PART], olds[2 * PART], news[2 * PART];
    const struct plait_datatype *basic = reducer->datatype;
    for (size_t done = 0; done < size; done += PART) {
        size_t part = plait_min(size - done, PART), count = part / (size_t)basic->size;
        plait_span_pack(memory, position + done, packed, part);
        if (basic->dense) {
            reducer->basic_kernel(packed, operand + done, packed, count);
        } else {
            struct plait_span old = {olds, part, basic->layout}, new = {news, part, basic->layout};
            plait_span_scatter(&old, 0, packed, part);
            plait_span_scatter(&new, 0, operand + done, part);
            reducer->basic_kernel(olds, news, olds, count);
            plait_span_gather(&old, 0, packed, part);
        }
        plait_span_unpack(memory, position + done, packed, part);
    }
}

static void reduce(struct plait_update update, const struct plait_span *memory, size_t position,
                   size_t size, const void *operand)
{
    struct plait_reducer reducer = reducer_for(update);
    char *numbers = memory->base + position;
    if (memory->layout || !reducer.kernel)
        reduce_copies(&reducer, memory, position, size, operand);
    else
        reducer.kernel(numbers, operand, numbers, size / (size_t)reducer.datatype->size);
}

/* A GPU is called once for all the old values, and once for the new. */
static PLAIT_NOINLINE void reduce_on_host(struct plait_update update,
                                          const struct plait_span *memory, size_t position,
                                          size_t size, const void *operand)
{
    struct plait_span copy = plait_span_of_bytes(plait_alloc(size), size);
    plait_span_gather(memory, position, copy.base, size);
    reduce(update, &copy, 0, size, operand);
    plait_span_scatter(memory, position, copy.base, size);
    free(copy.base);
}

static void apply_plainly(struct plait_update update, const struct plait_span *memory,
                          size_t position, size_t size, const void *operand, void *before)
{
    if (before)
        plait_span_pack(memory, position, before, size);
    if (update.op == PLAIT_OP_COMPARE_AND_SWAP) {
        if (before && memcmp(before, (const char *)operand + size, size) == 0)
            plait_span_unpack(memory, position, operand, size);
    } else if (update.op == PLAIT_OP_REPLACE) {
        plait_span_unpack(memory, position, operand, size);
    } else if (update.op != PLAIT_OP_NO_OP) {
        (plait_span_is_on_gpu(memory) ? reduce_on_host : reduce)(update, memory, position, size,
                                                                 operand);
    }
}

/* A word has 4 or 8 bytes. */
static uint64_t load_word(void *word, size_t size)
{
    return size == 8 ? atomic_load((_Atomic uint64_t *)word)
                     : atomic_load((_Atomic uint32_t *)word);
}

static uint64_t add_to_word(void *word, size_t size, uint64_t value)
{
    return size == 8 ? atomic_fetch_add((_Atomic uint64_t *)word, value)
                     : atomic_fetch_add((_Atomic uint32_t *)word, (uint32_t)value);
}

/* Returns what it found. */
static uint64_t swap_word_if(void *word, size_t size, uint64_t expected, uint64_t value)
{
    uint32_t half = (uint32_t)expected;
    if (size == 8)
        atomic_compare_exchange_strong((_Atomic uint64_t *)word, &expected, value);
    else
        atomic_compare_exchange_strong((_Atomic uint32_t *)word, &half, (uint32_t)value);
    return size == 8 ? expected : half;
}

static uint64_t read_word(const void *bytes, size_t size)
{
    uint64_t whole;
    uint32_t half;
    if (size == 8)
        memcpy(&whole, bytes, sizeof whole);
    else
        memcpy(&half, bytes, sizeof half);
    return size == 8 ? whole : half;
}

static void write_word(void *bytes, size_t size, uint64_t value)
{
    if (size == 8)
        memcpy(bytes, &value, 8);
    else
        memcpy(bytes, &value, 4);
}

static bool is_counting(struct plait_update update)
{
    return update.op == PLAIT_OP_SUM && plait_basics[update.basic].family == PLAIT_FAMILY_INTEGER;
}

/* Returns the old value. */
PLAIT_ALWAYS_INLINE uint64_t apply_to_word(struct plait_update update, void *word, size_t size,
                                           const char *operand)
{
    if (update.op == PLAIT_OP_NO_OP)
        return load_word(word, size);
    uint64_t value = read_word(operand, size);
    if (update.op == PLAIT_OP_COMPARE_AND_SWAP)
        return swap_word_if(word, size, read_word(operand + size, size), value);
    if (is_counting(update))
        return add_to_word(word, size, value);

    plait_kernel *kernel = update.op == PLAIT_OP_REPLACE ? NULL : reducer_for(update).kernel;
    for (uint64_t old = load_word(word, size);;) {
        uint64_t new = value;
        if (kernel)
            kernel(&old, &value, &new, 1);
        uint64_t found = swap_word_if(word, size, old, new);
        if (found == old)
            return old;
        old = found;
    }
}

/* Whoever sets such a flag clears it within microseconds, unless it has lost its core. */
static void await_clear(const _Atomic bool *flag)
{
    enum { SPINS = 256 };
    for (unsigned spins = 0; atomic_load(flag); spins++) {
        if (spins < SPINS)
            plait_cpu_relax();
        else
            sched_yield();
    }
}

static void take_latch(const struct plait_win *win, struct plait_control *control)
{
    while (atomic_exchange(&control->latch, true))
        await_clear(&control->latch);
    if (plait_likely(control->needs_latch))
        return;
    control->needs_latch = true;
    const struct plait_control *controls = (const struct plait_control *)win->block.base;
    for (int i = 0; i < win->neighbours; i++)
        await_clear(&controls[i].updating);
}

PLAIT_ALWAYS_INLINE bool suits_instruction(const struct plait_control *control,
                                           struct plait_update update, const void *word,
                                           size_t size)
{
    return (size == 4 || size == 8) && size == plait_basics[update.basic].size &&
           ((uintptr_t)word & (size - 1)) == 0 &&
           !atomic_load_explicit(&control->needs_latch, memory_order_relaxed);
}

PLAIT_ALWAYS_INLINE bool update_word(const struct plait_win *win, const struct plait_target *target,
                                     struct plait_update update, void *word, size_t size,
                                     const void *operand, void *before)
{
    const struct plait_control *control = target->control;
    if (!suits_instruction(control, update, word, size))
        return false;
    _Atomic bool *updating = &plait_win_self(win)->control->updating;
    if (plait_unlikely(atomic_exchange(updating, true)))
        return false;
    bool allowed = !atomic_load(&control->needs_latch);
    uint64_t old = allowed ? apply_to_word(update, word, size, operand) : 0;
    atomic_store_explicit(updating, false, memory_order_release);
    if (allowed && before)
        write_word(before, size, old);
    return allowed;
}

static PLAIT_NOINLINE bool update_any_word(const struct plait_win *win,
                                           const struct plait_target *target,
                                           struct plait_update update, void *word, size_t size,
                                           const void *operand, void *before)
{
    return update_word(win, target, update, word, size, operand, before);
}

/* A counter gets a copy of its own, which calls nothing. */
bool plait_update_word(const struct plait_win *win, const struct plait_target *target,
                       struct plait_update update, void *word, size_t size, const void *operand,
                       void *before)
{
    return is_counting(update) ? update_word(win, target, update, word, size, operand, before)
                               : update_any_word(win, target, update, word, size, operand, before);
}

void plait_update_apply(const struct plait_win *win, const struct plait_target *target,
                        struct plait_update update, const struct plait_span *memory,
                        size_t position, size_t size, const void *operand, void *before)
{
    if ((!plait_win_is_allocated(win) || win->neighbours == 1) && !plait_concurrent) {
        apply_plainly(update, memory, position, size, operand, before);
        return;
    }
    struct plait_control *control = target->control;
    char *word = memory->base + position;
    while (!memory->layout) {
        if (plait_update_word(win, target, update, word, size, operand, before))
            return;
        if (!suits_instruction(control, update, word, size))
            break;
        await_clear(&plait_win_self(win)->control->updating);
    }
    take_latch(win, control);
    apply_plainly(update, memory, position, size, operand, before);
    atomic_store_explicit(&control->latch, false, memory_order_release);
}
