#include "coll/arena.h"

static struct arena describe(const char *name, MPI_Comm comm, uint64_t seed) {
    struct arena arena = {.name = name, .comm = comm, .random = seed};
    MPI_Comm_rank(comm, &arena.rank);
    MPI_Comm_size(comm, &arena.size);
    arena.peers = arena.size;
    EXPECT(arena.size <= MOST_PEERS);
    return arena;
}

static uint64_t next_seed(void) {
    static uint64_t state;
    if (!state) state = random_seed() * 1000 + world_size;
    return random_next(&state);
}

struct arena arena_split(const char *name, int colour, int key) {
    MPI_Comm comm;
    MPI_Comm_split(WORLD, colour, key, &comm);
    return describe(name, comm, next_seed() + colour);
}

/* Rank 0 must be on side 0, and rank 1 on side 1. */
struct arena arena_inter(int side) {
    MPI_Comm half, comm;
    MPI_Comm_split(WORLD, side, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, !side, 0, &comm);
    MPI_Comm_free(&half);
    struct arena arena = describe("an intercommunicator", comm, next_seed());
    arena.is_inter = true;
    arena.side = side;
    arena.peers = world_size - arena.size;
    return arena;
}

static struct arena with_topology(const char *name, MPI_Comm comm, struct arena *base) {
    struct arena arena = describe(name, comm, random_next(&base->random));
    arena.has_topology = true;
    return arena;
}

/* In a periodic dimension of 1 or 2 both neighbours are one rank, and their blocks must not swap.
 */
struct arena arena_cartesian(struct arena *base) {
    enum { DIMENSIONS = 3 };
    int sizes[DIMENSIONS], periods[DIMENSIONS], left = base->size;
    for (int d = 0; d < DIMENSIONS; d++) {
        sizes[d] = d == DIMENSIONS - 1 ? left : random_between(&base->random, 1, left);
        while (left % sizes[d]) sizes[d]--;
        left /= sizes[d];
        periods[d] = random_between(&base->random, 0, 2) > 0;
    }
    MPI_Comm comm;
    MPI_Cart_create(base->comm, DIMENSIONS, sizes, periods, 0, &comm);
    struct arena arena = with_topology("a Cartesian grid", comm, base);
    arena.in_degree = arena.out_degree = 2 * DIMENSIONS;
    for (int d = DIMENSIONS - 1, stride = 1; d >= 0; stride *= sizes[d--])
        for (int up = 0; up < 2; up++) {
            int here = arena.rank / stride % sizes[d], there = here + (up ? 1 : -1);
            int wrapped = (there + sizes[d]) % sizes[d];
            int source = periods[d] || there == wrapped ? arena.rank + (wrapped - here) * stride
                                                        : MPI_PROC_NULL;
            arena.links[2 * d + up] = (struct link){source, 2 * d + !up};
        }
    return arena;
}

/* Edges may repeat or lead back to their start, and some ranks may have none. */
struct edges {
    int count, from[4 * MOST_PEERS], to[4 * MOST_PEERS];
};

static struct edges draw_edges(struct arena *base, bool is_symmetric) {
    struct edges edges = {0};
    while (edges.count < 3 * base->size) {
        int a = random_between(&base->random, 0, base->size - 1);
        int b = random_between(&base->random, 0, base->size - 1);
        edges.from[edges.count] = a, edges.to[edges.count++] = b;
        if (is_symmetric && a != b) edges.from[edges.count] = b, edges.to[edges.count++] = a;
    }
    return edges;
}

/* Each rank lists its edges in the order in which they were drawn. */
static struct arena with_edges(struct arena arena, const struct edges *edges) {
    int slots[MOST_PEERS] = {0};
    for (int i = 0; i < edges->count; i++) {
        struct link link = {edges->from[i], slots[edges->from[i]]++};
        if (edges->to[i] == arena.rank) arena.links[arena.in_degree++] = link;
    }
    arena.out_degree = slots[arena.rank];
    return arena;
}

static int list_ends(const struct edges *edges, int rank, bool is_outgoing, int *ends) {
    int count = 0;
    for (int i = 0; i < edges->count; i++)
        if ((is_outgoing ? edges->from : edges->to)[i] == rank)
            ends[count++] = (is_outgoing ? edges->to : edges->from)[i];
    return count;
}

struct arena arena_graph(struct arena *base) {
    struct edges edges = draw_edges(base, true);
    int index[MOST_PEERS], ends[LENGTH(edges.to)];
    for (int rank = 0, listed = 0; rank < base->size; rank++)
        index[rank] = listed += list_ends(&edges, rank, true, ends + listed);
    MPI_Comm comm;
    MPI_Graph_create(base->comm, base->size, index, ends, 0, &comm);
    return with_edges(with_topology("a graph", comm, base), &edges);
}

struct arena arena_distributed_graph(struct arena *base) {
    struct edges edges = draw_edges(base, false);
    int sources[MOST_PEERS], destinations[MOST_PEERS], weights[MOST_PEERS] = {0};
    int in_degree = list_ends(&edges, base->rank, false, sources);
    int out_degree = list_ends(&edges, base->rank, true, destinations);
    MPI_Comm comm;
    MPI_Dist_graph_create_adjacent(base->comm, in_degree, sources, weights, out_degree,
                                   destinations, weights, MPI_INFO_NULL, 0, &comm);
    return with_edges(with_topology("a distributed graph", comm, base), &edges);
}
