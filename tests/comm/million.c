/* A million live communicators, each small and with a context of its own. */
#include "support/check.h"

#include <malloc.h>

enum { COUNT = 1000 * 1000, SAMPLES = 1000, SPACING = COUNT / SAMPLES };

int main(void) {
    test_start();
    MPI_Comm *comms = allocate(COUNT, sizeof *comms);
    size_t before = mallinfo2().uordblks;
    for (int i = 0; i < COUNT; i++) MPI_Comm_dup(WORLD, &comms[i]);
    EXPECT(mallinfo2().uordblks - before < (size_t)256 * COUNT);

    int numbers[SAMPLES], other = world_size - 1 - world_rank;
    MPI_Request receives[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        MPI_Irecv(&numbers[i], 1, MPI_INT, other, 0, comms[i * SPACING], &receives[i]);
    for (int i = SAMPLES - 1; i >= 0; i--) MPI_Send(&i, 1, MPI_INT, other, 0, comms[i * SPACING]);
    MPI_Waitall(SAMPLES, receives, MPI_STATUSES_IGNORE);
    for (int i = 0; i < SAMPLES; i++) EXPECT_EQUAL(numbers[i], i);

    for (int i = 0; i < COUNT; i++) MPI_Comm_free(&comms[world_rank ? i : COUNT - 1 - i]);
    free(comms);
    return test_finish();
}
