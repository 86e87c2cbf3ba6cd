/* Either the cancellation succeeds or the communication does. Rank 0 sends to the last rank. */
#include "p2p/traffic.h"

static int receiver;

static bool cancel(MPI_Request *request) {
    MPI_Status status;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    return was_cancelled(&status);
}

static void test_unmatched_receives(int source, int tag) {
    struct payload in = payload_empty(SMALL, 7);
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(BUFFER(in), source, tag, WORLD, &request);
    EXPECT(cancel(&request));
    EXPECT(request == MPI_REQUEST_NULL);

    MPI_Irecv(BUFFER(in), source, tag, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);

    MPI_Recv_init(BUFFER(in), source, tag, WORLD, &request);
    MPI_Start(&request);
    EXPECT(cancel(&request));
    payload_expect(&in, 0, 0);

    MPI_Start(&request);
    MPI_Barrier(WORLD);
    send_message(SMALL, next_rank(), 1, WORLD);
    MPI_Wait(&request, &status);
    expect_status(&status, previous_rank(), 1, SMALL);
    payload_expect(&in, 1, SMALL);
    MPI_Request_free(&request);
    payload_free(&in);
}

static void test_matched_receive_goes_on(int bytes) {
    struct payload out = payload_filled(bytes, 50, 1), in = payload_empty(bytes, 60);
    MPI_Request send, receive;
    MPI_Isend(BUFFER(out), next_rank(), 1, WORLD, &send);
    MPI_Probe(previous_rank(), 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(BUFFER(in), previous_rank(), 1, WORLD, &receive);
    EXPECT(!cancel(&receive));
    payload_expect(&in, 1, bytes);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    payload_free(&out);
    payload_free(&in);
}

static void test_complete_send_goes_on(void) {
    struct payload out = payload_filled(TINY, 0, 1);
    MPI_Request request;
    MPI_Isend(BUFFER(out), next_rank(), 1, WORLD, &request);
    for (int done = 0; !done;) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    EXPECT(!cancel(&request));
    receive_message(TINY, previous_rank(), 1, WORLD);
    payload_free(&out);
}

/* The send in the middle of three is withdrawn, after the receiver has seen it or before. */
static void test_pending_send(__typeof__(MPI_Isend) *start, int bytes, bool is_seen) {
    struct payload kept = payload_filled(bytes, 0, 1), withdrawn = payload_filled(bytes, 0, 2);
    MPI_Request requests[3];
    for (int i = 0; i < 3; i++)
        start(BUFFER(i == 1 ? withdrawn : kept), next_rank(), 1, WORLD, &requests[i]);
    if (start == MPI_Ssend_init)
        for (int i = 0; i < 3; i++) MPI_Start(&requests[i]);
    if (is_seen) {
        MPI_Sendrecv(NULL, 0, MPI_BYTE, next_rank(), 2, NULL, 0, MPI_BYTE, previous_rank(), 2,
                     WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
    }
    EXPECT(cancel(&requests[1]));
    payload_free(&withdrawn);
    MPI_Barrier(WORLD);
    for (int i = 0; i < 2; i++) receive_message(bytes, previous_rank(), 1, WORLD);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 3 && start == MPI_Ssend_init; i++) MPI_Request_free(&requests[i]);
    expect_no_message(WORLD);
    MPI_Barrier(WORLD);
    payload_free(&kept);
}

/* So many that most cannot have left the sender yet. Those not cancelled arrive in order. */
static void test_sends_behind_a_full_queue(void) {
    enum { COUNT = 5000 };
    static int values[COUNT], is_cancelled[COUNT];
    static MPI_Request requests[COUNT];
    static MPI_Status statuses[COUNT];
    if (world_rank == 0) {
        for (int i = 0; i < COUNT; i++) {
            values[i] = i;
            MPI_Isend(&values[i], 1, MPI_INT, receiver, 1, WORLD, &requests[i]);
        }
        for (int i = 0; i < COUNT; i += 3) MPI_Cancel(&requests[i]);
        outside_wake(receiver);
        MPI_Waitall(COUNT, requests, statuses);
        for (int i = 0; i < COUNT; i++) is_cancelled[i] = was_cancelled(&statuses[i]);
    }
    if (world_rank == receiver) outside_wait();
    MPI_Bcast(is_cancelled, COUNT, MPI_INT, 0, WORLD);
    for (int i = 0, value; i < COUNT && world_rank == receiver; i++) {
        EXPECT(i % 3 == 0 || !is_cancelled[i]);
        if (is_cancelled[i]) continue;
        MPI_Recv(&value, 1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(value, i);
    }
    expect_no_message(WORLD);
    MPI_Barrier(WORLD);
}

static void test_race_with_the_receive(int round) {
    int bytes = typical_sizes[round % LENGTH(typical_sizes)], is_cancelled, received_tag = 0;
    struct payload out = payload_filled(bytes, round % 2 * 500, 1), in = payload_empty(bytes, 0);
    MPI_Request send, receive;
    MPI_Status status;
    if (round % 3) MPI_Irecv(BUFFER(in), previous_rank(), MPI_ANY_TAG, WORLD, &receive);
    MPI_Issend(BUFFER(out), next_rank(), 1, WORLD, &send);
    if (round % 3 == 0) MPI_Irecv(BUFFER(in), previous_rank(), MPI_ANY_TAG, WORLD, &receive);
    is_cancelled = cancel(&send);
    payload_free(&out);
    if (is_cancelled) send_message(bytes, next_rank(), 2, WORLD);
    MPI_Wait(&receive, &status);
    int sent_tag = is_cancelled ? 2 : 1;
    MPI_Barrier(WORLD);
    MPI_Sendrecv(&sent_tag, 1, MPI_INT, next_rank(), 3, &received_tag, 1, MPI_INT, previous_rank(),
                 3, WORLD, MPI_STATUS_IGNORE);
    expect_status(&status, previous_rank(), received_tag, bytes);
    payload_expect(&in, received_tag, bytes);
    payload_free(&in);
}

int main(void) {
    test_start();
    outside_set_up();
    receiver = world_size - 1;
    for (int i = 0; i < 4; i++)
        test_unmatched_receives(i & 1 ? MPI_ANY_SOURCE : previous_rank(), i & 2 ? MPI_ANY_TAG : 1);
    test_complete_send_goes_on();
    for (int i = 0; i < LENGTH(typical_sizes); i++) test_matched_receive_goes_on(typical_sizes[i]);
    for (int is_seen = 0; is_seen < 2; is_seen++) {
        for (int i = 0; i < LENGTH(typical_sizes); i++) {
            test_pending_send(MPI_Issend, typical_sizes[i], is_seen);
            test_pending_send(MPI_Ssend_init, typical_sizes[i], is_seen);
        }
        test_pending_send(MPI_Isend, LARGE, is_seen);
    }
    test_sends_behind_a_full_queue();
    for (int round = 0; round < 150; round++) test_race_with_the_receive(round);
    return test_finish();
}
