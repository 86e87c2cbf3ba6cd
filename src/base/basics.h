/* Compiler hints and the arithmetic that every layer uses. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define COLD __attribute__((cold, noinline))
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof *(array))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    CACHE_LINE = 64,
    /* Cores prefetch lines in pairs, so words with different writers are kept two lines apart. */
    LINE_PAIR = 2 * CACHE_LINE,
};

/* 2^64 over the golden ratio: multiplying by it spreads numbers evenly, and loses none. */
#define GOLDEN_RATIO UINT64_C(0x9E3779B97F4A7C15)

static inline int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t divide_up(int64_t n, int64_t unit) { return (n + unit - 1) / unit; }
static inline int64_t round_up(int64_t n, int64_t unit) { return divide_up(n, unit) * unit; }

/* Displacements from MPI_BOTTOM start at a null pointer, where C forbids pointer arithmetic. */
static inline void *address_add(const void *base, int64_t bytes) {
    return (void *)((uintptr_t)base + (uintptr_t)bytes);
}

/* An array of counts or displacements, as given to a procedure or to its large-count form. */
struct integers {
    const void *values;
    bool wide;
};

static inline int64_t integers_at(struct integers array, int64_t index) {
    return array.wide ? ((const int64_t *)array.values)[index] : ((const int *)array.values)[index];
}
