/* A floating-point sum has the same bits on every rank, for every count, root and call form, and on
 * first and later calls. Rank 0 prints a digest of those bits, for comparison between runs. */
#include "support/check.h"

#include <math.h>
#include <string.h>

/* Inputs repeat with this period, so each sum is formed at many places in a vector. */
enum { PERIOD = 251, MOST = 150000 };
enum call { ALLREDUCE, REDUCE, REDUCE_SCATTER, REDUCE_SCATTER_BLOCK, CALL_COUNT };
enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORM_COUNT };

static MPI_Datatype type;
static size_t width;
static char inputs[PERIOD * sizeof(double)], sums[PERIOD * sizeof(double)];

/* Of both signs and many magnitudes, so that any other order of summation shows. */
static double input(int rank, int index) {
    uint64_t state = (uint64_t)rank * PERIOD + index;
    double fraction = (double)(int64_t)random_next(&state) / 0x1p63;
    double value = ldexp(fraction, random_between(&state, -8, 8));
    return type == MPI_FLOAT ? (float)value : value;
}

/* One element at a time, as the first calls on a new communicator and beyond. */
static void learn_sums(MPI_Comm comm) {
    for (int i = 0; i < PERIOD; i++) {
        double exact = 0, magnitude = 0, own = input(world_rank, i), sum;
        float own_float = (float)own, sum_float;
        memcpy(inputs + i * width, type == MPI_FLOAT ? (void *)&own_float : &own, width);
        MPI_Allreduce(inputs + i * width, sums + i * width, 1, type, MPI_SUM, comm);
        memcpy(type == MPI_FLOAT ? (void *)&sum_float : &sum, sums + i * width, width);
        for (int rank = 0; rank < world_size; rank++)
            exact += input(rank, i), magnitude += fabs(input(rank, i));
        EXPECT(fabs((type == MPI_FLOAT ? sum_float : sum) - exact) <=
               magnitude * (type == MPI_FLOAT ? 1e-5 : 1e-13));
    }
    MPI_Bcast(sums, PERIOD, type, 0, comm);
}

#define CALL(Name, name, ...)                                                                      \
    (form == BLOCKING      ? MPI_##Name(__VA_ARGS__, comm)                                         \
     : form == NONBLOCKING ? MPI_I##name(__VA_ARGS__, comm, &request)                              \
                           : MPI_##Name##_init(__VA_ARGS__, comm, MPI_INFO_NULL, &request))

static void test_call(MPI_Comm comm, enum call call, enum form form, uint64_t *random) {
    static char in[(MOST + 64) * sizeof(double)], out[sizeof in];
    int count = random_between(random, 1, MOST >> random_between(random, 0, 16));
    int root = random_between(random, 0, world_size - 1), each = count / world_size + 1;
    bool is_in_place = random_between(random, 0, 2) == 0 && (call != REDUCE || world_rank == root);
    int first = 0, received = call == REDUCE && world_rank != root ? 0 : count, counts[64];
    EXPECT(world_size <= LENGTH(counts));
    if (call >= REDUCE_SCATTER) {
        count = 0;
        for (int rank = 0; rank < world_size; count += counts[rank++]) {
            counts[rank] = call == REDUCE_SCATTER ? random_between(random, 0, each) : each;
            if (rank == world_rank) first = count, received = counts[rank];
        }
    }
    memset(out, 0, count * width);
    for (int i = 0; i < count; i += PERIOD)
        memcpy((is_in_place ? out : in) + i * width, inputs,
               (count - i < PERIOD ? count - i : PERIOD) * width);

    void *from = is_in_place ? MPI_IN_PLACE : in;
    MPI_Request request = MPI_REQUEST_NULL;
    switch (call) {
    case ALLREDUCE: CALL(Allreduce, allreduce, from, out, count, type, MPI_SUM); break;
    case REDUCE: CALL(Reduce, reduce, from, out, count, type, MPI_SUM, root); break;
    case REDUCE_SCATTER:
        CALL(Reduce_scatter, reduce_scatter, from, out, counts, type, MPI_SUM);
        break;
    default: CALL(Reduce_scatter_block, reduce_scatter_block, from, out, each, type, MPI_SUM);
    }
    if (form == PERSISTENT) MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == PERSISTENT) MPI_Request_free(&request);

    for (int i = 0; i < received; i++)
        if (memcmp(out + i * width, sums + (first + i) % PERIOD * width, width) != 0)
            FAIL("rank %d: call %d in form %d has other bits at %d of %d elements", world_rank,
                 call, form, first + i, count);
}

/* A new communicator's first scans are messages, and its later ones a team's. */
static void test_scans(void) {
    static char first[2][sizeof inputs], later[sizeof inputs];
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (int call = 0; call < 12; call++) {
        int is_exclusive = call % 2, count = call < 8 ? PERIOD : call / 2 - 3;
        (is_exclusive ? MPI_Exscan : MPI_Scan)(inputs, later, count, type, MPI_SUM, comm);
        if (call < 2) memcpy(first[is_exclusive], later, sizeof later);
        EXPECT((is_exclusive && world_rank == 0) ||
               !memcmp(first[is_exclusive], later, count * width));
    }
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    test_start();
    uint64_t random = random_seed(), digest = 0;
    for (int pass = 0; pass < 2; pass++) {
        type = pass ? MPI_FLOAT : MPI_DOUBLE;
        width = pass ? sizeof(float) : sizeof(double);
        learn_sums(WORLD);
        test_scans();
        for (size_t i = 0; i < PERIOD * width; i++)
            digest = digest * 1000003 + (unsigned char)sums[i];

        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        for (int i = 0; i < strtol(argv[1], NULL, 10) * CALL_COUNT * FORM_COUNT; i++)
            test_call(comm, i % CALL_COUNT, i % FORM_COUNT, &random);
        MPI_Comm_free(&comm);
    }
    if (world_rank == 0) printf("%016lx\n", digest);
    return test_finish();
}
