/* shuttle.h - buffers that two processes pass back and forth with their payloads.
 *
 * Before it can fill a ring's data area, a writer has to take its lines back from the reader. But
 * on some processors a line belongs to the core that has just read it. So whoever receives a
 * payload in a shuttle keeps that shuttle, and fills it at the speed of its own cache. Nobody asks
 * for one back: a writer that has none uses the data area.
 *
 * One thread may take shuttles while another receives them. */
#pragma once

#include "base/concurrent.h"
#include "base/cpu.h"
#include "transport/shm/ring.h"

enum {
    PLAIT_SHUTTLES = 64,             /* the most that a pair has */
    PLAIT_SHUTTLE_BYTES = 16 * 1024, /* a longer payload fills several in a row */
};

_Static_assert(PLAIT_IN_SHUTTLE + PLAIT_SHUTTLES <= PLAIT_IN_DATA_AREA, "a slot can name each");

/* What one process knows of a pair's shuttles. With all zeros it has none. */
struct plait_shuttles {
    char *_Atomic first;
    /* A bit for each, which flips when it comes or goes. It is here while its two bits differ. */
    _Atomic uint64_t came, went;
    uint16_t last_read[PLAIT_SHUTTLES]; /* the size of the payload that began there */
};

/* By this process's writer. Its reader takes them regardless. */
static inline bool plait_shuttles_are_used(void)
{
    return plait_cpu_is_late_amd();
}

/* They lie behind the data area of one of the pair's rings, and take as much room. */
static inline size_t plait_shuttle_count(void)
{
    return plait_ring_capacity / PLAIT_SHUTTLE_BYTES;
}

/* Both processes name the same ring. They differ in `side`, which is 0 or 1. */
static inline void plait_shuttles_start(struct plait_shuttles *shuttles, struct plait_ring *ring,
                                        unsigned side)
{
    size_t half = plait_shuttle_count() / 2;
    atomic_store_explicit(&shuttles->first, ring->data + plait_ring_capacity, memory_order_relaxed);
    atomic_store_explicit(&shuttles->went, (((uint64_t)1 << half) - 1) << side * half,
                          memory_order_relaxed);
}

static inline char *plait_shuttle_bytes(const struct plait_shuttles *shuttles, unsigned number)
{
    return atomic_load_explicit(&shuttles->first, memory_order_relaxed) +
           (size_t)number * PLAIT_SHUTTLE_BYTES;
}

/* The bits of those that a payload fills. */
static inline uint64_t plait_shuttle_bits(unsigned number, size_t size)
{
    size_t count = (size + PLAIT_SHUTTLE_BYTES - 1) / PLAIT_SHUTTLE_BYTES;
    return (((uint64_t)1 << count) - 1) << number;
}

static inline uint64_t plait_shuttles_here(const struct plait_shuttles *shuttles)
{
    return atomic_load_explicit(&shuttles->came, memory_order_acquire) ^
           atomic_load_explicit(&shuttles->went, memory_order_relaxed);
}

static inline size_t plait_shuttles_room(const struct plait_shuttles *shuttles)
{
    return (size_t)__builtin_popcountll(plait_shuttles_here(shuttles)) * PLAIT_SHUTTLE_BYTES;
}

/* Once both processes have read their rings, this is true for one at most. So a writer may wait
 * meanwhile for those that the other's payloads will bring. */
static inline bool plait_shuttles_are_away(const struct plait_shuttles *shuttles)
{
    return plait_shuttles_room(shuttles) < plait_ring_capacity / 2;
}

/* The first that is here and has room for a payload, or PLAIT_SHUTTLES. So as few are in use as
 * will do, and a message's pieces lie in a row, along which the reader's prefetcher runs ahead. */
static inline unsigned plait_shuttle_find(const struct plait_shuttles *shuttles, size_t size)
{
    uint64_t here = plait_shuttles_here(shuttles);
    for (size_t room = PLAIT_SHUTTLE_BYTES; room < size; room += PLAIT_SHUTTLE_BYTES)
        here &= here >> 1;
    return here ? (unsigned)__builtin_ctzll(here) : PLAIT_SHUTTLES;
}

/* Call with `went` on sending a payload, and with `came` when one is no longer needed. */
static inline void plait_shuttles_flip(_Atomic uint64_t *record, uint64_t bits)
{
    atomic_store_explicit(record, atomic_load_explicit(record, memory_order_relaxed) ^ bits,
                          memory_order_release);
}
