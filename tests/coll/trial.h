/* One collective call with random arguments, and the result that the standard asks of it. Every
 * input follows from a shared seed, so each rank works out its own result serially. */
#pragma once

#include "coll/arena.h"
#include "coll/shape.h"

enum kind {
    BARRIER,
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    SCAN,
    EXSCAN,
    NEIGHBOR_ALLGATHER,
    NEIGHBOR_ALLGATHERV,
    NEIGHBOR_ALLTOALL,
    NEIGHBOR_ALLTOALLV,
    NEIGHBOR_ALLTOALLW,
    KIND_COUNT
};

enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORM_COUNT };

enum trait {
    FROM_ROOT = 1,
    TO_ROOT = 2,
    SENDS_EACH = 4,    /* a different block for each peer */
    RECEIVES_EACH = 8, /* a block from each peer */
    VARYING = 16,      /* counts in arrays */
    TYPED = 32,        /* datatypes in arrays */
    REDUCING = 64,
    SLICED = 128, /* each rank gets a part of the reduced vector */
    PREFIX = 256,
    NEIGHBORLY = 512,
};

extern const struct collective {
    const char *name;
    int traits;
} collectives[KIND_COUNT];

/* COMPOSE does not commute. */
enum operation { SUM, MAXIMUM, XOR, USER_SUM, COMPOSE, OPERATION_COUNT };

struct block {
    const struct shape *shape;
    int64_t count, displacement; /* as given to MPI */
    int64_t offset;              /* in bytes from the side's base */
};

/* What a rank sends or receives. It has no memory where the standard says it is not significant. */
struct side {
    int block_count;
    struct block blocks[MOST_PEERS];
    char *memory, *expected;
    int64_t bytes, base; /* the size of `memory`, and the offset in it that is given to MPI */

    /* Array arguments, of int or of 64-bit numbers as the call needs. */
    void *counts, *displacements;
    MPI_Datatype *types;
};

struct trial {
    const struct arena *arena;
    enum kind kind;
    enum form form;
    enum operation operation;
    enum item item;
    int traits;
    bool is_large_count, is_in_place;
    int root, root_side;
    int granule;      /* items; every block has a multiple of this many */
    int64_t granules; /* in a block, or in the largest if they vary */
    uint64_t seed, own_random;
    int run;
    int64_t cuts[MOST_PEERS + 1]; /* between the slices of a reduce-scatter, in elements */
    struct side send, receive;
    MPI_Request request;
    double started, ended;
};

bool kind_suits(enum kind kind, const struct arena *arena);

/* Draws a call whose blocks have at most about `most_bytes`. A persistent one is initialised. */
struct trial *trial_create(struct arena *arena, enum kind kind, enum form form, int64_t most_bytes);

/* Fills the buffers with new data, and makes the call or starts it. */
void trial_start(struct trial *trial);
void trial_wait(struct trial *trial);

/* Collective, for a barrier. */
void trial_check(struct trial *trial);
void trial_free(struct trial *trial);

/* All of the above in turn, with several starts if it is persistent. */
void trial_run(struct arena *arena, enum kind kind, enum form form, int64_t most_bytes);

/* Frees the datatypes and operations that trials share. */
void trials_finish(void);

/* Between trial_plan.c, trial_call.c and trial_data.c. */

void trial_call(struct trial *trial);
int trial_root_argument(const struct trial *trial);
struct link trial_link(const struct trial *trial, int block);
MPI_Op operation_handle(enum operation operation);

static inline bool trial_is_root(const struct trial *trial) {
    return trial->arena->side == trial->root_side && trial->arena->rank == trial->root;
}

static inline int trial_peer_side(const struct trial *trial) {
    return trial->arena->side ^ trial->arena->is_inter;
}

/* A number that stands for block `slot` of `rank` on `side` of the communicator. */
static inline uint64_t block_name(uint64_t seed, int side, int rank, int slot) {
    seed += ((uint64_t)side * MOST_PEERS + rank) * MOST_PEERS + slot;
    return random_next(&seed);
}
