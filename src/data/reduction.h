/* Reduction operations. They work on packed elements, so collectives see only bytes. */
#pragma once

#include "data/datatype.h"

struct op {
    struct object object;
    bool commutative;
};

/* An operation bound to a datatype. It borrows both: retain them to keep it. */
struct reduction {
    struct op *op;
    struct datatype *type;
    /* Packed data may be cut at any multiple of this many bytes. */
    int64_t unit;
    /* Whether the order and grouping of the operands cannot change a bit of the result. */
    bool exact;
};

/* Fails if the operation is not defined for the type. */
int reduction_init(struct reduction *reduction, struct op *op, struct datatype *type);

/* result = left op right, over `bytes` bytes of packed data. `result` may be either operand, and
 * nothing need be aligned. Only a user operation can fail, for want of memory. */
int reduction_apply(const struct reduction *reduction, void *result, const void *left,
                    const void *right, int64_t bytes);
