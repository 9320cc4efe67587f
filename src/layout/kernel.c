/* The kernels for any processor, among them those that no vector unit has numbers for. */
#include "layout/kernel.h"

#include "layout/half.h"

#define KERNEL_TARGET
#include "layout/vector_kernels.h"

#define SCALAR_KERNEL(name, type, expression) DEFINE_KERNEL(name, type, "GCC unroll 1", expression)

#define SCALAR_ORDER_KERNELS(number, type)           \
    SCALAR_KERNEL(min_##number, type, b < a ? b : a) \
    SCALAR_KERNEL(max_##number, type, b > a ? b : a)

#define FIELD_KERNELS(number, type)          \
    SCALAR_KERNEL(sum_##number, type, a + b) \
    SCALAR_KERNEL(prod_##number, type, (a * b))

FIELD_KERNELS(u128, __uint128_t)
SCALAR_KERNEL(land_u128, __uint128_t, (a && b))
SCALAR_KERNEL(lor_u128, __uint128_t, a || b)
SCALAR_KERNEL(lxor_u128, __uint128_t, !a != !b)
SCALAR_KERNEL(band_u128, __uint128_t, (a & b))
SCALAR_KERNEL(bor_u128, __uint128_t, a | b)
SCALAR_KERNEL(bxor_u128, __uint128_t, a ^ b)
SCALAR_ORDER_KERNELS(i128, __int128_t)

FIELD_KERNELS(f128, plait_f128)
SCALAR_ORDER_KERNELS(f128, plait_f128)
FIELD_KERNELS(long_double, long double)
SCALAR_ORDER_KERNELS(long_double, long double)

/* C's complex product recovers infinities from NaNs, one element at a time. */
SCALAR_KERNEL(prod_complex_f32, _Complex float, (a * b))
SCALAR_KERNEL(prod_complex_f64, _Complex double, (a * b))
FIELD_KERNELS(complex_f128, plait_complex_f128)
FIELD_KERNELS(complex_long_double, _Complex long double)

/* A float has enough digits that rounding a sum or product twice gives what rounding once would. */
SCALAR_KERNEL(sum_f16, plait_half, plait_half_of(plait_half_to_float(a) + plait_half_to_float(b)))
SCALAR_KERNEL(prod_f16, plait_half, plait_half_of(plait_half_to_float(a) * plait_half_to_float(b)))
SCALAR_KERNEL(min_f16, plait_half, plait_half_to_float(b) < plait_half_to_float(a) ? b : a)
SCALAR_KERNEL(max_f16, plait_half, plait_half_to_float(b) > plait_half_to_float(a) ? b : a)
COMPLEX_SUM(f16)

struct __attribute__((packed)) complex_f16 {
    plait_half real, imaginary;
};

static _Complex float widen(struct complex_f16 number)
{
    return __builtin_complex(plait_half_to_float(number.real),
                             plait_half_to_float(number.imaginary));
}

static struct complex_f16 narrow(_Complex float number)
{
    return (struct complex_f16){plait_half_of(__real__ number), plait_half_of(__imag__ number)};
}

SCALAR_KERNEL(prod_complex_f16, struct complex_f16, narrow(widen(a) * widen(b)))

/* Of equal values, the one with the lower index wins. */
#define PAIR_KERNEL(name, value_type, index_type, beyond)                                          \
    static void name(const void *left, const void *right, void *out, size_t count)                 \
    {                                                                                              \
        struct natural {                                                                           \
            value_type value;                                                                      \
            index_type index;                                                                      \
        };                                                                                         \
        for (size_t at = 0; at < count * sizeof(struct natural); at += sizeof(struct natural)) {   \
            size_t index_at = at + offsetof(struct natural, index);                                \
            struct natural a, b;                                                                   \
            memcpy(&a.value, (const char *)left + at, sizeof a.value);                             \
            memcpy(&b.value, (const char *)right + at, sizeof b.value);                            \
            memcpy(&a.index, (const char *)left + index_at, sizeof a.index);                       \
            memcpy(&b.index, (const char *)right + index_at, sizeof b.index);                      \
            bool take_b = (b.value beyond a.value) | ((b.value == a.value) & (b.index < a.index)); \
            const char *winner = take_b ? right : left;                                            \
            memmove((char *)out + at, winner + at, sizeof a.value);                                \
            memmove((char *)out + index_at, winner + index_at, sizeof a.index);                    \
        }                                                                                          \
    }

#define PAIR_KERNELS(pair, value_type, index_type)        \
    PAIR_KERNEL(minloc_##pair, value_type, index_type, <) \
    PAIR_KERNEL(maxloc_##pair, value_type, index_type, >)

PAIR_KERNELS(i16_i32, int16_t, int32_t)
PAIR_KERNELS(i32_i32, int32_t, int32_t)
PAIR_KERNELS(i64_i32, int64_t, int32_t)
PAIR_KERNELS(f32_i32, float, int32_t)
PAIR_KERNELS(f64_i32, double, int32_t)
PAIR_KERNELS(long_double_i32, long double, int32_t)
PAIR_KERNELS(f32_f32, float, float)
PAIR_KERNELS(f64_f64, double, double)

#define COMPLEX_ROW(number)                                                      \
    {                                                                            \
        [PLAIT_SUM] = sum_complex_##number, [PLAIT_PROD] = prod_complex_##number \
    }
#define PAIR_ROW(pair)                                                 \
    {                                                                  \
        [PLAIT_MINLOC] = minloc_##pair, [PLAIT_MAXLOC] = maxloc_##pair \
    }

static plait_kernel *const scalar_kernels[PLAIT_NUMBERS][PLAIT_ARITHMETICS] = {
    [PLAIT_I128] = INTEGER_ROW(i128, u128),
    [PLAIT_F16] = REAL_ROW(f16),
    [PLAIT_F128] = REAL_ROW(f128),
    [PLAIT_LONG_DOUBLE] = REAL_ROW(long_double),
    [PLAIT_COMPLEX_F16] = COMPLEX_ROW(f16),
    [PLAIT_COMPLEX_F32] = {[PLAIT_PROD] = prod_complex_f32},
    [PLAIT_COMPLEX_F64] = {[PLAIT_PROD] = prod_complex_f64},
    [PLAIT_COMPLEX_F128] = COMPLEX_ROW(f128),
    [PLAIT_COMPLEX_LONG_DOUBLE] = COMPLEX_ROW(long_double),
    [PLAIT_PAIR_I16_I32] = PAIR_ROW(i16_i32),
    [PLAIT_PAIR_I32_I32] = PAIR_ROW(i32_i32),
    [PLAIT_PAIR_I64_I32] = PAIR_ROW(i64_i32),
    [PLAIT_PAIR_F32_I32] = PAIR_ROW(f32_i32),
    [PLAIT_PAIR_F64_I32] = PAIR_ROW(f64_i32),
    [PLAIT_PAIR_LONG_DOUBLE_I32] = PAIR_ROW(long_double_i32),
    [PLAIT_PAIR_F32_F32] = PAIR_ROW(f32_f32),
    [PLAIT_PAIR_F64_F64] = PAIR_ROW(f64_f64),
};

plait_kernel *plait_kernel_for(enum plait_arithmetic arithmetic, enum plait_number number,
                               enum plait_instructions instructions)
{
    if (!vector_kernels[number][arithmetic])
        return scalar_kernels[number][arithmetic];
#if defined(__x86_64__)
    if (instructions >= PLAIT_AVX512)
        return plait_avx512_kernel_for(arithmetic, number);
    if (instructions >= PLAIT_AVX2)
        return plait_avx2_kernel_for(arithmetic, number);
#else
    (void)instructions;
#endif
    return vector_kernels[number][arithmetic];
}
