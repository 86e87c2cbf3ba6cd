/* Random insertions, removals and searches, against a look at every interval. */
#include "check/interval_tree.h"
#include "support/expect.h"

enum { NODES = 300, STEPS = 20000, SPACE = 5000 };

static struct interval_node nodes[NODES];
static int visits[NODES];

static bool count_visit(struct interval_node *node, void *unused __attribute__((unused))) {
    visits[node - nodes]++;
    return true;
}

static struct run draw_run(uint64_t *random) {
    uintptr_t start = (uintptr_t)random_between(random, 0, SPACE);
    int longest = random_between(random, 0, 9) ? 20 : SPACE;
    return (struct run){start, start + (uintptr_t)random_between(random, 1, longest)};
}

int main(void) {
    static bool is_in[NODES];
    struct interval_node *tree = NULL;
    uint64_t random = random_seed();
    for (int step = 0; step < STEPS; step++) {
        int chosen = random_between(&random, 0, NODES - 1);
        if (!is_in[chosen]) nodes[chosen].run = draw_run(&random);
        (is_in[chosen] ? interval_remove : interval_insert)(&tree, &nodes[chosen]);
        is_in[chosen] = !is_in[chosen];
        struct run wanted = draw_run(&random);
        interval_visit(tree, wanted, count_visit, NULL);
        for (int i = 0; i < NODES; i++) {
            bool is_apart = nodes[i].run.end <= wanted.start || nodes[i].run.start >= wanted.end;
            EXPECT_EQUAL(visits[i], is_in[i] && !is_apart);
            visits[i] = 0;
        }
    }
    return 0;
}
