#include "draw.h"

#include "support/expect.h"

#include <string.h>

#define PICK(random, ...)                                                                          \
    ((int[]){__VA_ARGS__}[random_between(random, 0, LENGTH(((int[]){__VA_ARGS__})) - 1)])

struct scenario draw_call(uint64_t *random, enum coll_kind kind, int size) {
    struct scenario scenario = {kind, size, .seed = random_next(random)};
    int any = random_between(random, 0, size - 1);
    scenario.root = PICK(random, 0, size - 1, any, any);
    scenario.unit = PICK(random, 1, 8, 8, 12, 100000);
    /* Fewer elements than ranks, about as many, and enough for several fragments. */
    scenario.count = PICK(random, 1, 2, any, size, 3 * size + any, 20000 + any, 300000);
    if (scenario.unit > KIB) scenario.count %= 50;
    scenario.order = PICK(random, ORDER_ANY, ORDER_BY_HOST, ORDER_BY_HOST, ORDER_BY_RANK);
    scenario.in_place = kind != COLL_BCAST && !coll_is_neighborly(kind) && PICK(random, 0, 1);
    return scenario;
}

void draw_machine(uint64_t *random, struct scenario *scenario) {
    int any = random_between(random, 1, (int)min64(scenario->size, 100));
    scenario->hosts = PICK(random, 1, 2, 3, 4, any, any);
    /* Real hosts have at most a few hundred ranks. */
    scenario->hosts = (int)max64(scenario->hosts, divide_up(scenario->size, 128));
    scenario->layout = random_between(random, 0, HOST_LAYOUT_COUNT - 1);
    scenario->has_teams = PICK(random, 0, 1, 1);
    scenario->per_l3 = PICK(random, 0, 1, 2, 3, 8);
    scenario->per_package = scenario->per_l3 * PICK(random, 1, 2, 3);
    scenario->shuffles_places = PICK(random, 0, 0, 1);
}

static char rule[128];

static int write_rule(const struct algorithm *algorithm, int radix) {
    return snprintf(rule, sizeof rule, "all: %s radix=%d", algorithm->name, radix);
}

const char *flat_rule(const struct algorithm *algorithm, int radix) {
    write_rule(algorithm, radix);
    return rule;
}

const char *draw_rule(uint64_t *random, const struct algorithm *algorithm) {
    static const char *const hierarchies[] = {
        "", /* the order may call for one all the same */
        "levels=host",
        "levels=host",
        "levels=package",
        "levels=l3,numa,package",
        "levels=l3 group=3",
        "group=2",
        "group=5",
        "leaders=2",
        "leaders=3",
        "leaders=8 levels=l3",
    };
    int length = write_rule(algorithm, PICK(random, 2, 3, 4, 8));
    const char *hierarchy = hierarchies[random_between(random, 0, LENGTH(hierarchies) - 1)];
    if (algorithm == &algorithms[ALGORITHM_OFFLOAD] && strstr(hierarchy, "leaders")) hierarchy = "";
    snprintf(rule + length, sizeof rule - length, " %s", hierarchy);
    return rule;
}
