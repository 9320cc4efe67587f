/* shuttle.h - buffers that two processes pass back and forth with their payloads.
 *
 * Before it can fill a ring's data area, a writer has to take its lines back from the reader. But
 * on some processors a line belongs to the core that has just read it. So whoever receives a
 * payload in a shuttle keeps that shuttle, and fills it at the speed of its own cache. Nobody asks
 * for one back: a writer that has none uses the data area.
 *
 * In an exchange both cores copy at once, and each one's prefetcher runs on past the end of its
 * message. So a message goes in a row of shuttles, and takes an empty one along if it ends close to
 * the next. Otherwise the two would fight over lines, which costs up to a third of the time.
 *
 * One thread may take shuttles while another receives them. */
#pragma once

#include "base/concurrent.h"
#include "base/cpu.h"
#include "transport/shm/ring.h"

enum {
    PLAIT_SHUTTLES = 64,                /* the most that a pair has */
    PLAIT_SHUTTLE_BYTES = 16 * 1024,    /* a longer payload fills several in a row */
    PLAIT_SHUTTLE_CLEARANCE = 8 * 1024, /* about as far as a prefetcher runs on */
};

/* A payload's berth is the number of its first shuttle, plus this if its clearance goes too. */
enum { PLAIT_WITH_CLEARANCE = PLAIT_SHUTTLES, PLAIT_NO_BERTH = 2 * PLAIT_SHUTTLES };

_Static_assert(PLAIT_IN_SHUTTLE + PLAIT_NO_BERTH <= PLAIT_IN_DATA_AREA, "a slot can name each");

/* What one process knows of a pair's shuttles. With all zeros it has none. */
struct plait_shuttles {
    char *_Atomic first;
    /* A bit for each, which flips when it comes or goes. It is here while its two bits differ. */
    _Atomic uint64_t came, went;
    uint64_t onward; /* the bit of the one in which a message would go on in a row; or 0 */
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

/* The bits of those that go with a payload. */
static inline uint64_t plait_shuttle_bits(unsigned berth, size_t size)
{
    size += berth & PLAIT_WITH_CLEARANCE ? PLAIT_SHUTTLE_CLEARANCE : 0;
    size_t count = (size + PLAIT_SHUTTLE_BYTES - 1) / PLAIT_SHUTTLE_BYTES;
    return (((uint64_t)1 << count) - 1) << berth % PLAIT_SHUTTLES;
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

/* Those of `here` that begin a row with room for so many bytes. */
static inline uint64_t plait_shuttle_rows(uint64_t here, size_t size)
{
    for (size_t room = PLAIT_SHUTTLE_BYTES; room < size; room += PLAIT_SHUTTLE_BYTES)
        here &= here >> 1;
    return here;
}

/* A berth for a payload that `following` more bytes of its message will follow, or PLAIT_NO_BERTH.
 * It is the first that will do, so that few shuttles are in use. */
static inline unsigned plait_shuttle_find(const struct plait_shuttles *shuttles, size_t size,
                                          size_t following)
{
    enum { FORESEEN_BYTES = 6 * PLAIT_SHUTTLE_BYTES };
    uint64_t here = plait_shuttles_here(shuttles);
    if (!here) /* as all through a stream */
        return PLAIT_NO_BERTH;
    uint64_t rows = plait_shuttle_rows(here, size + plait_min(following, FORESEEN_BYTES) +
                                                 PLAIT_SHUTTLE_CLEARANCE);
    if (rows & shuttles->onward)
        rows = shuttles->onward;
    if (plait_likely(rows))
        return (unsigned)__builtin_ctzll(rows) + (following == 0 ? PLAIT_WITH_CLEARANCE : 0);
    rows = plait_shuttle_rows(here, size);
    return rows ? (unsigned)__builtin_ctzll(rows) : PLAIT_NO_BERTH;
}

/* Call with `went` on sending a payload, and with `came` when one is no longer needed. */
static inline void plait_shuttles_flip(_Atomic uint64_t *record, uint64_t bits)
{
    atomic_store_explicit(record, atomic_load_explicit(record, memory_order_relaxed) ^ bits,
                          memory_order_release);
}

/* Give up the shuttles of a berth that was found for such a payload. */
static inline void plait_shuttles_dispatch(struct plait_shuttles *shuttles, unsigned berth,
                                           size_t size, size_t following)
{
    uint64_t bits = plait_shuttle_bits(berth, size);
    plait_shuttles_flip(&shuttles->went, bits);
    shuttles->onward = following > 0 ? bits << 1 & ~bits : 0;
}
