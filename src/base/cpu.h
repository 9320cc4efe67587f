/* cpu.h - who made this processor, and which vector instructions it has beyond the baseline. */
#pragma once

#include <stdbool.h>

/* Each includes those before it. AVX-512 is that of Ice Lake and Zen 4, with VL, BW and VBMI2: the
 * processors before those slow their clock for it. */
enum plait_instructions { PLAIT_BASELINE, PLAIT_AVX2, PLAIT_AVX512, PLAIT_INSTRUCTIONS_UNKNOWN };

/* The answer so far, and the slow half of plait_best_instructions(). */
extern _Atomic enum plait_instructions plait_known_instructions;
enum plait_instructions plait_detect_instructions(void);

/* Asks on first use. __builtin_cpu_supports() would ask at load, and many times over, although a
 * virtual machine takes microseconds for each answer. */
static inline enum plait_instructions plait_best_instructions(void)
{
    enum plait_instructions known = plait_known_instructions;
    return known != PLAIT_INSTRUCTIONS_UNKNOWN ? known : plait_detect_instructions();
}

enum plait_maker { PLAIT_EARLY_AMD, PLAIT_LATE_AMD, PLAIT_OTHER_MAKER, PLAIT_MAKER_UNKNOWN };

extern _Atomic enum plait_maker plait_known_maker;
enum plait_maker plait_detect_maker(void);

static inline enum plait_maker plait_cpu_maker(void)
{
    enum plait_maker known = plait_known_maker;
    return known != PLAIT_MAKER_UNKNOWN ? known : plait_detect_maker();
}

/* The quickest way from one core to another differs between AMD's caches and others'. */
static inline bool plait_cpu_is_amd(void)
{
    return plait_cpu_maker() <= PLAIT_LATE_AMD;
}

/* And again from Zen 5 on. */
static inline bool plait_cpu_is_late_amd(void)
{
    return plait_cpu_maker() == PLAIT_LATE_AMD;
}
