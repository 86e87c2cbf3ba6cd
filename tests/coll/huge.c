/* Totals over 2 GiB, on two ranks. Most of each buffer is never touched by the test, and the parts
 * that are only read stay the kernel's one page of zeros. */
#include "support/check.h"
#include "support/huge_pages.h"

/* Two halves of ints pass 2 GiB, although each count is a legal int. */
static const int64_t half = (1 << 28) + 1000, spacing = 100003;

static int *marked(int64_t count, int salt) {
    int *data = allocate(count, sizeof *data);
    for (int64_t i = count - 1; i >= 0; i -= spacing) data[i] = (int)i + salt;
    return data;
}

static void expect_marks(int *data, int64_t count, int factor, int salt) {
    for (int64_t i = count - 1; i >= 0; i -= spacing) {
        EXPECT_EQUAL(data[i], factor * (int)i + salt);
        if (i > 0) EXPECT_EQUAL(data[i - 1], 0);
        data[i] = 0;
    }
}

int main(void) {
    test_start();
    EXPECT_EQUAL(world_size, 2);
    for (int i = 0; i < 20; i++) MPI_Barrier(WORLD);
    int *part = marked(half, world_rank), *whole = marked(2 * half, world_rank);
    int *result = allocate(2 * half, sizeof *result);
    if (world_rank == 1) prefer_huge_pages(result, 2 * half * sizeof *result);

    MPI_Gather(part, (int)half, MPI_INT, result, (int)half, MPI_INT, 1, WORLD);
    for (int rank = 0; rank < 2 && world_rank == 1; rank++)
        expect_marks(result + rank * half, half, 1, rank);

    MPI_Bcast_c(world_rank ? result : whole, 2 * half * (int64_t)sizeof(int), MPI_BYTE, 0, WORLD);
    if (world_rank == 1) expect_marks(result, 2 * half, 1, 0);

    MPI_Reduce(whole, result, (int)(2 * half), MPI_INT, MPI_SUM, 1, WORLD);
    if (world_rank == 1) expect_marks(result, 2 * half, 2, 1);

    /* Small blocks at displacements whose bytes do not fit an int. */
    int counts[] = {1, 1}, places[] = {(int)(2 * half - 1), 0};
    MPI_Alltoallv(whole, counts, places, MPI_INT, result, counts, places, MPI_INT, WORLD);
    for (int rank = 0; rank < 2; rank++)
        EXPECT_EQUAL(result[places[rank]], world_rank == 0 ? places[0] + rank : 0);

    free(part);
    free(whole);
    free(result);
    return test_finish();
}
