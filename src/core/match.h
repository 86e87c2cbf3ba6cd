/* Finding a message's receive, or a receive's message, in constant time however many wait. */
#pragma once

#include "base/list.h"

#include <mpi.h>

struct envelope {
    uint64_t context;
    int32_t source, tag; /* a receive's may be wildcards */
};

/* Which fields of a receive's envelope are wildcards, as bits. */
enum { PATTERN_ANY_SOURCE = 1, PATTERN_ANY_TAG = 2, PATTERN_COUNT = 4 };

static inline int envelope_pattern(struct envelope wanted) {
    return (wanted.source == MPI_ANY_SOURCE ? PATTERN_ANY_SOURCE : 0) |
           (wanted.tag == MPI_ANY_TAG ? PATTERN_ANY_TAG : 0);
}

static inline bool envelope_matches(struct envelope wanted, struct envelope sent) {
    return wanted.context == sent.context &&
           (wanted.source == sent.source || wanted.source == MPI_ANY_SOURCE) &&
           (wanted.tag == sent.tag || wanted.tag == MPI_ANY_TAG);
}
