/* Reduces over the job and over the columns of a grid, and passes a number through a window. */
#include "support/check.h"

enum { COLUMNS = 5 };

static int sum_of_world_ranks(MPI_Comm comm) {
    int sum;
    MPI_Allreduce(&world_rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    return sum;
}

static void test_columns(void) {
    MPI_Comm column;
    int expected = 0;
    for (int rank = world_rank % COLUMNS; rank < world_size; rank += COLUMNS) expected += rank;
    MPI_Comm_split(WORLD, world_rank % COLUMNS, 0, &column);
    EXPECT_EQUAL(sum_of_world_ranks(column), expected);
    MPI_Comm_free(&column);
}

/* Each rank has a displacement unit of its own, so a record from the wrong place would show. */
static void test_window(void) {
    MPI_Win window;
    int *numbers, found = -1, other = (world_rank + world_size / 2) % world_size;
    MPI_Aint unit = (world_rank + 1) * (MPI_Aint)sizeof(int);
    MPI_Win_allocate(2 * unit, (int)unit, MPI_INFO_NULL, WORLD, &numbers, &window);
    for (int i = 0; i < 2 * (world_rank + 1); i++) numbers[i] = i;
    MPI_Win_fence(0, window);
    MPI_Get(&found, 1, MPI_INT, other, 1, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    EXPECT_EQUAL(found, other + 1);
    MPI_Win_free(&window);
}

int main(void) {
    test_start();
    char name[MPI_MAX_PROCESSOR_NAME];
    MPI_Get_processor_name(name, &(int){0});
    printf("%s %d\n", name, sum_of_world_ranks(WORLD));
    test_columns();
    test_window();
    return test_finish();
}
