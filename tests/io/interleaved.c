/* Ranks write many short runs between each other's at once, independently, and none is lost. */
#include "io/scratch.h"

#include <string.h>

enum { COUNT = 30000, BACKGROUND = 0x7e };

static void test_run_length(int run, int mode, int old_ints) {
    int total = world_size * COUNT, *own = allocate(COUNT, sizeof(int));
    int *all = memset(allocate(total + 1, sizeof(int)), BACKGROUND, (total + 1) * sizeof(int));
    MPI_File file;
    MPI_Status status;
    if (world_rank == 0) posix_replace("data", all, old_ints * (int64_t)sizeof(int));
    MPI_Barrier(WORLD);
    for (int i = 0; i < COUNT; i++) own[i] = (i / run * world_size + world_rank) * run + i % run;
    OK(MPI_File_open(WORLD, "data", mode, MPI_INFO_NULL, &file));
    deal_ints(file, run);
    OK(MPI_File_write(file, own, COUNT, MPI_INT, &status));
    EXPECT_EQUAL(count_of(&status, MPI_INT), COUNT);
    OK(MPI_File_close(&file));
    MPI_Barrier(WORLD);
    EXPECT_EQUAL(posix_read("data", all, (total + 1) * (int64_t)sizeof(int)),
                 (old_ints > total ? old_ints : total) * sizeof(int));
    for (int i = 0; i < total; i++) EXPECT_EQUAL(all[i], i);
    EXPECT_EQUAL(all[total], BACKGROUND * 0x01010101);
    MPI_Barrier(WORLD);
    if (world_rank == 0) OK(MPI_File_delete("data", MPI_INFO_NULL));
    free(own);
    free(all);
}

int main(void) {
    test_start();
    scratch_enter();
    test_run_length(1, MPI_MODE_WRONLY, 0);
    test_run_length(3, MPI_MODE_RDWR, 1001);
    test_run_length(100, MPI_MODE_WRONLY, world_size * COUNT + 1);
    scratch_leave();
    return test_finish();
}
