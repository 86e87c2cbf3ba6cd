/* Every call with MPI_PROC_NULL succeeds at once, and moves nothing. */
#include "p2p/traffic.h"

static struct payload data;

/* Checks a status, and spoils it for the next call. */
static void expect_null_status(MPI_Status *status) {
    expect_status(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    status->MPI_SOURCE = status->MPI_TAG = 1;
    MPI_Status_set_elements(status, MPI_BYTE, 1);
}

static void expect_done(MPI_Request *request, MPI_Status *status) {
    int done;
    EXPECT(*request != MPI_REQUEST_NULL);
    MPI_Test(request, &done, status);
    EXPECT(done);
}

/* No buffer is attached: a buffered send to nobody needs none. */
static void test_sends(void) {
    __typeof__(MPI_Send) *blocking[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    __typeof__(MPI_Isend) *immediate[] = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
    __typeof__(MPI_Isend) *persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init,
                                           MPI_Rsend_init};
    for (int mode = 0; mode < LENGTH(blocking); mode++) {
        MPI_Request request;
        blocking[mode](BUFFER(data), MPI_PROC_NULL, 1, WORLD);
        immediate[mode](BUFFER(data), MPI_PROC_NULL, 1, WORLD, &request);
        expect_done(&request, MPI_STATUS_IGNORE);
        persistent[mode](BUFFER(data), MPI_PROC_NULL, 1, WORLD, &request);
        for (int i = 0; i < 2; i++) {
            MPI_Start(&request);
            expect_done(&request, MPI_STATUS_IGNORE);
        }
        MPI_Request_free(&request);
    }
    expect_no_message(WORLD);
}

static void test_receives(void) {
    MPI_Request request;
    MPI_Status status;
    MPI_Recv(BUFFER(data), MPI_PROC_NULL, 1, WORLD, &status);
    expect_null_status(&status);
    MPI_Irecv(BUFFER(data), MPI_PROC_NULL, 1, WORLD, &request);
    expect_done(&request, &status);
    expect_null_status(&status);
    MPI_Recv_init(BUFFER(data), MPI_PROC_NULL, 1, WORLD, &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        expect_done(&request, &status);
        expect_null_status(&status);
    }
    MPI_Request_free(&request);
}

static void test_probes(void) {
    MPI_Message first, second;
    MPI_Request request;
    MPI_Status status;
    int found = 0, matched = 0;
    MPI_Probe(MPI_PROC_NULL, 1, WORLD, &status);
    expect_null_status(&status);
    MPI_Iprobe(MPI_PROC_NULL, 1, WORLD, &found, &status);
    expect_null_status(&status);
    MPI_Mprobe(MPI_PROC_NULL, 1, WORLD, &first, &status);
    expect_null_status(&status);
    MPI_Improbe(MPI_PROC_NULL, 1, WORLD, &matched, &second, &status);
    expect_null_status(&status);
    EXPECT(found && matched && first == MPI_MESSAGE_NO_PROC && second == MPI_MESSAGE_NO_PROC);

    MPI_Mrecv(BUFFER(data), &first, &status);
    expect_null_status(&status);
    MPI_Imrecv(BUFFER(data), &second, &request);
    expect_done(&request, &status);
    expect_null_status(&status);
    EXPECT(first == MPI_MESSAGE_NULL && second == MPI_MESSAGE_NULL);
}

int main(void) {
    test_start();
    data = payload_empty(LARGE, 0);
    test_sends();
    test_receives();
    test_probes();
    payload_expect(&data, 0, 0);
    payload_free(&data);
    return test_finish();
}
