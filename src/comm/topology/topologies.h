/* Virtual topologies: grids, graphs and distributed graphs. Ranks are never reordered. */
#pragma once

#include "core/info.h"
#include "core/topology.h"

/* Each kind begins with a struct topology, and its arrays lie in its `storage`. */

struct grid {
    struct topology base;
    int dimension_count;
    int *extents, *periods;
    int storage[];
};

struct graph {
    struct topology base;
    int node_count, edge_count;
    int *ends; /* where each node's edges end */
    int *edges;
    int storage[];
};

struct distributed_graph {
    struct topology base;
    bool is_weighted;
    int *source_weights, *destination_weights;
    int storage[];
};

/* Zeroed, with room for `integers` in its storage. NULL if memory is short. */
void *topology_allocate(int kind, size_t struct_bytes, int64_t integers);

/* Fails unless the communicator has a topology of this kind. */
int topology_check_kind(const struct comm *comm, int kind);

/* Copies as many of `count` integers as fit `room`. */
void topology_copy(int *to, int room, const int *from, int count);

/* Fills the zeros of `extents` with the most even factors of what the others leave of `size`. */
int grid_balance(int size, int dimension_count, int *extents);

int grid_map(const struct comm *comm, int dimension_count, const int *extents, int *rank);
int grid_create(struct comm *parent, int dimension_count, const int *extents, const int *periods,
                struct comm **comm);
int grid_slice(struct comm *parent, const int *is_kept, struct comm **comm);
int grid_coordinates(const struct comm *comm, int rank, int room, int *coordinates);
int grid_rank(const struct comm *comm, const int *coordinates, int *rank);
int grid_shift(const struct comm *comm, int dimension, int distance, int *source, int *destination);

int graph_map(const struct comm *comm, int node_count, const int *ends, const int *edges,
              int *rank);
int graph_create(struct comm *parent, int node_count, const int *ends, const int *edges,
                 struct comm **comm);
int graph_degree(const struct graph *graph, int node);
const int *graph_neighbors(const struct graph *graph, int node);

/* Ranks at one end of some edges, and those edges' weights or MPI_UNWEIGHTED. */
struct edge_ends {
    int count;
    const int *ranks, *weights;
};

int distributed_graph_create_adjacent(struct comm *parent, struct edge_ends sources,
                                      struct edge_ends destinations, const struct info *hints,
                                      struct comm **comm);

/* Edges between any ranks: `degrees[i]` of them lead from `sources[i]`. */
struct edge_list {
    int source_count;
    const int *sources, *degrees, *destinations, *weights;
};

int distributed_graph_create(struct comm *parent, struct edge_list list, const struct info *hints,
                             struct comm **comm);

/* Copies up to `room` of this rank's sources or destinations, with their weights if wanted. */
int distributed_graph_read(const struct comm *comm, bool is_outgoing, int room, int *ranks,
                           int *weights);

static inline const struct grid *comm_grid(const struct comm *comm) {
    return (const struct grid *)comm->topology;
}

static inline const struct graph *comm_whole_graph(const struct comm *comm) {
    return (const struct graph *)comm->topology;
}

static inline const struct distributed_graph *comm_distributed_graph(const struct comm *comm) {
    return (const struct distributed_graph *)comm->topology;
}
