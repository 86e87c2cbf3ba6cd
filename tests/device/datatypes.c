/* Random datatypes in GPU memory, against their type maps. */
#include "cuda_program.h"
#include "data/model.h"

#include <string.h>

static uint64_t state;

struct typed {
    struct region region;
    struct mirror mirror;
    char *base;
};

/* Some are on a second GPU, if there is one. */
static struct mirror place_randomly(const void *contents, size_t bytes) {
    int choice = random_between(&state, 0, PLACE_COUNT + 2);
    bool is_second = choice == PLACE_COUNT && cuda_use_device(1);
    struct mirror mirror = mirror_of(choice < PLACE_COUNT ? choice : ON_DEVICE, contents, bytes);
    if (is_second) cuda_use_device(0);
    return mirror;
}

static struct typed typed_create(const struct model *model, int count) {
    struct typed typed = {.region = region_make(model, count, &state)};
    typed.mirror = place_randomly(typed.region.memory, typed.region.bytes);
    typed.base = (char *)((uintptr_t)typed.mirror.memory +
                          ((uintptr_t)typed.region.base - (uintptr_t)typed.region.memory));
    return typed;
}

static void expect_unpacked(struct typed typed, const struct model *model, int count,
                            const char *packed) {
    struct region after = region_after_unpack(typed.region, model, count, packed);
    memcpy(typed.mirror.expected, after.memory, after.bytes);
    MIRROR_CHECK_AND_FREE(typed.mirror);
    free(after.memory), free(typed.region.memory);
}

static void pack_and_send(const struct model *model, int count) {
    MPI_Datatype type = model_build(model);
    MPI_Type_commit(&type);
    struct typed source = typed_create(model, count), unpacked = typed_create(model, count),
                 received = typed_create(model, count), gathered = typed_create(model, count);
    char *data = model_pack(model, count, source.region.base);
    int lead = random_between(&state, 0, 2) * 3, size = lead + (int)(count * model->size);
    char *zeros = allocate(size, 1);
    struct mirror packed = place_randomly(zeros, size);

    MPI_Pack(source.base, count, type, packed.memory, size, &(int){lead}, WORLD);
    memcpy(packed.expected + lead, data, size - lead);
    MPI_Unpack(packed.memory, size, &(int){lead}, unpacked.base, count, type, WORLD);
    MPI_Sendrecv(source.base, count, type, 0, 0, received.base, count, type, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    MPI_Allgather(source.base, count, type, gathered.base, count, type, MPI_COMM_SELF);

    MIRROR_CHECK_AND_FREE(packed);
    expect_unpacked(unpacked, model, count, data);
    expect_unpacked(received, model, count, data);
    expect_unpacked(gathered, model, count, data);
    MIRROR_CHECK_AND_FREE(source.mirror);
    free(source.region.memory), free(data), free(zeros);
    type_discard(model, type);
}

static void external32(void) {
    int values[] = {0x01020304, -1, 0x05060708};
    MPI_Datatype ends;
    MPI_Type_vector(2, 1, 2, MPI_INT, &ends);
    MPI_Type_commit(&ends);
    struct mirror native = mirror_of(ON_DEVICE, values, sizeof values);
    struct mirror external = mirror_random(ON_DEVICE, 8, 1);
    struct mirror back = mirror_of(ON_DEVICE, (int[]){0, -1, 0}, sizeof values);
    MPI_Pack_external("external32", native.memory, 1, ends, external.memory, 8, &(MPI_Aint){0});
    MPI_Unpack_external("external32", external.memory, 8, &(MPI_Aint){0}, back.memory, 1, ends);
    memcpy(external.expected, "\1\2\3\4\5\6\7\10", 8);
    memcpy(back.expected, values, sizeof values);
    MIRROR_CHECK_AND_FREE(external), MIRROR_CHECK_AND_FREE(back), MIRROR_CHECK_AND_FREE(native);
    MPI_Type_free(&ends);
}

static MPI_Datatype two_ints_at(const void *first, const void *second) {
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){(MPI_Aint)first, (MPI_Aint)second}, MPI_INT,
                                   &type);
    MPI_Type_commit(&type);
    return type;
}

static void absolute_addresses(void) {
    struct mirror a = mirror_of(ON_DEVICE, &(int){7}, 4), b = mirror_of(ON_DEVICE, &(int){8}, 4);
    int packed[2];
    MPI_Datatype both = two_ints_at(b.memory, a.memory), mixed = two_ints_at(a.memory, packed);
    MPI_Pack(MPI_BOTTOM, 1, both, packed, sizeof packed, &(int){0}, WORLD);
    EXPECT(packed[0] == 8 && packed[1] == 7);
    errors_return();
    EXPECT_ERROR(MPI_Send(MPI_BOTTOM, 1, mixed, 0, 0, WORLD), MPI_ERR_BUFFER, "are in GPU memory");
    if (cuda_is_double()) /* a real driver may have other memory there */
        EXPECT_ERROR(MPI_Send(a.memory, 2, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER,
                     "buf spans 8 bytes, of which only the first are in GPU memory");
    MPI_Type_free(&both), MPI_Type_free(&mixed);
    mirror_free(a), mirror_free(b);
}

int main(void) {
    test_start();
    cuda_start();
    state = random_seed();
    for (int i = 0; i < 300; i++) {
        struct model *model = model_random(&state, random_between(&state, 1, 4));
        int many = model->size ? (int)(20000 / model->size) + 1 : 1;
        pack_and_send(model, i % 10 ? random_between(&state, 0, 3) : many);
        model_free(model);
    }
    external32();
    absolute_addresses();
    return cuda_finish();
}
