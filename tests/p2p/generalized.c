/* Generalized requests: which callbacks run, in what order, and what becomes of their errors. */
#include "p2p/traffic.h"

#include <string.h>

/* The log has a letter for each callback: q, f, and c or, for a complete request, C. */
struct job {
    char log[16];
    int query_error, free_error, cancel_error;
    bool is_cancelled;
};

static void note(struct job *job, char letter) {
    EXPECT(strlen(job->log) + 1 < sizeof job->log);
    job->log[strlen(job->log)] = letter;
}

static int on_query(void *state, MPI_Status *status) {
    struct job *job = state;
    note(job, 'q');
    status->MPI_SOURCE = 11;
    status->MPI_TAG = 12;
    MPI_Status_set_elements(status, MPI_BYTE, 13);
    MPI_Status_set_cancelled(status, job->is_cancelled);
    return job->query_error;
}

/* Callbacks may call MPI, here enough to make its tables of requests grow. */
static int on_free(void *state) {
    MPI_Request requests[2000];
    for (int i = 0; i < LENGTH(requests); i++)
        MPI_Recv_init(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &requests[i]);
    for (int i = 0; i < LENGTH(requests); i++) MPI_Request_free(&requests[i]);
    note(state, 'f');
    return ((struct job *)state)->free_error;
}

static int on_cancel(void *state, int is_complete) {
    struct job *job = state;
    note(job, is_complete ? 'C' : 'c');
    job->is_cancelled |= !is_complete;
    return job->cancel_error;
}

static MPI_Request start(struct job *job) {
    MPI_Request request;
    MPI_Grequest_start(on_query, on_free, on_cancel, job, &request);
    return request;
}

static MPI_Request start_complete(struct job *job) {
    MPI_Request request = start(job);
    MPI_Grequest_complete(request);
    return request;
}

static void expect_log(const struct job *job, const char *log) {
    if (strcmp(job->log, log) != 0) FAIL("the callbacks were \"%s\", not \"%s\"", job->log, log);
}

enum { FORM_COUNT = 8, FIRST_PLURAL_FORM = 4 };

static int finish(int form, MPI_Request *request, MPI_Status *status) {
    int done, index;
    switch (form) {
    case 0: return MPI_Wait(request, status);
    case 1: return MPI_Test(request, &done, status);
    case 2: return MPI_Waitany(1, request, &index, status);
    case 3: return MPI_Testany(1, request, &index, &done, status);
    case 4: return MPI_Waitsome(1, request, &done, &index, status);
    case 5: return MPI_Testsome(1, request, &done, &index, status);
    case 6: return MPI_Waitall(1, request, status);
    default: return MPI_Testall(1, request, &done, status);
    }
}

static void test_completion(int form, MPI_Status *status) {
    struct job job = {0};
    MPI_Request request = start(&job);
    expect_pending(request);
    MPI_Grequest_complete(request);
    expect_log(&job, "");
    EXPECT_EQUAL(finish(form, &request, status), MPI_SUCCESS);
    expect_log(&job, "qf");
    EXPECT(request == MPI_REQUEST_NULL);
    if (status != MPI_STATUS_IGNORE) expect_status(status, 11, 12, 13);
}

static void test_queries_do_not_free(void) {
    struct job job = {0};
    MPI_Request request = start(&job);
    MPI_Status status;
    int done;
    MPI_Request_get_status(request, &done, &status);
    EXPECT(!done);
    MPI_Grequest_complete(request);
    MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Request_get_status(request, &done, &status);
    EXPECT(done);
    expect_status(&status, 11, 12, 13);
    expect_log(&job, "qq");
    MPI_Request_free(&request);
    expect_log(&job, "qqf");
}

static void test_freed_before_completion(void) {
    struct job job = {.free_error = MPI_ERR_IO};
    MPI_Request request = start(&job), copy = request;
    EXPECT_EQUAL(MPI_Request_free(&request), MPI_SUCCESS);
    EXPECT(request == MPI_REQUEST_NULL);
    expect_log(&job, "");
    EXPECT_ERROR(MPI_Grequest_complete(copy), MPI_ERR_IO, "");
    expect_log(&job, "f");
    EXPECT_ERROR(MPI_Grequest_complete(copy), MPI_ERR_REQUEST, "");
}

static void test_cancel(void) {
    struct job job = {0};
    MPI_Request request = start(&job);
    MPI_Status status;
    MPI_Cancel(&request);
    expect_pending(request);
    MPI_Grequest_complete(request);
    job.cancel_error = MPI_ERR_IO;
    EXPECT_ERROR(MPI_Cancel(&request), MPI_ERR_IO, "");
    MPI_Wait(&request, &status);
    EXPECT(was_cancelled(&status));
    expect_log(&job, "cCqf");
}

static void test_callback_errors(int form) {
    struct job job = {.query_error = form % 2 ? MPI_ERR_FILE : 0, .free_error = MPI_ERR_IO};
    MPI_Request request = start_complete(&job);
    MPI_Status status;
    int code = finish(form, &request, &status);
    if (form >= FIRST_PLURAL_FORM) {
        EXPECT_ERROR(code, MPI_ERR_IN_STATUS, "");
        code = status.MPI_ERROR;
    }
    EXPECT_ERROR(code, MPI_ERR_IO, "");
    expect_log(&job, "qf");
}

static void test_failure_among_others(void) {
    struct job good = {0}, bad = {.free_error = MPI_ERR_IO};
    MPI_Request requests[4] = {start_complete(&good), start_complete(&bad)};
    MPI_Status statuses[4];
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, 5, MPI_COMM_SELF, &requests[2]);
    MPI_Isend(NULL, 0, MPI_BYTE, 0, 5, MPI_COMM_SELF, &requests[3]);
    EXPECT_ERROR(MPI_Waitall(4, requests, statuses), MPI_ERR_IN_STATUS, "");
    for (int i = 0; i < 4; i++)
        EXPECT_ERROR(statuses[i].MPI_ERROR, i == 1 ? MPI_ERR_IO : MPI_SUCCESS, "");
    expect_status(&statuses[0], 11, 12, 13);
    expect_status(&statuses[2], 0, 5, 0);
}

static void test_misuse(void) {
    struct job job = {0};
    MPI_Request request = start_complete(&job);
    EXPECT_ERROR(MPI_Grequest_complete(request), MPI_ERR_REQUEST, "");
    EXPECT_ERROR(MPI_Start(&request), MPI_ERR_REQUEST, "");
    MPI_Request_free(&request);
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, 5, MPI_COMM_SELF, &request);
    EXPECT_ERROR(MPI_Grequest_complete(request), MPI_ERR_REQUEST, "");
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(void) {
    test_start();
    errors_return();
    for (int form = 0; form < FORM_COUNT; form++) {
        test_completion(form, &(MPI_Status){0});
        test_completion(form, MPI_STATUS_IGNORE);
        test_callback_errors(form);
    }
    test_queries_do_not_free();
    test_freed_before_completion();
    test_cancel();
    test_failure_among_others();
    test_misuse();
    return test_finish();
}
