/* Communicators, datatypes and operations that are freed while a collective needs them. */
#include "support/check.h"

enum { REDUCTION, BROADCAST, EXCHANGE, CALL_COUNT };

/* The datatype is an int and a gap. */
struct padded {
    int value, gap;
};

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
    int size;
    MPI_Type_size(*type, &size);
    EXPECT_EQUAL(size, sizeof(int));
    for (int i = 0; i < *count; i++)
        ((struct padded *)inout)[i].value += ((struct padded *)in)[i].value;
}

static MPI_Request begin(int call, bool is_persistent, struct padded *data, int each,
                         MPI_Comm comm) {
    MPI_Datatype type, *types = allocate(world_size, sizeof(MPI_Datatype));
    MPI_Request request;
    MPI_Op op;
    static int counts[64], places[64];
    int count = each * world_size;
    EXPECT(world_size <= LENGTH(counts));
    MPI_Type_create_resized(MPI_INT, 0, sizeof *data, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add, each % 2, &op);
    for (int i = 0; i < world_size; i++)
        counts[i] = each, places[i] = i * each * (int)sizeof *data, types[i] = type;
    if (call == REDUCTION && is_persistent)
        MPI_Allreduce_init(MPI_IN_PLACE, data, count, type, op, comm, MPI_INFO_NULL, &request);
    else if (call == REDUCTION)
        MPI_Iallreduce(MPI_IN_PLACE, data, count, type, op, comm, &request);
    else if (call == BROADCAST && is_persistent)
        MPI_Bcast_init(data, count, type, 0, comm, MPI_INFO_NULL, &request);
    else if (call == BROADCAST)
        MPI_Ibcast(data, count, type, 0, comm, &request);
    else if (is_persistent)
        MPI_Alltoallw_init(MPI_IN_PLACE, NULL, NULL, NULL, data, counts, places, types, comm,
                           MPI_INFO_NULL, &request);
    else
        MPI_Ialltoallw(MPI_IN_PLACE, NULL, NULL, NULL, data, counts, places, types, comm, &request);
    free(types);
    MPI_Type_free(&type);
    MPI_Op_free(&op);
    return request;
}

static int input(int rank, int index) { return rank * 1000003 + index; }

static int result(int call, int index, int each) {
    if (call == BROADCAST) return input(0, index);
    if (call == EXCHANGE) return input(index / each, world_rank * each + index % each);
    int sum = 0;
    for (int rank = 0; rank < world_size; rank++) sum += input(rank, index);
    return sum;
}

static void fill(struct padded *data, int count) {
    for (int i = 0; i < count; i++) data[i] = (struct padded){input(world_rank, i), world_rank};
}

/* New objects would take the place of any that was released too soon. */
static void reuse_memory(void) {
    MPI_Datatype type;
    MPI_Comm comm;
    MPI_Type_contiguous(3, MPI_DOUBLE, &type);
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_free(&comm);
    MPI_Type_free(&type);
}

static void test_freed(int call, bool is_persistent, int each, int earlier_calls) {
    struct padded *data = allocate((size_t)each * world_size, sizeof *data);
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (int i = 0; i < earlier_calls; i++) MPI_Barrier(comm);
    fill(data, each * world_size);
    MPI_Request request = begin(call, is_persistent, data, each, comm);
    MPI_Comm_free(&comm);
    reuse_memory();
    for (int run = 0; run <= is_persistent; run++) {
        if (is_persistent) {
            fill(data, each * world_size);
            MPI_Start(&request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < each * world_size; i++) {
            EXPECT_EQUAL(data[i].value, result(call, i, each));
            EXPECT_EQUAL(data[i].gap, world_rank);
        }
    }
    if (is_persistent) MPI_Request_free(&request);
    free(data);
}

/* A root may finish a broadcast, free the communicator and leave before the others have read. */
static void test_root_runs_ahead(int calls) {
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (int i = 0; i < calls; i++) {
        int value = world_rank ? -1 : i * calls;
        MPI_Bcast(&value, 1, MPI_INT, 0, comm);
        EXPECT_EQUAL(value, i * calls);
    }
    MPI_Comm_free(&comm);
}

int main(void) {
    test_start();
    for (int call = 0; call < CALL_COUNT; call++)
        for (int i = 0; i < 8; i++) test_freed(call, i & 1, i & 2 ? 40000 : 3, i & 4 ? 20 : 0);

    /* At some number of calls, the communicator goes just as its slots are being attached. */
    for (int calls = 0; calls < 24; calls++) {
        test_freed(REDUCTION, false, 1, calls);
        test_root_runs_ahead(calls);
    }
    return test_finish();
}
