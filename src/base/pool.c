#include "base/pool.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

enum { MOST_SPARES = 1024, STOCK = 256 };

void *plait_pool_grow(struct plait_pool *pool)
{
    uint32_t place = (uint32_t)pool->used;
    if (place + PLAIT_FIRST_POOLED == PLAIT_POOL_LIMIT)
        plait_die("%u %s are in use, and a handle can name no more. Free those that are done with",
                  place, pool->plural);
    if ((place & (place - 1)) == 0)
        pool->places = plait_resize(pool->places, 2 * (size_t)place + 1, sizeof(void *));
    struct plait_object *object =
        place % PLAIT_POOL_CHUNK == 0
            ? plait_alloc((size_t)PLAIT_POOL_CHUNK * pool->object_size)
            : (void *)((char *)pool->places[place - 1] + pool->object_size);
    pool->places[pool->used++] = object;
    *object = (struct plait_object){place + PLAIT_FIRST_POOLED, 1};
    return object;
}

void *plait_pool_take_spare(struct plait_pool *pool, struct plait_spares *spares)
{
    struct plait_vacancy *vacancy = spares->first;
    if (plait_likely(vacancy)) {
        spares->first = vacancy->next;
        spares->count--;
        vacancy->object.references = 1;
        return vacancy;
    }
    plait_lock(&pool->lock);
    vacancy = pool->vacant ? plait_pool_take(pool) : NULL;
    plait_unlock(&pool->lock);
    return vacancy;
}

void plait_pool_give_spare(struct plait_pool *pool, struct plait_spares *spares, void *object)
{
    if (plait_likely(spares->count < MOST_SPARES)) {
        struct plait_vacancy *vacancy = object;
        vacancy->object.references = 0;
        vacancy->next = spares->first;
        spares->first = vacancy;
        spares->count++;
        return;
    }
    plait_lock(&pool->lock);
    plait_pool_give_back(pool, object);
    plait_unlock(&pool->lock);
}

void plait_pool_stock(struct plait_pool *pool)
{
    for (int i = 0; i < STOCK; i++)
        plait_pool_give_back(pool, plait_pool_grow(pool));
}

void plait_pool_reclaim(struct plait_pool *pool, struct plait_spares *spares)
{
    while (spares->first)
        plait_pool_give_back(pool, plait_pool_take_spare(pool, spares));
}

void *plait_pool_next(const struct plait_pool *pool, const void *object)
{
    uint32_t index = object ? ((const struct plait_object *)object)->index + 1 : PLAIT_FIRST_POOLED;
    for (; index - PLAIT_FIRST_POOLED < pool->used; index++) {
        void *live = plait_pool_find(pool, index);
        if (live)
            return live;
    }
    return NULL;
}

void plait_pool_clear(struct plait_pool *pool)
{
    for (size_t place = 0; place < pool->used; place += PLAIT_POOL_CHUNK)
        free(pool->places[place]);
    free(pool->places);
    *pool = (struct plait_pool){.plural = pool->plural, .object_size = pool->object_size};
}
