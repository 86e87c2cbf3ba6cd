/* A rank's schedule for a barrier, bcast or allreduce grows with the logarithm of the job's size.
 */
#include "support/expect.h"
#include "world.h"

#include <inttypes.h>

enum { PER_HOST = 128, SAMPLES = 40 };

struct footprint {
    int64_t schedule, scratch; /* in bytes */
};

/* The most among the ranks that lead at some level, the root, and some others. */
static struct footprint measure(struct scenario scenario, int hosts) {
    scenario.size = hosts * PER_HOST;
    scenario.hosts = hosts;
    scenario.root = scenario.size / 3;
    scenario.per_l3 = 8;
    scenario.per_package = 64;
    struct world *world = world_create(&scenario);
    struct footprint most = {0};
    uint64_t generator = random_seed();
    int chosen[] = {0, 1, scenario.root, scenario.root + 1, scenario.size - 1};
    for (int i = 0; i < SAMPLES; i++) {
        int rank =
            i < LENGTH(chosen) ? chosen[i] : random_between(&generator, 0, scenario.size - 1);
        if (i >= SAMPLES / 2) rank -= rank % PER_HOST;
        if (world->members[rank].schedule) continue;
        world_build_member(world, rank);
        const struct schedule *schedule = world->members[rank].schedule;
        most.schedule = max64(most.schedule, schedule->step_count * sizeof(struct step) +
                                                 schedule->edge_count * sizeof(struct edge));
        most.scratch = max64(most.scratch, schedule->scratch_bytes);
    }
    world_destroy(world);
    return most;
}

/* From 24 hosts to 384, a linear cost grows 16-fold and a square root 4-fold. The logarithm of the
 * number of hosts grows 1.9-fold, and rounding it up to whole rounds can add a little. */
static bool is_logarithmic(struct scenario scenario) {
    struct footprint small = measure(scenario, 24), large = measure(scenario, 384);
    printf("%-9s %7" PRId64 " B, %-40s schedule %6" PRId64 " B, scratch %8" PRId64 " B\n",
           coll_traits[scenario.kind].name, scenario.count * scenario.unit,
           scenario.rule ? scenario.rule : "built-in", large.schedule, large.scratch);
    return large.schedule <= 2.5 * (double)small.schedule &&
           large.scratch <= 2.5 * (double)small.scratch;
}

static void test_call(enum coll_kind kind, int64_t count) {
    struct scenario scenario = {kind, .count = count, .unit = 8, .order = ORDER_BY_HOST};
    EXPECT(is_logarithmic(scenario));
    scenario.has_teams = true;
    EXPECT(is_logarithmic(scenario));
    scenario.order = ORDER_BY_RANK;
    for (int i = 0; i < ALGORITHM_COUNT; i++) {
        if (i == ALGORITHM_TEAM || !algorithms[i].builders[kind]) continue;
        char rule[64];
        snprintf(rule, sizeof rule, "all: %s", algorithms[i].name);
        scenario.rule = rule;
        if (i != ALGORITHM_SCATTER_RING) EXPECT(is_logarithmic(scenario));
    }
}

int main(void) {
    test_call(COLL_BARRIER, 0);
    test_call(COLL_BCAST, 1);
    test_call(COLL_BCAST, MIB / 8);
    test_call(COLL_ALLREDUCE, 1);
    test_call(COLL_ALLREDUCE, MIB / 8);
    /* A ring is linear by nature, which shows that this test can tell. */
    EXPECT(!is_logarithmic((struct scenario){COLL_BCAST, .count = MIB, .unit = 1,
                                             .rule = "all: scatter_ring levels=host"}));
}
