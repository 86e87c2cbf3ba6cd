/* Finding the members of each color in a large split, without telling every rank of every other.
 *
 * Lists of runs go up a tree of the ranks, and runs that continue each other are joined on the way.
 * Only the colors that a subtree has go back down to it. So a regular split moves a few runs for
 * each color, and at worst a leaf learns of its own color's members. */
#pragma once

#include "core/comm.h"

/* Ranks of one color, evenly spaced, whose keys are evenly spaced too. */
struct split_run {
    int64_t color;
    uint64_t context; /* which the first offers */
    int first, stride, count;
    int key; /* the first's */
    int64_t key_step;
};

/* Sorted by color, and then by rank. */
struct split_runs {
    struct split_run *runs;
    int count;
};

/* On an intracommunicator. `own` is a run of this rank alone. The result has all runs of its color,
 * or none if that is negative. The caller frees result->runs. */
int split_tree_exchange(struct comm *comm, struct split_run own, struct split_runs *result);
