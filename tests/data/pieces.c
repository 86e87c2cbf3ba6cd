/* Packing and unpacking in pieces that are cut at any byte, as transports do. */
#include "data/buffer.h"
#include "data/constructors.h"
#include "model.h"

#include <string.h>

static int construct(const struct model *model, struct datatype **old, struct datatype **type) {
    const int64_t *a = model->arguments, n = a[model->combiner == MPI_COMBINER_DARRAY ? 2 : 0];
    int narrow[MODEL_ARGUMENTS];
    for (int i = 0; i < MODEL_ARGUMENTS; i++) narrow[i] = (int)a[i];
    struct blocks blocks = {n, {a + 1, true}, {a + 2, true}};
    switch (model->combiner) {
    case MPI_COMBINER_DUP: return datatype_dup(*old, type);
    case MPI_COMBINER_CONTIGUOUS: return datatype_contiguous(n, *old, true, type);
    case MPI_COMBINER_RESIZED: return datatype_resized(*old, a[0], a[1], true, type);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        return datatype_vector(model->combiner, n, a[1], a[2], *old, true, type);
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
        return datatype_indexed(model->combiner, blocks, *old, true, type);
    case MPI_COMBINER_SUBARRAY:
        return datatype_subarray(&(struct subarray){narrow[0],
                                                    narrow[1 + 3 * n],
                                                    {a + 1, true},
                                                    {a + 1 + n, true},
                                                    {a + 1 + 2 * n, true}},
                                 *old, true, type);
    case MPI_COMBINER_DARRAY:
        return datatype_darray(&(struct darray){narrow[0],
                                                narrow[1],
                                                narrow[2],
                                                narrow[3 + 4 * n],
                                                {a + 3, true},
                                                narrow + 3 + n,
                                                narrow + 3 + 2 * n,
                                                narrow + 3 + 3 * n},
                               *old, true, type);
    default:
        blocks.displacements.values = a + 1 + n;
        return model->combiner == MPI_COMBINER_STRUCT
                   ? datatype_struct(blocks, old, true, type)
                   : datatype_indexed(model->combiner, blocks, *old, true, type);
    }
}

static struct datatype *build(const struct model *model) {
    if (model->combiner == MPI_COMBINER_NAMED) return datatype_predefined(model->named);
    struct datatype *old[MODEL_BLOCKS] = {0}, *type;
    for (int i = 0; i < model->child_count; i++) old[i] = build(model->children[i]);
    EXPECT_EQUAL(construct(model, old, &type), MPI_SUCCESS);
    for (int i = 0; i < model->child_count; i++) object_release(old[i]);
    return type;
}

static bool is_dense(const struct model *model) {
    int64_t next = model->true_lb;
    for (int64_t i = 0; i < model->entry_count; next += model->entries[i++].basic->size)
        if (model->entries[i].offset != next) return false;
    return model->size == 0 || model->size == model->ub - model->lb;
}

/* Goes from the end backwards, so that no piece can lean on the one before it. */
static void move_in_pieces(const struct buffer *from, const struct buffer *to, const char *expected,
                           uint64_t *state) {
    int longest = 1 << random_between(state, 1, 12);
    for (int64_t end = buffer_bytes(from), bytes; end > 0; end -= bytes) {
        bytes = min64(end, random_between(state, 0, longest));
        char *piece = allocate(bytes, 1);
        buffer_pack(from, end - bytes, piece, bytes);
        EXPECT(memcmp(piece, expected + end - bytes, bytes) == 0);
        buffer_unpack(to, end - bytes, piece, bytes);
        free(piece);
    }
}

static void check_model(const struct model *model, bool by_copy, uint64_t *state) {
    struct datatype *type = build(model);
    EXPECT_EQUAL(type->dense, is_dense(model));
    int count = random_between(state, 1, llabs(type->extent) < 99 && type->size < 99 ? 300 : 4);
    struct region from = region_make(model, count, state), to = region_make(model, count, state);
    char *expected = model_pack(model, count, from.base);
    struct region after = region_after_unpack(to, model, count, expected);
    struct buffer source = {from.base, count, type}, target = {to.base, count, type};
    if (by_copy)
        buffer_copy(&target, &source, buffer_bytes(&source));
    else
        move_in_pieces(&source, &target, expected, state);
    EXPECT(memcmp(to.memory, after.memory, to.bytes) == 0);
    free(from.memory), free(to.memory), free(after.memory), free(expected);
    object_release(type);
}

/* 10^18 bytes of data, so the test would never end if seeking walked them. */
static void seek_in_a_vast_type(void) {
    enum { BILLION = 1000000000 };
    struct datatype *row, *rows;
    EXPECT(!datatype_vector(MPI_COMBINER_VECTOR, BILLION, 1, 2, datatype_predefined(MPI_CHAR), true,
                            &row));
    EXPECT(!datatype_vector(MPI_COMBINER_HVECTOR, BILLION, 1, 1, row, true, &rows));
    char memory[] = "a.b.c", packed[4] = "";
    int64_t offset = (BILLION - 1) + 2L * (BILLION - 3);
    buffer_pack(&(struct buffer){address_add(memory, -offset), 1, rows}, rows->size - 3, packed, 3);
    EXPECT(strcmp(packed, "abc") == 0);
    object_release(row), object_release(rows);
}

static void spelt_out_loops_become_loops(void) {
    int length = 2, displacements[100];
    for (int i = 0; i < LENGTH(displacements); i++) displacements[i] = 7 - 3 * i;
    struct blocks blocks = {LENGTH(displacements), {&length, false}, {displacements, false}};
    struct datatype *type;
    EXPECT(!datatype_indexed(MPI_COMBINER_INDEXED_BLOCK, blocks, datatype_predefined(MPI_INT),
                             false, &type));
    struct layout loop = type->layout;
    EXPECT(!loop.list && loop.offset == 28 && loop.count == 100 && loop.stride == -12 &&
           loop.block == 8);
    object_release(type);
}

int main(void) {
    uint64_t state = random_seed();
    for (int round = 0; round < 5000; round++) {
        struct model *model = model_random(&state, 1 + round % 5);
        check_model(model, round % 4 == 0, &state);
        model_free(model);
    }
    seek_in_a_vast_type();
    spelt_out_loops_become_loops();
    return 0;
}
