/* Draws a trial's arguments and lays out its buffers. */
#include "coll/trial.h"

enum { KIB = 1024, GUARD = 64, GIANT_ELEMENT = 33000 /* items: over 256 KiB */ };

const struct collective collectives[KIND_COUNT] = {
    [BARRIER] = {"barrier", 0},
    [BCAST] = {"bcast", FROM_ROOT},
    [GATHER] = {"gather", TO_ROOT | RECEIVES_EACH},
    [GATHERV] = {"gatherv", TO_ROOT | RECEIVES_EACH | VARYING},
    [SCATTER] = {"scatter", FROM_ROOT | SENDS_EACH},
    [SCATTERV] = {"scatterv", FROM_ROOT | SENDS_EACH | VARYING},
    [ALLGATHER] = {"allgather", RECEIVES_EACH},
    [ALLGATHERV] = {"allgatherv", RECEIVES_EACH | VARYING},
    [ALLTOALL] = {"alltoall", SENDS_EACH | RECEIVES_EACH},
    [ALLTOALLV] = {"alltoallv", SENDS_EACH | RECEIVES_EACH | VARYING},
    [ALLTOALLW] = {"alltoallw", SENDS_EACH | RECEIVES_EACH | VARYING | TYPED},
    [REDUCE] = {"reduce", REDUCING | TO_ROOT},
    [ALLREDUCE] = {"allreduce", REDUCING},
    [REDUCE_SCATTER] = {"reduce_scatter", REDUCING | SLICED | VARYING},
    [REDUCE_SCATTER_BLOCK] = {"reduce_scatter_block", REDUCING | SLICED},
    [SCAN] = {"scan", REDUCING | PREFIX},
    [EXSCAN] = {"exscan", REDUCING | PREFIX},
    [NEIGHBOR_ALLGATHER] = {"neighbor_allgather", NEIGHBORLY | RECEIVES_EACH},
    [NEIGHBOR_ALLGATHERV] = {"neighbor_allgatherv", NEIGHBORLY | RECEIVES_EACH | VARYING},
    [NEIGHBOR_ALLTOALL] = {"neighbor_alltoall", NEIGHBORLY | SENDS_EACH | RECEIVES_EACH},
    [NEIGHBOR_ALLTOALLV] = {"neighbor_alltoallv",
                            NEIGHBORLY | SENDS_EACH | RECEIVES_EACH | VARYING},
    [NEIGHBOR_ALLTOALLW] = {"neighbor_alltoallw",
                            NEIGHBORLY | SENDS_EACH | RECEIVES_EACH | VARYING | TYPED},
};

bool kind_suits(enum kind kind, const struct arena *arena) {
    if (collectives[kind].traits & NEIGHBORLY) return arena->has_topology;
    return !(arena->is_inter && collectives[kind].traits & PREFIX);
}

int trial_root_argument(const struct trial *trial) {
    if (!trial->arena->is_inter || trial->arena->side != trial->root_side) return trial->root;
    return trial_is_root(trial) ? MPI_ROOT : MPI_PROC_NULL;
}

struct link trial_link(const struct trial *trial, int block) {
    struct link link = {trial->traits & FROM_ROOT ? trial->root : block, trial->arena->rank};
    if (trial->traits & NEIGHBORLY) link = trial->arena->links[block];
    if (!(trial->traits & SENDS_EACH)) link.slot = 0;
    return link;
}

static bool one_in(uint64_t *random, int odds) { return random_between(random, 1, odds) == 1; }

/* Often one granule more or less than a power of two bytes, where fragments and algorithms change.
 */
static int64_t draw_granules(uint64_t *random, int granule_bytes, int64_t most_bytes) {
    int most = (int)(most_bytes / granule_bytes) + 1, dice = random_between(random, 1, 100), count;
    if (dice <= 5) return 0;
    if (dice <= 35) return random_between(random, 1, 8);
    if (dice <= 55)
        count = random_between(random, 0, 4 * KIB / granule_bytes);
    else if (dice <= 94)
        count =
            (1 << random_between(random, 5, 18)) / granule_bytes + random_between(random, -1, 1);
    else
        count = random_between(random, most / 4, most);
    return count < 0 ? 1 : count > most ? count % most : count;
}

static const struct shape *draw_shape(const struct trial *trial, uint64_t *random) {
    int items = random_between(random, 1, trial->granule);
    while (trial->granule % items) items--;
    return shape_get(trial->item,
                     one_in(random, 2) ? DENSE : random_between(random, 0, LAYOUT_COUNT - 1),
                     items);
}

static void add_block(struct side *side, const struct shape *shape, int64_t count) {
    side->blocks[side->block_count++] = (struct block){.shape = shape, .count = count};
}

/* Equal blocks lie end to end. Others may be out of order, apart, and before the base. */
static void place_blocks(struct trial *trial, struct side *side, bool has_displacements) {
    uint64_t *random = &trial->own_random;
    bool is_scattered = has_displacements && one_in(random, 2);
    int first = is_scattered ? random_between(random, 0, MOST_PEERS) : 0;
    int64_t place = is_scattered ? random_between(random, -500, 5) * 8 : 0;
    for (int i = 0; i < side->block_count; i++) {
        struct block *block = &side->blocks[(first + i) % side->block_count];
        int gap = is_scattered ? random_between(random, 0, 2) : 0;
        if (trial->traits & TYPED) {
            struct span span = shape_span(block->shape, block->count);
            block->offset = block->displacement = place - span.low;
            place += span.high - span.low + (int64_t)gap * block->shape->width;
        } else {
            block->displacement = place;
            block->offset = place * block->shape->extent;
            place += block->count + gap;
        }
    }
}

static void allocate_side(struct side *side) {
    struct span whole = {0, 0};
    for (struct block *block = side->blocks; block < side->blocks + side->block_count; block++) {
        struct span span = shape_span(block->shape, block->count);
        if (block->offset + span.low < whole.low) whole.low = block->offset + span.low;
        if (block->offset + span.high > whole.high) whole.high = block->offset + span.high;
    }
    side->base = GUARD - whole.low;
    side->bytes = side->base + whole.high + GUARD;
    side->memory = allocate(side->bytes, 1);
    side->expected = allocate(side->bytes, 1);
}

/* How many items block `slot` of `rank` has. An exchange in place needs the same both ways. */
static int64_t amount(const struct trial *trial, int side, int rank, int slot) {
    if (!(trial->traits & VARYING)) {
        bool is_lopsided = side && trial->seed % 2 && trial->traits & RECEIVES_EACH;
        return trial->granules / (is_lopsided ? 2 : 1) * trial->granule;
    }
    if (rank == MPI_PROC_NULL) return trial->granule;
    bool swaps = trial->is_in_place && trial->traits & RECEIVES_EACH &&
                 trial->traits & SENDS_EACH && slot < rank;
    uint64_t random = block_name(trial->seed, side, swaps ? slot : rank, swaps ? rank : slot);
    int64_t choices[] = {0, trial->granules > 0, random_between(&random, 0, (int)trial->granules),
                         trial->granules};
    return choices[random_between(&random, (int)(trial->seed % 3), 3)] * trial->granule;
}

static void plan_moved_side(struct trial *trial, bool is_send) {
    const struct arena *arena = trial->arena;
    struct side *side = is_send ? &trial->send : &trial->receive;
    bool is_plural = trial->traits & (is_send ? SENDS_EACH : RECEIVES_EACH);
    int count = is_plural ? arena->peers : 1;
    if (is_plural && trial->traits & NEIGHBORLY)
        count = is_send ? arena->out_degree : arena->in_degree;
    const struct shape *shape = draw_shape(trial, &trial->own_random);
    for (int i = 0; i < count; i++) {
        struct link link = is_send ? (struct link){arena->rank, i} : trial_link(trial, i);
        if (trial->traits & TYPED) shape = draw_shape(trial, &trial->own_random);
        int64_t items =
            amount(trial, is_send ? arena->side : trial_peer_side(trial), link.source, link.slot);
        add_block(side, shape, items / shape->items);
    }
    if (count == 0) side->blocks[0].shape = shape;
    place_blocks(trial, side, is_plural && trial->traits & VARYING);
    allocate_side(side);
}

/* Whether this rank is at the end of a rooted call that `root_end` names, or else at the other. */
static bool takes_part(const struct trial *trial, enum trait root_end) {
    if (trial->traits & root_end) return trial_is_root(trial);
    return !(trial->traits & (FROM_ROOT | TO_ROOT)) || trial_root_argument(trial) >= 0;
}

static void plan_movement(struct trial *trial, uint64_t *random, int64_t most_bytes) {
    trial->granule = (int[]){1, 1, 1, 2, 3, 6}[random_between(random, 0, 5)];
    trial->granules = draw_granules(random, trial->granule * item_width(trial->item),
                                    most_bytes * item_width(trial->item) / 8);
    bool sends = takes_part(trial, FROM_ROOT), receives = takes_part(trial, TO_ROOT);
    if (trial->kind == BCAST && sends) receives = false;
    if (trial->is_in_place && sends && receives)
        *(trial->traits & FROM_ROOT ? &receives : &sends) = false;
    if (sends) plan_moved_side(trial, true);
    if (receives) plan_moved_side(trial, false);
}

/* Both groups of an intercommunicator must cut up the same total. */
static int64_t cut_slices(struct trial *trial) {
    const struct arena *arena = trial->arena;
    int64_t total = trial->granules, multiple = arena->size * (arena->is_inter ? arena->peers : 1L);
    if (!(trial->traits & VARYING)) total = (total + multiple - 1) / multiple * multiple;
    uint64_t random = trial->seed + arena->side;
    for (int rank = 1; rank <= arena->size; rank++) {
        int64_t *cut = &trial->cuts[rank];
        *cut = total * rank / arena->size;
        if (rank < arena->size && trial->traits & VARYING && trial->seed % 4)
            *cut = one_in(&random, 3) ? cut[-1] : random_between(&random, (int)cut[-1], (int)*cut);
    }
    return total;
}

/* All ranks use one datatype, and it is a predefined one if the operation is. */
static void plan_reduction(struct trial *trial, uint64_t *random, int64_t most_bytes) {
    trial->operation = trial->item == ITEM_DOUBLE ? SUM : random_between(random, SUM, XOR);
    trial->granule = 1;
    enum layout layout = DENSE;
    if (random_between(random, 1, 5) <= 2) {
        trial->operation = one_in(random, 3) ? USER_SUM : COMPOSE;
        trial->item = ITEM_64;
        trial->granule = random_between(random, 1, 3);
        if (one_in(random, 2)) layout = random_between(random, 0, LAYOUT_COUNT - 1);
        int64_t giants = trial->traits & SLICED ? 2L * trial->arena->size * trial->arena->peers : 1;
        if (trial->traits & SLICED && trial->arena->is_inter) giants = MOST_PEERS;
        if (one_in(random, 12) && most_bytes >= giants * GIANT_ELEMENT * 4)
            trial->granule = GIANT_ELEMENT;
    }
    const struct shape *shape = shape_get(trial->item, layout, trial->granule);
    trial->granules =
        draw_granules(random, shape->items * shape->width, most_bytes * shape->width / 8);
    if (trial->granule == GIANT_ELEMENT) trial->granules = random_between(random, 1, 3);

    int64_t count = trial->traits & SLICED ? cut_slices(trial) : trial->granules;
    bool receives = takes_part(trial, TO_ROOT), is_in_place = trial->is_in_place && receives;
    add_block(&trial->send, shape, count);
    if (trial->traits & SLICED && !is_in_place)
        count = trial->cuts[trial->arena->rank + 1] - trial->cuts[trial->arena->rank];
    add_block(&trial->receive, shape, count);
    if (takes_part(trial, FROM_ROOT) && !is_in_place) allocate_side(&trial->send);
    if (receives) allocate_side(&trial->receive);
}

struct trial *trial_create(struct arena *arena, enum kind kind, enum form form,
                           int64_t most_bytes) {
    struct trial *trial = allocate(1, sizeof *trial);
    uint64_t random = random_next(&arena->random);
    *trial = (struct trial){
        .arena = arena, .kind = kind, .form = form, .traits = collectives[kind].traits};
    trial->seed = random_next(&random);
    trial->own_random = ~block_name(trial->seed, arena->side, arena->rank, 0);
    trial->is_large_count = one_in(&trial->own_random, 2);
    trial->is_in_place =
        one_in(&random, 3) && !arena->is_inter && kind != BCAST && !(trial->traits & NEIGHBORLY);
    trial->item = random_between(&random, 0, ITEM_COUNT - 1);
    trial->root_side = arena->is_inter && one_in(&random, 2);
    trial->root = random_between(
        &random, 0, (trial->root_side == arena->side ? arena->size : arena->peers) - 1);
    trial->request = MPI_REQUEST_NULL;
    if (trial->traits & REDUCING)
        plan_reduction(trial, &random, most_bytes);
    else if (kind != BARRIER)
        plan_movement(trial, &random, most_bytes);
    if (form == PERSISTENT) trial_call(trial);
    return trial;
}

void trial_free(struct trial *trial) {
    if (trial->form == PERSISTENT) MPI_Request_free(&trial->request);
    EXPECT(trial->request == MPI_REQUEST_NULL);
    for (int i = 0; i < 2; i++) {
        struct side *side = i ? &trial->send : &trial->receive;
        free(side->memory);
        free(side->expected);
        free(side->counts);
        free(side->displacements);
        free(side->types);
    }
    free(trial);
}
