/* The algorithms that selection tables name. To add one, write its builders and give it a row in
 * algorithms.c. */
#pragma once

#include "coll/algorithms/problem.h"

struct algorithm {
    const char *name, *summary;
    int radix;                          /* unless a rule gives another; 0 if it takes none */
    builder *builders[COLL_KIND_COUNT]; /* NULL for the collectives that it does not serve */
};

enum {
    ALGORITHM_TEAM,
    ALGORITHM_KNOMIAL,
    ALGORITHM_RECURSIVE,
    ALGORITHM_HALVING,
    ALGORITHM_DISSEMINATION,
    ALGORITHM_BRUCK,
    ALGORITHM_SCATTER_BRUCK,
    ALGORITHM_SCATTER_RING,
    ALGORITHM_RING,
    ALGORITHM_PAIRWISE,
    ALGORITHM_DIRECT,
    ALGORITHM_OFFLOAD,
    ALGORITHM_COUNT,
};

extern const struct algorithm algorithms[ALGORITHM_COUNT];

static inline void algorithm_build(const struct algorithm *algorithm, struct schedule *schedule,
                                   const struct problem *problem) {
    algorithm->builders[problem->kind](schedule, problem);
}

builder knomial_bcast, knomial_reduce, knomial_allreduce, knomial_gather, knomial_scatter;
builder knomial_allgather; /* for the library's own use */
builder scatter_bruck_bcast, scatter_ring_bcast;
builder recursive_allreduce, recursive_allgather;
builder halving_allreduce, halving_reduce, halving_reduce_scatter;
builder dissemination_barrier, dissemination_scan, dissemination_exscan;
builder bruck_allgather, bruck_alltoall;
builder ring_allgather, pairwise_alltoall;
builder direct_gather, direct_scatter, direct_exchange, direct_reduce_scatter;

/* These two have one way each, so tables do not name them. Remote rank r is peer subgroup.size + r.
 */
struct topology;
void inter_build(struct schedule *schedule, const struct problem *problem, int remote_size);
void neighbor_build(struct schedule *schedule, const struct problem *problem,
                    const struct topology *topology);
int neighbor_receive_order(const struct topology *topology, int turn); /* the block of each turn */
