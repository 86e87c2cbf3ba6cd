/* Random nested datatypes against their spelt-out type maps. */
#include "model.h"
#include "support/check.h"

#include <string.h>

static void check_bounds(const struct model *model, MPI_Datatype type) {
    MPI_Aint lb, extent;
    int size;
    MPI_Type_size(type, &size);
    EXPECT_EQUAL(size, model->size);
    MPI_Type_get_extent(type, &lb, &extent);
    EXPECT_EQUAL(lb, model->lb);
    EXPECT_EQUAL(extent, model->ub - model->lb);
    MPI_Type_get_true_extent(type, &lb, &extent);
    EXPECT_EQUAL(lb, model->true_lb);
    EXPECT_EQUAL(extent, model->true_ub - model->true_lb);
}

/* Goes down through the decoded types, whose own handles were freed long ago. */
static void check_contents(const struct model *model, MPI_Datatype type) {
    check_bounds(model, type);
    int ints[MODEL_ARGUMENTS], combiner;
    MPI_Aint addresses[MODEL_ARGUMENTS];
    MPI_Count counts[MODEL_ARGUMENTS], ni, na, nc, nd;
    MPI_Datatype types[MODEL_BLOCKS];
    MPI_Type_get_envelope_c(type, &ni, &na, &nc, &nd, &combiner);
    EXPECT_EQUAL(combiner, model->combiner);
    EXPECT_EQUAL(nd, model->child_count);
    EXPECT_EQUAL(ni + na + nc, model->argument_count);
    if (combiner == MPI_COMBINER_NAMED) return EXPECT(type == model->named);
    if (model->large) {
        MPI_Type_get_contents_c(type, ni, na, nc, nd, ints, addresses, counts, types);
    } else {
        int small[3];
        MPI_Type_get_envelope(type, &small[0], &small[1], &small[2], &combiner);
        EXPECT(small[0] == ni && small[1] == na && small[2] == nd && combiner == model->combiner);
        MPI_Type_get_contents(type, small[0], small[1], small[2], ints, addresses, types);
    }
    int i = 0, a = 0, c = 0;
    for (int k = 0; k < model->argument_count; k++) {
        enum role role = model->roles[k];
        int64_t value = role != ROLE_INT && model->large ? counts[c++]
                        : role == ROLE_ADDRESS           ? addresses[a++]
                                                         : ints[i++];
        EXPECT_EQUAL(value, model->arguments[k]);
    }
    EXPECT(i == ni && a == na && c == nc);
    for (int k = 0; k < model->child_count; k++) {
        check_contents(model->children[k], types[k]);
        type_discard(model->children[k], types[k]);
    }
}

/* Entries may overlap. The packed data comes from memory, so they then agree on their bytes. */
static void check_packing(const struct model *model, MPI_Datatype type, int count,
                          uint64_t *state) {
    struct region from = region_make(model, count, state), to = region_make(model, count, state);
    char *expected = model_pack(model, count, from.base);
    int start = random_between(state, 0, 9), position = start, bytes;
    MPI_Pack_size(count, type, WORLD, &bytes);
    EXPECT_EQUAL(bytes, count * model->size);
    char *packed = allocate(start + bytes, 1);
    MPI_Pack(from.base, count, type, packed, start + bytes, &position, WORLD);
    EXPECT_EQUAL(position, start + bytes);
    EXPECT(memcmp(packed + start, expected, bytes) == 0);

    struct region after = region_after_unpack(to, model, count, expected);
    position = start;
    MPI_Unpack(packed, start + bytes, &position, to.base, count, type, WORLD);
    EXPECT_EQUAL(position, start + bytes);
    EXPECT(memcmp(to.memory, after.memory, to.bytes) == 0);
    free(from.memory), free(to.memory), free(after.memory), free(expected), free(packed);
}

/* The whole is the entries converted one by one; external32.c knows the bytes of each. */
static void check_external(const struct model *model, MPI_Datatype type, int count,
                           uint64_t *state) {
    struct region from = region_make(model, count, state);
    MPI_Aint bytes, position = 0, entry_position = 0;
    MPI_Pack_external_size("external32", count, type, &bytes);
    char *whole = allocate(bytes, 1), *entries = allocate(bytes, 1);
    char *packed = model_pack(model, count, from.base), *next = packed;
    MPI_Pack_external("external32", from.base, count, type, whole, bytes, &position);
    for (int64_t i = 0; i < count * model->entry_count; i++) {
        const struct basic *basic = model->entries[i % model->entry_count].basic;
        MPI_Pack_external("external32", next, 1, basic->handle, entries, bytes, &entry_position);
        next += basic->size;
    }
    EXPECT(position == bytes && entry_position == bytes && memcmp(whole, entries, bytes) == 0);
    free(from.memory), free(whole), free(entries), free(packed);
}

static void check_counts(const struct model *model, MPI_Datatype type, uint64_t *state) {
    int elements = random_between(state, 0, 3 * (int)model->entry_count), bytes = 0, answer;
    for (int i = 0; i < elements; i++) bytes += model->entries[i % model->entry_count].basic->size;
    MPI_Status status;
    MPI_Status_set_elements(&status, type, elements);
    MPI_Get_count(&status, MPI_BYTE, &answer);
    EXPECT_EQUAL(answer, bytes);
    MPI_Get_elements(&status, type, &answer);
    EXPECT_EQUAL(answer, elements);
    MPI_Get_count(&status, type, &answer);
    EXPECT_EQUAL(answer, bytes == 0            ? 0
                         : bytes % model->size ? MPI_UNDEFINED
                                               : bytes / model->size);

    bool one_byte_follows =
        model->size && model->entries[elements % model->entry_count].basic->size == 1;
    MPI_Status_set_elements(&status, MPI_BYTE, bytes + 1);
    MPI_Get_elements(&status, type, &answer);
    EXPECT_EQUAL(answer, one_byte_follows ? elements + 1 : MPI_UNDEFINED);
}

int main(void) {
    test_start();
    uint64_t state = random_seed();
    for (int round = 0; round < 4000; round++) {
        struct model *model = model_random(&state, round % 6);
        MPI_Datatype type = model_build(model);
        check_contents(model, type);
        MPI_Type_commit(&type);
        check_packing(
            model, type,
            random_between(&state, 0, model->ub - model->lb < 99 && model->size < 99 ? 200 : 5),
            &state);
        check_external(model, type, random_between(&state, 1, 2), &state);
        check_counts(model, type, &state);
        type_discard(model, type);
        model_free(model);
    }
    return test_finish();
}
