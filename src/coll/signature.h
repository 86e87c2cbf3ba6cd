/* What all ranks' calls of one collective must have in common. Posts and messages carry it, so that
 * a mismatch is an error and not wrong data. */
#pragma once

#include "coll/call.h"
#include "core/wait_description.h"

enum { SIGNATURE_OP_SHIFT = 5, SIGNATURE_ROOT_SHIFT = 9, SIGNATURE_ROOT_LIMIT = 1 << 22 };

/* Values of `bytes`: a rank need not know the others' sizes, or its call has already failed. */
enum { SIGNATURE_NO_SIZE = -1, SIGNATURE_FAILED = -2 };

struct signature {
    /* The collective, operation and root, in the bits of a tag. Allgatherv and reduce_scatter put
     * a digest of their counts in place of the root. */
    int32_t name;
    int64_t bytes;
};

/* The algorithm depends on whether the operation commutes, so the ranks must agree on that. */
enum { SIGNATURE_ORDERED_OP = OP_USER + 1 };

static inline int32_t signature_name(const struct coll_call *call, int root) {
    const struct op *given = call->reduction.op;
    unsigned op = given ? given->code + !given->commutative : 0;
    return (int32_t)((unsigned)root % SIGNATURE_ROOT_LIMIT << SIGNATURE_ROOT_SHIFT |
                     op << SIGNATURE_OP_SHIFT | call->kind);
}

struct signature signature_of(const struct coll_call *call, const struct comm *comm);

/* A quicker way, for a call that a team runs, and whose coll_bytes are known. */
static inline struct signature signature_in_team(const struct coll_call *call,
                                                 const struct comm *comm, int64_t bytes) {
    if (unlikely(coll_traits[call->kind].varies)) return signature_of(call, comm);
    return (struct signature){signature_name(call, call->root), bytes};
}

static inline bool signature_equals(struct signature left, struct signature right) {
    return left.name == right.name && left.bytes == right.bytes;
}

/* Adds the call in words, such as "bcast of 8 bytes with root 0". */
void signature_describe(struct signature signature, struct wait_description *description);

/* The error that names both sides. */
COLD int signature_mismatch(struct signature ours, struct signature theirs, process_t other);

/* The same, where just one block or message is known to differ in size. */
COLD int signature_size_mismatch(struct signature ours, int64_t expected, int64_t sent,
                                 process_t other);
