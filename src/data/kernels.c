#include "data/kernels.h"

#include "data/numbers.h"
#include "data/vector.h"

#include <string.h>

/* The operations. Integers add and multiply as unsigned, which wraps, and which gives signed types
 * the right bits too. `1u *` keeps short operands from being promoted to signed. */
#define SUM(a, b) ((a) + (b))
#define PROD(a, b) (1u * (a) * (b))
#define MIN(a, b) ((b) < (a) ? (b) : (a))
#define MAX(a, b) ((b) > (a) ? (b) : (a))
#define BAND(a, b) ((a) & (b))
#define BOR(a, b) ((a) | (b))
#define BXOR(a, b) ((a) ^ (b))
#define LAND(a, b) (((a) != 0) & ((b) != 0))
#define LOR(a, b) (((a) | (b)) != 0)
#define LXOR(a, b) (((a) != 0) ^ ((b) != 0))

/* Of two NaNs, hardware keeps the first, but a compiler may swap the operands in one loop and not
 * in another. So a NaN on the left meets zero, and the result's bits do not depend on the order. */
#define UNLESS_NAN(a, b) (__builtin_isnan(a) ? 0 : (b))
#define REAL_SUM(a, b) ((a) + UNLESS_NAN(a, b))
#define REAL_PROD(a, b) ((a)*UNLESS_NAN(a, b))

#define BFLOAT_SUM(a, b) bfloat_round(REAL_SUM(bfloat_widen(a), bfloat_widen(b)))
#define BFLOAT_PROD(a, b) bfloat_round(REAL_PROD(bfloat_widen(a), bfloat_widen(b)))
#define BFLOAT_MIN(a, b) (bfloat_widen(b) < bfloat_widen(a) ? (b) : (a))
#define BFLOAT_MAX(a, b) (bfloat_widen(b) > bfloat_widen(a) ? (b) : (a))

#define KERNEL_HEAD(name)                                                                          \
    static int name(const struct reduction *reduction __attribute__((unused)), void *result,       \
                    const void *left, const void *right, int64_t bytes)

#define VECTOR_KERNEL(target, name, type, OPERATION)                                               \
    target KERNEL_HEAD(name) {                                                                     \
        typedef type element UNALIGNED;                                                            \
        size_t count = (size_t)bytes / sizeof(element);                                            \
        VECTORISED for (size_t i = 0; i < count; i++) {                                            \
            type a = ((const element *)left)[i], b = ((const element *)right)[i];                  \
            ((element *)result)[i] = OPERATION(a, b);                                              \
        }                                                                                          \
        return MPI_SUCCESS;                                                                        \
    }

/* For types that no vector unit handles. The last `padding` bytes of every 16 hold no value; they
 * are zeroed, so that equal results have equal bytes. */
#define SCALAR_KERNEL(name, type, OPERATION, padding)                                              \
    KERNEL_HEAD(name) {                                                                            \
        typedef type element UNALIGNED;                                                            \
        for (size_t i = 0; i < (size_t)bytes / sizeof(element); i++) {                             \
            type a = ((const element *)left)[i], b = ((const element *)right)[i];                  \
            ((element *)result)[i] = OPERATION(a, b);                                              \
        }                                                                                          \
        for (int64_t end = 16; (padding) && end <= bytes; end += 16)                               \
            memset((char *)result + end - (padding), 0, padding);                                  \
        return MPI_SUCCESS;                                                                        \
    }

enum { EXTENDED_PADDING = sizeof(long double) - EXTENDED_BYTES };

#define TIMES(a, b) ((a) * (b))

#define SCALAR_REAL_KERNELS(name, type, complex_type, padding)                                     \
    SCALAR_KERNEL(sum_##name, type, SUM, padding)                                                  \
    SCALAR_KERNEL(prod_##name, type, TIMES, padding)                                               \
    SCALAR_KERNEL(min_##name, type, MIN, padding)                                                  \
    SCALAR_KERNEL(max_##name, type, MAX, padding)                                                  \
    SCALAR_KERNEL(prod_complex_##name, complex_type, TIMES, padding)

IF_HALF(SCALAR_REAL_KERNELS(half, _Float16, _Complex _Float16, 0))
SCALAR_REAL_KERNELS(extended, long double, _Complex long double, EXTENDED_PADDING)
SCALAR_REAL_KERNELS(quad, quad, complex_quad, 0)
SCALAR_KERNEL(sum_bfloat, bfloat, BFLOAT_SUM, 0)
SCALAR_KERNEL(prod_bfloat, bfloat, BFLOAT_PROD, 0)
SCALAR_KERNEL(min_bfloat, bfloat, BFLOAT_MIN, 0)
SCALAR_KERNEL(max_bfloat, bfloat, BFLOAT_MAX, 0)
SCALAR_KERNEL(prod_complex_float, _Complex float, TIMES, 0)
SCALAR_KERNEL(prod_complex_double, _Complex double, TIMES, 0)
SCALAR_KERNEL(sum_128, uint128, SUM, 0)
SCALAR_KERNEL(prod_128, uint128, PROD, 0)
SCALAR_KERNEL(min_int128, int128, MIN, 0)
SCALAR_KERNEL(max_int128, int128, MAX, 0)
SCALAR_KERNEL(land_128, uint128, LAND, 0)
SCALAR_KERNEL(lor_128, uint128, LOR, 0)
SCALAR_KERNEL(lxor_128, uint128, LXOR, 0)

#define INTEGER_KERNELS(target, level, bits)                                                       \
    VECTOR_KERNEL(target, sum_##bits##level, uint##bits##_t, SUM)                                  \
    VECTOR_KERNEL(target, prod_##bits##level, uint##bits##_t, PROD)                                \
    VECTOR_KERNEL(target, min_int##bits##level, int##bits##_t, MIN)                                \
    VECTOR_KERNEL(target, max_int##bits##level, int##bits##_t, MAX)                                \
    VECTOR_KERNEL(target, min_uint##bits##level, uint##bits##_t, MIN)                              \
    VECTOR_KERNEL(target, max_uint##bits##level, uint##bits##_t, MAX)                              \
    VECTOR_KERNEL(target, land_##bits##level, uint##bits##_t, LAND)                                \
    VECTOR_KERNEL(target, lor_##bits##level, uint##bits##_t, LOR)                                  \
    VECTOR_KERNEL(target, lxor_##bits##level, uint##bits##_t, LXOR)

#define REAL_KERNELS(target, level, type)                                                          \
    VECTOR_KERNEL(target, sum_##type##level, type, REAL_SUM)                                       \
    VECTOR_KERNEL(target, prod_##type##level, type, REAL_PROD)                                     \
    VECTOR_KERNEL(target, min_##type##level, type, MIN)                                            \
    VECTOR_KERNEL(target, max_##type##level, type, MAX)

#define BITWISE_OPS(level) [OP_BAND] = band##level, [OP_BOR] = bor##level, [OP_BXOR] = bxor##level
#define LOGICAL_OPS(name) [OP_LAND] = land_##name, [OP_LOR] = lor_##name, [OP_LXOR] = lxor_##name
#define ARITHMETIC_OPS(name) [OP_SUM] = sum_##name, [OP_PROD] = prod_##name
#define ORDER_OPS(name) [OP_MIN] = min_##name, [OP_MAX] = max_##name

/* `name` is the number of bits, followed by the level if such integers have vector kernels. */
#define INTEGER_ROW(sign, name, level)                                                             \
    { ARITHMETIC_OPS(name), ORDER_OPS(sign##name), LOGICAL_OPS(name), BITWISE_OPS(level) }

#define INTEGER_ROWS(bits, level)                                                                  \
    [FORMAT_INT##bits] = INTEGER_ROW(int, bits##level, level),                                     \
    [FORMAT_UINT##bits] = INTEGER_ROW(uint, bits##level, level),                                   \
    [FORMAT_LOGICAL##bits] = {LOGICAL_OPS(bits##level)}

/* Complex numbers add as their parts do. */
#define REAL_ROWS(FORMAT, name, level)                                                             \
    [FORMAT_##FORMAT] = {ARITHMETIC_OPS(name##level), ORDER_OPS(name##level)},                     \
    [FORMAT_COMPLEX_##FORMAT] = {[OP_SUM] = sum_##name##level, [OP_PROD] = prod_complex_##name}

#define DEFINE_LEVEL(target, level)                                                                \
    VECTOR_KERNEL(target, band##level, uint8_t, BAND)                                              \
    VECTOR_KERNEL(target, bor##level, uint8_t, BOR)                                                \
    VECTOR_KERNEL(target, bxor##level, uint8_t, BXOR)                                              \
    INTEGER_KERNELS(target, level, 8)                                                              \
    INTEGER_KERNELS(target, level, 16)                                                             \
    INTEGER_KERNELS(target, level, 32)                                                             \
    INTEGER_KERNELS(target, level, 64)                                                             \
    REAL_KERNELS(target, level, float)                                                             \
    REAL_KERNELS(target, level, double)                                                            \
    static kernel_table table##level = {                                                           \
        [FORMAT_BYTE] = {BITWISE_OPS(level)},                                                      \
        [FORMAT_INT128] = INTEGER_ROW(int, 128, level),                                            \
        [FORMAT_LOGICAL128] = {LOGICAL_OPS(128)},                                                  \
        [FORMAT_BFLOAT] = {ARITHMETIC_OPS(bfloat), ORDER_OPS(bfloat)},                             \
        [FORMAT_PAIR] = {[OP_MINLOC] = locate_extremes, [OP_MAXLOC] = locate_extremes},            \
        INTEGER_ROWS(8, level),                                                                    \
        INTEGER_ROWS(16, level),                                                                   \
        INTEGER_ROWS(32, level),                                                                   \
        INTEGER_ROWS(64, level),                                                                   \
        REAL_ROWS(FLOAT, float, level),                                                            \
        REAL_ROWS(DOUBLE, double, level),                                                          \
        REAL_ROWS(EXTENDED, extended, ),                                                           \
        REAL_ROWS(QUAD, quad, ),                                                                   \
        IF_HALF(REAL_ROWS(HALF, half, ))};

DEFINE_LEVEL(, _portable)

#ifdef __x86_64__
DEFINE_LEVEL(TARGET_AVX2, _avx2)
DEFINE_LEVEL(TARGET_AVX512, _avx512)
kernel_table *const kernel_tables[] = {&table_portable, &table_avx2, &table_avx512};
#else
kernel_table *const kernel_tables[] = {&table_portable};
#endif
