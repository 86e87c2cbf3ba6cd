/* Every wait, test and status query, on null, inactive, pending, complete and failed requests.
 * Messages go to self, so it is known which requests can be complete. */
#include "p2p/traffic.h"

#include <string.h>

enum manner { WAIT, TEST, QUERY, MANNER_COUNT };
enum kind { ABSENT, INACTIVE, PENDING, ARRIVED, RESTARTABLE, FAILED, KIND_COUNT };
enum { MOST = 6, UNSET = 0x55555555 };

/* Receive i has tag i. RESTARTABLE is an ARRIVED that is persistent. */
static int count, values[MOST], indices[MOST];
static enum kind kinds[MOST];
static MPI_Request requests[MOST];
static MPI_Status statuses[MOST];
static uint64_t random_state;

static bool is_ready(int i) { return kinds[i] >= ARRIVED; }

static int count_between(enum kind first, enum kind last) {
    int found = 0;
    for (int i = 0; i < count; i++) found += kinds[i] >= first && kinds[i] <= last;
    return found;
}

static void deliver(int i, enum kind kind) {
    int data[2] = {100 + i, -1};
    MPI_Send(data, kind == FAILED ? 2 : 1, MPI_INT, 0, i, MPI_COMM_SELF);
    kinds[i] = kind;
}

static void set_up(void) {
    count = random_between(&random_state, 0, MOST);
    for (int i = 0; i < count; i++) {
        enum kind kind = kinds[i] = random_between(&random_state, 0, KIND_COUNT - 1);
        values[i] = 0;
        requests[i] = MPI_REQUEST_NULL;
        if (kind == INACTIVE || kind == RESTARTABLE)
            MPI_Recv_init(&values[i], 1, MPI_INT, 0, i, MPI_COMM_SELF, &requests[i]);
        else if (kind != ABSENT)
            MPI_Irecv(&values[i], 1, MPI_INT, 0, i, MPI_COMM_SELF, &requests[i]);
        if (kind == RESTARTABLE) MPI_Start(&requests[i]);
        if (is_ready(i)) deliver(i, kind);
    }
    memset(statuses, UNSET & 0xFF, sizeof statuses);
}

static void tear_down(void) {
    for (int i = 0; i < count; i++) {
        EXPECT_EQUAL(requests[i] == MPI_REQUEST_NULL, kinds[i] == ABSENT);
        if (kinds[i] == PENDING) deliver(i, ARRIVED);
        EXPECT_EQUAL(MPI_Wait(&requests[i], MPI_STATUS_IGNORE) != MPI_SUCCESS, kinds[i] == FAILED);
        if (is_ready(i) && kinds[i] != FAILED) EXPECT_EQUAL(values[i], 100 + i);
        if (requests[i] != MPI_REQUEST_NULL) MPI_Request_free(&requests[i]);
    }
}

/* Checks what a call said of request i, where `code` is that request's own result. */
static void expect_reported(enum manner manner, int i, const MPI_Status *status, int code) {
    EXPECT(i >= 0 && i < count && kinds[i] != PENDING);
    if (kinds[i] == FAILED) {
        EXPECT_ERROR(code, MPI_ERR_TRUNCATE, "");
        EXPECT_EQUAL(status->MPI_TAG, i);
    } else if (is_ready(i)) {
        EXPECT_EQUAL(code, MPI_SUCCESS);
        expect_status(status, 0, i, sizeof(int));
        EXPECT_EQUAL(values[i], 100 + i);
    } else {
        EXPECT_EQUAL(code, MPI_SUCCESS);
        expect_empty_status(status);
    }
    if (manner != QUERY && is_ready(i)) kinds[i] = kinds[i] == RESTARTABLE ? INACTIVE : ABSENT;
}

/* The error field is written only by a call that returns MPI_ERR_IN_STATUS, or in an empty status.
 */
static void expect_listed(enum manner manner, int i, const MPI_Status *status, int code) {
    if (!code && is_ready(i)) EXPECT_EQUAL(status->MPI_ERROR, UNSET);
    expect_reported(manner, i, status, code ? status->MPI_ERROR : MPI_SUCCESS);
}

static void test_one(enum manner manner) {
    for (int i = 0; i < count; i++) {
        if (manner == WAIT && kinds[i] == PENDING) continue;
        int done = 1;
        int code = manner == WAIT   ? MPI_Wait(&requests[i], &statuses[i])
                   : manner == TEST ? MPI_Test(&requests[i], &done, &statuses[i])
                                    : MPI_Request_get_status(requests[i], &done, &statuses[i]);
        EXPECT_EQUAL(done, kinds[i] != PENDING);
        if (!done) continue;
        EXPECT_EQUAL(statuses[i].MPI_ERROR, is_ready(i) ? UNSET : MPI_SUCCESS);
        expect_reported(manner, i, &statuses[i], code);
    }
}

static void test_any(enum manner manner) {
    bool has_ready = count_between(ARRIVED, FAILED), has_active = count_between(PENDING, FAILED);
    if (manner == WAIT && has_active && !has_ready) return;
    int done = 1, index = UNSET;
    int code = manner == WAIT ? MPI_Waitany(count, requests, &index, statuses)
               : manner == TEST
                   ? MPI_Testany(count, requests, &index, &done, statuses)
                   : MPI_Request_get_status_any(count, requests, &index, &done, statuses);
    EXPECT_EQUAL(done, has_ready || !has_active);
    if (has_ready) {
        EXPECT(index >= 0 && index < count && is_ready(index));
        EXPECT_EQUAL(statuses->MPI_ERROR, UNSET);
        expect_reported(manner, index, statuses, code);
        return;
    }
    EXPECT_EQUAL(code, MPI_SUCCESS);
    EXPECT_EQUAL(index, MPI_UNDEFINED);
    if (done) expect_empty_status(statuses);
}

static void test_some(enum manner manner) {
    int ready = count_between(ARRIVED, FAILED), active = count_between(PENDING, FAILED), found;
    if (manner == WAIT && active && !ready) return;
    int code = manner == WAIT ? MPI_Waitsome(count, requests, &found, indices, statuses)
               : manner == TEST
                   ? MPI_Testsome(count, requests, &found, indices, statuses)
                   : MPI_Request_get_status_some(count, requests, &found, indices, statuses);
    EXPECT_ERROR(code, count_between(FAILED, FAILED) ? MPI_ERR_IN_STATUS : MPI_SUCCESS, "");
    EXPECT_EQUAL(found, active ? ready : MPI_UNDEFINED);
    for (int i = 0; i < ready; i++) {
        EXPECT(is_ready(indices[i]));
        expect_listed(manner, indices[i], &statuses[i], code);
    }
}

static void test_all(enum manner manner) {
    int pending = count_between(PENDING, PENDING), failed = count_between(FAILED, FAILED), done = 1;
    if (manner == WAIT && pending) return;
    int code = manner == WAIT   ? MPI_Waitall(count, requests, statuses)
               : manner == TEST ? MPI_Testall(count, requests, &done, statuses)
                                : MPI_Request_get_status_all(count, requests, &done, statuses);
    EXPECT_EQUAL(done, !pending);
    if (pending && !code) return; /* a failure need not be reported until all are complete */
    EXPECT_ERROR(code, failed ? MPI_ERR_IN_STATUS : MPI_SUCCESS, "");
    for (int i = 0; i < count; i++)
        if (!code || statuses[i].MPI_ERROR != MPI_ERR_PENDING)
            expect_listed(manner, i, &statuses[i], code);
}

static void test_statuses_ignored(void) {
    int done, found;
    set_up();
    for (int i = 0; i < count; i++)
        if (kinds[i] == PENDING) deliver(i, ARRIVED);
    int class = count_between(FAILED, FAILED) ? MPI_ERR_IN_STATUS : MPI_SUCCESS, code;
    switch (random_between(&random_state, 0, 3)) {
    case 0: code = MPI_Waitall(count, requests, MPI_STATUSES_IGNORE); break;
    case 1: code = MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE); break;
    case 2: code = MPI_Waitsome(count, requests, &found, indices, MPI_STATUSES_IGNORE); break;
    default: code = MPI_Testsome(count, requests, &found, indices, MPI_STATUSES_IGNORE);
    }
    EXPECT_ERROR(code, class, "");
    for (int i = 0; i < count; i++)
        if (is_ready(i)) kinds[i] = kinds[i] == RESTARTABLE ? INACTIVE : ABSENT;
    tear_down();
}

static bool poll_once(int form, MPI_Request *request) {
    int done = 0, index;
    switch (form) {
    case 0: MPI_Test(request, &done, statuses); break;
    case 1: MPI_Testany(1, request, &index, &done, statuses); break;
    case 2: MPI_Testsome(1, request, &done, &index, statuses); break;
    case 3: MPI_Testall(1, request, &done, statuses); break;
    case 4: MPI_Request_get_status(*request, &done, statuses); break;
    case 5: MPI_Request_get_status_any(1, request, &index, &done, statuses); break;
    case 6: MPI_Request_get_status_some(1, request, &done, &index, statuses); break;
    case 7: MPI_Request_get_status_all(1, request, &done, statuses); break;
    case 8: return !MPI_Waitany(1, request, &index, statuses);
    default: MPI_Waitsome(1, request, &done, &index, statuses);
    }
    return done;
}

/* Each form alone must move a large message between ranks. */
static void test_every_form_makes_progress(void) {
    for (int form = 0; form < 10; form++) {
        struct payload out = payload_filled(LARGE, 100, form), in = payload_empty(LARGE, 0);
        MPI_Request send, receive;
        MPI_Irecv(BUFFER(in), previous_rank(), form, WORLD, &receive);
        MPI_Isend(BUFFER(out), next_rank(), form, WORLD, &send);
        while (!poll_once(form, &send)) continue;
        while (!poll_once(form, &receive)) continue;
        expect_status(statuses, previous_rank(), form, LARGE);
        payload_expect(&in, form, LARGE);
        MPI_Waitall(2, (MPI_Request[]){send, receive}, MPI_STATUSES_IGNORE);
        payload_free(&out);
        payload_free(&in);
    }
}

int main(void) {
    static void (*const tests[])(enum manner) = {test_one, test_any, test_some, test_all};
    test_start();
    test_every_form_makes_progress();
    errors_return();
    random_state = random_seed() + world_rank;
    for (int round = 0; round < 6000; round++) {
        set_up();
        tests[round % LENGTH(tests)](random_between(&random_state, WAIT, QUERY));
        tear_down();
    }
    for (int round = 0; round < 200; round++) test_statuses_ignored();
    return test_finish();
}
