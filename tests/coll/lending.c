/* Long collectives in which some ranks' buffers are in shared memory, and are overwritten as soon
 * as the call returns. */
#include "support/check.h"

#include <string.h>

enum { COUNT = 270001, ROUNDS = 3 };

static int *out, *in;

static int value(int rank, long index) { return (int)(rank * 7919L + index % 10007); }

static int sum_below(int end, long index) {
    return end * (end - 1) / 2 * 7919 + end * value(0, index);
}

static void prepare(int *buffer, int blocks) {
    for (long i = 0; i < (long)blocks * COUNT; i++) buffer[i] = value(world_rank, i);
}

static void spoil(int *buffer, int blocks) { memset(buffer, -1, sizeof(int) * blocks * COUNT); }

static void move_vectors(int root) {
    prepare(out, 1), MPI_Allreduce(out, in, COUNT, MPI_INT, MPI_SUM, WORLD), spoil(out, 1);
    for (int i = 0; i < COUNT; i++) EXPECT_EQUAL(in[i], sum_below(world_size, i));
    prepare(out, 1), MPI_Allreduce(MPI_IN_PLACE, out, COUNT, MPI_INT, MPI_SUM, WORLD);
    for (int i = 0; i < COUNT; i++) EXPECT_EQUAL(out[i], sum_below(world_size, i));
    prepare(out, 1), MPI_Reduce(out, in, COUNT, MPI_INT, MPI_SUM, root, WORLD), spoil(out, 1);
    for (int i = 0; world_rank == root && i < COUNT; i++)
        EXPECT_EQUAL(in[i], sum_below(world_size, i));
    MPI_Request request;
    prepare(out, 1), MPI_Ibcast(out, COUNT, MPI_INT, root, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; i++) EXPECT_EQUAL(out[i], value(root, i));
    spoil(out, 1);
}

static void reduce_parts(void) {
    prepare(out, 1), MPI_Scan(out, in, COUNT, MPI_INT, MPI_SUM, WORLD), spoil(out, 1);
    for (int i = 0; i < COUNT; i++) EXPECT_EQUAL(in[i], sum_below(world_rank + 1, i));
    prepare(out, world_size), MPI_Reduce_scatter_block(out, in, COUNT, MPI_INT, MPI_SUM, WORLD),
        spoil(out, world_size);
    for (int i = 0; i < COUNT; i++)
        EXPECT_EQUAL(in[i], sum_below(world_size, (long)world_rank * COUNT + i));
}

static void expect_blocks(const int *buffer, long first) {
    for (long i = 0; i < (long)world_size * COUNT; i++)
        EXPECT_EQUAL(buffer[i], value((int)(i / COUNT), first + i % COUNT));
}

static void move_blocks(int root) {
    prepare(out, world_size), MPI_Scatter(out, COUNT, MPI_INT, in, COUNT, MPI_INT, root, WORLD),
        spoil(out, world_size);
    for (int i = 0; i < COUNT; i++) EXPECT_EQUAL(in[i], value(root, (long)world_rank * COUNT + i));
    prepare(out, 1), MPI_Allgather(out, COUNT, MPI_INT, in, COUNT, MPI_INT, WORLD), spoil(out, 1);
    expect_blocks(in, 0);
    prepare(out, world_size), MPI_Alltoall(out, COUNT, MPI_INT, in, COUNT, MPI_INT, WORLD),
        spoil(out, world_size);
    expect_blocks(in, (long)world_rank * COUNT);
    prepare(out, world_size), MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, out, COUNT, MPI_INT, WORLD);
    expect_blocks(out, (long)world_rank * COUNT);
}

int main(int argc, char **argv) {
    test_start();
    bool only_vectors = argc > 1 && !strcmp(argv[1], "vectors");
    size_t bytes = sizeof(int) * (only_vectors ? 1 : world_size) * COUNT;
    int *shared, *private = allocate(bytes, 1);
    MPI_Alloc_mem((MPI_Aint)bytes, MPI_INFO_NULL, &shared);
    in = allocate(bytes, 1);
    for (int round = 0; round < ROUNDS; round++) {
        out = round == world_rank + 1 ? private : shared;
        move_vectors(round * 7 % world_size);
        if (only_vectors) continue;
        reduce_parts();
        move_blocks(round % world_size);
    }
    MPI_Free_mem(shared);
    free(private), free(in);
    return test_finish();
}
