/* The vector kernels for x86-64 processors with AVX-512. */
#include "layout/kernel.h"

#if defined(__x86_64__)

#define KERNEL_TARGET __attribute__((target("avx512f,avx512bw,avx512vl")))
#include "layout/vector_kernels.h"

plait_kernel *plait_avx512_kernel_for(enum plait_arithmetic arithmetic, enum plait_number number)
{
    return vector_kernels[number][arithmetic];
}

#endif
