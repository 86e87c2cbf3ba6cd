/* More ranks send to rank 0 than it polls directly. */
#include "p2p/traffic.h"

enum { COUNT = 400 };

static int size_of(int tag) {
    return tag % 100 == 99 ? LARGE : typical_sizes[tag % 20 ? tag % 3 : 3];
}

static void test_flood(void) {
    if (world_rank > 0) {
        for (int tag = 0; tag < COUNT; tag++) send_message(size_of(tag), 0, tag, WORLD);
        return;
    }
    int *next_tags = allocate(world_size, sizeof *next_tags);
    for (int i = 0; i < COUNT * (world_size - 1); i++) {
        MPI_Status status;
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        EXPECT_EQUAL(status.MPI_TAG, next_tags[status.MPI_SOURCE]++);
        receive_message(size_of(status.MPI_TAG), status.MPI_SOURCE, status.MPI_TAG, WORLD);
    }
    free(next_tags);
}

/* Only one message is under way at a time, so no other can hide a lost wake-up. */
static void test_changing_partners(void) {
    uint64_t random = random_seed();
    for (int turn = 0; turn < 600; turn++) {
        int partner = random_between(&random, 1, world_size - 1);
        for (int tag = random_between(&random, 0, 8); tag >= 0; tag--) {
            if (world_rank == partner) {
                receive_message(TINY, 0, tag, WORLD);
                send_message(TINY, 0, tag, WORLD);
            } else if (world_rank == 0) {
                MPI_Status status;
                send_message(TINY, partner, tag, WORLD);
                MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
                expect_status(&status, partner, tag, TINY);
                receive_message(TINY, partner, tag, WORLD);
            }
        }
    }
}

int main(void) {
    test_start();
    test_flood();
    test_changing_partners();
    return test_finish();
}
