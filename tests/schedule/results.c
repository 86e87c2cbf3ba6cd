/* What each rank starts with and must end with, from the MPI standard and docs/collectives.md.
 *
 * Data that is only moved is all of term 0, with the ranks' inputs laid end to end. Gathered blocks
 * then merge into one stretch, which keeps thousands of ranks cheap. */
#include "checker.h"

#include "support/expect.h"

int reduce_list(struct terms *terms, const int *list, int count) {
    if (count == 1) return list[0];
    int left = (count + 1) / 2, left_term = reduce_list(terms, list, left);
    return terms_combine(terms, left_term, reduce_list(terms, list + left, count - left));
}

static bool combines(const struct scenario *scenario) {
    return coll_traits[scenario->kind].reduces || scenario->kind == COLL_BARRIER;
}

static struct region input_of(const struct world *world, int rank) {
    const struct schedule_spec *spec = &world->members[rank].spec;
    if (!scenario_blocks(&world->scenario, rank, BUFFER_SEND)) return (struct region){0};
    return spec->kind == COLL_BCAST ? spec->receive.whole : spec->send.whole;
}

void write_inputs(struct checker *checker) {
    const struct world *world = checker->world;
    int64_t position = 0;
    for (int rank = 0; rank < world->scenario.size; rank++) {
        struct region input = input_of(world, rank);
        struct stretch stretch = {address_of(&world->members[rank], input), input.bytes, 0, rank};
        if (!combines(&world->scenario)) {
            stretch.term = 0;
            stretch.position = position;
        }
        memory_write(&checker->memories[rank], stretch);
        position += input.bytes;
    }
}

static struct stretch read_region(const struct checker *checker, int rank, struct region region) {
    return memory_read(&checker->memories[rank], address_of(&checker->world->members[rank], region),
                       region.bytes);
}

static bool check_blocks(struct checker *checker, int rank, const int64_t *input_positions) {
    struct world *world = checker->world;
    const struct pieces *blocks = &world->members[rank].spec.receive;
    for (int i = 0; i < blocks->count; i++) {
        struct region block = pieces_at(blocks, i);
        if (block.bytes == 0) continue;
        struct stretch found = read_region(checker, rank, block);
        struct block_name origin = scenario_origin(&world->scenario, (struct block_name){rank, i});
        bool is_right = found.term == TERM_UNSET;
        if (origin.rank != NO_RANK)
            is_right = found.term == 0 &&
                       found.position ==
                           input_positions[origin.rank] +
                               pieces_offset(&world->members[origin.rank].spec.send, origin.index);
        if (!is_right || found.bytes != block.bytes)
            return world_fail(world, rank, "wrong data in block %d", i);
    }
    return true;
}

static bool check_moved(struct checker *checker) {
    const struct scenario *scenario = &checker->world->scenario;
    int64_t *positions = allocate(scenario->size + 1, sizeof *positions);
    for (int rank = 0; rank < scenario->size; rank++)
        positions[rank + 1] = positions[rank] + input_of(checker->world, rank).bytes;
    bool ok = true;
    for (int rank = 0; ok && rank < scenario->size; rank++)
        if (scenario_blocks(scenario, rank, BUFFER_RECEIVE))
            ok = check_blocks(checker, rank, positions);
    free(positions);
    return ok;
}

/* Each host's ranks in order, and then the hosts in the order of their lowest ranks. */
static int the_one_tree(struct checker *checker, struct group_of_ranks group) {
    const struct scenario *scenario = &checker->world->scenario;
    bool by_host = scenario->order == ORDER_BY_HOST && !scenario->second_group;
    int *hosts = allocate(3 * (size_t)group.size, sizeof(int));
    int *ranks = hosts + group.size, *host_terms = ranks + group.size, host_count = 0;
    for (int i = 0; by_host && i < group.size; i++) hosts[i] = scenario_host(scenario, i);
    for (int lowest = 0; lowest < group.size; lowest++) {
        int host = hosts[lowest], count = 0;
        for (int i = lowest; host >= 0 && i < group.size; i++) {
            if (hosts[i] != host) continue;
            ranks[count++] = group.first + i;
            hosts[i] = -1;
        }
        if (count) host_terms[host_count++] = reduce_list(&checker->terms, ranks, count);
    }
    int tree = reduce_list(&checker->terms, host_terms, host_count);
    free(hosts);
    return tree;
}

static bool is_scan(enum coll_kind kind) { return kind == COLL_SCAN || kind == COLL_EXSCAN; }

static struct group_of_ranks contributors(const struct scenario *scenario, int rank) {
    if (!is_scan(scenario->kind)) return scenario_peers(scenario, rank);
    return (struct group_of_ranks){0, rank + (scenario->kind == COLL_SCAN)};
}

static bool check_term(struct checker *checker, int rank, int term, int tree) {
    struct world *world = checker->world;
    const struct scenario *scenario = &world->scenario;
    if (term == TERM_UNSET) return world_fail(world, rank, "wrong data: some was never written");
    struct group_of_ranks group = contributors(scenario, rank);
    struct census census = terms_census(&checker->terms, term);
    if (census.inputs != group.size || census.lowest != group.first ||
        census.highest != group.first + group.size - 1)
        return world_fail(world, rank, "wrong contributions: %d of %d", census.inputs, group.size);
    if (scenario->kind == COLL_BARRIER) return true; /* it has heard from all, if only indirectly */
    if (census.repeats) return world_fail(world, rank, "a contribution is repeated");
    if (is_scan(scenario->kind))
        return checker->terms.all[term].is_run || world_fail(world, rank, "not in rank order");
    return scenario->order == ORDER_ANY || term == tree ||
           world_fail(world, rank, "not the communicator's tree");
}

/* `passed` is the latest term that was found to be right for the same contributors. */
static bool check_vector(struct checker *checker, int rank, int tree, int *passed) {
    const struct schedule_spec *spec = &checker->world->members[rank].spec;
    struct region result = spec->receive.whole;
    int64_t start = coll_is_reduce_scatter(spec->kind) ? pieces_offset(&spec->send, spec->rank) : 0;
    struct stretch found;
    for (int64_t done = 0; done < result.bytes; done += found.bytes) {
        found = read_region(checker, rank, region_part(result, done, result.bytes - done));
        bool is_known = found.term == *passed && found.term != TERM_UNSET;
        if (!is_known && !check_term(checker, rank, found.term, tree)) return false;
        if (found.position != start + done)
            return world_fail(checker->world, rank, "wrong data: elements are out of place");
        *passed = found.term;
    }
    return true;
}

static bool check_combined(struct checker *checker) {
    const struct scenario *scenario = &checker->world->scenario;
    int tree = TERM_UNSET, passed = TERM_UNSET;
    for (int rank = 0; rank < scenario->size; rank++) {
        bool starts_group = rank == scenario_own_group(scenario, rank).first;
        if (starts_group) tree = the_one_tree(checker, scenario_peers(scenario, rank));
        if (starts_group || is_scan(scenario->kind)) passed = TERM_UNSET;
        if (scenario_blocks(scenario, rank, BUFFER_RECEIVE) && contributors(scenario, rank).size &&
            !check_vector(checker, rank, tree, &passed))
            return false;
    }
    return true;
}

bool check_results(struct checker *checker) {
    return combines(&checker->world->scenario) ? check_combined(checker) : check_moved(checker);
}
