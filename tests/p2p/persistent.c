/* Persistent requests, round a ring. */
#include "p2p/traffic.h"

/* Each start reads the buffer anew, and matches anew. */
static void test_restarts(__typeof__(MPI_Send_init_c) *send_init, int bytes, int block) {
    struct payload out = payload_empty(bytes, block), in = payload_empty(bytes + 5, block ? 0 : 77);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    send_init(BUFFER(out), next_rank(), 3, WORLD, &requests[0]);
    MPI_Recv_init_c(BUFFER(in), MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1]);
    for (int id = 0; id < 4; id++) {
        payload_fill(&out, id);
        if (send_init == MPI_Rsend_init_c || id % 2) {
            MPI_Start(&requests[1]);
            MPI_Barrier(WORLD);
            MPI_Start(&requests[0]);
        } else {
            MPI_Startall(2, requests);
        }
        MPI_Waitall(2, requests, statuses);
        expect_status(&statuses[1], previous_rank(), 3, bytes);
        payload_expect(&in, id, bytes);
    }
    for (int i = 0; i < 2; i++) {
        MPI_Request_free(&requests[i]);
        EXPECT(requests[i] == MPI_REQUEST_NULL);
    }
    payload_free(&out);
    payload_free(&in);
}

static void test_wildcards_are_kept(void) {
    int value;
    MPI_Request request;
    MPI_Status status;
    MPI_Recv_init(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    for (int step = 0; step < 2 * world_size; step++) {
        int from = (world_rank + 2 * world_size - step) % world_size;
        MPI_Barrier(WORLD);
        MPI_Start(&request);
        MPI_Send(&step, step % 2, MPI_INT, (world_rank + step) % world_size, step, WORLD);
        MPI_Wait(&request, &status);
        expect_status(&status, from, step, step % 2 * (int)sizeof step);
        if (step % 2) EXPECT_EQUAL(value, step);
    }
    MPI_Request_free(&request);
    MPI_Barrier(WORLD);
}

static void test_order_is_that_of_starts(void) {
    enum { COUNT = 5 };
    int out[COUNT], in[COUNT];
    MPI_Request requests[2 * COUNT];
    for (int i = 0; i < COUNT; i++) {
        out[i] = i;
        MPI_Send_init(&out[i], 1, MPI_INT, next_rank(), 0, WORLD, &requests[i]);
        MPI_Recv_init(&in[i], 1, MPI_INT, previous_rank(), 0, WORLD, &requests[COUNT + i]);
    }
    for (int shift = 0; shift < COUNT; shift++) {
        for (int i = 0; i < COUNT; i++) MPI_Start(&requests[(i + shift) % COUNT]);
        for (int i = COUNT - 1; i >= 0; i--) MPI_Start(&requests[COUNT + i]);
        MPI_Waitall(2 * COUNT, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < COUNT; i++) EXPECT_EQUAL(in[COUNT - 1 - i], (i + shift) % COUNT);
    }
    for (int i = 0; i < 2 * COUNT; i++) MPI_Request_free(&requests[i]);
}

static void test_synchronous_sends_wait_for_the_receive(int bytes) {
    struct payload out = payload_filled(bytes, 0, 1);
    MPI_Request persistent, immediate;
    MPI_Ssend_init(BUFFER(out), next_rank(), 1, WORLD, &persistent);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&persistent);
        MPI_Issend(BUFFER(out), next_rank(), 1, WORLD, &immediate);
        MPI_Probe(previous_rank(), 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
        expect_pending(persistent);
        expect_pending(immediate);
        MPI_Barrier(WORLD);
        for (int i = 0; i < 2; i++) receive_message(bytes, previous_rank(), 1, WORLD);
        MPI_Waitall(2, (MPI_Request[]){persistent, immediate}, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&persistent);
    payload_free(&out);
}

static void test_an_error_is_not_kept(void) {
    struct payload in = payload_empty(TINY, 0);
    MPI_Request request;
    MPI_Recv_init(BUFFER(in), previous_rank(), 2, WORLD, &request);
    for (int extra = 1; extra >= 0; extra--) {
        MPI_Start(&request);
        send_message(TINY + extra, next_rank(), 2, WORLD);
        EXPECT_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), extra ? MPI_ERR_TRUNCATE : MPI_SUCCESS,
                     "");
    }
    payload_expect(&in, 2, TINY);
    MPI_Request_free(&request);
    payload_free(&in);
}

int main(void) {
    static __typeof__(MPI_Send_init_c) *const modes[] = {MPI_Send_init_c, MPI_Ssend_init_c,
                                                         MPI_Bsend_init_c, MPI_Rsend_init_c};
    test_start();
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < LENGTH(typical_sizes); i++) {
        for (int mode = 0; mode < LENGTH(modes); mode++) {
            test_restarts(modes[mode], typical_sizes[i], 0);
            test_restarts(modes[mode], typical_sizes[i], 100);
        }
        test_synchronous_sends_wait_for_the_receive(typical_sizes[i]);
    }
    test_wildcards_are_kept();
    test_order_is_that_of_starts();
    errors_return();
    test_an_error_is_not_kept();
    return test_finish();
}
