#include "scenario.h"

#include "support/expect.h"

#include <inttypes.h>

/* From 0 to limit - 1, and the same whenever it is asked. */
static int draw(const struct scenario *scenario, int a, int b, int limit) {
    uint64_t state = scenario->seed ^ (uint64_t)a << 40 ^ (uint64_t)b << 16;
    return random_between(&state, 0, limit - 1);
}

struct group_of_ranks scenario_own_group(const struct scenario *scenario, int rank) {
    int split = scenario->size - scenario->second_group;
    return rank < split ? (struct group_of_ranks){0, split}
                        : (struct group_of_ranks){split, scenario->second_group};
}

struct group_of_ranks scenario_peers(const struct scenario *scenario, int rank) {
    bool is_in_first = scenario_own_group(scenario, rank).first == 0;
    return scenario_own_group(scenario, is_in_first ? scenario->size - 1 : 0);
}

int scenario_host(const struct scenario *scenario, int rank) {
    int hosts = scenario->hosts;
    if (hosts <= 1) return 0;
    if (scenario->layout == HOSTS_EVEN) return (int)((int64_t)rank * hosts / scenario->size);
    if (scenario->layout == HOSTS_INTERLEAVED) return rank % hosts;
    if (scenario->layout == HOSTS_RANDOM) return draw(scenario, rank, 0, hosts);
    int boundaries_passed = 0;
    for (int i = 1; i < hosts; i++)
        boundaries_passed += draw(scenario, i, 0, scenario->size) < rank;
    return boundaries_passed;
}

struct place scenario_place(const struct scenario *scenario, int seat) {
    int core = seat;
    if (scenario->shuffles_places)
        core = draw(scenario, seat, 1, 2 * scenario->per_package + 2) - 1;
    if (core < 0)
        return (struct place){.package = PLACE_UNBOUND, .numa = PLACE_UNBOUND, .l3 = PLACE_UNBOUND};
    int package = core / scenario->per_package;
    return (struct place){.package = package, .numa = package, .l3 = core / scenario->per_l3};
}

static bool is_grid(const struct scenario *scenario) { return scenario->seed % 2; }

/* Two dimensions, each of which may be periodic, and may have only one or two ranks. */
static int grid_neighbor(const struct scenario *scenario, int rank, int index) {
    int size = scenario->size, width = 1 + draw(scenario, 0, 2, size), axis = index / 2;
    while (size % width) width--;
    int extents[] = {size / width, width}, at[] = {rank / width, rank % width};
    at[axis] += index % 2 ? 1 : -1;
    if (draw(scenario, axis, 3, 2)) at[axis] = (at[axis] + extents[axis]) % extents[axis];
    return at[axis] < 0 || at[axis] == extents[axis] ? MPI_PROC_NULL : at[0] * width + at[1];
}

/* The graph has a double edge and a loop at each rank. */
static int neighbor(const struct scenario *scenario, int rank, int index, bool is_source) {
    static const int distances[NEIGHBOR_COUNT] = {1, 0, 3, 1};
    if (is_grid(scenario)) return grid_neighbor(scenario, rank, index);
    int size = scenario->size, distance = distances[index] % size;
    return (rank + (is_source ? size - distance : distance)) % size;
}

void scenario_topology(const struct scenario *scenario, int rank, struct topology *topology) {
    topology->kind = is_grid(scenario) ? MPI_CART : MPI_DIST_GRAPH;
    topology->source_count = topology->destination_count = NEIGHBOR_COUNT;
    for (int i = 0; i < NEIGHBOR_COUNT; i++) {
        topology->sources[i] = neighbor(scenario, rank, i, true);
        topology->destinations[i] = neighbor(scenario, rank, i, false);
    }
}

int scenario_blocks(const struct scenario *scenario, int rank, enum buffer_name side) {
    enum coll_kind kind = scenario->kind;
    const struct coll_traits *traits = &coll_traits[kind];
    bool sends = side == BUFFER_SEND;
    if (traits->rooted) {
        bool is_roots_side = sends == (kind == COLL_BCAST || traits->scatters);
        bool serves_root = scenario_peers(scenario, rank).first == 0;
        if (is_roots_side ? rank != scenario->root : !serves_root) return 0;
    }
    if (!(sends ? traits->scatters : traits->gathers)) return 1;
    if (coll_is_neighborly(kind)) return NEIGHBOR_COUNT;
    return (traits->reduces ? scenario_own_group : scenario_peers)(scenario, rank).size;
}

struct block_name scenario_origin(const struct scenario *scenario, struct block_name received) {
    const struct coll_traits *traits = &coll_traits[scenario->kind];
    int rank = received.rank;
    struct block_name origin = {scenario_peers(scenario, rank).first + received.index,
                                rank - scenario_own_group(scenario, rank).first};
    if (traits->rooted && !traits->gathers) origin.rank = scenario->root;
    if (coll_is_neighborly(scenario->kind)) {
        int source = neighbor(scenario, rank, received.index, true);
        origin = (struct block_name){source == MPI_PROC_NULL ? NO_RANK : source,
                                     is_grid(scenario) ? received.index ^ 1 : received.index};
    }
    if (!traits->scatters) origin.index = 0;
    return origin;
}

static int64_t varied_count(const struct scenario *scenario, int a, int b) {
    if (!coll_traits[scenario->kind].varies) return scenario->count;
    return draw(scenario, a, b, 3) ? 1 + draw(scenario, b, a, 2 * (int)scenario->count + 1) : 0;
}

/* The shares of a reduce-scatter. Two groups' shares must add up to the same. */
static int64_t share_count(const struct scenario *scenario, int rank, int index) {
    if (!scenario->second_group) return varied_count(scenario, index, 0);
    int64_t mean = scenario->count * scenario_peers(scenario, rank).size;
    bool is_paired = (index | 1) < scenario_own_group(scenario, rank).size;
    if (!coll_traits[scenario->kind].varies || !is_paired) return mean;
    return index % 2 ? 0 : 2 * mean;
}

static int64_t sent_count(const struct scenario *scenario, struct block_name block) {
    const struct coll_traits *traits = &coll_traits[scenario->kind];
    if (traits->reduces && traits->scatters) return share_count(scenario, block.rank, block.index);
    if (traits->reduces || block.rank == NO_RANK) return scenario->count;
    /* In place, two ranks must swap equal blocks. */
    if (scenario->in_place && traits->scatters && block.index < block.rank)
        return varied_count(scenario, block.index, block.rank);
    /* The two directions between groups need not have the same size. */
    bool is_doubled = scenario_own_group(scenario, block.rank).first > 0;
    return varied_count(scenario, block.rank, block.index) << is_doubled;
}

int64_t scenario_bytes(const struct scenario *scenario, struct block_name block,
                       enum buffer_name side) {
    if (scenario->kind == COLL_BARRIER) return 1; /* its token */
    if (side == BUFFER_RECEIVE && coll_traits[scenario->kind].reduces)
        block.index = block.rank - scenario_own_group(scenario, block.rank).first;
    else if (side == BUFFER_RECEIVE)
        block = scenario_origin(scenario, block);
    return sent_count(scenario, block) * scenario->unit;
}

void scenario_print(const struct scenario *s) {
    fprintf(stderr,
            "{/* %s */ %d, .size = %d, .root = %d, .second_group = %d, .count = %" PRId64
            ", .unit = %" PRId64 ", .in_place = %d, .order = %d, .rule = \"%s\", .has_teams = %d, "
            ".hosts = %d, .layout = %d, .per_l3 = %d, .per_package = %d, .shuffles_places = %d, "
            ".seed = %#" PRIx64 "}\n",
            coll_traits[s->kind].name, s->kind, s->size, s->root, s->second_group, s->count,
            s->unit, s->in_place, s->order, s->rule ? s->rule : "", s->has_teams, s->hosts,
            s->layout, s->per_l3, s->per_package, s->shuffles_places, s->seed);
}
