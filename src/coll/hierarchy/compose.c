#include "coll/hierarchy/composer.h"

#include <stdlib.h>

static const struct {
    void (*build)(const struct composer *composer);
    enum reach reach;
    bool takes_leaders;
} methods[COLL_KIND_COUNT] = {
    [COLL_BARRIER] = {compose_allreduce, REACH_LEVELS, false},
    [COLL_BCAST] = {compose_bcast, REACH_LEVELS, false},
    [COLL_REDUCE] = {compose_reduce, REACH_LEVELS, false},
    [COLL_ALLREDUCE] = {compose_allreduce, REACH_LEVELS, true},
    [COLL_GATHER] = {compose_gather, REACH_HOSTS, false},
    [COLL_SCATTER] = {compose_scatter, REACH_HOSTS, false},
    [COLL_ALLGATHER] = {compose_allgather, REACH_HOSTS, true},
    [COLL_ALLTOALL] = {compose_alltoall, REACH_HOSTS, false},
    [COLL_REDUCE_SCATTER] = {compose_reduce_scatter, REACH_HOSTS, false},
    [COLL_REDUCE_SCATTER_BLOCK] = {compose_reduce_scatter, REACH_HOSTS, false},
};

enum reach compose_reach(enum coll_kind kind, const struct algorithm *algorithm) {
    /* A composed alltoall sends each bundle straight to its rank. */
    if (kind == COLL_ALLTOALL && algorithm != &algorithms[ALGORITHM_DIRECT]) return REACH_NONE;
    return methods[kind].reach;
}

bool compose_takes_leaders(enum coll_kind kind) { return methods[kind].takes_leaders; }

void compose_below(const struct composer *composer, struct subgroup subgroup, enum coll_kind kind,
                   int root, struct pieces input, struct pieces output) {
    const struct algorithm *algorithm = &algorithms[ALGORITHM_TEAM];
    /* A team step has no room for the offsets of a v form. */
    if (!composer->composition->has_teams || subgroup.size == 1 || coll_traits[kind].varies)
        algorithm = &algorithms[ALGORITHM_KNOMIAL];
    if (!algorithm->builders[kind]) algorithm = &algorithms[ALGORITHM_DIRECT];
    struct problem part = {kind,  subgroup, root, algorithm->radix, composer->problem->unit,
                           input, output};
    algorithm_build(algorithm, composer->schedule, &part);
}

void compose_top(const struct composer *composer, struct subgroup subgroup, enum coll_kind kind,
                 int root, struct pieces input, struct pieces output) {
    if (subgroup.me < 0) return;
    const struct problem *problem = composer->problem;
    struct problem part = {kind, subgroup, root, problem->radix, problem->unit, input, output};
    algorithm_build(composer->composition->algorithm, composer->schedule, &part);
}

struct subgroup compose_rail(const struct composer *composer, int seat) {
    const struct placement *placement = composer->placement;
    const struct hierarchy *hierarchy = composer->hierarchy;
    struct subgroup rail = {placement->host_count, -1, .ranks = composer->rail};
    if (seat % hierarchy->host.size != hierarchy->host.me) return rail;
    rail.me = placement_host_of(placement, hierarchy->rank);
    for (int host = 0; host < rail.size; host++)
        composer->rail[host] =
            placement_rank_on(placement, host, seat % placement_host_size(placement, host));
    return rail;
}

void compose(struct schedule *schedule, const struct problem *problem,
             const struct composition *composition) {
    const struct hierarchy *hierarchy = composition->hierarchy;
    const struct placement *placement = hierarchy->placement;
    size_t room = (size_t)max64(placement->host_count, hierarchy->host.size) + 1;
    int *rail = malloc(room * sizeof *rail);
    int64_t *offsets = malloc(room * sizeof *offsets);
    if (rail && offsets)
        methods[problem->kind].build(&(struct composer){schedule, problem, composition, hierarchy,
                                                        placement, rail, offsets});
    else
        schedule->out_of_memory = true;
    free(rail);
    free(offsets);
}
