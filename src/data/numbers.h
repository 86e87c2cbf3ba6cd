/* The C types behind the formats that standard C lacks. */
#pragma once

#include <float.h>
#include <stdint.h>

typedef __int128 int128;
typedef unsigned __int128 uint128;

typedef float quad __attribute__((mode(TF)));
typedef _Complex float complex_quad __attribute__((mode(TC)));

/* Under a compiler without binary16, MPI_REAL2 can be sent but not reduced. */
#ifdef __FLT16_MAX__
#define IF_HALF(...) __VA_ARGS__
#else
#define IF_HALF(...)
#endif

/* A bfloat16 is the upper half of a float. */
typedef uint16_t bfloat;

union float_bits {
    float value;
    uint32_t bits;
};

static inline float bfloat_widen(bfloat number) {
    return (union float_bits){.bits = (uint32_t)number << 16}.value;
}

/* To the nearest, and ties to even. A NaN that comes of two bfloats has no lower half to carry. */
static inline bfloat bfloat_round(float number) {
    uint32_t bits = (union float_bits){.value = number}.bits;
    return (bfloat)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* x87 numbers fill 10 of a long double's 16 bytes. */
enum { EXTENDED_BYTES = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double) };
