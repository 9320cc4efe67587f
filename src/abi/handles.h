/* handles.h - from a handle to its object and back.
 *
 * A predefined handle has the value that its ABI gives it. Any other is its type's base plus the
 * object's index. No value is ever dereferenced, so any value is safe to look up.
 *
 * Where predefined handles are addresses (ABI_BY_ADDRESS), the others are odd, so that none can be
 * taken for one: twice the number that Fortran sees, plus one. */
#pragma once

#include "abi.h"
#include "base/pool.h"

#define ABI_WORD(number) ((abi_word)(number) << ABI_BY_ADDRESS | ABI_BY_ADDRESS)

struct abi_predefined {
    abi_word word;
    void *object;
};

/* A predefined handle whose slot is known only once the loader has given it an address. */
struct abi_unplaced {
    struct abi_predefined *table;
    uint32_t mask;
    struct abi_predefined entry;
};

/* These are constants, so that the functions below fold to a few instructions. */
struct abi_handle_type {
    const char *name, *null_name;
    int error; /* the class for a bad handle */
    abi_word null, base;
    const abi_word *words;    /* the null and predefined handles, by index */
    const abi_word *numbered; /* those that are addresses, by their number in Fortran */
    uint32_t number_count;
    /* By ABI_HASH() & mask. No two of them collide. */
    const struct abi_predefined *predefined;
    uint32_t mask;
    const struct plait_pool *pool;
    bool is_mostly_pooled; /* so that is where to look first */
};

/* The index that a handle would have in its pool. It is huge for one that is wrongly even. */
PLAIT_ALWAYS_INLINE abi_word abi_index(const struct abi_handle_type *type, abi_word word)
{
    abi_word distance = word - type->base;
    return ABI_BY_ADDRESS ? distance >> 1 | distance << (8 * sizeof word - 1) : distance;
}

/* The live object that a handle names, or NULL. */
PLAIT_ALWAYS_INLINE void *abi_find_fast(const struct abi_handle_type *type, abi_word word)
{
    const struct abi_predefined *slot = &type->predefined[ABI_HASH(word) & type->mask];
    if (type->is_mostly_pooled) {
        void *object = plait_pool_find(type->pool, abi_index(type, word));
        return plait_likely(object) || word != slot->word ? object : slot->object;
    }
    if (plait_likely(word == slot->word))
        return slot->object;
    return plait_pool_find(type->pool, abi_index(type, word));
}

/* The same out of line, which keeps the library small and quick to build. */
void *abi_find(const struct abi_handle_type *type, abi_word word);

/* The same, or else an object that a nonblocking call has yet to finish. */
void *abi_find_early(const struct abi_handle_type *type, abi_word word);

PLAIT_ALWAYS_INLINE bool abi_is_null(const struct abi_handle_type *type, abi_word word)
{
    return word == type->null;
}

/* To be cast to the handle's type. NULL gives the null handle. */
PLAIT_ALWAYS_INLINE uintptr_t abi_handle(const struct abi_handle_type *type, const void *object)
{
    uint32_t index = object ? ((const struct plait_object *)object)->index : 0;
    return index < PLAIT_FIRST_POOLED ? type->words[index]
                                      : type->base + ((abi_word)index << ABI_BY_ADDRESS);
}

/* A handle as Fortran has it. Garbage stays garbage. */
PLAIT_ALWAYS_INLINE int abi_to_number(const struct abi_handle_type *type, abi_word word)
{
    if (!ABI_BY_ADDRESS || word & 1)
        return (int)(word >> ABI_BY_ADDRESS);
    for (uint32_t number = 0; number < type->number_count; number++)
        if (word == type->numbered[number])
            return (int)number;
    return -1;
}

/* To be cast to the handle's type. */
PLAIT_ALWAYS_INLINE intptr_t abi_from_number(const struct abi_handle_type *type, int number)
{
    if (!ABI_BY_ADDRESS)
        return number;
    return (intptr_t)((uint32_t)number < type->number_count ? type->numbered[number]
                                                            : ABI_WORD((uint32_t)number));
}
