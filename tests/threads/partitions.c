/* Threads fill and release their own partitions, while others read theirs as they arrive. */
#include "threads/crowd.h"

enum { ROUNDS = 6, SENT = 6 * THREADS, RECEIVED = 2 * THREADS };

static int *out, *in, total;
static MPI_Request requests[2];

static void produce(int thread, int round) {
    for (int partition = SENT - 1 - thread; partition >= 0; partition -= THREADS) {
        for (int i = partition * (total / SENT); i < (partition + 1) * (total / SENT); i++)
            out[i] = i + round;
        MPI_Pready(partition, requests[0]);
    }
}

static void consume(int thread, int round) {
    for (int partition = thread; partition < RECEIVED; partition += THREADS) {
        for (int has_arrived = false; !has_arrived;)
            MPI_Parrived(requests[1], partition, &has_arrived);
        for (int i = partition * (total / RECEIVED); i < (partition + 1) * (total / RECEIVED); i++)
            EXPECT_EQUAL(in[i], i + round);
    }
}

/* The last thread waits for the whole while the others are still at work. */
static void take_part(int thread) {
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request copies[] = {requests[0], requests[1]};
        if (thread == 0) MPI_Startall(2, copies);
        crowd_meet();
        if (thread < THREADS)
            produce(thread, round);
        else if (thread < 2 * THREADS)
            consume(thread - THREADS, round);
        else
            MPI_Waitall(2, copies, MPI_STATUSES_IGNORE);
        crowd_meet();
    }
}

int main(void) {
    test_start_at(MPI_THREAD_MULTIPLE);
    for (int each = 1; each <= 40000; each *= 200) {
        total = each * SENT;
        out = allocate(total, sizeof(int));
        in = allocate(total, sizeof(int));
        MPI_Psend_init(out, SENT, each, MPI_INT, next_rank(), 0, WORLD, MPI_INFO_NULL,
                       &requests[0]);
        MPI_Precv_init(in, RECEIVED, total / RECEIVED, MPI_INT, previous_rank(), 0, WORLD,
                       MPI_INFO_NULL, &requests[1]);
        crowd_run(2 * THREADS + 1, take_part);
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
        free(out);
        free(in);
    }
    return test_finish();
}
