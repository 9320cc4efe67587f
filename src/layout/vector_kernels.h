/* vector_kernels.h - the kernels that vectorise, compiled once for each instruction set.
 *
 * The file that includes this first defines KERNEL_TARGET, the attribute that selects the set. */
#pragma once

#include <stdint.h>

#include "layout/kernel.h"

/* `expression` combines the elements `a` and `b`, of the left and the right. */
#define DEFINE_KERNEL(name, type, pragma, expression)                                            \
    KERNEL_TARGET static void name(const void *left, const void *right, void *out, size_t count) \
    {                                                                                            \
        struct __attribute__((packed, may_alias)) unaligned {                                    \
            type number;                                                                         \
        };                                                                                       \
        _Pragma(pragma) for (size_t i = 0; i < count; i++)                                       \
        {                                                                                        \
            type a = ((const struct unaligned *)left)[i].number;                                 \
            type b = ((const struct unaligned *)right)[i].number;                                \
            ((struct unaligned *)out)[i].number = (expression);                                  \
        }                                                                                        \
    }

#define VECTOR_KERNEL(name, type, expression) DEFINE_KERNEL(name, type, "omp simd", expression)

#define ORDER_KERNELS(number, type)                  \
    VECTOR_KERNEL(min_##number, type, b < a ? b : a) \
    VECTOR_KERNEL(max_##number, type, b > a ? b : a)

/* Signed numbers share these, which is how they wrap. The 1U keeps a narrow product unsigned. */
#define UNSIGNED_KERNELS(number, type)                      \
    VECTOR_KERNEL(sum_##number, type, a + b)                \
    VECTOR_KERNEL(prod_##number, type, 1U * a * b)          \
    VECTOR_KERNEL(land_##number, type, (a != 0) & (b != 0)) \
    VECTOR_KERNEL(lor_##number, type, (a | b) != 0)         \
    VECTOR_KERNEL(lxor_##number, type, (a != 0) ^ (b != 0)) \
    VECTOR_KERNEL(band_##number, type, (a & b))             \
    VECTOR_KERNEL(bor_##number, type, a | b)                \
    VECTOR_KERNEL(bxor_##number, type, a ^ b)

#define REAL_KERNELS(number, type)              \
    VECTOR_KERNEL(sum_##number, type, a + b)    \
    VECTOR_KERNEL(prod_##number, type, (a * b)) \
    ORDER_KERNELS(number, type)

#define COMPLEX_SUM(number)                                                                        \
    static void sum_complex_##number(const void *left, const void *right, void *out, size_t count) \
    {                                                                                              \
        sum_##number(left, right, out, 2 * count);                                                 \
    }

#define INTEGER_ROW(number, same_bits)                                                           \
    {                                                                                            \
        [PLAIT_SUM] = sum_##same_bits, [PLAIT_PROD] = prod_##same_bits,                          \
        [PLAIT_MIN] = min_##number, [PLAIT_MAX] = max_##number, [PLAIT_BAND] = band_##same_bits, \
        [PLAIT_BOR] = bor_##same_bits, [PLAIT_BXOR] = bxor_##same_bits,                          \
        [PLAIT_LAND] = land_##same_bits, [PLAIT_LOR] = lor_##same_bits,                          \
        [PLAIT_LXOR] = lxor_##same_bits,                                                         \
    }

#define REAL_ROW(number)                                                                      \
    {                                                                                         \
        [PLAIT_SUM] = sum_##number, [PLAIT_PROD] = prod_##number, [PLAIT_MIN] = min_##number, \
        [PLAIT_MAX] = max_##number,                                                           \
    }

UNSIGNED_KERNELS(u8, uint8_t)
UNSIGNED_KERNELS(u16, uint16_t)
UNSIGNED_KERNELS(u32, uint32_t)
UNSIGNED_KERNELS(u64, uint64_t)
ORDER_KERNELS(u8, uint8_t)
ORDER_KERNELS(u16, uint16_t)
ORDER_KERNELS(u32, uint32_t)
ORDER_KERNELS(u64, uint64_t)
ORDER_KERNELS(i8, int8_t)
ORDER_KERNELS(i16, int16_t)
ORDER_KERNELS(i32, int32_t)
ORDER_KERNELS(i64, int64_t)
REAL_KERNELS(f32, float)
REAL_KERNELS(f64, double)
COMPLEX_SUM(f32)
COMPLEX_SUM(f64)

static plait_kernel *const vector_kernels[PLAIT_NUMBERS][PLAIT_ARITHMETICS] = {
    [PLAIT_I8] = INTEGER_ROW(i8, u8),
    [PLAIT_I16] = INTEGER_ROW(i16, u16),
    [PLAIT_I32] = INTEGER_ROW(i32, u32),
    [PLAIT_I64] = INTEGER_ROW(i64, u64),
    [PLAIT_U8] = INTEGER_ROW(u8, u8),
    [PLAIT_U16] = INTEGER_ROW(u16, u16),
    [PLAIT_U32] = INTEGER_ROW(u32, u32),
    [PLAIT_U64] = INTEGER_ROW(u64, u64),
    [PLAIT_F32] = REAL_ROW(f32),
    [PLAIT_F64] = REAL_ROW(f64),
    [PLAIT_COMPLEX_F32] = {[PLAIT_SUM] = sum_complex_f32},
    [PLAIT_COMPLEX_F64] = {[PLAIT_SUM] = sum_complex_f64},
};

plait_kernel *plait_avx2_kernel_for(enum plait_arithmetic arithmetic, enum plait_number number);
plait_kernel *plait_avx512_kernel_for(enum plait_arithmetic arithmetic, enum plait_number number);
