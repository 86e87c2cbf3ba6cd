/* The progress thread finishes operations for ranks that make no MPI call until rank 0 is done. */
#include "threads/crowd.h"

#include <time.h>
#include <unistd.h>

enum { COUNT = 200000, IDLE_MICROSECONDS = 400000 };

static void wake_the_others(void) {
    for (int rank = 1; rank < world_size; rank++) outside_wake(rank);
}

static void finish_collective(void) {
    int *values = allocate(COUNT, sizeof(int));
    for (int i = 0; i < COUNT; i++) values[i] = i;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, COUNT, MPI_INT, MPI_SUM, WORLD, &request);
    if (world_rank != 0) outside_wait();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (world_rank == 0) wake_the_others();
    for (int i = 0; i < COUNT; i++) EXPECT_EQUAL(values[i], i * world_size);
    free(values);
}

/* Cross-process copies are denied, so this window needs active messages. */
static void finish_one_sided(void) {
    int cell = world_rank, added = 100, before;
    MPI_Win window;
    MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, WORLD, &window);
    for (int rank = 1; world_rank == 0 && rank < world_size; rank++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
        MPI_Fetch_and_op(&added, &before, MPI_INT, rank, 0, MPI_SUM, window);
        MPI_Win_unlock(rank, window);
        EXPECT_EQUAL(before, rank);
    }
    if (world_rank == 0)
        wake_the_others();
    else
        outside_wait();
    MPI_Win_free(&window);
    EXPECT_EQUAL(cell, world_rank ? world_rank + added : 0);
}

static void sleep_when_idle(void) {
    clock_t start = clock();
    usleep(IDLE_MICROSECONDS);
    long used = (clock() - start) * 1000000 / CLOCKS_PER_SEC;
    if (used > IDLE_MICROSECONDS / 8)
        FAIL("an idle process used %ld of %d microseconds", used, IDLE_MICROSECONDS);
}

int main(void) {
    test_start();
    outside_set_up();
    finish_collective();
    sleep_when_idle();
    finish_one_sided();
    return test_finish();
}
