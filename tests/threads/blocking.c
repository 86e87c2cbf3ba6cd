/* A blocked thread stops no other, and another can end its wait. */
#include "threads/crowd.h"

#include <unistd.h>

enum { UNTIL_ASLEEP_MICROSECONDS = 15000, EXCHANGES = 100 };

static enum call { RECEIVE, PROBE, SYNCHRONOUS_SEND, BARRIER, DUPLICATE, CALL_COUNT } call;

static void block(void) {
    MPI_Comm made;
    switch (call) {
    case PROBE: MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE); /* falls through */
    case RECEIVE: receive_message(TINY, 0, 0, WORLD); break;
    case SYNCHRONOUS_SEND: MPI_Ssend(NULL, 0, MPI_BYTE, 0, 0, WORLD); break;
    case BARRIER: MPI_Barrier(WORLD); break;
    default: MPI_Comm_dup(WORLD, &made), MPI_Comm_free(&made);
    }
}

static void release(void) {
    if (call == RECEIVE || call == PROBE)
        send_message(TINY, 1, 0, WORLD);
    else if (call == SYNCHRONOUS_SEND)
        receive_message(0, 1, 0, WORLD);
    else
        block();
}

/* Rank 1's first thread is released only once its second is done with the same communicator. */
static void work_beside_blocked(int thread) {
    if (thread == 0) {
        if (world_rank == 1) block();
        return;
    }
    for (int i = 0; i < EXCHANGES; i++) {
        int bytes = i % 50 ? TINY : LARGE;
        if (world_rank == 1) send_message(bytes, 0, 1, WORLD);
        receive_message(bytes, !world_rank, 1, WORLD);
        if (world_rank == 0) send_message(bytes, 1, 1, WORLD);
    }
    if (world_rank == 0) release();
}

static enum ending { BY_MESSAGE, BY_CANCEL, BY_COMPLETION, ENDING_COUNT } ending;
static MPI_Comm side;
static MPI_Request awaited;
static double ended_at, noticed_at;

static int query(void *state, MPI_Status *status) {
    status->MPI_TAG = *(int *)state;
    return MPI_SUCCESS;
}

static int forget(void *state) {
    ++*(int *)state;
    return MPI_SUCCESS;
}

static void wait_or_end(int thread) {
    MPI_Request request = awaited;
    MPI_Status status;
    if (thread == 0) {
        MPI_Wait(&request, &status);
        noticed_at = MPI_Wtime();
        EXPECT_EQUAL(was_cancelled(&status), ending == BY_CANCEL);
        if (ending != BY_CANCEL) EXPECT_EQUAL(status.MPI_TAG, 7);
        return;
    }
    usleep(UNTIL_ASLEEP_MICROSECONDS);
    ended_at = MPI_Wtime();
    if (ending == BY_MESSAGE) MPI_Send(NULL, 0, MPI_BYTE, world_rank, 7, side);
    if (ending == BY_CANCEL) MPI_Cancel(&request);
    if (ending == BY_COMPLETION) MPI_Grequest_complete(request);
}

static double time_to_wake(void) {
    int state = 7;
    if (ending == BY_COMPLETION)
        MPI_Grequest_start(query, forget, NULL, &state, &awaited);
    else
        MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 7, side, &awaited);
    crowd_run(2, wait_or_end);
    EXPECT_EQUAL(state, 7 + (ending == BY_COMPLETION));
    return noticed_at - ended_at;
}

int main(void) {
    test_start_at(MPI_THREAD_MULTIPLE);
    for (call = 0; call < CALL_COUNT; call++) crowd_run(2, work_beside_blocked);
    MPI_Comm_dup(WORLD, &side);
    /* A sleeper that nobody wakes would notice only when its 200 ms are up, on every try. */
    for (ending = 0; ending < ENDING_COUNT; ending++)
        for (int tries = 1; time_to_wake() > 0.1; tries++)
            if (tries == 10) FAIL("ending %d does not wake a sleeping thread", ending);
    MPI_Comm_free(&side);
    return test_finish();
}
