#include "checker.h"

#include "support/expect.h"

int64_t address_of(const struct rank_part *member, struct region region) {
    const struct schedule_spec *spec = &member->spec;
    const struct coll_traits *traits = &coll_traits[spec->kind];
    if (!spec->in_place || region.buffer == BUFFER_SCRATCH)
        return ((int64_t)region.buffer << 56) + region.offset;
    if (region.buffer == BUFFER_SEND && traits->gathers && !traits->scatters)
        return pieces_offset(&spec->receive, spec->rank) + region.offset;
    if (region.buffer == BUFFER_RECEIVE && traits->scatters && traits->rooted)
        return pieces_offset(&spec->send, spec->rank) + region.offset;
    return region.offset;
}

struct extent {
    int64_t start, end;
};

struct footprint {
    struct extent output, input, operand;
};

static struct extent extent_of(const struct rank_part *member, struct region region) {
    int64_t start = region.bytes ? address_of(member, region) : 0;
    return (struct extent){start, start + region.bytes};
}

static bool overlap(struct extent a, struct extent b) { return a.start < b.end && b.start < a.end; }

static bool writes_to(const struct footprint *a, const struct footprint *b) {
    return overlap(a->output, b->output) || overlap(a->output, b->input) ||
           overlap(a->output, b->operand);
}

/* How much of a buffer the rank may read, or write. */
static int64_t allowed_bytes(const struct world *world, int rank, enum buffer_name buffer,
                             bool writes) {
    const struct scenario *scenario = &world->scenario;
    const struct rank_part *member = &world->members[rank];
    if (buffer == BUFFER_SCRATCH) return member->schedule->scratch_bytes;
    if (scenario->kind == COLL_BCAST && (buffer == BUFFER_SEND || rank == scenario->root))
        return buffer == BUFFER_SEND || writes ? 0 : scenario->count * scenario->unit;
    if (!scenario_blocks(scenario, rank, buffer)) return 0;
    if (buffer == BUFFER_SEND) return writes ? 0 : member->spec.send.whole.bytes;
    bool is_kept = (scenario->kind == COLL_EXSCAN && rank == 0) ||
                   (member->spec.in_place && coll_traits[scenario->kind].scatters &&
                    coll_traits[scenario->kind].rooted);
    return writes && is_kept ? 0 : member->spec.receive.whole.bytes;
}

static bool is_allowed(const struct world *world, int rank, struct region region, bool writes) {
    return region.bytes == 0 ||
           (region.bytes > 0 && region.offset >= 0 &&
            region_end(region) <= allowed_bytes(world, rank, region.buffer, writes));
}

/* Whether a step's output lies on its input only as MPI_IN_PLACE would put it. */
static bool may_overlap(const struct rank_part *member, const struct step *step,
                        struct extent output, struct extent input) {
    if (!overlap(output, input)) return true;
    if (step->kind != STEP_TEAM) return step->kind == STEP_REDUCE && output.start == input.start;
    const struct coll_traits *traits = &coll_traits[step->team.kind];
    int me = member_team(member, step->team.tier)->me;
    if (traits->scatters && !traits->rooted) return false;
    if (traits->scatters) return output.start == input.start + me * step->output.bytes;
    return input.start == output.start + (traits->gathers ? me * step->input.bytes : 0);
}

static bool check_step(struct world *world, int rank, int index, struct footprint *footprint) {
    const struct rank_part *member = &world->members[rank];
    const struct step *step = &member->schedule->steps[index];
    /* A team leaves a block alone that is in place already. */
    bool writes = step->kind != STEP_TEAM || step->team.kind != COLL_SCATTER ||
                  region_overlap(step->output, step->input).bytes == 0;
    if (!is_allowed(world, rank, step->output, writes) ||
        !is_allowed(world, rank, step->input, false) ||
        !is_allowed(world, rank, step->operand, false))
        return world_fail(world, rank, "step %d is out of bounds", index);
    if (((step->kind == STEP_COPY || step->kind == STEP_REDUCE) &&
         step->input.bytes != step->output.bytes) ||
        (step->kind == STEP_REDUCE && step->operand.bytes != step->output.bytes))
        return world_fail(world, rank, "unequal sizes in step %d", index);
    *footprint = (struct footprint){extent_of(member, step->output), extent_of(member, step->input),
                                    extent_of(member, step->operand)};
    return (may_overlap(member, step, footprint->output, footprint->input) &&
            may_overlap(member, step, footprint->output, footprint->operand)) ||
           world_fail(world, rank, "step %d overwrites its own input", index);
}

/* `before` has a row of bits for each step: the steps that are known to end before it begins. */
static bool check_order(struct world *world, int rank, const struct footprint *footprints,
                        uint64_t *before, int *dependencies) {
    const struct schedule *schedule = world->members[rank].schedule;
    size_t words = divide_up(schedule->step_count, 64);
    for (int i = 0; i < schedule->step_count; i++) {
        uint64_t *row = before + i * words;
        if (dependencies[i] != schedule->steps[i].dependency_count)
            return world_fail(world, rank, "step %d miscounts its dependencies", i);
        row[i / 64] |= 1ULL << i % 64;
        for (int word = 0; word <= i / 64; word++)
            for (uint64_t unordered = ~row[word]; unordered; unordered &= unordered - 1) {
                int j = word * 64 + __builtin_ctzll(unordered);
                if (j > i) break;
                if (writes_to(&footprints[i], &footprints[j]) ||
                    writes_to(&footprints[j], &footprints[i]))
                    return world_fail(world, rank, "steps %d and %d conflict", j, i);
            }
        for (int e = schedule->steps[i].dependents; e != EDGE_NONE; e = schedule->edges[e].next) {
            int later = schedule->edges[e].step;
            if (later <= i) return world_fail(world, rank, "step %d waits for a later one", later);
            dependencies[later]++;
            for (int word = 0; word <= i / 64; word++) before[later * words + word] |= row[word];
        }
    }
    return true;
}

bool check_access(struct world *world, int rank) {
    int count = world->members[rank].schedule->step_count;
    struct footprint *footprints = allocate(count, sizeof *footprints);
    uint64_t *before = allocate(count * divide_up(count, 64), sizeof *before);
    int *dependencies = allocate(count, sizeof *dependencies);
    bool ok = true;
    for (int i = 0; ok && i < count; i++) ok = check_step(world, rank, i, &footprints[i]);
    ok = ok && check_order(world, rank, footprints, before, dependencies);
    free(footprints);
    free(before);
    free(dependencies);
    return ok;
}
