/* Which ranks of a communicator share a host. Hosts are numbered by their lowest ranks.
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
    int *host_of;       /* by rank */
    int *position_of;   /* by rank: where it is in `ranks` */
    int *ranks;         /* host by host */
    int *starts;        /* by host: where its ranks begin in `ranks`; then `size` */
    int storage[];
};

/* `hosts` has a small number for each rank, equal for ranks that share a host. Free the result with
 * free(). */
int placement_create(const int *hosts, int size, struct placement **created);

static inline int placement_host_size(const struct placement *placement, int host) {
    return placement->starts[host + 1] - placement->starts[host];
}

/* A rank's number among those of its host. */
static inline int placement_seat(const struct placement *placement, int rank) {
    return placement->position_of[rank] - placement->starts[placement->host_of[rank]];
}

/* The ranks that share a host with `rank`. */
static inline struct subgroup placement_host_subgroup(const struct placement *placement, int rank) {
    int host = placement->host_of[rank];
    return (struct subgroup){placement_host_size(placement, host), placement_seat(placement, rank),
                             .ranks = placement->ranks + placement->starts[host]};
}
