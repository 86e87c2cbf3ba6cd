/* Each post says which call its writer is making, so that a mismatch is an error and not wrong
 * data: 40 bits of size, 12 of root, 6 of operation and 6 of collective. Allgatherv and
 * reduce_scatter put a digest of their counts in place of the root. */
#pragma once

#include "coll/call.h"

enum { SIGNATURE_OP_SHIFT = 6, SIGNATURE_ROOT_SHIFT = 12, SIGNATURE_BYTES_SHIFT = 24 };
enum { SIGNATURE_ROOT_LIMIT = 1 << (SIGNATURE_BYTES_SHIFT - SIGNATURE_ROOT_SHIFT) };

static inline uint64_t signature_of(enum coll_kind kind, enum op_code op, int root, int64_t bytes) {
    return (uint64_t)bytes << SIGNATURE_BYTES_SHIFT | (uint64_t)root << SIGNATURE_ROOT_SHIFT |
           (uint64_t)op << SIGNATURE_OP_SHIFT | kind;
}

static inline int64_t signature_bytes(uint64_t signature) {
    return (int64_t)(signature >> SIGNATURE_BYTES_SHIFT);
}

COLD int signature_size_mismatch(int64_t our_bytes, int64_t their_bytes, int their_world_rank);
COLD int signature_mismatch(uint64_t ours, uint64_t theirs, int their_world_rank);
