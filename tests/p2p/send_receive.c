/* Send-receive in every form: round a ring, along a line that ends in MPI_PROC_NULL, and across an
 * intercommunicator. */
#include "p2p/traffic.h"

enum { IMMEDIATE = 1, LARGE_COUNT = 2, REPLACE = 4, FORM_COUNT = 8 };

struct route {
    int to, send_tag, from, receive_tag;
    MPI_Comm comm;
};

#define TO(route) (route).to, (route).send_tag
#define FROM(route) (route).from, (route).receive_tag, (route).comm

static MPI_Status exchange(int form, struct payload out, struct payload in, struct route route) {
    MPI_Request request;
    MPI_Status status;
    switch (form) {
    case 0: MPI_Sendrecv(BUFFER(out), TO(route), BUFFER(in), FROM(route), &status); break;
    case LARGE_COUNT:
        MPI_Sendrecv_c(BUFFER(out), TO(route), BUFFER(in), FROM(route), &status);
        break;
    case IMMEDIATE: MPI_Isendrecv(BUFFER(out), TO(route), BUFFER(in), FROM(route), &request); break;
    case IMMEDIATE | LARGE_COUNT:
        MPI_Isendrecv_c(BUFFER(out), TO(route), BUFFER(in), FROM(route), &request);
        break;
    case REPLACE: MPI_Sendrecv_replace(BUFFER(in), TO(route), FROM(route), &status); break;
    case REPLACE | LARGE_COUNT:
        MPI_Sendrecv_replace_c(BUFFER(in), TO(route), FROM(route), &status);
        break;
    case REPLACE | IMMEDIATE:
        MPI_Isendrecv_replace(BUFFER(in), TO(route), FROM(route), &request);
        break;
    default: MPI_Isendrecv_replace_c(BUFFER(in), TO(route), FROM(route), &request);
    }
    if (form & IMMEDIATE) MPI_Wait(&request, &status);
    return status;
}

/* Each rank sends the message, and the tag, that its rank in MPI_COMM_WORLD names. */
static void test_route(struct route route, int source, int world_source) {
    for (int form = 0; form < FORM_COUNT; form++)
        for (int i = 0; i < 2 * LENGTH(typical_sizes); i++) {
            int bytes = typical_sizes[i / 2];
            struct payload out = payload_filled(bytes, i % 2 * 90, world_rank);
            struct payload in = payload_filled(bytes, (i + world_rank) % 2 * 130, world_rank);
            MPI_Status status = exchange(form, out, in, route);
            if (source == MPI_PROC_NULL)
                expect_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
            else
                expect_status(&status, source, world_source, bytes);
            payload_expect(&in, source == MPI_PROC_NULL ? world_rank : world_source, bytes);
            payload_expect(&out, world_rank, bytes);
            payload_free(&out);
            payload_free(&in);
        }
}

static void test_intercommunicator(void) {
    MPI_Comm half, inter;
    int partner = world_rank ^ 1, remote = partner < world_size ? partner / 2 : MPI_PROC_NULL;
    MPI_Comm_split(WORLD, world_rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - world_rank % 2, 0, &inter);
    test_route((struct route){remote, world_rank, remote, MPI_ANY_TAG, inter}, remote, partner);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

/* The request is complete only when both halves are, and the halves match ordinary calls. */
static void test_halves(bool send_ends_first) {
    struct payload data = payload_filled(LARGE, 0, 1);
    MPI_Request request;
    MPI_Status status;
    MPI_Isendrecv_replace(BUFFER(data), next_rank(), 1, previous_rank(), 2, WORLD, &request);
    if (send_ends_first) {
        receive_message(LARGE, previous_rank(), 1, WORLD);
        expect_pending(request);
        MPI_Barrier(WORLD);
    }
    send_message(LARGE, next_rank(), 2, WORLD);
    if (!send_ends_first) receive_message(LARGE, previous_rank(), 1, WORLD);
    MPI_Wait(&request, &status);
    expect_status(&status, previous_rank(), 2, LARGE);
    payload_expect(&data, 2, LARGE);
    payload_free(&data);
}

static void test_short_replacement_keeps_the_rest(void) {
    int data[4] = {1, 2, 3, 4}, sent[4], reply = 9;
    MPI_Request requests[2];
    MPI_Irecv(sent, 4, MPI_INT, previous_rank(), 1, WORLD, &requests[0]);
    MPI_Isend(&reply, 1, MPI_INT, previous_rank(), 2, WORLD, &requests[1]);
    MPI_Sendrecv_replace(data, 4, MPI_INT, next_rank(), 1, next_rank(), 2, WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 4; i++) {
        EXPECT_EQUAL(sent[i], i + 1);
        EXPECT_EQUAL(data[i], i ? i + 1 : reply);
    }
}

static void test_one_test_takes_own_message(int64_t bytes, int64_t send_block,
                                            int64_t receive_block) {
    struct payload out = payload_filled(bytes, send_block, 5);
    struct payload in = payload_empty(bytes, receive_block);
    MPI_Request send, receive;
    MPI_Message message;
    MPI_Status status;
    int is_done;
    MPI_Issend(BUFFER(out), world_rank, 5, WORLD, &send);
    MPI_Mprobe(world_rank, 5, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(BUFFER(in), &message, &receive);
    EXPECT(!MPI_Test(&receive, &is_done, &status) && is_done);
    EXPECT(!MPI_Wait(&send, MPI_STATUS_IGNORE));
    expect_status(&status, world_rank, 5, bytes);
    payload_expect(&in, 5, bytes);
    payload_free(&out);
    payload_free(&in);
}

int main(void) {
    test_start();
    for (int gaps = 0; gaps < 4; gaps++) {
        test_one_test_takes_own_message(TINY, gaps & 1 ? 4 : 0, gaps & 2 ? 2 : 0);
        test_one_test_takes_own_message(LARGE, gaps & 1 ? 64 : 0, gaps & 2 ? 100 : 0);
    }
    MPI_Barrier(WORLD);
    int next = next_rank(), previous = previous_rank();
    test_route((struct route){next, world_rank, previous, previous, WORLD}, previous, previous);
    test_route((struct route){next, world_rank, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD}, previous,
               previous);
    if (world_rank == 0) previous = MPI_PROC_NULL;
    if (next == 0) next = MPI_PROC_NULL;
    test_route((struct route){next, world_rank, previous, MPI_ANY_TAG, WORLD}, previous, previous);
    if (world_size > 1) test_intercommunicator();
    test_halves(true);
    test_halves(false);
    test_short_replacement_keeps_the_rest();
    return test_finish();
}
