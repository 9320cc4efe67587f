/* move.h - the inner loops of packing: each copies many blocks, and touches no byte between. */
#pragma once

#include "layout/layout.h"

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

/* To stream is to gather, with whole words going straight to main memory: see base/copy.h, also
 * for the fence. */
enum plait_way { PLAIT_SCATTER, PLAIT_GATHER, PLAIT_STREAM };

enum { PLAIT_STREAMED_WORD = 8 };

/* Packed bytes often come from memory or another core. Left to itself the processor sees few of
 * their lines at a time, as each load waits in line with a store. So loops that scatter fetch
 * ahead. */
enum { PLAIT_SCATTER_AHEAD = 4096 };

static inline void plait_fetch_packed(const char *packed)
{
    __builtin_prefetch((const char *)((uintptr_t)packed + PLAIT_SCATTER_AHEAD));
}

/* For whole words, up to a line of them. The processor joins them into lines. */
PLAIT_ALWAYS_INLINE void plait_stream_words(char *to, const char *from, size_t size)
{
#if defined(__x86_64__)
    if (((uintptr_t)to | size) % sizeof(__m128i) == 0) {
#pragma GCC unroll 4
        for (size_t at = 0; at < plait_min(size, PLAIT_CACHE_LINE); at += sizeof(__m128i))
            _mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from + at)));
        return;
    }
    for (size_t at = 0; at < size; at += PLAIT_STREAMED_WORD) {
        long long word;
        memcpy(&word, from + at, sizeof word);
        _mm_stream_si64((void *)(to + at), word);
    }
#else
    memcpy(to, from, size);
#endif
}

static inline bool plait_can_stream_strided(size_t size)
{
    return size == PLAIT_STREAMED_WORD || size == 2 * PLAIT_STREAMED_WORD;
}

/* Stream `count` blocks of such a size. */
void plait_stream_strided(char *packed, const char *memory, ptrdiff_t stride, size_t count,
                          size_t size);

/* `count` blocks of `size` bytes, at a constant stride on either side. */
void plait_gather_strided(char *packed, ptrdiff_t packed_stride, const char *memory,
                          ptrdiff_t stride, size_t count, size_t size);
void plait_scatter_strided(char *memory, ptrdiff_t stride, const char *packed,
                           ptrdiff_t packed_stride, size_t count, size_t size);

/* The entries from `first` up to `end` of a list of runs. `packed` is where the first begins. */
void plait_gather_runs(char *packed, const char *memory, const struct plait_entries *list,
                       size_t first, size_t end);
void plait_scatter_runs(char *memory, const char *packed, const struct plait_entries *list,
                        size_t first, size_t end);
