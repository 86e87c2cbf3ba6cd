/* Threads run collectives and make communicators and windows at once. */
#include "threads/crowd.h"

#include <stdatomic.h>

enum { ROUNDS = 12, LONG_COUNT = 20000 };

static MPI_Comm own[THREADS];
static MPI_Op shared_op;
static MPI_Datatype shared_type;

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
    int size;
    MPI_Type_size(*type, &size);
    for (size_t i = 0; i < *count * size / sizeof(int); i++) ((int *)inout)[i] += ((int *)in)[i];
}

/* Sums in one of four ways. `mark` tells this call's data from that of other threads. */
static void expect_sum(MPI_Comm comm, int count, int mark, int way) {
    int rank, size, *values = allocate(count, sizeof(int)), *sums = allocate(count, sizeof(int));
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    for (int i = 0; i < count; i++) values[i] = mark + i + rank;
    MPI_Request request = MPI_REQUEST_NULL;
    if (way == 0) MPI_Allreduce(values, sums, count, MPI_INT, MPI_SUM, comm);
    if (way == 1) MPI_Allreduce(values, sums, count / 2, shared_type, shared_op, comm);
    if (way == 2) MPI_Iallreduce(values, sums, count, MPI_INT, MPI_SUM, comm, &request);
    if (way == 3) {
        MPI_Allreduce_init(values, sums, count, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
        MPI_Start(&request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (way == 3) MPI_Request_free(&request);
    for (int i = 0; i < count; i++)
        EXPECT_EQUAL(sums[i], (mark + i) * size + size * (size - 1) / 2);
    free(values);
    free(sums);
}

static void run_collectives(int thread) {
    int *out = allocate(world_size, sizeof(int)), *in = allocate(world_size, sizeof(int));
    for (int round = 0; round < 2 * ROUNDS; round++) {
        int mark = round * THREADS + thread, root = round % world_size;
        expect_sum(own[thread], round % 5 ? 2 : LONG_COUNT, mark, (round + thread) % 4);
        int value = world_rank == root ? mark : -1;
        MPI_Bcast(&value, 1, MPI_INT, root, own[thread]);
        EXPECT_EQUAL(value, mark);
        for (int i = 0; i < world_size; i++) out[i] = mark + 100 * world_rank + i;
        MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, own[thread]);
        for (int i = 0; i < world_size; i++) EXPECT_EQUAL(in[i], mark + 100 * i + world_rank);
        MPI_Scan(&mark, &value, 1, MPI_INT, MPI_SUM, own[thread]);
        EXPECT_EQUAL(value, mark * (world_rank + 1));
        MPI_Barrier(own[thread]);
    }
    free(out);
    free(in);
}

/* The standard forbids this, but programs do it, and no data can go astray. */
static void share_barriers(int thread) {
    for (int round = 0; round < 5 * ROUNDS; round++) EXPECT(!MPI_Barrier(WORLD));
    EXPECT(!MPI_Barrier(own[thread]));
}

/* The other ranks join once one of rank 0's two calls has been refused, so the two must overlap. */
static MPI_Comm contested;
static atomic_flag is_told = ATOMIC_FLAG_INIT;

static void contest(int thread) {
    int sum = thread;
    if (world_rank > 0) MPI_Barrier(own[0]);
    int code = MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, contested);
    if (world_rank > 0) return EXPECT(!code);
    EXPECT_ERROR(code, MPI_ERR_OTHER, "two threads are in collectives on the communicator at once");
    if (!atomic_flag_test_and_set(&is_told)) MPI_Barrier(own[0]);
}

/* The first rounds go by messages, and the later ones through a team. */
static void test_contested_communicator(void) {
    MPI_Comm_dup(WORLD, &contested);
    MPI_Comm_set_errhandler(contested, MPI_ERRORS_RETURN);
    for (int round = 0; world_size > 1 && round < ROUNDS; round++) {
        atomic_flag_clear(&is_told);
        crowd_run(world_rank == 0 ? 2 : 1, contest);
        int count = 1;
        EXPECT(!MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, contested));
        EXPECT_EQUAL(count, world_size);
    }
    MPI_Comm_free(&contested);
}

static MPI_Comm split_and_merge(MPI_Comm parent) {
    MPI_Comm half, inter, copy, merged;
    MPI_Comm_split(parent, world_rank % 2, 0, &half);
    if (world_size == 1) return half;
    MPI_Intercomm_create(half, 0, parent, !(world_rank % 2), 0, &inter);
    MPI_Comm_dup(inter, &copy);
    MPI_Intercomm_merge(copy, world_rank % 2, &merged);
    free_comms((MPI_Comm[]){half, inter, copy}, 3);
    return merged;
}

static MPI_Comm make_comm(int thread, int way) {
    MPI_Comm made, parent = own[thread];
    MPI_Request request;
    MPI_Group group;
    switch (way) {
    case 0: MPI_Comm_dup(parent, &made); break;
    case 1:
        MPI_Comm_idup(parent, &made, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    case 2: /* one parent for all threads, told apart by tags */
        MPI_Comm_group(WORLD, &group);
        MPI_Comm_create_group(WORLD, group, thread, &made);
        MPI_Group_free(&group);
        break;
    case 3: MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made); break;
    case 4: MPI_Cart_create(parent, 1, &world_size, (int[]){true}, false, &made); break;
    default: made = split_and_merge(parent);
    }
    return made;
}

/* Enough calls on each for it to attach shared slots, which the next one may then reuse. */
static void make_comms(int thread) {
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm made = make_comm(thread, round % 6);
        for (int call = 0; call < 7; call++)
            expect_sum(made, 2, round * THREADS + thread, call % 3);
        MPI_Comm_free(&made);
    }
}

static void make_windows(int thread) {
    for (int round = 0; round < 4; round++) {
        int cell = -1, mark = round * THREADS + thread;
        MPI_Win window;
        MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, own[thread], &window);
        MPI_Win_fence(0, window);
        MPI_Put(&mark, 1, MPI_INT, next_rank(), 0, 1, MPI_INT, window);
        MPI_Win_fence(0, window);
        EXPECT_EQUAL(cell, mark);
        MPI_Win_free(&window);
    }
}

int main(void) {
    test_start_at(MPI_THREAD_MULTIPLE);
    MPI_Op_create(add, true, &shared_op);
    MPI_Type_contiguous(2, MPI_INT, &shared_type);
    MPI_Type_commit(&shared_type);
    duplicate_world(own, THREADS);
    crowd_run(THREADS, run_collectives);
    crowd_run(THREADS, share_barriers);
    test_contested_communicator();
    crowd_run(THREADS, make_comms);
    crowd_run(THREADS, make_windows);
    free_comms(own, THREADS);
    MPI_Type_free(&shared_type);
    MPI_Op_free(&shared_op);
    return test_finish();
}
