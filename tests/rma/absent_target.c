/* Passive-target operations finish while the target stays out of MPI, or keeps leaving it. */
#include "rma/windows.h"
#include "support/cross_memory.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

enum { LONGS = 100000, ROUNDS = 3000 };

static _Atomic int *signals; /* shared memory, for talking outside MPI */

static void await(int index, int value) {
    while (signals[index] != value) sched_yield();
}

static void operate(const struct window *window) {
    static long out[LONGS], in[LONGS];
    MPI_Win win = window->win;
    MPI_Aint start = window->starts[1];
    MPI_Datatype every_other;
    MPI_Type_vector(LONGS / 2, 1, 2, MPI_LONG, &every_other);
    MPI_Type_commit(&every_other);
    for (int i = 0; i < LONGS; i++) out[i] = i;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    MPI_Put(out, LONGS, MPI_LONG, 1, start, LONGS, MPI_LONG, win);
    MPI_Win_flush(1, win);
    MPI_Accumulate(out, 1, every_other, 1, start, 1, every_other, MPI_SUM, win);
    MPI_Win_unlock(1, win);
    MPI_Win_lock_all(0, win);
    long old, zero = 0, seven = 7;
    MPI_Compare_and_swap(&seven, &zero, &old, MPI_LONG, 1, start, win);
    MPI_Win_flush(1, win);
    MPI_Request request;
    MPI_Rget(in, LONGS, MPI_LONG, 1, start, LONGS, MPI_LONG, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock_all(win);
    EXPECT(old == 0 && in[0] == 7);
    for (int i = 1; i < LONGS; i++) EXPECT_EQUAL(in[i], i % 2 ? i : 2 * i);
    MPI_Type_free(&every_other);
}

static void test_absent(enum kind kind) {
    struct window window = window_open(kind, LONGS * sizeof(long));
    int mark = (int)kind + 1;
    if (world_rank == 0) {
        await(1, mark);
        operate(&window);
        signals[0] = mark;
    } else {
        signals[1] = mark;
        await(0, mark);
        EXPECT_EQUAL(((long *)window.memory)[LONGS - 2], 2 * (LONGS - 2));
    }
    window_close(&window);
}

/* A piece that the target did late, after the origin had taken it back, would undo a later put. */
static void come_and_go(void) {
    uint64_t state = random_seed();
    for (int flag; !signals[2];) {
        for (int left = random_between(&state, 1, 40); left > 0; left--)
            MPI_Iprobe(0, 0, WORLD, &flag, MPI_STATUS_IGNORE);
        for (double end = MPI_Wtime() + random_between(&state, 0, 20) * 1e-6; MPI_Wtime() < end;)
            continue;
    }
}

static void put_and_check(const struct window *window) {
    static long out[LONGS], in[LONGS];
    uint64_t state = random_seed();
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window->win);
    for (long round = 1; round <= ROUNDS; round++) {
        int count = random_between(&state, 1, round % 2 ? 3 : 12000);
        for (int i = 0; i < count; i++) out[i] = round + (long)i * ROUNDS;
        MPI_Put(out, count, MPI_LONG, 1, 0, count, MPI_LONG, window->win);
        MPI_Win_flush(1, window->win);
        /* These would show if they were done twice, or not at all. */
        MPI_Accumulate(out, count, MPI_LONG, 1, 0, count, MPI_LONG, MPI_SUM, window->win);
        MPI_Fetch_and_op(&round, in, MPI_LONG, 1, 0, MPI_SUM, window->win);
        MPI_Win_flush(1, window->win);
        EXPECT_EQUAL(in[0], 2 * round);
        MPI_Get(in, count, MPI_LONG, 1, 0, count, MPI_LONG, window->win);
        MPI_Win_flush(1, window->win);
        for (int i = 0; i < count; i++) EXPECT_EQUAL(in[i], out[i] * (i ? 2 : 3));
    }
    MPI_Win_unlock(1, window->win);
    signals[2] = true;
}

static void test_coming_and_going(void) {
    struct window window = window_open(ON_MALLOC, LONGS * sizeof(long));
    if (world_rank == 0)
        put_and_check(&window);
    else
        come_and_go();
    window_close(&window);
}

int main(void) {
    test_start();
    MPI_Win board;
    MPI_Aint size;
    int unit;
    MPI_Win_allocate_shared(3 * sizeof(int), 1, MPI_INFO_NULL, WORLD, &signals, &board);
    MPI_Win_shared_query(board, 0, &size, &unit, &signals);
    bool may_copy = rank_may_read(0, 1);
    bool is_served = may_copy || getenv("TUTTI_PROGRESS_THREAD");
    for (enum kind kind = 0; kind < (is_served ? KIND_COUNT : ON_MALLOC); kind++) test_absent(kind);
    if (may_copy) test_coming_and_going();
    MPI_Win_free(&board);
    return test_finish();
}
