/* Distributed graph topologies, in which a rank knows only its own edges. */
#include "base/error.h"
#include "coll/coll.h"
#include "comm/construct/construct.h"
#include "comm/topology/topologies.h"

#include <limits.h>
#include <stdlib.h>

static int check_ranks(const char *name, const int *ranks, int64_t count, const struct comm *comm) {
    if (count > 0 && !ranks) return error_new(MPI_ERR_ARG, "%s is NULL", name);
    for (int64_t i = 0; i < count; i++)
        if (ranks[i] < 0 || ranks[i] >= comm->size)
            return error_new(MPI_ERR_RANK, "%s[%lld] is %d, but %s has ranks 0 to %d", name,
                             (long long)i, ranks[i], comm_label(comm), comm->size - 1);
    return MPI_SUCCESS;
}

static int check_weights_present(const char *name, const int *weights, int64_t count) {
    if (count == 0 || (weights && weights != MPI_WEIGHTS_EMPTY)) return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "%s is %s, but needs %lld elements", name,
                     weights ? "MPI_WEIGHTS_EMPTY" : "NULL", (long long)count);
}

static int check_weights(const char *name, const int *weights, int64_t count) {
    if (weights == MPI_UNWEIGHTED) return MPI_SUCCESS;
    int error = check_weights_present(name, weights, count);
    for (int64_t i = 0; !error && i < count; i++)
        if (weights[i] < 0)
            error = error_new(MPI_ERR_ARG, "%s[%lld] is %d, but must not be negative", name,
                              (long long)i, weights[i]);
    return error;
}

int distributed_graph_read(const struct comm *comm, bool is_outgoing, int room, int *ranks,
                           int *weights) {
    const struct distributed_graph *graph = comm_distributed_graph(comm);
    int count = is_outgoing ? graph->base.destination_count : graph->base.source_count;
    topology_copy(ranks, room, is_outgoing ? graph->base.destinations : graph->base.sources, count);
    if (weights == MPI_UNWEIGHTED || !graph->is_weighted) return MPI_SUCCESS;
    int error = check_weights_present(is_outgoing ? "destweights" : "sourceweights", weights,
                                      min64(room, count));
    if (!error)
        topology_copy(weights, room,
                      is_outgoing ? graph->destination_weights : graph->source_weights, count);
    return error;
}

/* Gives `comm` a graph with room for the edges, but with none yet. NULL if memory is short. */
static struct distributed_graph *attach_graph(struct comm *comm, bool is_weighted, int64_t incoming,
                                              int64_t outgoing) {
    struct distributed_graph *graph =
        topology_allocate(MPI_DIST_GRAPH, sizeof *graph, 2 * (incoming + outgoing));
    if (!graph) return NULL;
    graph->is_weighted = is_weighted;
    graph->base.sources = graph->storage;
    graph->source_weights = graph->base.sources + incoming;
    graph->base.destinations = graph->source_weights + incoming;
    graph->destination_weights = graph->base.destinations + outgoing;
    comm->topology = &graph->base.object;
    return graph;
}

/* An edge, as one of its two ends sees it. */
struct half_edge {
    int is_outgoing, neighbor, weight;
};

static struct half_edge half_edge_of(bool is_outgoing, int neighbor, const int *weights,
                                     int64_t index) {
    return (struct half_edge){is_outgoing, neighbor,
                              weights == MPI_UNWEIGHTED ? 0 : weights[index]};
}

static void add_edge(struct distributed_graph *graph, struct half_edge edge) {
    struct topology *base = &graph->base;
    if (edge.is_outgoing) {
        base->destinations[base->destination_count] = edge.neighbor;
        graph->destination_weights[base->destination_count++] = edge.weight;
    } else {
        base->sources[base->source_count] = edge.neighbor;
        graph->source_weights[base->source_count++] = edge.weight;
    }
}

static int check_adjacent(const struct comm *comm, struct edge_ends in, struct edge_ends out) {
    int error = check_ranks("sources", in.ranks, in.count, comm);
    if (!error) error = check_ranks("destinations", out.ranks, out.count, comm);
    if (!error) error = check_weights("sourceweights", in.weights, in.count);
    if (!error) error = check_weights("destweights", out.weights, out.count);
    if (!error && (in.weights == MPI_UNWEIGHTED) != (out.weights == MPI_UNWEIGHTED))
        error = error_new(MPI_ERR_ARG, "only one of sourceweights and destweights is "
                                       "MPI_UNWEIGHTED, but both or neither must be");
    return error;
}

static int attach_adjacent(struct comm *comm, struct edge_ends in, struct edge_ends out) {
    struct distributed_graph *graph =
        attach_graph(comm, in.weights != MPI_UNWEIGHTED, in.count, out.count);
    if (!graph) return error_no_memory("a topology");
    for (int i = 0; i < in.count; i++)
        add_edge(graph, half_edge_of(false, in.ranks[i], in.weights, i));
    for (int i = 0; i < out.count; i++)
        add_edge(graph, half_edge_of(true, out.ranks[i], out.weights, i));
    return MPI_SUCCESS;
}

int distributed_graph_create_adjacent(struct comm *parent, struct edge_ends sources,
                                      struct edge_ends destinations, const struct info *hints,
                                      struct comm **comm) {
    struct comm *made = NULL;
    int error = comm_clone(parent, hints, &made);
    if (!error) error = check_adjacent(parent, sources, destinations);
    if (!error) error = attach_adjacent(made, sources, destinations);
    return comm_finish(made, error, comm);
}

static int check_list(const struct comm *comm, struct edge_list list) {
    int64_t count = 0;
    for (int i = 0; i < list.source_count; count += list.degrees[i++])
        if (list.degrees[i] < 0)
            return error_new(MPI_ERR_ARG, "degrees[%d] is %d, but must not be negative", i,
                             list.degrees[i]);
    int error = check_ranks("sources", list.sources, list.source_count, comm);
    if (!error) error = check_ranks("destinations", list.destinations, count, comm);
    return error ? error : check_weights("weights", list.weights, count);
}

/* Half edges on their way to or from each rank, as an alltoallv takes them. */
struct mail {
    int64_t *bytes, *offsets;
    struct half_edge *edges;
    int64_t count;
};

static int mail_create(struct mail *mail, int ranks) {
    mail->bytes = calloc((size_t)ranks, sizeof(int64_t));
    mail->offsets = calloc((size_t)ranks, sizeof(int64_t));
    return mail->bytes && mail->offsets ? MPI_SUCCESS : error_no_memory("the graph's edges");
}

static void mail_free(struct mail *mail) {
    free(mail->bytes);
    free(mail->offsets);
    free(mail->edges);
}

/* Makes room for as many edges as `bytes` says. */
static int mail_lay_out(struct mail *mail, int ranks) {
    int64_t total = 0;
    for (int rank = 0; rank < ranks; total += mail->bytes[rank++]) mail->offsets[rank] = total;
    mail->count = total / (int64_t)sizeof *mail->edges;
    mail->edges = calloc((size_t)mail->count + 1, sizeof *mail->edges);
    return mail->edges ? MPI_SUCCESS : error_no_memory("the graph's edges");
}

/* Only counts, until the mail is laid out. */
static void mail_add(struct mail *mail, int rank, struct half_edge edge) {
    if (mail->edges)
        mail->edges[(size_t)(mail->offsets[rank] + mail->bytes[rank]) / sizeof edge] = edge;
    mail->bytes[rank] += sizeof edge;
}

static void mail_fill(struct mail *mail, int ranks, struct edge_list list) {
    for (int rank = 0; rank < ranks; rank++) mail->bytes[rank] = 0;
    int64_t edge = 0;
    for (int i = 0; i < list.source_count; i++)
        for (int j = 0; j < list.degrees[i]; j++, edge++) {
            int from = list.sources[i], to = list.destinations[edge];
            mail_add(mail, from, half_edge_of(true, to, list.weights, edge));
            mail_add(mail, to, half_edge_of(false, from, list.weights, edge));
        }
}

static int mail_exchange(struct comm *comm, const struct mail *out, struct mail *in) {
    struct coll_call sizes = {.kind = COLL_ALLTOALL,
                              .send.first = buffer_of_bytes(out->bytes, sizeof(int64_t)),
                              .receive.first = buffer_of_bytes(in->bytes, sizeof(int64_t))};
    int error = coll_run(comm, &sizes);
    if (!error) error = mail_lay_out(in, comm->size);
    if (error) return error;
    struct varying_blocks sent = {{out->bytes, true}, {out->offsets, true}, NULL};
    struct varying_blocks received = {{in->bytes, true}, {in->offsets, true}, NULL};
    struct coll_call edges = {.kind = COLL_ALLTOALLV,
                              .send = {buffer_of_bytes(out->edges, 0), &sent},
                              .receive = {buffer_of_bytes(in->edges, 0), &received}};
    return coll_run(comm, &edges);
}

/* Both ends list repeated edges in the same order: by the rank that gave them, then as given. */
static int attach_received(struct comm *comm, bool is_weighted, const struct mail *in) {
    int64_t outgoing = 0;
    for (int64_t i = 0; i < in->count; i++) outgoing += in->edges[i].is_outgoing;
    if (max64(outgoing, in->count - outgoing) > INT_MAX)
        return error_new(MPI_ERR_ARG, "this rank has more neighbours than an int can count");
    struct distributed_graph *graph =
        attach_graph(comm, is_weighted, in->count - outgoing, outgoing);
    if (!graph) return error_no_memory("a topology");
    for (int64_t i = 0; i < in->count; i++) add_edge(graph, in->edges[i]);
    return MPI_SUCCESS;
}

static int deliver_edges(struct comm *parent, struct edge_list list, struct comm *comm) {
    struct mail out = {0}, in = {0};
    int error = mail_create(&out, parent->size) ?: mail_create(&in, parent->size);
    if (!error) mail_fill(&out, parent->size, list);
    if (!error) error = mail_lay_out(&out, parent->size);
    if (!error) mail_fill(&out, parent->size, list);
    if (!error) error = mail_exchange(parent, &out, &in);
    if (!error) error = attach_received(comm, list.weights != MPI_UNWEIGHTED, &in);
    mail_free(&out);
    mail_free(&in);
    return error;
}

int distributed_graph_create(struct comm *parent, struct edge_list list, const struct info *hints,
                             struct comm **comm) {
    /* A rank with a bad list still takes part, so that the others do not wait for ever. */
    int fault = check_list(parent, list);
    if (fault) list.source_count = 0;
    struct comm *made = NULL;
    int error = comm_clone(parent, hints, &made);
    if (!error) error = deliver_edges(parent, list, made);
    return comm_finish(made, fault ?: error, comm);
}
