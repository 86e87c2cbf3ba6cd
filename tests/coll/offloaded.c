/* Collectives under a rule for offload, on ranks that span hosts.
 *
 *     offloaded CASE ...
 *
 * Rank 0 prints how many of its calls were offloaded. */
#include "support/check.h"

#include <mpi-ext.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum form { BLOCKING, NONBLOCKING, PERSISTENT };

static MPI_T_pvar_session session;

static long offloaded(void) {
    static const char *const names[] = {"tutti_barrier_by_offload", "tutti_bcast_by_offload",
                                        "tutti_reduce_by_offload", "tutti_allreduce_by_offload"};
    static MPI_T_pvar_handle handles[LENGTH(names)];
    long total = 0;
    for (int i = 0; i < LENGTH(names); i++) {
        int index, count;
        unsigned long long value;
        if (!handles[i]) {
            EXPECT(!MPI_T_pvar_get_index(names[i], MPI_T_PVAR_CLASS_COUNTER, &index));
            EXPECT(!MPI_T_pvar_handle_alloc(session, index, NULL, &handles[i], &count));
            MPI_T_pvar_start(session, handles[i]);
        }
        EXPECT(!MPI_T_pvar_read(session, handles[i], &value));
        total += (long)value;
    }
    return total;
}

static void allreduce(enum form form, void *in, void *out, int count, MPI_Datatype type,
                      MPI_Op op) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (form == BLOCKING) MPI_Allreduce(in, out, count, type, op, WORLD);
    if (form == NONBLOCKING) MPI_Iallreduce(in, out, count, type, op, WORLD, &request);
    if (form == PERSISTENT) {
        MPI_Allreduce_init(in, out, count, type, op, WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == PERSISTENT) MPI_Request_free(&request);
}

struct integer_type {
    MPI_Datatype handle;
    int bytes;
    bool is_signed;
};

/* A third are zero, for the logical operations. */
static uint64_t operand(struct integer_type type, int rank, int index) {
    uint64_t state = (uint64_t)rank << 32 | (unsigned)index, value = random_next(&state);
    int spare = 64 - 8 * type.bytes;
    if (random_next(&state) % 3 == 0) return 0;
    return type.is_signed ? (uint64_t)((int64_t)value >> spare) : value >> spare;
}

static uint64_t apply(MPI_Op op, struct integer_type type, uint64_t a, uint64_t b) {
    bool is_less = type.is_signed ? (int64_t)a < (int64_t)b : a < b;
    if (op == MPI_MIN || op == MPI_MAX) return is_less == (op == MPI_MIN) ? a : b;
    if (op == MPI_SUM || op == MPI_PROD) return op == MPI_SUM ? a + b : a * b;
    if (op == MPI_BAND || op == MPI_BOR) return op == MPI_BAND ? a & b : a | b;
    if (op == MPI_LAND || op == MPI_LOR) return op == MPI_LAND ? a && b : a || b;
    return op == MPI_BXOR ? a ^ b : !a != !b;
}

/* The buffers are not aligned. */
static void check_reduction(struct integer_type type, MPI_Op op, int turn) {
    enum { MOST = 37 };
    char in[1 + MOST * 8], out[1 + MOST * 8];
    int count = 1 + turn * 5 % MOST, root = turn % world_size;
    for (int i = 0; i < count; i++)
        memcpy(in + 1 + (size_t)i * type.bytes, &(uint64_t){operand(type, world_rank, i)},
               type.bytes);
    for (int way = 0; way < 2; way++) {
        memset(out, 0x55, sizeof out);
        if (way == 0) allreduce(turn % 2, in + 1, out + 1, count, type.handle, op);
        if (way == 1) MPI_Reduce(in + 1, out + 1, count, type.handle, op, root, WORLD);
        for (int i = 0; i < count && (way == 0 || world_rank == root); i++) {
            uint64_t expected = operand(type, 0, i);
            for (int rank = 1; rank < world_size; rank++)
                expected = apply(op, type, expected, operand(type, rank, i));
            EXPECT(!memcmp(out + 1 + (size_t)i * type.bytes, &expected, type.bytes));
        }
    }
}

static void test_operations(void) {
    const struct integer_type types[] = {{MPI_INT8_T, 1, true},  {MPI_UINT8_T, 1, false},
                                         {MPI_SHORT, 2, true},   {MPI_UINT16_T, 2, false},
                                         {MPI_INT, 4, true},     {MPI_UNSIGNED, 4, false},
                                         {MPI_INT64_T, 8, true}, {MPI_UINT64_T, 8, false}};
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_BAND,
                          MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR};
    for (int t = 0; t < LENGTH(types); t++)
        for (int o = 0; o < LENGTH(ops); o++) check_reduction(types[t], ops[o], t * 11 + o);
}

/* Each follows a call of its size that was offloaded, and must not get that one's plan. */
static void test_others(void) {
    int in[2] = {world_rank % 2, world_rank}, out[2];
    allreduce(BLOCKING, in, out, 2, MPI_INT, MPI_MAX);
    long before = offloaded();
    allreduce(BLOCKING, in, out, 1, MPI_2INT, MPI_MAXLOC);
    EXPECT(out[0] == 1 && out[1] == 1);
    allreduce(PERSISTENT, in, out, 2, MPI_INT, MPI_MAX);
    EXPECT(out[0] == 1 && out[1] == world_size - 1);
    double sum;
    allreduce(NONBLOCKING, &(double){0.5}, &sum, 1, MPI_DOUBLE, MPI_SUM);
    EXPECT(sum == 0.5 * world_size);
    EXPECT_EQUAL(offloaded(), before);
}

/* Even ranks hold the numbers at a stride, and there are enough for several fragments. */
static void test_datatypes(void) {
    enum { COUNT = 100001 };
    static int data[2 * COUNT];
    MPI_Datatype type;
    int stride = 2 - world_rank % 2;
    MPI_Type_vector(COUNT, 1, stride, MPI_INT, &type);
    MPI_Type_commit(&type);
    for (int root = 0; root < world_size; root++) {
        for (int i = 0; i < LENGTH(data); i++)
            data[i] = world_rank == root ? i / stride + root : -1;
        MPI_Bcast(data, 1, type, root, WORLD);
        for (int i = 0; i < stride * COUNT && world_rank != root; i++)
            EXPECT_EQUAL(data[i], i % stride ? -1 : i / stride + root);
    }
    MPI_Type_free(&type);
}

static MPI_Comm used_duplicate(MPI_Comm parent) {
    MPI_Comm comm;
    MPI_Comm_dup(parent, &comm);
    for (int i = 0; i < 6; i++) MPI_Barrier(comm);
    return comm;
}

/* The rules give allreduce other groups than barrier and bcast. So the first call waits for its
 * teams, and on the last host for a rank that is late, while the second has them. */
static void test_order(void) {
    MPI_Comm comm = used_duplicate(WORLD);
    MPI_Request requests[2];
    int sum = 1, value = world_rank == 0 ? 42 : 0;
    if (world_rank == world_size - 1) usleep(100 * 1000);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &requests[0]);
    for (double start = MPI_Wtime(); world_rank < 2 && MPI_Wtime() < start + 0.05;)
        MPI_Request_get_status(requests[0], &(int){0}, MPI_STATUS_IGNORE);
    MPI_Ibcast(&value, 1, MPI_INT, 0, comm, &requests[1]);
    MPI_Comm_free(&comm);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT(sum == world_size && value == 42);
}

static void *sum_repeatedly(void *parent) {
    for (int round = 0; round < 3; round++) {
        MPI_Comm comm = used_duplicate(*(MPI_Comm *)parent);
        for (int i = 0, sum; i < 20; i++) {
            MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, comm);
            EXPECT_EQUAL(sum, i * world_size);
        }
        MPI_Comm_free(&comm);
    }
    MPI_Comm_free(parent);
    return NULL;
}

static void test_threads(void) {
    pthread_t threads[3];
    MPI_Comm parents[LENGTH(threads)];
    for (int i = 0; i < LENGTH(threads); i++) MPI_Comm_dup(WORLD, &parents[i]);
    for (int i = 0; i < LENGTH(threads); i++)
        EXPECT(!pthread_create(&threads[i], NULL, sum_repeatedly, &parents[i]));
    for (int i = 0; i < LENGTH(threads); i++) pthread_join(threads[i], NULL);
}

/* More communicators than there can be teams: first at once, and then after those are freed. */
static void test_many(void) {
    static MPI_Comm comms[260];
    for (int i = 0; i < LENGTH(comms); i++) comms[i] = used_duplicate(WORLD);
    for (int i = 0; i < LENGTH(comms); i++) MPI_Comm_free(&comms[i]);
    comms[0] = used_duplicate(WORLD);
    long before = offloaded();
    MPI_Barrier(comms[0]);
    EXPECT_EQUAL(offloaded(), before + 1);
    MPI_Comm_free(&comms[0]);
}

/* For hosts of two ranks. First the hosts differ, and then the ranks of the first. */
static void test_mismatch(void) {
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_BAND, MPI_LOR, MPI_BXOR};
    MPI_Comm comm = used_duplicate(WORLD);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int odd_ones = 2; odd_ones > 0; odd_ones--)
        for (int i = 0; i < LENGTH(ops); i++) {
            int out = -1;
            MPI_Op op = world_rank < odd_ones ? MPI_BOR : ops[i];
            int error = MPI_Allreduce(&(int){1}, &out, 1, MPI_INT, op, comm);
            EXPECT(error && out == -1);
            if (world_rank == 2) EXPECT_ERROR(error, MPI_ERR_OTHER, "on another host");
            EXPECT_EQUAL(MPI_Allreduce(&(int){1}, &out, 1, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
            EXPECT_EQUAL(out, world_size);
        }
    MPI_Comm_free(&comm);
}

static void test_revocation(void) {
    MPI_Comm comm = used_duplicate(WORLD);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Barrier(WORLD);
    if (world_rank == world_size - 1) {
        usleep(100 * 1000);
        MPIX_Comm_revoke(comm);
    }
    EXPECT_ERROR(MPI_Barrier(comm), MPIX_ERR_REVOKED, "revoked");
    MPI_Comm_free(&comm);
    MPI_Barrier(WORLD);
}

/* The others sleep in UCC's step for longer than it counts as lively. */
static void test_late(void) {
    if (world_rank == 0) sleep(8);
    MPI_Barrier(WORLD);
}

static void test_deadlock(void) {
    if (world_rank == 0) MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

static void test_session(void) {
    MPI_Session own;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
    MPI_Group_from_session_pset(own, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    for (int i = 0; i < 8; i++) MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&own);
}

static void run_case(const char *name) {
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"operations", test_operations},
                 {"others", test_others},
                 {"datatypes", test_datatypes},
                 {"order", test_order},
                 {"threads", test_threads},
                 {"many", test_many},
                 {"mismatch", test_mismatch},
                 {"revocation", test_revocation},
                 {"late", test_late},
                 {"deadlock", test_deadlock},
                 {"session", test_session}};
    int found = 0;
    while (found < LENGTH(cases) && strcmp(name, cases[found].name) != 0) found++;
    if (found == LENGTH(cases)) FAIL("%s is not a case", name);
    long before = offloaded();
    cases[found].run();
    if (world_rank == 0) printf("%s %ld\n", name, offloaded() - before);
}

int main(int argc, char **argv) {
    struct sigaction before, after;
    sigaction(SIGSEGV, NULL, &before);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    MPI_T_pvar_session_create(&session);
    bool has_threads = argc > 1 && !strcmp(argv[1], "threads");
    MPI_Init_thread(NULL, NULL, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &(int){0});
    MPI_Comm_rank(WORLD, &world_rank);
    MPI_Comm_size(WORLD, &world_size);
    sigaction(SIGSEGV, NULL, &after);
    EXPECT(before.sa_handler == after.sa_handler);
    for (int i = 1; i < argc; i++) run_case(argv[i]);
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    return test_finish();
}
