/* Which ranks of a communicator share a host. Hosts are numbered by their lowest ranks. A rank's
 * position is its place when all are listed host by host.
 *
 * This fixes the communicator's reduction tree: the tree over its hosts, with each leaf replaced by
 * the tree over that host's ranks. */
#pragma once

#include "coll/algorithms/problem.h"

struct placement {
    int size, host_count;
    int per_host;       /* the most ranks that any host has */
    bool is_in_order;   /* each host's ranks are consecutive */
    bool has_rank_tree; /* the reduction tree is the plain one over rank order */
    /* By rank and by position. NULL if the ranks are in order, or are dealt round the hosts. */
    int *positions, *ranks;
    int starts[]; /* by host: its first position; then `size` */
};

/* `hosts` has a small number for each rank, equal for ranks that share a host. Free the result with
 * free(). */
int placement_create(const int *hosts, int size, struct placement **created);

/* The group keeps it, for all its communicators. */
struct group;
int placement_of_group(struct group *group, const struct placement **found);

int placement_host_of(const struct placement *placement, int rank);
int placement_position(const struct placement *placement, int rank);
int placement_rank_at(const struct placement *placement, int position);

static inline int placement_host_size(const struct placement *placement, int host) {
    return placement->starts[host + 1] - placement->starts[host];
}

/* A rank's number among those of its host. */
static inline int placement_seat(const struct placement *placement, int rank) {
    return placement_position(placement, rank) -
           placement->starts[placement_host_of(placement, rank)];
}

static inline int placement_rank_on(const struct placement *placement, int host, int seat) {
    return placement_rank_at(placement, placement->starts[host] + seat);
}

/* The ranks that share a host with `rank`. Lists them in `ranks`. */
struct subgroup placement_host_subgroup(const struct placement *placement, int rank, int *ranks);
