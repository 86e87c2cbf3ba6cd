/* The bytes that a buffer covers, as runs of addresses. */
#pragma once

#include "data/buffer.h"

struct run {
    uintptr_t start, end;
};

static inline bool runs_meet(struct run one, struct run other) {
    return one.start < other.end && other.start < one.end;
}

/* From the lowest byte to the highest, of a buffer that is not empty. */
struct run run_around(const struct buffer *buffer);

/* Starts as all zero. Its owner frees `all`. */
struct runs {
    struct run *all;
    int64_t count;
};

/* Those of the first `bytes` of the packed form, by address. Past MOST_RUNS, some are left out. */
enum { MOST_RUNS = 1 << 20 };
struct runs runs_of(const struct buffer *buffer, int64_t bytes);

/* The lowest run that is in both; empty if there is none. */
struct run runs_first_shared(struct runs one, struct runs other);
