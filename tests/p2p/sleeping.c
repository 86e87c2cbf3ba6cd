/* Rank 0 uses little CPU time while it waits for rank 1, whatever the call. */
#include "p2p/traffic.h"

#include <time.h>
#include <unistd.h>

enum call { RECEIVE, PROBE, WAIT_ANY, SYNCHRONOUS_SEND, FULL_QUEUE, BARRIER, CALL_COUNT };
enum { DELAY_MICROSECONDS = 300000, QUEUED = 2000 };

static void block_in(enum call call) {
    MPI_Request request;
    int index;
    switch (call) {
    case PROBE: MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE); /* falls through */
    case RECEIVE: receive_message(0, 1, 0, WORLD); break;
    case WAIT_ANY:
        MPI_Irecv(NULL, 0, MPI_BYTE, 1, 0, WORLD, &request);
        MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
        break;
    case SYNCHRONOUS_SEND: MPI_Ssend(NULL, 0, MPI_BYTE, 1, 0, WORLD); break;
    case FULL_QUEUE:
        for (int i = 0; i < QUEUED; i++) send_message(TINY, 1, 0, WORLD);
        break;
    default: MPI_Barrier(WORLD);
    }
}

static void release_from(enum call call) {
    switch (call) {
    case SYNCHRONOUS_SEND: receive_message(0, 0, 0, WORLD); break;
    case FULL_QUEUE:
        for (int i = 0; i < QUEUED; i++) receive_message(TINY, 0, 0, WORLD);
        break;
    case BARRIER: MPI_Barrier(WORLD); break;
    default: send_message(0, 0, 0, WORLD);
    }
}

int main(void) {
    test_start();
    for (int call = 0; call < CALL_COUNT; call++) {
        for (int i = 0; i < 20; i++) MPI_Barrier(WORLD);
        if (world_rank == 1) {
            usleep(DELAY_MICROSECONDS);
            release_from(call);
            continue;
        }
        clock_t start = clock();
        block_in(call);
        long used = (clock() - start) * 1000000 / CLOCKS_PER_SEC;
        if (used > DELAY_MICROSECONDS / 4)
            FAIL("call %d used %ld microseconds of CPU time in a wait of %d", call, used,
                 DELAY_MICROSECONDS);
    }
    return test_finish();
}
