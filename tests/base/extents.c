/* Extents against a map of single units. */
#include "base/extents.h"
#include "support/expect.h"

#include <string.h>

enum { UNITS = 700, BLOCKS = 60, START = 1000 };

static bool is_taken[UNITS];

static int64_t first_fit(int64_t bytes) {
    for (int at = 0, run = 0; at < UNITS; at++)
        if ((run = is_taken[at] ? 0 : run + 1) == bytes) return START + at + 1 - bytes;
    return -1;
}

static void test_random(uint64_t *random) {
    static struct extents extents;
    struct extent blocks[BLOCKS] = {0};
    extents_give(&extents, (struct extent){START, UNITS});
    for (int step = 0; step < 20000 + BLOCKS; step++) {
        struct extent *block =
            &blocks[step < 20000 ? random_between(random, 0, BLOCKS - 1) : step % BLOCKS];
        if (block->bytes) {
            extents_give(&extents, *block);
            memset(&is_taken[block->offset - START], false, (size_t)block->bytes);
            block->bytes = 0;
        } else if (step < 20000) {
            int64_t bytes = random_between(random, 1, 40), offset = extents_take(&extents, bytes);
            EXPECT_EQUAL(offset, first_fit(bytes));
            if (offset < 0) continue;
            memset(&is_taken[offset - START], true, (size_t)bytes);
            *block = (struct extent){offset, bytes};
        }
    }
    EXPECT_EQUAL(extents_take(&extents, UNITS), START);
    EXPECT_EQUAL(extents.count, 0);
}

static void test_too_many(void) {
    static struct extents extents;
    for (int i = 0; i <= EXTENT_LIMIT; i++) extents_give(&extents, (struct extent){2 * i, 1});
    for (int i = 0; i < EXTENT_LIMIT; i++) EXPECT_EQUAL(extents_take(&extents, 1), 2 * i);
    EXPECT_EQUAL(extents_take(&extents, 1), -1);
}

int main(void) {
    uint64_t random = random_seed();
    test_random(&random);
    test_too_many();
}
