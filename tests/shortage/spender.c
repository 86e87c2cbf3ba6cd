/* Uses shared memory in each way, and gives it back. Usage: spender ROUNDS MEBIBYTES */
#include "support/check.h"

#include <string.h>

enum { COUNT = 5000 };

/* Communicators of changing sizes, each used until it has a team. */
static void reduce_in_part(int round) {
    static int values[COUNT];
    int size = world_size - round % (world_size < 8 ? world_size : 8);
    MPI_Comm part;
    MPI_Comm_split(WORLD, world_rank < size ? 0 : MPI_UNDEFINED, 0, &part);
    for (int call = 0; world_rank < size && call < 6; call++) {
        int count = call == 5 ? COUNT : 1;
        for (int i = 0; i < count; i++) values[i] = i + round;
        MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, part);
        for (int i = 0; i < count; i++) EXPECT_EQUAL(values[i], size * (i + round));
    }
    if (world_rank < size) MPI_Comm_free(&part);
}

static void pass_through_window(int round, MPI_Aint bytes) {
    int next = (world_rank + 1) % world_size, *base, *block;
    MPI_Aint last = bytes / (MPI_Aint)sizeof(int) - 1;
    MPI_Win window;
    MPI_Alloc_mem(bytes, MPI_INFO_NULL, &block);
    MPI_Win_allocate(bytes, sizeof(int), MPI_INFO_NULL, WORLD, &base, &window);
    block[last] = round + next;
    MPI_Win_lock_all(0, window);
    MPI_Put(&block[last], 1, MPI_INT, next, last, 1, MPI_INT, window);
    MPI_Win_unlock_all(window);
    MPI_Barrier(WORLD);
    EXPECT_EQUAL(base[last], round + world_rank);
    MPI_Win_free(&window);
    MPI_Free_mem(block);
}

static void shift(int round) {
    static int values[20 * COUNT];
    int previous = (world_rank + world_size - 1) % world_size;
    for (int i = 0; i < LENGTH(values); i++) values[i] = round + world_rank + i;
    MPI_Sendrecv_replace(values, LENGTH(values), MPI_INT, (world_rank + 1) % world_size, 0,
                         previous, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < LENGTH(values); i++) EXPECT_EQUAL(values[i], round + previous + i);
}

int main(int argc, char **argv) {
    EXPECT_EQUAL(argc, 3);
    test_start();
    for (int round = 0; round < atoi(argv[1]); round++) {
        reduce_in_part(round);
        shift(round);
        pass_through_window(round, ((MPI_Aint)atoi(argv[2]) << 20) + 4 * (round + 1));
    }
    return test_finish();
}
