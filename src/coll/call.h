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
        place *= block.type->extent; /* NOLINT(*NullDereference): only sides with a type */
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

/* What tells the collectives apart. */
struct coll_traits {
    const char *name;
    bool scatters; /* the send side has a block for each peer */
    bool gathers;  /* the receive side has */
    bool rooted, reduces, varies;
};

extern const struct coll_traits coll_traits[COLL_KIND_COUNT];

static inline bool coll_is_neighborly(enum coll_kind kind) {
    return kind >= COLL_NEIGHBOR_ALLGATHER;
}

static inline bool coll_is_reduce_scatter(enum coll_kind kind) {
    return kind == COLL_REDUCE_SCATTER || kind == COLL_REDUCE_SCATTER_BLOCK;
}

struct comm;

/* How many blocks each side of a call has, where it is significant. */
int coll_send_blocks(enum coll_kind kind, const struct comm *comm);
int coll_receive_blocks(enum coll_kind kind, const struct comm *comm);

/* The size by which an algorithm is chosen, so every rank must find the same: that of one block,
 * the mean where blocks vary, and 0 where no rank knows them all. */
int64_t coll_varying_bytes(const struct coll_call *call, const struct comm *comm);

static inline int64_t coll_bytes(const struct coll_call *call, const struct comm *comm) {
    if (unlikely(coll_traits[call->kind].varies)) return coll_varying_bytes(call, comm);
    const struct buffer *block = call->send.first.type ? &call->send.first : &call->receive.first;
    return block->type ? buffer_bytes(block) : 0;
}

/* Copies a call so that it outlives the program's arrays and handles. Release it on failure too. */
int coll_call_keep(struct coll_call *kept, const struct coll_call *call, const struct comm *comm);
void coll_call_release(struct coll_call *kept);

/* All that a call on one rank does. */
void coll_call_copy_own(const struct coll_call *call);
