/* A message that is too long is reported in full, fills only the buffer, and harms no other. */
#include "p2p/traffic.h"

enum way { POSTED_FIRST, BLOCKING, UNEXPECTED, MATCHED, SEND_RECEIVE, WAY_COUNT };
enum { TAG = 4321 };

static void expect_mention(int code, const char *before, int number) {
    char words[64];
    snprintf(words, sizeof words, "%s%d", before, number);
    EXPECT_ERROR(code, MPI_ERR_TRUNCATE, words);
}

static int receive(enum way way, struct payload in, MPI_Request *posted, MPI_Status *status) {
    MPI_Message message;
    if (way == UNEXPECTED) MPI_Probe(previous_rank(), TAG, WORLD, status);
    switch (way) {
    case POSTED_FIRST: return MPI_Wait(posted, status);
    case MATCHED:
        MPI_Mprobe(previous_rank(), TAG, WORLD, &message, MPI_STATUS_IGNORE);
        return MPI_Mrecv(BUFFER(in), &message, status);
    case SEND_RECEIVE:
        return MPI_Sendrecv(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, BUFFER(in), previous_rank(), TAG,
                            WORLD, status);
    default: return MPI_Recv(BUFFER(in), MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, status);
    }
}

static void test_truncation(enum way way, int bytes, int room, int blocks) {
    struct payload out = payload_filled(bytes, blocks & 1 ? 150 : 0, 1);
    struct payload in = payload_empty(room, blocks & 2 ? 170 : 0);
    struct payload later = payload_filled(bytes, 0, TAG);
    MPI_Request posted, sends[2];
    MPI_Status status;
    if (way == POSTED_FIRST) {
        MPI_Irecv(BUFFER(in), MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &posted);
        MPI_Barrier(WORLD);
    }
    MPI_Isend(BUFFER(out), next_rank(), TAG, WORLD, &sends[0]);
    MPI_Isend(BUFFER(later), next_rank(), TAG, WORLD, &sends[1]);
    int code = receive(way, in, &posted, &status);
    expect_mention(code, "source ", previous_rank());
    expect_mention(code, "tag ", TAG);
    expect_mention(code, " ", bytes);
    expect_mention(code, " ", room);
    expect_status(&status, previous_rank(), TAG, room);
    receive_message(bytes, previous_rank(), TAG, WORLD);
    EXPECT_EQUAL(MPI_Waitall(2, sends, MPI_STATUSES_IGNORE), MPI_SUCCESS);
    payload_expect(&in, 1, room);
    payload_free(&out);
    payload_free(&in);
    payload_free(&later);
}

/* The error goes to the handler of the request's communicator, even after that was freed. */
static void test_whose_handler(void) {
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Irecv(NULL, 0, MPI_BYTE, previous_rank(), TAG, comm, &request);
    send_message(TINY, next_rank(), TAG, comm);
    MPI_Comm_free(&comm);
    EXPECT_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE, "");
}

int main(void) {
    test_start();
    test_whose_handler();
    errors_return();
    for (int i = 1; i < LENGTH(typical_sizes); i++) {
        int bytes = typical_sizes[i], rooms[] = {0, 3, bytes / 2 + 1, bytes - 1};
        for (int way = 0; way < WAY_COUNT; way++)
            for (int j = 0; j < 4 * LENGTH(rooms); j++)
                test_truncation(way, bytes, rooms[j / 4], j % 4);
    }
    return test_finish();
}
