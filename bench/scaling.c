/* Prints the simulated table of docs/scaling.md:  scaling [HOSTS...] */
#include "loggp.h"
#include "support/expect.h"

enum { PER_L3 = 8, PER_PACKAGE = 64, PER_HOST = 128, HOST_LIMIT = 1024 };

static const struct loggp cluster = {
    .network = {1.0, 0.2},
    .gap = 0.01,
    .link_byte = 1 / 25e3,
    .within_l3 = {0.04, 0.04},
    .within_package = {0.12, 0.04},
    .within_host = {0.25, 0.04},
    .post = 0.02,
    .core_byte = 1 / 10e3,
};

static const struct call {
    const char *name;
    enum coll_kind kind;
    int64_t bytes;
    const char *flat[6]; /* the rivals, of which the fastest is shown */
} calls[] = {
    {"barrier",
     COLL_BARRIER,
     0,
     {"dissemination radix=2", "recursive radix=2", "recursive radix=4", "knomial radix=8",
      "knomial radix=16"}},
    {"bcast 8 B",
     COLL_BCAST,
     8,
     {"knomial radix=2", "knomial radix=4", "knomial radix=8", "knomial radix=16"}},
    {"bcast 1 MiB", COLL_BCAST, MIB, {"knomial radix=2", "scatter_bruck radix=2"}},
    {"allreduce 8 B",
     COLL_ALLREDUCE,
     8,
     {"recursive radix=2", "recursive radix=4", "knomial radix=8", "knomial radix=16"}},
    {"allreduce 1 MiB", COLL_ALLREDUCE, MIB, {"halving radix=2", "halving radix=4"}},
};

struct result {
    double time;
    const char *algorithm;
    int radix;
};

/* With no method, the built-in rules choose. */
static struct result simulate(const struct call *call, int hosts, const char *method) {
    char rule[64];
    snprintf(rule, sizeof rule, "%s%s", method ? "all: " : "", method ? method : "");
    struct world *world = world_create(&(struct scenario){
        call->kind, hosts * PER_HOST, .count = call->bytes / 8, .unit = 8,
        .order = method ? ORDER_BY_RANK : ORDER_BY_HOST, .rule = rule, .has_teams = !method,
        .hosts = hosts, .per_l3 = PER_L3, .per_package = PER_PACKAGE});
    world_build(world);
    struct result result = {loggp_time(&cluster, world), world->choice.algorithm->name,
                            world->choice.radix};
    world_destroy(world);
    return result;
}

static void print_result(struct result result) {
    printf(" %.*f | `%s`", result.time < 100 ? 1 : 0, result.time, result.algorithm);
    if (result.radix) printf(" %d", result.radix);
    printf(" |");
}

static void print_row(const struct call *call, int hosts) {
    struct result hierarchical = simulate(call, hosts, NULL);
    struct result flat = simulate(call, hosts, call->flat[0]);
    for (const char *const *method = call->flat + 1; *method; method++) {
        struct result result = simulate(call, hosts, *method);
        if (result.time < flat.time) flat = result;
    }
    printf("| %s | %d |", call->name, hosts * PER_HOST);
    print_result(flat);
    print_result(hierarchical);
    printf(" %.2f |\n", flat.time / hierarchical.time);
    fflush(stdout);
}

static int read_hosts(const char *word) {
    char *end;
    long hosts = strtol(word, &end, 10);
    if (*end || hosts < 1 || hosts > HOST_LIMIT)
        FAIL("\"%s\" is not a number of hosts from 1 to %d", word, HOST_LIMIT);
    return (int)hosts;
}

int main(int argc, char **argv) {
    static const int usual[] = {1, 4, 24, 96, 384};
    for (int i = 1; i < argc; i++) read_hosts(argv[i]);
    puts("| Call | Ranks | Flat, simulated µs | Algorithm, radix | Hierarchical, simulated µs | "
         "Top algorithm, radix | Speed-up |\n|---|--:|--:|---|--:|---|--:|");
    for (int c = 0; c < LENGTH(calls); c++)
        for (int i = 0; i < (argc > 1 ? argc - 1 : LENGTH(usual)); i++)
            print_row(&calls[c], argc > 1 ? read_hosts(argv[i + 1]) : usual[i]);
}
