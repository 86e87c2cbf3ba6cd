/* The C types behind the formats that standard C lacks. */
#pragma once

#include <float.h>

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

/* x87 numbers fill 10 of a long double's 16 bytes. */
enum { EXTENDED_BYTES = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double) };
