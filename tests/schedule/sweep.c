/* Checks every algorithm of every collective. The argument names which part of the cases to run.
 * Sizes, algorithms and radixes are swept and the rest is drawn, so TEST_SEED gives other cases. */
#include "checker.h"
#include "coll/hierarchy/compose.h"
#include "draw.h"
#include "support/expect.h"

#include <string.h>

enum { EVERY_SIZE_UP_TO = 64 };

static uint64_t generator;
static int checked, failed;

/* Returns whether the scenario has schedules: a call that goes to one team needs none. */
static bool check(struct scenario scenario) {
    struct world *world = world_create(&scenario);
    bool has_schedules = world->choice.is_composed || !choice_is_team(&world->choice);
    if (has_schedules) world_build(world);
    if (has_schedules && !check_world(world) && failed++ < 10) {
        fprintf(stderr, "%s, in\n", world->fault);
        scenario_print(&scenario);
    }
    checked += has_schedules;
    world_destroy(world);
    return has_schedules;
}

static void for_each_algorithm(int size, void (*action)(enum coll_kind, int, int)) {
    for (enum coll_kind kind = 0; kind < COLL_KIND_COUNT; kind++)
        for (int algorithm = 0; algorithm < ALGORITHM_COUNT; algorithm++)
            if (algorithms[algorithm].builders[kind]) action(kind, algorithm, size);
}

static bool is_of_messages(int algorithm) {
    return algorithm != ALGORITHM_TEAM && algorithm != ALGORITHM_OFFLOAD;
}

static void check_flat(enum coll_kind kind, int algorithm, int size) {
    if (!is_of_messages(algorithm)) return;
    int radixes[] = {2, random_between(&generator, 3, 8), random_between(&generator, 9, 70)};
    for (int i = 0; i < (algorithms[algorithm].radix ? LENGTH(radixes) : 1); i++) {
        struct scenario scenario = draw_call(&generator, kind, size);
        scenario.rule = flat_rule(&algorithms[algorithm], radixes[i]);
        EXPECT(check(scenario));
    }
}

/* Few ranks are cheap, and have most of the corner cases. */
static void check_every_root(enum coll_kind kind, int algorithm, int size) {
    if (!is_of_messages(algorithm)) return;
    for (int radix = 2; radix <= (algorithms[algorithm].radix ? 8 : 2); radix++)
        for (int root = 0; root < (coll_traits[kind].rooted ? size : 1); root++)
            for (int in_place = 0; in_place <= (kind != COLL_BCAST); in_place++) {
                struct scenario scenario = draw_call(&generator, kind, size);
                scenario.rule = flat_rule(&algorithms[algorithm], radix);
                scenario.root = root;
                scenario.in_place = in_place;
                EXPECT(check(scenario));
            }
}

static void sweep_flat(void) {
    for (int size = 1; size <= 12; size++) for_each_algorithm(size, check_every_root);
    for (int size = 13; size <= EVERY_SIZE_UP_TO; size++) for_each_algorithm(size, check_flat);
}

static void check_on_machine(enum coll_kind kind, int algorithm, int size) {
    struct scenario scenario = draw_call(&generator, kind, size);
    draw_machine(&generator, &scenario);
    scenario.rule = draw_rule(&generator, &algorithms[algorithm]);
    if (algorithm == ALGORITHM_TEAM && size <= EVERY_SIZE_UP_TO) {
        scenario.hosts = 1;
        scenario.has_teams = true;
    }
    if (algorithm == ALGORITHM_OFFLOAD) scenario.order = ORDER_ANY;
    check(scenario);
}

static void check_composed(enum coll_kind kind, int algorithm, int size) {
    if (compose_reach(kind, &algorithms[algorithm]) == REACH_NONE) return;
    for (int round = 0; round < 2 + 96 / size; round++) check_on_machine(kind, algorithm, size);
}

static void check_builtin(enum coll_kind kind, int size) {
    struct scenario scenario = draw_call(&generator, kind, size);
    draw_machine(&generator, &scenario);
    check(scenario);
}

static void sweep_composed(void) {
    for (int size = 1; size <= EVERY_SIZE_UP_TO; size++) {
        for_each_algorithm(size, check_composed);
        for (enum coll_kind kind = 0; !coll_is_neighborly(kind); kind++) check_builtin(kind, size);
    }
}

static void check_between_groups(int first, int second) {
    for (enum coll_kind kind = 0; kind < COLL_SCAN; kind++) {
        struct scenario scenario = draw_call(&generator, kind, first);
        scenario.size += scenario.second_group = second;
        scenario.in_place = false;
        EXPECT(check(scenario));
    }
}

static void sweep_groups(void) {
    for (int first = 1; first <= 8; first++)
        for (int second = 1; second <= 8; second++) check_between_groups(first, second);
    for (int size = 9; size <= EVERY_SIZE_UP_TO; size++) {
        check_between_groups(size, random_between(&generator, 1, size));
        check_between_groups(random_between(&generator, 1, size), size);
    }
}

static void sweep_neighbors(void) {
    for (int size = 1; size <= EVERY_SIZE_UP_TO; size++)
        for (enum coll_kind kind = COLL_NEIGHBOR_ALLGATHER; kind < COLL_KIND_COUNT; kind++)
            for (int round = 0; round < 2 + 32 / size; round++)
                EXPECT(check(draw_call(&generator, kind, size)));
}

/* Where every rank takes a step for every other, thousands of ranks would take minutes. */
static int largest_size(enum coll_kind kind, int algorithm) {
    const struct coll_traits *traits = &coll_traits[kind];
    bool is_linear = algorithm == ALGORITHM_RING || algorithm == ALGORITHM_SCATTER_RING ||
                     (algorithm == ALGORITHM_DIRECT && !traits->rooted);
    if (is_linear || (traits->gathers && traits->scatters)) return 130;
    return (traits->gathers || traits->scatters) && !traits->rooted ? 1024 : 4096;
}

static void check_large(enum coll_kind kind, int algorithm, int size) {
    if (!is_of_messages(algorithm)) return;
    size = (int)min64(size, largest_size(kind, algorithm));
    struct scenario scenario = draw_call(&generator, kind, size);
    scenario.rule = flat_rule(&algorithms[algorithm], random_between(&generator, 2, 4));
    EXPECT(check(scenario));
    enum reach reach = compose_reach(kind, &algorithms[algorithm]);
    /* Composing blocks takes each rank through all of them. */
    if (reach != REACH_NONE)
        check_on_machine(kind, algorithm, reach == REACH_LEVELS ? size : (int)min64(size, 500));
}

static void sweep_large(void) {
    for_each_algorithm(4096, check_large);
    for_each_algorithm(random_between(&generator, 200, 400) | 1, check_large);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*sweep)(void);
    } parts[] = {{"flat", sweep_flat},
                 {"composed", sweep_composed},
                 {"groups", sweep_groups},
                 {"neighbors", sweep_neighbors},
                 {"large", sweep_large}};
    generator = random_seed();
    for (int i = 0; i < LENGTH(parts); i++)
        if (argc < 2 || !strcmp(argv[1], parts[i].name)) parts[i].sweep();
    printf("%d scenarios, of which %d failed\n", checked, failed);
    return failed || !checked;
}
