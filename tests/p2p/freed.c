/* Requests, datatypes and communicators that are freed while operations need them. */
#include "p2p/traffic.h"

/* Makes new objects, which would take the place of any that was released too soon. */
static void reuse_memory(void) {
    MPI_Comm comm;
    struct payload other = payload_empty(999, 5);
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Sendrecv_replace(BUFFER(other), 0, 0, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    payload_free(&other);
}

static void free_type(struct payload *payload) {
    MPI_Type_free(&payload->type);
    payload->type = MPI_BYTE;
}

static void test_datatypes_and_communicator(int bytes, bool is_persistent) {
    struct payload out = payload_filled(bytes, 70, 1), in = payload_empty(bytes, 110);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    (is_persistent ? MPI_Recv_init : MPI_Irecv)(BUFFER(in), MPI_ANY_SOURCE, 1, comm, &requests[0]);
    free_type(&in);
    reuse_memory();
    MPI_Barrier(WORLD);
    (is_persistent ? MPI_Send_init : MPI_Isend)(BUFFER(out), next_rank(), 1, comm, &requests[1]);
    free_type(&out);
    MPI_Comm_free(&comm);
    reuse_memory();
    for (int id = 1; id <= (is_persistent ? 3 : 1); id++) {
        if (is_persistent) {
            payload_fill(&out, id);
            MPI_Startall(2, requests);
        }
        MPI_Waitall(2, requests, statuses);
        expect_status(&statuses[0], previous_rank(), 1, bytes);
        payload_expect(&in, id, bytes);
    }
    for (int i = 0; i < 2 && is_persistent; i++) MPI_Request_free(&requests[i]);
    payload_free(&out);
    payload_free(&in);
}

static void test_matched_message_outlives_its_communicator(int bytes) {
    struct payload out = payload_filled(bytes, 0, 1), in = payload_empty(bytes, 0);
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Isend(BUFFER(out), next_rank(), 1, comm, &request);
    MPI_Mprobe(previous_rank(), 1, comm, &message, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    reuse_memory();
    MPI_Mrecv(BUFFER(in), &message, &status);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_status(&status, previous_rank(), 1, bytes);
    payload_expect(&in, 1, bytes);
    payload_free(&out);
    payload_free(&in);
}

static void test_send_request(__typeof__(MPI_Isend) *start, int bytes) {
    struct payload out = payload_filled(bytes, 70, 1);
    MPI_Request request;
    start(BUFFER(out), next_rank(), 1, WORLD, &request);
    if (start == MPI_Send_init) MPI_Start(&request);
    MPI_Request_free(&request);
    EXPECT(request == MPI_REQUEST_NULL);
    free_type(&out);
    reuse_memory();
    receive_message(bytes, previous_rank(), 1, WORLD);
    MPI_Barrier(WORLD);
    payload_free(&out);
}

/* The freed receive keeps its place in the queue, and takes the first message. */
static void test_receive_request(int bytes) {
    struct payload in = payload_empty(bytes, 0);
    MPI_Request request;
    MPI_Irecv(BUFFER(in), previous_rank(), MPI_ANY_TAG, WORLD, &request);
    MPI_Request_free(&request);
    reuse_memory();
    send_message(bytes, next_rank(), 1, WORLD);
    MPI_Status status;
    MPI_Sendrecv(NULL, 0, MPI_BYTE, next_rank(), 2, NULL, 0, MPI_BYTE, previous_rank(), MPI_ANY_TAG,
                 WORLD, &status);
    expect_status(&status, previous_rank(), 2, 0);
    payload_expect(&in, 1, bytes);
    payload_free(&in);
}

int main(void) {
    test_start();
    for (int i = 0; i < LENGTH(typical_sizes); i++) {
        test_datatypes_and_communicator(typical_sizes[i], false);
        test_datatypes_and_communicator(typical_sizes[i], true);
        test_matched_message_outlives_its_communicator(typical_sizes[i]);
        test_send_request(MPI_Isend, typical_sizes[i]);
        test_send_request(MPI_Issend, typical_sizes[i]);
        test_send_request(MPI_Send_init, typical_sizes[i]);
        test_receive_request(typical_sizes[i]);
    }

    /* MPI_Finalize completes a send whose request was freed. */
    struct payload out = payload_filled(LARGE, 70, 1);
    MPI_Request request;
    if (world_rank + 1 < world_size) {
        MPI_Isend(BUFFER(out), world_rank + 1, 1, WORLD, &request);
        MPI_Request_free(&request);
    }
    free_type(&out);
    if (world_rank > 0) receive_message(LARGE, world_rank - 1, 1, WORLD);

    /* It also completes a receive whose request was freed. */
    struct payload in = payload_empty(LARGE, 0), last = payload_filled(LARGE, 0, 2);
    MPI_Irecv(BUFFER(in), previous_rank(), 2, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Isend(BUFFER(last), next_rank(), 2, WORLD, &request);
    MPI_Request_free(&request);
    int code = test_finish();
    payload_expect(&in, 2, LARGE);
    payload_free(&in);
    payload_free(&last);
    payload_free(&out);
    return code;
}
