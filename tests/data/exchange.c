/* Random types go round a ring and back, each time between two layouts of one signature. */
#include "model.h"
#include "support/check.h"

#include <string.h>

/* The same entries from the last to the first, with a byte between them. */
static struct model mirror_of(const struct model *model, MPI_Datatype *type) {
    int count = (int)model->entry_count;
    struct model mirror = {.entry_count = count,
                           .entries = allocate(count, sizeof(struct entry)),
                           .size = model->size};
    int *lengths = allocate(count, sizeof *lengths);
    MPI_Aint *offsets = allocate(count, sizeof *offsets);
    MPI_Datatype *types = allocate(count, sizeof(MPI_Datatype)), unsized;
    for (int i = count - 1; i >= 0; i--) {
        mirror.entries[i] = (struct entry){model->entries[i].basic, mirror.ub};
        lengths[i] = 1, offsets[i] = mirror.ub, types[i] = model->entries[i].basic->handle;
        mirror.true_ub = mirror.ub += model->entries[i].basic->size + 1;
    }
    MPI_Type_create_struct(count, lengths, offsets, types, &unsized);
    MPI_Type_create_resized(unsized, 0, mirror.ub, type);
    MPI_Type_commit(type);
    MPI_Type_free(&unsized);
    free(lengths), free(offsets), free(types);
    return mirror;
}

static void exchange(const struct model *model, int count, uint64_t *state) {
    int next = (world_rank + 1) % world_size, previous = (world_rank + world_size - 1) % world_size;
    MPI_Datatype type = model_build(model), mirror_type;
    MPI_Type_commit(&type);
    struct model mirror = mirror_of(model, &mirror_type);
    /* Each rank has its own data, and can work out its neighbour's. */
    uint64_t seed = random_next(state);
    struct region mine = region_make(model, count, &(uint64_t){seed + world_rank});
    struct region theirs = region_make(model, count, &(uint64_t){seed + previous});
    struct region middle = region_make(&mirror, count, state),
                  home = region_make(model, count, state);
    char *my_data = model_pack(model, count, mine.base),
         *their_data = model_pack(model, count, theirs.base);
    struct region middle_after = region_after_unpack(middle, &mirror, count, their_data);
    struct region home_after = region_after_unpack(home, model, count, my_data);

    MPI_Status status;
    int elements;
    MPI_Sendrecv(mine.base, count, type, next, 0, middle.base, count, mirror_type, previous, 0,
                 WORLD, &status);
    EXPECT(memcmp(middle.memory, middle_after.memory, middle.bytes) == 0);
    MPI_Get_elements(&status, mirror_type, &elements);
    EXPECT_EQUAL(elements, count * model->entry_count);

    /* On the way back, both types are freed while they are in use. */
    MPI_Request requests[2];
    MPI_Isend(middle.base, count, mirror_type, previous, 1, WORLD, &requests[0]);
    MPI_Irecv(home.base, count, type, next, 1, WORLD, &requests[1]);
    MPI_Type_free(&mirror_type);
    type_discard(model, type);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT(memcmp(home.memory, home_after.memory, home.bytes) == 0);

    free(mine.memory), free(theirs.memory), free(middle.memory), free(home.memory), free(my_data);
    free(their_data), free(middle_after.memory), free(home_after.memory), free(mirror.entries);
}

int main(void) {
    test_start();
    uint64_t state = random_seed();
    for (int round = 0; round < 300; round++) {
        struct model *model = model_random(&state, round % 5);
        int64_t footprint = 1 + model->size + llabs(model->ub - model->lb);
        exchange(model, round % 6 ? random_between(&state, 0, 4) : (int)(600000 / footprint),
                 &state);
        model_free(model);
    }
    return test_finish();
}
