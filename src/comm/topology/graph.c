/* Graph topologies, in which every rank knows the whole graph. */
#include "base/error.h"
#include "comm/construct/construct.h"
#include "comm/topology/topologies.h"

static int start_of(const int *ends, int node) { return node > 0 ? ends[node - 1] : 0; }

int graph_degree(const struct graph *graph, int node) {
    return graph->ends[node] - start_of(graph->ends, node);
}

const int *graph_neighbors(const struct graph *graph, int node) {
    return graph->edges + start_of(graph->ends, node);
}

static int check_edges(int node_count, const int *ends, const int *edges) {
    for (int node = 0; node < node_count; node++)
        if (ends[node] < start_of(ends, node))
            return error_new(MPI_ERR_ARG, "index[%d] is %d, but must be at least %d", node,
                             ends[node], start_of(ends, node));
    int edge_count = start_of(ends, node_count);
    if (edge_count > 0 && !edges) return error_new(MPI_ERR_ARG, "edges is NULL");
    for (int i = 0; i < edge_count; i++)
        if (edges[i] < 0 || edges[i] >= node_count)
            return error_new(MPI_ERR_RANK, "edges[%d] is %d, but the graph has nodes 0 to %d", i,
                             edges[i], node_count - 1);
    return MPI_SUCCESS;
}

int graph_map(const struct comm *comm, int node_count, const int *ends, const int *edges,
              int *rank) {
    if (node_count > comm->size)
        return error_new(MPI_ERR_ARG, "nnodes is %d, but %s has only %d ranks", node_count,
                         comm_label(comm), comm->size);
    int error = check_edges(node_count, ends, edges);
    if (!error) *rank = comm->rank < node_count ? comm->rank : MPI_UNDEFINED;
    return error;
}

static int attach_graph(struct comm *comm, const int *ends, const int *edges) {
    int node_count = comm->size, edge_count = start_of(ends, node_count);
    struct graph *graph =
        topology_allocate(MPI_GRAPH, sizeof *graph, (int64_t)node_count + edge_count);
    if (!graph) return error_no_memory("a topology");
    graph->node_count = node_count;
    graph->edge_count = edge_count;
    graph->ends = graph->storage;
    graph->edges = graph->storage + node_count;
    topology_copy(graph->ends, node_count, ends, node_count);
    topology_copy(graph->edges, edge_count, edges, edge_count);
    graph->base.source_count = graph->base.destination_count = graph_degree(graph, comm->rank);
    graph->base.sources = graph->base.destinations = graph->edges + start_of(ends, comm->rank);
    comm->topology = &graph->base.object;
    return MPI_SUCCESS;
}

int graph_create(struct comm *parent, int node_count, const int *ends, const int *edges,
                 struct comm **comm) {
    struct comm *made = NULL;
    int rank, error = graph_map(parent, node_count, ends, edges, &rank);
    if (!error) error = comm_split(parent, rank == MPI_UNDEFINED ? MPI_UNDEFINED : 0, rank, &made);
    if (made) error = attach_graph(made, ends, edges);
    return comm_finish(made, error, comm);
}
