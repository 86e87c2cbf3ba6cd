/* Ranks of one job ask for different thread levels, and each makes communicators for all. */
#include "threads/crowd.h"

enum { COMMS = 12 };

static MPI_Comm comms[COMMS];

static void use(int index) {
    MPI_Comm comm = comms[index];
    int rank, sum;
    MPI_Comm_rank(comm, &rank);
    struct payload out = payload_filled(index % 2 ? LARGE / 4 : TINY, 0, index);
    MPI_Request send;
    MPI_Isend(BUFFER(out), (rank + 1) % world_size, index, comm, &send);
    receive_message(out.bytes, (rank + world_size - 1) % world_size, index, comm);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    payload_free(&out);
    for (int call = 0; call < 8; call++) {
        MPI_Allreduce(&index, &sum, 1, MPI_INT, MPI_SUM, comm);
        EXPECT_EQUAL(sum, index * world_size);
    }
}

static void use_some(int thread) {
    int is_main;
    MPI_Is_thread_main(&is_main);
    EXPECT(!is_main);
    for (int index = thread; index < COMMS; index += THREADS) use(index);
}

int main(void) {
    static const int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_MULTIPLE, MPI_THREAD_SERIALIZED,
                                 MPI_THREAD_MULTIPLE};
    int level = levels[strtol(getenv("TUTTI_RANK") ?: "0", NULL, 10) % LENGTH(levels)], queried;
    test_start_at(level);
    MPI_Query_thread(&queried);
    EXPECT_EQUAL(queried, level);
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_split(WORLD, 0, (world_rank + i) % world_size, &comms[i]);
    if (level == MPI_THREAD_MULTIPLE)
        crowd_run(THREADS, use_some);
    else
        for (int index = 0; index < COMMS; index++) use(index);
    free_comms(comms, COMMS);
    return test_finish();
}
