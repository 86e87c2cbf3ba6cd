/* Fortran sentinels that MPICH's Fortran library has passed on as data, because they are another
 * object's copy. tools/redirect/sentinels.h tells how they are found. */
#pragma once

#include "../../tools/redirect/sentinels.h"
#include "base/basics.h"

#include <mpi.h>
#include <stdatomic.h>

/* NULL in a process without Fortran. */
extern _Atomic(const struct sentinel_copies *) sentinel_copies
    __attribute__((visibility("hidden")));

bool sentinel_has_copy_at(enum sentinel sentinel, const void *address);
void *sentinel_buffer_among_copies(const void *buffer);

static inline bool sentinel_is(enum sentinel sentinel, const void *address) {
    return unlikely(sentinel_copies) && sentinel_has_copy_at(sentinel, address);
}

/* Each gives the standard ABI's constant for a sentinel, and any other argument as it is. */

static inline void *sentinel_buffer(const void *buffer) {
    return unlikely(sentinel_copies) ? sentinel_buffer_among_copies(buffer) : (void *)buffer;
}

static inline int *sentinel_weights(const int *weights) {
    if (sentinel_is(SENTINEL_UNWEIGHTED, weights)) return MPI_UNWEIGHTED;
    return sentinel_is(SENTINEL_WEIGHTS_EMPTY, weights) ? MPI_WEIGHTS_EMPTY : (int *)weights;
}

static inline int *sentinel_error_codes(int *codes) {
    return sentinel_is(SENTINEL_ERRCODES_IGNORE, codes) ? MPI_ERRCODES_IGNORE : codes;
}

/* Runs the mpirinitf_ that this library's has hidden from the code at `caller`, if there is one. */
void sentinels_initialize_for(const void *caller);
