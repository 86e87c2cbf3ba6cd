/* One collective call, described the same way for every algorithm and call form. */
#pragma once

#include "data/buffer.h"
#include "data/reduction.h"

enum coll_kind {
    COLL_BARRIER,
    COLL_BCAST,
    COLL_GATHER,
    COLL_GATHERV,
    COLL_SCATTER,
    COLL_SCATTERV,
    COLL_ALLGATHER,
    COLL_ALLGATHERV,
    COLL_ALLTOALL,
    COLL_ALLTOALLV,
    COLL_ALLTOALLW,
    COLL_REDUCE,
    COLL_ALLREDUCE,
    COLL_REDUCE_SCATTER,
    COLL_REDUCE_SCATTER_BLOCK,
    COLL_SCAN,
    COLL_EXSCAN,
    COLL_NEIGHBOR_ALLGATHER,
    COLL_NEIGHBOR_ALLGATHERV,
    COLL_NEIGHBOR_ALLTOALL,
    COLL_NEIGHBOR_ALLTOALLV,
    COLL_NEIGHBOR_ALLTOALLW,
    COLL_KIND_COUNT,
};

/* One side of a call: a single buffer, or one block for each peer. */
struct blocks {
    struct buffer first; /* the only block, or the first of equal ones laid end to end */
    const struct varying_blocks *varying; /* NULL unless this is a v or w form */
};

struct varying_blocks {
    struct integers counts;
    struct integers displacements; /* in extents, or in bytes where there are `types` */
    struct datatype **types;
};

static inline struct buffer blocks_at(const struct blocks *blocks, int index) {
    struct buffer block = blocks->first;
    const struct varying_blocks *varying = blocks->varying;
    int64_t place = index * block.count;
    if (varying) {
        block.count = integers_at(varying->counts, index);
        place = integers_at(varying->displacements, index);
    }
    if (varying && varying->types)
        block.type = varying->types[index];
    else
        place *= block.type->extent;
    block.base = address_add(block.base, place);
    return block;
}

/* MPI_IN_PLACE is already resolved: the missing side describes the data where it lies, so the two
 * sides may overlap. A side that means nothing on this rank is zero. A broadcast uses `receive`
 * on every rank. A reduce-scatter's `send` has one block for each rank. */
struct coll_call {
    enum coll_kind kind;
    int root;
    bool in_place;
    struct blocks send, receive;
    struct reduction reduction;
};

/* A binary reduction tree, as its leaves from left to right: push the member's data, then replace
 * the top two values with (lower op upper) `merges` times. */
struct tree_leaf {
    int member, merges;
};
