/* A trial's inputs, and the serial reference for its results. */
#include "coll/trial.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

/* An item is handled as a number of its width. Doubles are small integers, so sums are exact. */

static uint64_t item_value(enum item item, uint64_t name, int64_t index) {
    uint64_t bits = (name + index) * 0x9E3779B97F4A7C15;
    bits ^= bits >> 29;
    return item == ITEM_64 ? bits | 1ULL << 32
                           : bits & (item == ITEM_BYTE ? UINT8_MAX : UINT32_MAX);
}

static void item_store(enum item item, char *place, uint64_t value) {
    switch (item) {
    case ITEM_BYTE: *(uint8_t *)place = (uint8_t)value; break;
    case ITEM_32: *(uint32_t *)place = (uint32_t)value; break;
    case ITEM_64: *(uint64_t *)place = value; break;
    default: *(double *)place = (double)(int64_t)value;
    }
}

/* For COMPOSE an item is the map x -> high * x + low, on 32 bits. */
static uint64_t combine(enum operation operation, uint64_t left, uint64_t right) {
    switch (operation) {
    case MAXIMUM: return left > right ? left : right;
    case XOR: return left ^ right;
    case COMPOSE:
        return (left >> 32) * (right >> 32) << 32 | (uint32_t)((left >> 32) * right + left);
    default: return left + right;
    }
}

static void apply(enum operation operation, char *in, char *inout, int64_t count,
                  MPI_Datatype type) {
    const struct shape *shape = shape_of_type(type);
    for (int64_t i = 0; i < count * shape->items; i++) {
        int64_t offset = shape_offset(shape, i);
        uint64_t *right = (uint64_t *)(inout + offset);
        *right = combine(operation, *(uint64_t *)(in + offset), *right);
    }
}

static void user_sum(void *in, void *inout, MPI_Count *count, MPI_Datatype *type) {
    apply(USER_SUM, in, inout, *count, *type);
}

static void user_compose(void *in, void *inout, int *count, MPI_Datatype *type) {
    apply(COMPOSE, in, inout, *count, *type);
}

static MPI_Op handles[OPERATION_COUNT] = {MPI_SUM, MPI_MAX, MPI_BXOR, MPI_OP_NULL, MPI_OP_NULL};

MPI_Op operation_handle(enum operation operation) {
    if (handles[operation] == MPI_OP_NULL) {
        MPI_Op_create_c(user_sum, 1, &handles[USER_SUM]);
        MPI_Op_create(user_compose, 0, &handles[COMPOSE]);
    }
    return handles[operation];
}

void trials_finish(void) {
    for (int i = USER_SUM; i <= COMPOSE; i++)
        if (handles[i] != MPI_OP_NULL) MPI_Op_free(&handles[i]);
    shapes_free();
}

static uint64_t data_name(const struct trial *trial, int side, int rank, int slot) {
    return block_name(trial->seed * (trial->run + 2), side, rank, slot);
}

static void write_block(char *base, const struct block *block, uint64_t name) {
    const struct shape shape = *block->shape;
    for (int64_t i = 0; i < block->count * shape.items; i++)
        item_store(shape.item, base + block->offset + shape_offset(&shape, i),
                   item_value(shape.item, name, i));
}

/* In place, the input lies in the receive buffer: all of it, or a gather's own block. */
static void write_inputs(struct trial *trial) {
    const struct arena *arena = trial->arena;
    struct side *side = trial->send.memory || !trial->is_in_place ? &trial->send : &trial->receive;
    if (side == &trial->receive && trial->traits & FROM_ROOT) return;
    bool is_gather = side == &trial->receive && !(trial->traits & (SENDS_EACH | REDUCING));
    for (int i = 0; side->memory && i < side->block_count; i++)
        if (!is_gather || i == arena->rank)
            write_block(side->memory + side->base, &side->blocks[i],
                        data_name(trial, arena->side, arena->rank, is_gather ? 0 : i));
}

static void expect_moved(struct trial *trial) {
    struct side *side = &trial->receive;
    for (int i = 0; i < side->block_count; i++) {
        struct link link = trial_link(trial, i);
        if (link.source != MPI_PROC_NULL)
            write_block(side->expected + side->base, &side->blocks[i],
                        data_name(trial, trial_peer_side(trial), link.source, link.slot));
    }
}

static void expect_reduced(struct trial *trial) {
    struct side *side = &trial->receive;
    const struct shape shape = *side->blocks->shape;
    int rank = trial->arena->rank;
    int inputs = trial->traits & PREFIX ? rank + (trial->kind == SCAN) : trial->arena->peers;
    int64_t held = side->blocks->count * shape.items, first = trial->cuts[rank] * shape.items;
    int64_t items = trial->traits & SLICED ? trial->cuts[rank + 1] * shape.items - first : held;
    uint64_t names[MOST_PEERS];
    for (int i = 0; i < inputs; i++) names[i] = data_name(trial, trial_peer_side(trial), i, 0);
    for (int64_t i = 0; i < items && inputs > 0; i++) {
        uint64_t result = item_value(shape.item, names[0], first + i);
        for (int j = 1; j < inputs; j++)
            result = combine(trial->operation, result, item_value(shape.item, names[j], first + i));
        item_store(shape.item, side->expected + side->base + shape_offset(&shape, i), result);
    }

    /* After a reduce-scatter in place, the items beyond the slice may be anything. */
    for (int64_t i = items; i < held; i++) {
        int64_t offset = side->base + shape_offset(&shape, i);
        memcpy(side->expected + offset, side->memory + offset, shape.width);
    }
}

/* The same clock for all ranks. */
static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void trial_start(struct trial *trial) {
    struct side *sides[] = {&trial->send, &trial->receive};
    trial->run++;
    for (int i = 0; i < 2; i++)
        if (sides[i]->memory) memset(sides[i]->memory, 0x80 + 2 * world_rank + i, sides[i]->bytes);
    write_inputs(trial);
    for (int i = 0; i < 2; i++)
        if (sides[i]->memory) memcpy(sides[i]->expected, sides[i]->memory, sides[i]->bytes);

    if (trial->kind == BARRIER && trial_is_root(trial)) usleep(200);
    trial->started = now();
    trial->ended = 0;
    if (trial->form == PERSISTENT)
        MPI_Start(&trial->request);
    else
        trial_call(trial);
}

void trial_wait(struct trial *trial) {
    MPI_Wait(&trial->request, MPI_STATUS_IGNORE);
    if (trial->ended == 0) trial->ended = now();
}

static void fail(const struct trial *trial, const char *problem, int64_t byte) {
    static const char *const forms[] = {"blocking", "nonblocking", "persistent"};
    const struct shape *shape =
        (trial->receive.memory ? &trial->receive : &trial->send)->blocks->shape;
    FAIL("%s %s%s on %s, rank %d of %d: %s at byte %ld (start %d, root %d, %ld x %d items of kind "
         "%d, layout %d, operation %d)",
         forms[trial->form], collectives[trial->kind].name, trial->is_in_place ? " in place" : "",
         trial->arena->name, trial->arena->rank, trial->arena->size, problem, byte, trial->run,
         trial->root, trial->granules, trial->granule, trial->item, shape ? (int)shape->layout : -1,
         trial->operation);
}

static void compare(const struct trial *trial, const struct side *side, const char *problem) {
    if (!side->memory || memcmp(side->memory, side->expected, side->bytes) == 0) return;
    int64_t byte = 0;
    while (side->memory[byte] == side->expected[byte]) byte++;
    fail(trial, problem, byte - side->base);
}

void trial_check(struct trial *trial) {
    if (trial->kind == BARRIER) {
        double late_start = trial->started;
        MPI_Bcast(&late_start, 1, MPI_DOUBLE, trial_root_argument(trial), trial->arena->comm);
        if (trial->ended < late_start) fail(trial, "ended before the root came", 0);
    }
    if (trial->receive.memory) (trial->traits & REDUCING ? expect_reduced : expect_moved)(trial);
    compare(trial, &trial->send, "the send buffer has changed");
    compare(trial, &trial->receive, "the receive buffer is wrong");
}

void trial_run(struct arena *arena, enum kind kind, enum form form, int64_t most_bytes) {
    struct trial *trial = trial_create(arena, kind, form, most_bytes);
    for (int run = 0; run < (form == PERSISTENT ? 2 : 1); run++) {
        trial_start(trial);
        trial_wait(trial);
        trial_check(trial);
    }
    trial_free(trial);
}
