/* Ranks take the adapters nearest to them, and share those evenly in whatever order they come. */
#include "support/expect.h"
#include "transport/fabric/fabric.h"

enum { NODES = 4, RANKS_PER_NODE = 12, MOST_ADAPTERS = 8 };

/* Two packages of two nodes. */
static int distance(int a, int b) { return a == b ? 10 : a / 2 == b / 2 ? 12 : 32; }

static void check_host(uint64_t *state) {
    int count = random_between(state, 1, MOST_ADAPTERS), nodes[MOST_ADAPTERS], left[NODES];
    int users[MOST_ADAPTERS] = {0}, per_node[NODES] = {0};
    _Atomic uint32_t turns[ADAPTER_LIMIT] = {0};
    for (int i = 0; i < count; i++) per_node[nodes[i] = random_between(state, 0, NODES - 1)]++;
    for (int node = 0; node < NODES; node++) left[node] = RANKS_PER_NODE;
    for (int rank = 0; rank < NODES * RANKS_PER_NODE; rank++) {
        int own, distances[MOST_ADAPTERS];
        while (!left[own = random_between(state, 0, NODES - 1)]) continue;
        left[own]--;
        for (int i = 0; i < count; i++) distances[i] = distance(own, nodes[i]);
        int taken = adapter_take_turn(distances, count, turns);
        for (int i = 0; i < count; i++) EXPECT(distances[taken] <= distances[i]);
        users[taken]++;
    }
    /* Where a package has no adapter, its ranks' turns fall among those of the other's. */
    if (!(per_node[0] + per_node[1]) || !(per_node[2] + per_node[3])) return;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count; j++) EXPECT(nodes[i] != nodes[j] || users[i] - users[j] <= 1);
}

int main(void) {
    uint64_t state = random_seed();
    for (int host = 0; host < 1000; host++) check_host(&state);
    return 0;
}
