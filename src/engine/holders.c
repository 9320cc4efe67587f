#include "engine/holders.h"

#include <stdlib.h>

#include "base/concurrent.h"
#include "base/memory.h"

/* Sizes are rounded up to a short step, or beyond those to a long one. Each has its own list. */
enum {
    SHORT_STEP = 64,
    LONG_STEP = 16 * 1024,
    SHORT_STEPS = LONG_STEP / SHORT_STEP,
    LONG_STEPS = 65,
    MOST_KEPT_BYTES = 2 * 1024 * 1024,
};

struct spare {
    struct spare *next;
};

static struct spare *spares[SHORT_STEPS + LONG_STEPS + 1];
static size_t kept_bytes;

/* Rounds `*size` up. NULL if none of that size may be kept now. */
static struct spare **list_for(size_t *size)
{
    if (*size > LONG_STEPS * (size_t)LONG_STEP)
        return NULL;
    bool is_short = *size <= LONG_STEP;
    *size = is_short ? plait_round_up(*size, SHORT_STEP) : plait_round_up(*size, LONG_STEP);
    return plait_concurrent
               ? NULL
               : &spares[is_short ? *size / SHORT_STEP : SHORT_STEPS + *size / LONG_STEP];
}

void *plait_holder_take(size_t size)
{
    struct spare **list = list_for(&size);
    if (!list || !*list)
        return plait_alloc(size);
    struct spare *spare = *list;
    *list = spare->next;
    kept_bytes -= size;
    return spare;
}

void plait_holder_give_back(void *holder, size_t size)
{
    struct spare **list = list_for(&size);
    if (!list || kept_bytes + size > MOST_KEPT_BYTES) {
        free(holder);
        return;
    }
    struct spare *spare = holder;
    spare->next = *list;
    *list = spare;
    kept_bytes += size;
}

void plait_holders_stop(void)
{
    for (size_t i = 0; i < PLAIT_COUNT_OF(spares); i++)
        for (struct spare *spare; (spare = spares[i]); free(spare))
            spares[i] = spare->next;
    kept_bytes = 0;
}
