/* Partitioned messages, from each rank to the next. */
#include "p2p/traffic.h"

#include <limits.h>

enum { GAP = -1, TOTAL_UNIT = 2 * 3 * 4 * 5 };

/* Integers in runs of `run`, with one unused after each. A run of 0 has no gaps. */
struct side {
    int partitions, total, run;
    int *memory;
    MPI_Request request;
};

static int place_of(const struct side *side, int index) {
    return side->run ? index + index / side->run : index;
}

static struct side side_create(bool sends, int partitions, int total, int run, int tag) {
    struct side side = {partitions, total, run, allocate(2 * (size_t)total, sizeof(int)), NULL};
    for (int i = 0; i < 2 * total; i++) side.memory[i] = GAP;
    MPI_Datatype block, type;
    MPI_Type_contiguous(run ?: 1, MPI_INT, &block);
    MPI_Type_create_resized(block, 0, (MPI_Aint)sizeof(int) * (run + 1), &type);
    MPI_Type_commit(&type);
    int count = total / partitions / (run ?: 1);
    if (sends)
        MPI_Psend_init(side.memory, partitions, count, type, next_rank(), tag, WORLD, MPI_INFO_NULL,
                       &side.request);
    else
        MPI_Precv_init(side.memory, partitions, count, type, previous_rank(), tag, WORLD,
                       MPI_INFO_NULL, &side.request);
    MPI_Type_free(&block);
    MPI_Type_free(&type);
    return side;
}

static void side_free(struct side *side) {
    MPI_Request_free(&side->request);
    free(side->memory);
}

static void fill(const struct side *side, int partition, int mark) {
    int each = side->total / side->partitions;
    for (int i = partition * each; i < (partition + 1) * each; i++)
        side->memory[place_of(side, i)] = mark + i;
}

static void expect_partition(const struct side *side, int partition, int mark) {
    int each = side->total / side->partitions;
    for (int i = partition * each; i < (partition + 1) * each; i++) {
        EXPECT_EQUAL(side->memory[place_of(side, i)], mark + i);
        if (side->run && (i + 1) % side->run == 0)
            EXPECT_EQUAL(side->memory[place_of(side, i) + 1], GAP);
    }
}

static bool has_arrived(const struct side *side, int partition) {
    int flag;
    MPI_Parrived(side->request, partition, &flag);
    return flag;
}

static void send_all(struct side *out, int mark) {
    MPI_Start(&out->request);
    for (int i = 0; i < out->partitions; i++) fill(out, i, mark);
    MPI_Pready_range(0, out->partitions - 1, out->request);
}

static void send_shuffled(struct side *out, int mark, uint64_t *random) {
    int order[TOTAL_UNIT] = {0};
    for (int i = 0; i < out->partitions; i++) {
        int other = random_between(random, 0, i);
        order[i] = order[other];
        order[other] = i;
    }
    MPI_Start(&out->request);
    for (int done = 0, length; done < out->partitions; done += length) {
        length = random_between(random, 1, out->partitions - done);
        for (int i = 0; i < length; i++) fill(out, order[done + i], mark);
        if (length == 1)
            MPI_Pready(order[done], out->request);
        else
            MPI_Pready_list(length, &order[done], out->request);
    }
}

static void test_random_shapes(void) {
    static const int counts[] = {1, 2, 3, 4, 5, 6, 12}, runs[] = {0, 0, 1, 2},
                     scales[] = {1, 40, 900};
    uint64_t random = random_seed();
    for (int trial = 0; trial < 24; trial++) {
        int total = TOTAL_UNIT * scales[trial % LENGTH(scales)];
        struct side sides[2], *out = &sides[0], *in = &sides[1];
        for (int i = 0; i < 2; i++) {
            int partitions = counts[random_between(&random, 0, LENGTH(counts) - 1)];
            int run = runs[random_between(&random, 0, LENGTH(runs) - 1)];
            sides[i] = side_create(i == 0, partitions, total, run, trial);
        }
        for (int round = 0; round < 3; round++) {
            if (round != 1) MPI_Start(&in->request);
            send_shuffled(out, round, &random);
            if (round == 1) MPI_Start(&in->request);
            for (int i = 0; round == 2 && i < in->partitions; i++) {
                while (!has_arrived(in, i)) continue;
                expect_partition(in, i, round);
            }
            MPI_Status status;
            MPI_Wait(&in->request, &status);
            MPI_Wait(&out->request, MPI_STATUS_IGNORE);
            expect_status(&status, previous_rank(), trial, total * (int64_t)sizeof(int));
            for (int i = 0; i < in->partitions; i++) expect_partition(in, i, round);
        }
        side_free(out);
        side_free(in);
    }
}

/* Of four sent partitions, the last two make the second one received, and the first is not enough
 * for the other. */
static void test_early_arrival(int total) {
    struct side out = side_create(true, 4, total, 0, 0), in = side_create(false, 2, total, 3, 0);
    EXPECT(has_arrived(&in, 0)); /* as the request is inactive */
    MPI_Startall(2, (MPI_Request[]){out.request, in.request});
    for (int i = 0; i < 4; i++) fill(&out, i, 5);
    MPI_Pready_list(3, (int[]){0, 3, 2}, out.request);
    while (!has_arrived(&in, 1)) continue;
    expect_partition(&in, 1, 5);
    EXPECT(!has_arrived(&in, 0));
    expect_pending(in.request);
    expect_pending(out.request);
    MPI_Barrier(WORLD);
    MPI_Pready(1, out.request);
    MPI_Waitall(2, (MPI_Request[]){out.request, in.request}, MPI_STATUSES_IGNORE);
    expect_partition(&in, 0, 5);
    side_free(&out);
    side_free(&in);
}

/* Requests match in the order of their making, even one freed unused, and never plain messages. */
static void test_matching(void) {
    struct side out[3], in[3];
    for (int i = 0; i < 3; i++) out[i] = side_create(true, 2, TOTAL_UNIT, 0, 9);
    side_free(&out[0]);
    MPI_Barrier(WORLD);
    for (int i = 2; i > 0; i--) send_all(&out[i], 1000 * i);
    expect_no_message(WORLD);
    for (int i = 0; i < 3; i++) in[i] = side_create(false, 1, TOTAL_UNIT, 0, 9);
    side_free(&in[0]);
    for (int i = 1; i < 3; i++) {
        MPI_Start(&in[i].request);
        MPI_Wait(&in[i].request, MPI_STATUS_IGNORE);
        expect_partition(&in[i], 0, 1000 * i);
        side_free(&in[i]);
    }
    for (int i = 1; i < 3; i++) {
        MPI_Wait(&out[i].request, MPI_STATUS_IGNORE);
        side_free(&out[i]);
    }
}

static void test_nothing_to_move(int to, int from, int count) {
    int data[2] = {GAP, GAP}, flag;
    MPI_Request send, receive;
    MPI_Status status;
    MPI_Psend_init(data, 2, count, MPI_INT, to, 3, WORLD, MPI_INFO_NULL, &send);
    MPI_Precv_init(data, 2, count, MPI_INT, from, 3, WORLD, MPI_INFO_NULL, &receive);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(2, (MPI_Request[]){send, receive});
        MPI_Pready_range(0, 1, send);
        do MPI_Parrived(receive, 1, &flag);
        while (!flag && from != MPI_PROC_NULL);
        EXPECT(flag);
        MPI_Wait(&receive, &status);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        expect_status(&status, from, from == MPI_PROC_NULL ? MPI_ANY_TAG : 3, 0);
    }
    EXPECT(data[0] == GAP && data[1] == GAP);
    MPI_Request_free(&send);
    MPI_Request_free(&receive);
    MPI_Parrived(MPI_REQUEST_NULL, 0, &flag);
    EXPECT(flag);
}

/* The receiver's two partitions each take one and a half of the sender's three. */
static void test_empty_partitions_arrive_in_turn(void) {
    MPI_Request requests[2];
    MPI_Psend_init(NULL, 3, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(NULL, 2, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(2, requests);
        for (int sent = 0; sent <= 3; sent++) {
            int arrived[2];
            if (sent > 0) MPI_Pready(sent - 1, requests[0]);
            for (int i = 0; i < 20; i++) MPI_Parrived(requests[1], i % 2, &arrived[i % 2]);
            EXPECT(arrived[0] == (sent >= 2) && arrived[1] == (sent == 3));
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void test_bad_initialization(void) {
    MPI_Request request;
    MPI_Info none = MPI_INFO_NULL;
    int data[1] = {0};
    EXPECT_ERROR(MPI_Psend_init(data, 0, 1, MPI_INT, 0, 0, WORLD, none, &request), MPI_ERR_ARG,
                 "partitions is 0");
    EXPECT_ERROR(MPI_Psend_init(data, 1, -1, MPI_INT, 0, 0, WORLD, none, &request), MPI_ERR_COUNT,
                 "count is -1");
    EXPECT_ERROR(MPI_Psend_init_c(data, INT_MAX, 1LL << 40, MPI_INT, 0, 0, WORLD, none, &request),
                 MPI_ERR_COUNT, "2^63");
    EXPECT_ERROR(MPI_Precv_init(data, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, none, &request),
                 MPI_ERR_RANK, "source");
    EXPECT_ERROR(MPI_Precv_init(data, 1, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, none, &request),
                 MPI_ERR_TAG, "tag");
}

static void test_bad_use(void) {
    struct side out = side_create(true, 2, TOTAL_UNIT, 0, 0);
    struct side in = side_create(false, 3, TOTAL_UNIT, 0, 0);
    int flag;
    EXPECT_ERROR(MPI_Pready(0, out.request), MPI_ERR_REQUEST, "not been started");
    MPI_Startall(2, (MPI_Request[]){out.request, in.request});
    EXPECT_ERROR(MPI_Pready(2, out.request), MPI_ERR_ARG, "partitions 0 to 1");
    EXPECT_ERROR(MPI_Pready_range(1, 0, out.request), MPI_ERR_ARG, "above partition_high");
    EXPECT_ERROR(MPI_Pready_list(1, NULL, out.request), MPI_ERR_ARG, "NULL");
    EXPECT_ERROR(MPI_Pready(0, in.request), MPI_ERR_REQUEST, "MPI_Psend_init");
    EXPECT_ERROR(MPI_Pready(0, MPI_REQUEST_NULL), MPI_ERR_REQUEST, "MPI_REQUEST_NULL");
    EXPECT_ERROR(MPI_Parrived(out.request, 0, &flag), MPI_ERR_REQUEST, "MPI_Precv_init");
    EXPECT_ERROR(MPI_Parrived(in.request, -1, &flag), MPI_ERR_ARG, "partition is -1");
    EXPECT_ERROR(MPI_Cancel(&out.request), MPI_ERR_REQUEST, "cannot be cancelled");
    EXPECT_ERROR(MPI_Request_free(&out.request), MPI_ERR_REQUEST, "must be completed");
    MPI_Pready(0, out.request);
    EXPECT_ERROR(MPI_Pready(0, out.request), MPI_ERR_ARG, "ready already");
    MPI_Pready(1, out.request);
    EXPECT(!MPI_Waitall(2, (MPI_Request[]){out.request, in.request}, MPI_STATUSES_IGNORE));
    side_free(&out);
    side_free(&in);
}

/* The receive fails and changes nothing. The send still ends, whatever its size. */
static void test_unequal_sizes(int sent, int room) {
    struct side out = side_create(true, 2, sent, 0, 0), in = side_create(false, 2, room, 0, 0);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&in.request);
        send_all(&out, 0);
        EXPECT_ERROR(MPI_Wait(&in.request, MPI_STATUS_IGNORE),
                     sent > room ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT, "receive buffer holds");
        EXPECT(!MPI_Wait(&out.request, MPI_STATUS_IGNORE));
    }
    for (int i = 0; i < 2 * room; i++) EXPECT_EQUAL(in.memory[i], GAP);
    side_free(&out);
    side_free(&in);
}

int main(void) {
    test_start();
    test_random_shapes();
    test_early_arrival(TOTAL_UNIT);
    test_early_arrival(2000 * TOTAL_UNIT);
    test_matching();
    test_nothing_to_move(MPI_PROC_NULL, MPI_PROC_NULL, 1);
    test_nothing_to_move(next_rank(), previous_rank(), 0);
    test_empty_partitions_arrive_in_turn();
    errors_return();
    test_bad_initialization();
    test_bad_use();
    test_unequal_sizes(2, 4);
    test_unequal_sizes(LARGE, 2);
    return test_finish();
}
