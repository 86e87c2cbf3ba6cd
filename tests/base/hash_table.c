/* Random insertions and removals, against an array of flags. */
#include "base/hash_table.h"
#include "support/expect.h"

enum { NODES = 5000 };

int main(void) {
    static struct hash_node nodes[NODES];
    static bool is_in[NODES];
    struct hash_table table = {0};
    uint64_t random = random_seed();
    for (int i = 0; i < NODES; i++) nodes[i].key = random_next(&random) << 32 | (uint64_t)i * 64;
    for (int used = 3; used <= NODES; used *= 6) {
        for (int step = 0; step < 20 * used; step++) {
            int i = random_between(&random, 0, used - 1);
            EXPECT(hash_find(&table, nodes[i].key) == (is_in[i] ? &nodes[i] : NULL));
            EXPECT(!hash_find(&table, nodes[i].key ^ (uint64_t)1 << 40));
            (is_in[i] ? hash_remove : hash_insert)(&table, &nodes[i]);
            is_in[i] = !is_in[i];
        }
        for (int i = 0; i < used; i++) hash_remove(&table, &nodes[i]), is_in[i] = false;
        EXPECT(!table.count && !table.bits);
    }
    return 0;
}
