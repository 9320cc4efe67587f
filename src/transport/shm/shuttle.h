/* shuttle.h - buffers that two processes pass back and forth with their payloads.
 *
 * Before it can fill a ring's data area, a writer has to take its lines back from the reader. But
 * on some processors a line belongs to the core that has just read it. So whoever receives a
 * payload in a shuttle keeps that shuttle, and fills it at the speed of its own cache. Nobody asks
 * for one back: a writer that has none uses the data area.
 *
 * One thread may take shuttles while another receives them. */
#pragma once

#include "transport/shm/ring.h"

enum {
    PLAIT_SHUTTLES = 64, /* the most that a pair has */
    /* With a gap, where the prefetcher of one's reader can run on. */
    PLAIT_SHUTTLE_STRIDE = PLAIT_PACKET_PAYLOAD + PLAIT_PAGE,
};

_Static_assert(PLAIT_IN_SHUTTLE + PLAIT_SHUTTLES <= PLAIT_IN_DATA_AREA, "a slot can name each");

/* What one process knows of a pair's shuttles. With all zeros it has none. */
struct plait_shuttles {
    /* Behind the pair's two rings: those with even numbers, and those with odd ones. */
    char *_Atomic homes[2];
    /* A bit for each, which flips when it comes or goes. It is here while its two bits differ. */
    _Atomic uint64_t came, went;
    uint16_t last_read[PLAIT_SHUTTLES]; /* bytes */
};

/* Each ring brings as many as would fill its data area. */
static inline size_t plait_shuttles_per_ring(void)
{
    return plait_ring_capacity / PLAIT_PACKET_PAYLOAD;
}

/* Both processes name the rings in the same order, and differ in `side`, which is 0 or 1. */
static inline void plait_shuttles_start(struct plait_shuttles *shuttles,
                                        struct plait_ring *rings[2], unsigned side)
{
    for (int i = 0; i < 2; i++)
        atomic_store_explicit(&shuttles->homes[i],
                              rings[i]->data + plait_ring_capacity + PLAIT_PAGE,
                              memory_order_relaxed);
    uint64_t every_other = UINT64_MAX / 3 >> (PLAIT_SHUTTLES - 2 * plait_shuttles_per_ring());
    atomic_store_explicit(&shuttles->went, every_other << side, memory_order_release);
}

static inline char *plait_shuttle_bytes(const struct plait_shuttles *shuttles, unsigned number)
{
    return atomic_load_explicit(&shuttles->homes[number % 2], memory_order_relaxed) +
           (size_t)(number / 2) * PLAIT_SHUTTLE_STRIDE;
}

static inline uint64_t plait_shuttles_here(const struct plait_shuttles *shuttles)
{
    return atomic_load_explicit(&shuttles->came, memory_order_acquire) ^
           atomic_load_explicit(&shuttles->went, memory_order_relaxed);
}

static inline void plait_shuttle_flip(_Atomic uint64_t *bits, unsigned number)
{
    uint64_t before = atomic_load_explicit(bits, memory_order_relaxed);
    atomic_store_explicit(bits, before ^ (uint64_t)1 << number, memory_order_release);
}

/* One must be here. Always taking the first keeps as few in use as will do. */
static inline unsigned plait_shuttle_take(struct plait_shuttles *shuttles)
{
    unsigned number = (unsigned)__builtin_ctzll(plait_shuttles_here(shuttles));
    plait_shuttle_flip(&shuttles->went, number);
    return number;
}

/* Call when its payload is no longer needed. */
static inline void plait_shuttle_keep(struct plait_shuttles *shuttles, unsigned number)
{
    plait_shuttle_flip(&shuttles->came, number);
}
