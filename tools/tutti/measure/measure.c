/* The MPI program that `tutti tune` runs:  tutti-measure COLLECTIVE MICROSECONDS BYTES...
 * Spends about that long on each size, and prints the microseconds that one call takes. The largest
 * size comes last. */
#include <err.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static double *input, *output;
static int ranks;

static void barrier(int count, int root) { MPI_Barrier(WORLD); }
static void bcast(int count, int root) { MPI_Bcast(output, count, MPI_DOUBLE, root, WORLD); }

static void gather(int count, int root) {
    MPI_Gather(input, count, MPI_DOUBLE, output, count, MPI_DOUBLE, root, WORLD);
}

static void scatter(int count, int root) {
    MPI_Scatter(input, count, MPI_DOUBLE, output, count, MPI_DOUBLE, root, WORLD);
}

static void allgather(int count, int root) {
    MPI_Allgather(input, count, MPI_DOUBLE, output, count, MPI_DOUBLE, WORLD);
}

static void alltoall(int count, int root) {
    MPI_Alltoall(input, count, MPI_DOUBLE, output, count, MPI_DOUBLE, WORLD);
}

static void reduce(int count, int root) {
    MPI_Reduce(input, output, count, MPI_DOUBLE, MPI_SUM, root, WORLD);
}

static void allreduce(int count, int root) {
    MPI_Allreduce(input, output, count, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void reduce_scatter_block(int count, int root) {
    MPI_Reduce_scatter_block(input, output, count, MPI_DOUBLE, MPI_SUM, WORLD);
}

static const struct collective {
    const char *name;
    void (*call)(int count, int root);
    bool has_blocks, has_root;
} collectives[] = {
    {"barrier", barrier, false, false},
    {"bcast", bcast, .has_root = true},
    {"gather", gather, .has_blocks = true, .has_root = true},
    {"scatter", scatter, .has_blocks = true, .has_root = true},
    {"allgather", allgather, .has_blocks = true},
    {"alltoall", alltoall, .has_blocks = true},
    {"reduce", reduce, .has_root = true},
    {"allreduce", allreduce, false, false},
    {"reduce_scatter_block", reduce_scatter_block, .has_blocks = true},
};

static const struct collective *collective_named(const char *name) {
    for (size_t i = 0; i < sizeof collectives / sizeof *collectives; i++)
        if (!strcmp(name, collectives[i].name)) return &collectives[i];
    errx(2, "cannot time \"%s\"", name);
}

/* The slowest rank's microseconds. The root moves round, so that no rank can run far ahead. */
static double time_batch(const struct collective *collective, int count, int calls) {
    MPI_Barrier(WORLD);
    double start = MPI_Wtime();
    for (int i = 0; i < calls; i++) collective->call(count, i % ranks);
    double elapsed = (MPI_Wtime() - start) * 1e6;
    MPI_Allreduce(MPI_IN_PLACE, &elapsed, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    return elapsed;
}

/* Batches grow until a few in a row are long enough. The best of those is the least disturbed. */
static double time_call(const struct collective *collective, int count, double budget) {
    enum { BATCHES = 3 };
    int calls = 2;
    double best = 0;
    for (int long_batches = 0; long_batches < BATCHES;) {
        double elapsed = time_batch(collective, count, calls);
        if (long_batches++ == 0 || elapsed < best) best = elapsed;
        if (elapsed >= budget / (2 * BATCHES)) continue;
        long_batches = 0;
        calls *= 2;
    }
    return best / calls;
}

static double *filled(size_t count) {
    double *values = malloc((count + 1) * sizeof *values);
    if (!values) errx(1, "out of memory");
    for (size_t i = 0; i < count; i++) values[i] = 1;
    return values;
}

static int count_of(const char *bytes) { return (int)(strtoul(bytes, NULL, 10) / sizeof(double)); }

int main(int argc, char **argv) {
    if (argc < 4) errx(2, "this program is a part of `tutti tune`; run that");
    const struct collective *collective = collective_named(argv[1]);
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    int largest = count_of(argv[argc - 1]);
    input = filled((size_t)largest * (collective->has_blocks ? ranks : 1));
    output = filled((size_t)largest * (collective->has_blocks ? ranks : 1));
    /* Shared memory is mapped on first use, which would take many small calls to get through. */
    time_batch(collective, largest, 2 * (collective->has_root ? ranks : 1));
    for (int i = 3; i < argc; i++) {
        double time = time_call(collective, count_of(argv[i]), strtod(argv[2], NULL));
        if (rank == 0) printf("%g\n", time);
    }
    free(input);
    free(output);
    return MPI_Finalize();
}
