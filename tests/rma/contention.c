/* Many ranks at the same words lose nothing, and locks exclude and are fair. */
#include "rma/windows.h"

#include <stddef.h>
#include <unistd.h>

enum { ROUNDS = 150, RANK_LIMIT = 8, SUMS = 40 };

struct shared {
    int64_t counter, swapped;
    double sums[SUMS];
    long double wide;
    int length, copy_of_length, queue[ROUNDS * RANK_LIMIT];
};

#define AT(field) 0, window.starts[0] + (MPI_Aint)offsetof(struct shared, field)

static struct window window;

static void increment_by_swapping(void) {
    for (int64_t expected = 0, found;; expected = found) {
        MPI_Compare_and_swap(&(int64_t){expected + 1}, &expected, &found, MPI_INT64_T, AT(swapped),
                             window.win);
        MPI_Win_flush(0, window.win);
        if (found == expected) return;
    }
}

static void test_counters(const struct shared *own) {
    int total = ROUNDS * world_size, times_drawn[ROUNDS * RANK_LIMIT] = {0};
    double ones[SUMS];
    for (int i = 0; i < SUMS; i++) ones[i] = 1;
    static const long double wide_one = 1;
    MPI_Win_lock_all(0, window.win);
    /* Some ranks are still at these when others begin with single words. */
    for (int round = 0; round < ROUNDS; round++)
        MPI_Accumulate(ones, SUMS, MPI_DOUBLE, AT(sums), SUMS, MPI_DOUBLE, MPI_SUM, window.win);
    for (int round = 0; round < ROUNDS; round++) {
        int64_t ticket, one = 1;
        MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, AT(counter), MPI_SUM, window.win);
        MPI_Accumulate(ones, SUMS, MPI_DOUBLE, AT(sums), SUMS, MPI_DOUBLE, MPI_SUM, window.win);
        MPI_Accumulate(&wide_one, 1, MPI_LONG_DOUBLE, AT(wide), 1, MPI_LONG_DOUBLE, MPI_SUM,
                       window.win);
        increment_by_swapping();
        EXPECT(ticket >= 0 && ticket < total);
        times_drawn[ticket]++;
    }
    MPI_Win_unlock_all(window.win);
    MPI_Allreduce(MPI_IN_PLACE, times_drawn, total, MPI_INT, MPI_SUM, WORLD);
    for (int i = 0; i < total; i++) EXPECT_EQUAL(times_drawn[i], 1);
    if (world_rank) return;
    EXPECT(own->counter == total && own->swapped == total && own->wide == total);
    for (int i = 0; i < SUMS; i++) EXPECT_EQUAL(own->sums[i], 2 * total);
}

static void append(int item) {
    int length;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
    MPI_Get(&length, 1, MPI_INT, AT(length), 1, MPI_INT, window.win);
    MPI_Win_flush(0, window.win);
    MPI_Put(&item, 1, MPI_INT, AT(queue) + length * (MPI_Aint)sizeof item, 1, MPI_INT, window.win);
    length++;
    MPI_Put(&length, 1, MPI_INT, AT(length), 1, MPI_INT, window.win);
    MPI_Win_flush(0, window.win);
    MPI_Put(&length, 1, MPI_INT, AT(copy_of_length), 1, MPI_INT, window.win);
    MPI_Win_unlock(0, window.win);
}

static int read_length(void) {
    int lengths[2];
    MPI_Get(lengths, 2, MPI_INT, AT(length), 2, MPI_INT, window.win);
    MPI_Win_flush(0, window.win);
    EXPECT_EQUAL(lengths[0], lengths[1]);
    return lengths[0];
}

static void lock_shared(bool locks_all) {
    if (locks_all)
        MPI_Win_lock_all(0, window.win);
    else
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win);
}

static void unlock_shared(bool locks_all) {
    if (locks_all)
        MPI_Win_unlock_all(window.win);
    else
        MPI_Win_unlock(0, window.win);
}

static void test_queue(const struct shared *own) {
    for (int round = 0; round < ROUNDS; round++) {
        append(round * world_size + world_rank);
        lock_shared(round % 30 == 0);
        EXPECT(read_length() > round);
        unlock_shared(round % 30 == 0);
    }
    MPI_Barrier(WORLD);
    if (world_rank) return;
    int next_round[RANK_LIMIT] = {0};
    EXPECT_EQUAL(own->length, ROUNDS * world_size);
    for (int i = 0; i < own->length; i++)
        EXPECT_EQUAL(own->queue[i] / world_size, next_round[own->queue[i] % world_size]++);
}

/* Readers hold the lock for long, and take it again at once. They stop only after a writer has had
 * its turn, which it would never get if later readers could overtake it. */
static void test_writer_is_not_starved(bool locks_all) {
    bool is_writer = world_rank == 1;
    lock_shared(locks_all);
    MPI_Barrier(WORLD);
    while (!is_writer && read_length() == 0) {
        usleep(500);
        unlock_shared(locks_all);
        lock_shared(locks_all);
    }
    unlock_shared(locks_all);
    if (is_writer) append(0);
}

/* The first and last ranks lock all. Each then uses the other, whose lock a writer is waiting for.
 */
static void test_crossed_readers(void) {
    int last = world_size - 1, value;
    bool is_reader = world_rank == 0 || world_rank == last;
    if (is_reader) MPI_Win_lock_all(0, window.win);
    MPI_Barrier(WORLD);
    if (is_reader) {
        int other = last - world_rank;
        usleep(20000);
        MPI_Get(&value, 1, MPI_INT, other, window.starts[other], 1, MPI_INT, window.win);
        MPI_Win_unlock_all(window.win);
        EXPECT_EQUAL(value, 0);
    } else {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, world_rank % 2 * last, 0, window.win);
        MPI_Win_unlock(world_rank % 2 * last, window.win);
    }
}

int main(void) {
    test_start();
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        window = window_open(kind, sizeof(struct shared));
        test_counters((struct shared *)window.memory);
        test_queue((struct shared *)window.memory);
        window_close(&window);
        window = window_open(kind, sizeof(struct shared));
        test_writer_is_not_starved(kind % 2);
        MPI_Barrier(WORLD);
        if (kind == ALLOCATED) test_crossed_readers();
        window_close(&window);
    }
    return test_finish();
}
