/* Types that are vast, long or deep, and the arithmetic at the edge of 64 bits. */
#include "support/check.h"

#include <limits.h>
#include <string.h>

enum { BILLION = 1000000000 };

static void vast_types_are_small(void) {
    MPI_Datatype row, rows, more;
    MPI_Type_vector(BILLION, 1, 2, MPI_CHAR, &row);
    MPI_Type_vector(BILLION, 1, 2, row, &rows);
    MPI_Count size, lb, extent;
    int small;
    MPI_Type_size_c(rows, &size);
    EXPECT_EQUAL(size, 1L * BILLION * BILLION);
    MPI_Type_get_extent_x(rows, &lb, &extent);
    EXPECT(lb == 0 && extent == (2L * BILLION - 1) * (2L * BILLION - 1));
    MPI_Type_size(rows, &small);
    EXPECT_EQUAL(small, MPI_UNDEFINED);
    MPI_Pack_size(3, row, WORLD, &small);
    EXPECT_EQUAL(small, MPI_UNDEFINED);

    MPI_Status status;
    MPI_Status_set_elements_c(&status, rows, size + 5);
    MPI_Get_elements_x(&status, rows, &extent);
    EXPECT_EQUAL(extent, size + 5);
    MPI_Get_elements(&status, rows, &small);
    EXPECT_EQUAL(small, MPI_UNDEFINED);

    EXPECT_ERROR(MPI_Type_contiguous(3, rows, &more), MPI_ERR_COUNT, "64 bits");
    EXPECT_ERROR(MPI_Type_create_hvector(10, 1, 0, rows, &more), MPI_ERR_COUNT, "64 bits");
    EXPECT_ERROR(MPI_Pack_size_c(10, rows, WORLD, &size), MPI_ERR_COUNT, "2^63");
    MPI_Type_free(&row);
    MPI_Type_free(&rows);
}

static void overflow_is_an_error(void) {
    MPI_Datatype type;
    int ones[] = {1, 1, 1}, zeros[] = {0, 0, 0}, huge[] = {INT_MAX, INT_MAX, INT_MAX};
    int whole[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_NONE};
    int codes[] = {
        MPI_Type_contiguous_c(INT64_MAX / 2, MPI_INT, &type),
        MPI_Type_vector_c(2, 1, INT64_MAX, MPI_INT, &type),
        MPI_Type_vector_c(INT64_MAX, 1, INT64_MIN, MPI_LONG_DOUBLE, &type),
        MPI_Type_create_resized(MPI_INT, INT64_MAX, 1, &type),
        MPI_Type_create_indexed_block_c(1, 1, (MPI_Count[]){INT64_MIN / 2}, MPI_INT, &type),
        MPI_Type_create_hindexed(1, ones, (MPI_Aint[]){INT64_MAX - 3}, MPI_INT, &type),
        MPI_Type_create_hindexed(2, ones, (MPI_Aint[]){INT64_MIN, 0}, MPI_INT, &type),
        /* Only the padding overflows. */
        MPI_Type_create_hindexed(2, ones, (MPI_Aint[]){0, INT64_MAX - 4}, MPI_INT, &type),
        MPI_Type_create_subarray(3, huge, ones, zeros, MPI_ORDER_C, MPI_INT, &type),
        MPI_Type_create_darray(1, 0, 3, huge, whole, zeros, ones, MPI_ORDER_C, MPI_INT, &type),
    };
    for (int i = 0; i < LENGTH(codes); i++) EXPECT_ERROR(codes[i], MPI_ERR_COUNT, "64 bits");
    /* A distance that places nothing cannot overflow. */
    EXPECT_EQUAL(MPI_Type_vector_c(1, 1, INT64_MAX, MPI_INT, &type), MPI_SUCCESS);
    MPI_Type_free(&type);
}

/* Packs one element from numbers that equal their index. Frees the type. */
static int *pack_indices(MPI_Datatype type, int span, int count) {
    int *numbers = allocate(span, sizeof(int)), *packed = allocate(count, sizeof(int)),
        position = 0;
    for (int i = 0; i < span; i++) numbers[i] = i;
    MPI_Type_commit(&type);
    MPI_Pack(numbers, 1, type, packed, count * (int)sizeof(int), &position, WORLD);
    EXPECT_EQUAL(position, count * sizeof(int));
    MPI_Type_free(&type);
    free(numbers);
    return packed;
}

static void a_million_blocks(void) {
    enum { COUNT = 1000000 };
    int *places = allocate(COUNT, sizeof *places);
    for (int i = 0; i < COUNT; i++) places[i] = (int)(i * 7919L % COUNT);
    MPI_Datatype type;
    MPI_Type_create_indexed_block(COUNT, 1, places, MPI_INT, &type);
    int *packed = pack_indices(type, COUNT, COUNT);
    EXPECT(memcmp(packed, places, COUNT * sizeof *places) == 0);
    free(places), free(packed);
}

static void a_long_chain(void) {
    MPI_Datatype type, next;
    MPI_Type_vector(5, 1, 2, MPI_INT, &type);
    for (int i = 0; i < 200000; i++, type = next) {
        i % 2 ? MPI_Type_contiguous(1, type, &next) : MPI_Type_dup(type, &next);
        MPI_Type_free(&type);
    }
    int *packed = pack_indices(type, 9, 5);
    EXPECT(memcmp(packed, (int[]){0, 2, 4, 6, 8}, 5 * sizeof(int)) == 0);
    free(packed);
}

static void structs_nest_to_a_stated_depth(void) {
    enum { DEPTH = 4096 };
    MPI_Datatype types[] = {MPI_FLOAT, MPI_INT}, next;
    for (int i = 1; i <= DEPTH; i++, types[0] = next) {
        EXPECT(!MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8L * i}, types, &next));
        if (i > 1) MPI_Type_free(&types[0]);
    }
    EXPECT_ERROR(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, -4}, types, &next),
                 MPI_ERR_TYPE, "at most 4096 deep");
    static int zeros[2 * DEPTH + 1], external[DEPTH + 1];
    MPI_Aint position = 0;
    MPI_Type_commit(&types[0]);
    MPI_Pack_external("external32", zeros, 1, types[0], external, sizeof external, &position);
    EXPECT_EQUAL(position, sizeof external);
    int *packed = pack_indices(types[0], 2 * DEPTH + 1, DEPTH + 1);
    for (int i = 0; i <= DEPTH; i++) EXPECT_EQUAL(packed[i], 2 * i);
    free(packed);
}

static void absolute_addresses(void) {
    static int far = 7;
    int near = 8, packed[2], position = 0;
    MPI_Aint addresses[2];
    MPI_Get_address(&far, &addresses[0]);
    MPI_Get_address(&near, &addresses[1]);
    EXPECT_EQUAL(MPI_Aint_add(addresses[0], MPI_Aint_diff(addresses[1], addresses[0])), &near);
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(2, 1, addresses, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Pack(MPI_BOTTOM, 1, type, packed, sizeof packed, &position, WORLD);
    EXPECT(packed[0] == 7 && packed[1] == 8);
    MPI_Unpack((int[]){1, 2}, sizeof packed, &(int){0}, MPI_BOTTOM, 1, type, WORLD);
    EXPECT(far == 1 && near == 2);
    MPI_Type_free(&type);
}

int main(void) {
    test_start();
    errors_return();
    vast_types_are_small();
    overflow_is_an_error();
    a_million_blocks();
    a_long_chain();
    structs_nest_to_a_stated_depth();
    absolute_addresses();
    return test_finish();
}
