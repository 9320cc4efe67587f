/* compiler.h - hints for the compiler and the processor. */
#pragma once

#include <stddef.h>

#define plait_likely(condition) __builtin_expect(!!(condition), 1)
#define plait_unlikely(condition) __builtin_expect(!!(condition), 0)

#define PLAIT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define PLAIT_COLD __attribute__((cold, noinline))
#define PLAIT_NOINLINE __attribute__((noinline))
/* On the declaration of a variable, saves an instruction at each use. */
#define PLAIT_HIDDEN __attribute__((visibility("hidden")))
#define PLAIT_ALWAYS_INLINE static inline __attribute__((always_inline))

#define PLAIT_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* Whether an array that came from outside has a NUL. */
#define PLAIT_HOLDS_TEXT(array) (__builtin_memchr(array, 0, sizeof(array)) != NULL)
#define PLAIT_CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

enum { PLAIT_CACHE_LINE = 64 };

static inline size_t plait_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t plait_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t plait_round_up(size_t value, size_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* Start to take a line away from other cores, so that a later store to it need not wait. */
static inline void plait_prefetch_for_writing(const void *address)
{
#if defined(__x86_64__)
    __asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Call in each turn of a spin loop. */
static inline void plait_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* The same for about 12 cycles a tick, where x86's pause takes 65 to 140. No later load starts
 * before the end. */
static inline void plait_cpu_relax_for(unsigned ticks)
{
#if defined(__x86_64__)
    for (unsigned long delay = 1; ticks > 0; ticks--)
        __asm__ volatile(".rept 4; imul %0, %0; .endr" : "+r"(delay));
    __builtin_ia32_lfence();
#else
    (void)ticks;
    plait_cpu_relax();
#endif
}
