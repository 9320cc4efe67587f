#include "base/cpu.h"

_Atomic enum plait_instructions plait_known_instructions = PLAIT_INSTRUCTIONS_UNKNOWN;
_Atomic enum plait_maker plait_known_maker = PLAIT_MAKER_UNKNOWN;

#if defined(__x86_64__)
#include <cpuid.h>

static enum plait_instructions best_instructions(void)
{
    enum { AVX_STATE = 0x06, AVX512_STATE = 0xe6 };
    const unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512VL;
    unsigned eax, ebx, ecx, edx, saved;
    __cpuid(1, eax, ebx, ecx, edx);
    if (!(ecx & bit_OSXSAVE))
        return PLAIT_BASELINE;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
    if ((saved & AVX_STATE) != AVX_STATE)
        return PLAIT_BASELINE;
    __cpuid_count(7, 0, eax, ebx, ecx, edx);
    if (!(ebx & bit_AVX2))
        return PLAIT_BASELINE;
    bool has_avx512 = (ebx & avx512) == avx512 && (ecx & bit_AVX512VBMI2);
    return has_avx512 && (saved & AVX512_STATE) == AVX512_STATE ? PLAIT_AVX512 : PLAIT_AVX2;
}

static enum plait_maker maker_of_cpu(void)
{
    enum { ZEN_5_FAMILY = 0x1a };
    unsigned signature = 0, eax, ebx, ecx, edx;
    __get_cpuid_max(0, &signature);
    if (signature != signature_AMD_ebx)
        return PLAIT_OTHER_MAKER;
    __cpuid(1, eax, ebx, ecx, edx);
    unsigned family = (eax >> 8 & 0xf) + (eax >> 20 & 0xff);
    return family >= ZEN_5_FAMILY ? PLAIT_LATE_AMD : PLAIT_EARLY_AMD;
}

#else

static enum plait_instructions best_instructions(void)
{
    return PLAIT_BASELINE;
}

static enum plait_maker maker_of_cpu(void)
{
    return PLAIT_OTHER_MAKER;
}

#endif

enum plait_instructions plait_detect_instructions(void)
{
    enum plait_instructions best = best_instructions();
    plait_known_instructions = best;
    return best;
}

enum plait_maker plait_detect_maker(void)
{
    enum plait_maker maker = maker_of_cpu();
    plait_known_maker = maker;
    return maker;
}
