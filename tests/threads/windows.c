/* Threads share a window, and make their own. */
#include "threads/crowd.h"

#include <stdatomic.h>

enum { ROUNDS = 100 };

static MPI_Comm own[THREADS];
static MPI_Win shared;
static atomic_int times_drawn[THREADS * ROUNDS];

static void draw_numbers(int thread) {
    for (int round = 0; round < ROUNDS; round++) {
        int one = 1, drawn;
        MPI_Fetch_and_op(&one, &drawn, MPI_INT, next_rank(), 0, MPI_SUM, shared);
        if (thread % 2)
            MPI_Win_flush(next_rank(), shared);
        else
            MPI_Win_flush_all(shared);
        EXPECT(drawn >= 0 && drawn < THREADS * ROUNDS);
        EXPECT_EQUAL(times_drawn[drawn]++, 0);
    }
}

static void use_own_window(int thread) {
    for (int round = 0; round < 4; round++) {
        int cell = -1, mark = round * THREADS + thread;
        MPI_Win window;
        MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, own[thread], &window);
        MPI_Win_fence(0, window);
        MPI_Put(&mark, 1, MPI_INT, next_rank(), 0, 1, MPI_INT, window);
        MPI_Win_fence(0, window);
        EXPECT_EQUAL(cell, mark);
        MPI_Win_free(&window);
    }
}

int main(void) {
    test_start_at(MPI_THREAD_MULTIPLE);
    for (int is_allocated = 0; is_allocated < 2; is_allocated++) {
        int local, *counter = &local;
        if (is_allocated)
            MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, WORLD, &counter, &shared);
        else
            MPI_Win_create(counter, sizeof(int), 1, MPI_INFO_NULL, WORLD, &shared);
        *counter = 0;
        MPI_Barrier(WORLD);
        MPI_Win_lock_all(0, shared);
        crowd_run(THREADS, draw_numbers);
        MPI_Win_unlock_all(shared);
        MPI_Win_free(&shared);
        for (int i = 0; i < THREADS * ROUNDS; i++) times_drawn[i] = 0;
    }
    duplicate_world(own, THREADS);
    crowd_run(THREADS, use_own_window);
    free_comms(own, THREADS);
    return test_finish();
}
