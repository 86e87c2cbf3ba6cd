/* Assertions and seeded random numbers, for tests with or without MPI. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* Exits, which under mpiexec ends the whole job. */
#define FAIL(...)                                                                                  \
    (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__),                 \
     fputc('\n', stderr), fflush(stdout), _Exit(1))

/* The exit code of a test that cannot run here. CTest counts it as neither a pass nor a failure. */
enum { TEST_SKIPPED = 77 };

#define EXPECT(condition) ((condition) ? (void)0 : FAIL("expected %s", #condition))

#define EXPECT_EQUAL(actual, expected)                                                             \
    expect_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)

static inline void expect_equal(long long actual, long long expected, const char *text,
                                const char *file, int line) {
    if (actual == expected) return;
    fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, text, actual, expected);
    _Exit(1);
}

/* Zeroed, and never NULL. */
static inline void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    EXPECT(memory);
    return memory;
}

/* SplitMix64. Ranks that start from one state draw the same numbers. */
static inline uint64_t random_next(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

/* From `low` to `high`, both included. */
static inline int random_between(uint64_t *state, int low, int high) {
    EXPECT(low <= high);
    return low + (int)(random_next(state) % (uint64_t)((int64_t)high - low + 1));
}

/* Fixed, unless TEST_SEED asks for other cases. */
static inline uint64_t random_seed(void) {
    const char *seed = getenv("TEST_SEED");
    return seed ? strtoull(seed, NULL, 0) : 1;
}
