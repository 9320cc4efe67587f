/* pool.h - numbered, reference-counted objects: what a handle stands for in every ABI.
 *
 * Index 0 is the null handle. Predefined objects are static, have indexes below
 * PLAIT_FIRST_POOLED and are never freed. The rest come from a pool, and never move. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/concurrent.h"

enum {
    PLAIT_POOL_CHUNK = 1024, /* objects */
    PLAIT_FIRST_POOLED = PLAIT_POOL_CHUNK,
    PLAIT_POOL_LIMIT = 1 << 26, /* an MPICH handle has 26 bits of index */
};

/* The first member of every object. */
struct plait_object {
    uint32_t index;
    int32_t references; /* 0 while the place is free; negated while the object is unfinished */
};

/* What the place of a freed object holds. */
struct __attribute__((may_alias)) plait_vacancy {
    struct plait_object object;
    struct plait_vacancy *next;
};

/* Define one with PLAIT_POOL_OF. */
struct plait_pool {
    const char *plural; /* for messages: "communicators" */
    uint32_t object_size;
    size_t used; /* places handed out at least once */
    struct plait_vacancy *vacant;
    struct plait_object **places; /* by index, from PLAIT_FIRST_POOLED on */
    struct plait_lock lock;       /* on `vacant`, among concurrent threads */
};

/* Vacant places that are kept apart, so that concurrent threads seldom meet at their pool. Their
 * owner sees to it that one thread at a time uses them. All zeros to begin with. */
struct plait_spares {
    struct plait_vacancy *first;
    uint32_t count;
};

#define PLAIT_POOL_OF(type, name)                     \
    {                                                 \
        .plural = (name), .object_size = sizeof(type) \
    }

/* The slow half of plait_pool_take(). */
void *plait_pool_grow(struct plait_pool *pool);

/* Free every chunk. All of the pool's objects die with them. */
void plait_pool_clear(struct plait_pool *pool);

/* Taking and giving back for concurrent threads. Taking gives NULL if the pool has to be stocked,
 * which, like reclaiming the spares for it, needs the library alone. */
void *plait_pool_take_spare(struct plait_pool *pool, struct plait_spares *spares);
void plait_pool_give_spare(struct plait_pool *pool, struct plait_spares *spares, void *object);
void plait_pool_stock(struct plait_pool *pool);
void plait_pool_reclaim(struct plait_pool *pool, struct plait_spares *spares);

/* A new object with one reference. Only its `struct plait_object` is initialised. */
static inline void *plait_pool_take(struct plait_pool *pool)
{
    struct plait_vacancy *vacancy = pool->vacant;
    if (plait_unlikely(!vacancy))
        return plait_pool_grow(pool);
    pool->vacant = vacancy->next;
    vacancy->object.references = 1;
    return vacancy;
}

static inline void plait_pool_give_back(struct plait_pool *pool, void *object)
{
    struct plait_vacancy *vacancy = object;
    vacancy->object.references = 0;
    vacancy->next = pool->vacant;
    pool->vacant = vacancy;
}

/* The live pooled object with this index, or NULL. Any index is safe to try. */
static inline void *plait_pool_find(const struct plait_pool *pool, uint64_t index)
{
    uint64_t place = index - PLAIT_FIRST_POOLED;
    if (plait_unlikely(place >= pool->used))
        return NULL;
    struct plait_object *object = pool->places[place];
    return plait_likely(plait_peek(object->references) > 0) ? object : NULL;
}

/* The live object after `object`, or the first one after NULL; NULL at the end. `object` may have
 * been given back. */
void *plait_pool_next(const struct plait_pool *pool, const void *object);

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them. */
#define plait_pool_for_each(type, object, pool)                   \
    for (type * (object) = plait_pool_next(pool, NULL); (object); \
         (object) = plait_pool_next(pool, object))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool plait_object_is_predefined(const struct plait_object *object)
{
    return object->index < PLAIT_FIRST_POOLED;
}

static inline void plait_object_retain(struct plait_object *object)
{
    if (!plait_object_is_predefined(object))
        object->references++;
}

/* Drop a reference. True if it was the last: the caller then destroys the object. */
static inline bool plait_object_release(struct plait_object *object)
{
    return !plait_object_is_predefined(object) && --object->references == 0;
}

/* The two for an object that concurrent threads share, such as a datatype. */
static inline void plait_object_retain_concurrently(struct plait_object *object)
{
    if (!plait_concurrent)
        plait_object_retain(object);
    else if (!plait_object_is_predefined(object))
        __atomic_fetch_add(&object->references, 1, __ATOMIC_RELAXED);
}

/* False, with nothing done, if the reference is the last. */
static inline bool plait_object_release_unless_last(struct plait_object *object)
{
    if (plait_object_is_predefined(object))
        return true;
    int32_t count = plait_peek(object->references);
    if (!plait_concurrent && count > 1) {
        object->references = count - 1;
        return true;
    }
    while (count > 1)
        if (__atomic_compare_exchange_n(&object->references, &count, count - 1, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return true;
    return false;
}
