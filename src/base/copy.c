#include "base/copy.h"

#include <stdint.h>
#include <string.h>

#include "base/compiler.h"
#include "base/cpu.h"

#if defined(__x86_64__)
#include <emmintrin.h>

typedef char half_line __attribute__((vector_size(PLAIT_CACHE_LINE / 2), aligned(1), may_alias));

/* Below the first, memcpy uses vectors itself. Above the second, the two ends of a copy outgrow a
 * core's share of the caches. */
enum { FEWEST_BYTES = 512, MOST_BYTES = 12 << 20 };

/* A shorter "rep movsb" does not repay its start. */
enum { STRING_BYTES = 1536, PAGE_BYTES = 4096 };

static inline void copy_line(char *to, const char *from)
{
    half_line low = ((const half_line *)from)[0], high = ((const half_line *)from)[1];
    ((half_line *)to)[0] = low;
    ((half_line *)to)[1] = high;
}

/* The processor fetches ahead by itself. Helping it, or copying two pages at once, is slower. */
__attribute__((target("avx2"))) static void copy_lines(char *to, const char *from, size_t size)
{
    size_t last = size - PLAIT_CACHE_LINE;
    copy_line(to, from);
    /* A store that straddles two lines costs more than a load that does. */
    for (size_t at = -(size_t)to % PLAIT_CACHE_LINE; at < last; at += PLAIT_CACHE_LINE)
        copy_line(to + at, from + at);
    copy_line(to + last, from + last);
}

static void copy_string(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

bool plait_copy_overwrites(const void *to, const void *from)
{
    size_t lead = ((uintptr_t)to - (uintptr_t)from) % PAGE_BYTES;
    return plait_cpu_is_late_amd() && (lead == 0 || lead >= PLAIT_CACHE_LINE);
}

void plait_copy_vectors(void *to, const void *from, size_t size)
{
    if (size < FEWEST_BYTES || !plait_cpu_is_amd() || plait_best_instructions() < PLAIT_AVX2) {
        memcpy(to, from, size);
    } else if (size >= STRING_BYTES && size <= MOST_BYTES && plait_copy_overwrites(to, from)) {
        copy_string(to, from, size);
    } else if (size <= MOST_BYTES) {
        copy_lines(to, from, size);
    } else {
        plait_copy_past_cache(to, from, size);
        plait_copy_fence();
    }
}

static inline void stream_line(char *to, const char *from)
{
#pragma GCC unroll 4
    for (size_t at = 0; at < PLAIT_CACHE_LINE; at += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
}

/* Partial lines go through the cache: memory takes them far more slowly than whole ones. */
void plait_copy_past_cache(void *to, const void *from, size_t size)
{
    char *target = to;
    const char *source = from;
    size_t at = plait_min(-(size_t)to % PLAIT_CACHE_LINE, size);
    memcpy(target, source, at);
    for (; at + PLAIT_CACHE_LINE <= size; at += PLAIT_CACHE_LINE)
        stream_line(target + at, source + at);
    memcpy(target + at, source + at, size - at);
}

void plait_copy_fence(void)
{
    _mm_sfence();
}

#else

bool plait_copy_overwrites(const void *to, const void *from)
{
    (void)to, (void)from;
    return false;
}

void plait_copy_vectors(void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
}

void plait_copy_past_cache(void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
}

void plait_copy_fence(void)
{
}

#endif
