/* Fortran sentinels that MPICH's Fortran library has passed on as data, because they are another
 * object's copy. */
#pragma once

#include "foreign/sentinel_copies.h"

#include <mpi.h>

void *sentinel_buffer_among_copies(const void *buffer);

/* Each gives the standard ABI's constant for a sentinel, and any other argument as it is. */

static inline void *sentinel_translate_buffer(const void *buffer) {
    return unlikely(sentinel_copies) ? sentinel_buffer_among_copies(buffer) : (void *)buffer;
}

static inline int *sentinel_translate_weights(const int *weights) {
    if (sentinel_is(SENTINEL_UNWEIGHTED, weights)) return MPI_UNWEIGHTED;
    return sentinel_is(SENTINEL_WEIGHTS_EMPTY, weights) ? MPI_WEIGHTS_EMPTY : (int *)weights;
}

static inline int *sentinel_translate_codes(int *codes) {
    return sentinel_is(SENTINEL_ERRCODES_IGNORE, codes) ? MPI_ERRCODES_IGNORE : codes;
}

/* Runs the mpirinitf_ that this library's has hidden from the code at `caller`, if there is one. */
void sentinels_initialize_for(const void *caller);
