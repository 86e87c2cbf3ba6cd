/* Bad input to the datatype, packing, operation and status calls. */
#include "support/check.h"

static MPI_Datatype made;

static void constructors(void) {
    int lengths[] = {1, -2};
    MPI_Aint places[] = {0, 8};
    EXPECT_ERROR(MPI_Type_contiguous(-1, MPI_INT, &made), MPI_ERR_COUNT, "count is -1");
    EXPECT_ERROR(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &made), MPI_ERR_TYPE,
                 "oldtype is MPI_DATATYPE_NULL");
    EXPECT_ERROR(MPI_Type_contiguous(1, MPI_INT, NULL), MPI_ERR_ARG, "newtype is NULL");
    EXPECT_ERROR(MPI_Type_vector(1, -3, 1, MPI_INT, &made), MPI_ERR_ARG, "blocklength is -3");
    EXPECT_ERROR(MPI_Type_indexed(2, lengths, NULL, MPI_INT, &made), MPI_ERR_ARG,
                 "array_of_displacements is NULL");
    EXPECT_ERROR(MPI_Type_create_hindexed(2, lengths, places, MPI_INT, &made), MPI_ERR_ARG,
                 "array_of_blocklengths[1] is -2");
    EXPECT_ERROR(
        MPI_Type_create_struct(2, lengths, places, (MPI_Datatype[]){MPI_INT, MPI_INT}, &made),
        MPI_ERR_ARG, "array_of_blocklengths[1] is -2");
    EXPECT_ERROR(
        MPI_Type_create_struct(1, lengths, places, (MPI_Datatype[]){MPI_DATATYPE_NULL}, &made),
        MPI_ERR_TYPE, "array_of_types[0]");
    EXPECT_ERROR(MPI_Type_create_f90_real(34, 1, &made), MPI_ERR_ARG, "p is 34");
    EXPECT_ERROR(MPI_Type_create_f90_complex(MPI_UNDEFINED, MPI_UNDEFINED, &made), MPI_ERR_ARG,
                 "both");
    EXPECT_ERROR(MPI_Type_create_f90_integer(39, &made), MPI_ERR_ARG, "r is 39");
    EXPECT_ERROR(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &made), MPI_ERR_ARG, "size is 3");
    EXPECT_ERROR(MPI_Type_match_size(0, 4, &made), MPI_ERR_ARG, "typeclass is 0");
}

static int subarray(int ndims, int size, int subsize, int start, int order) {
    return MPI_Type_create_subarray(ndims, &size, &subsize, &start, order, MPI_INT, &made);
}

static int darray(int size, int rank, int distribution, int darg, int psize) {
    return MPI_Type_create_darray(size, rank, 1, &(int){10}, &distribution, &darg, &psize,
                                  MPI_ORDER_C, MPI_INT, &made);
}

static void arrays(void) {
    EXPECT_ERROR(subarray(0, 4, 2, 0, MPI_ORDER_C), MPI_ERR_ARG, "ndims is 0");
    EXPECT_ERROR(subarray(1, 0, 0, 0, MPI_ORDER_C), MPI_ERR_ARG, "array_of_sizes[0] is 0");
    EXPECT_ERROR(subarray(1, 4, 5, 0, MPI_ORDER_C), MPI_ERR_ARG,
                 "array_of_subsizes[0] is 5, but must be at most 4");
    EXPECT_ERROR(subarray(1, 4, 2, 3, MPI_ORDER_C), MPI_ERR_ARG,
                 "array_of_starts[0] is 3, but must be at most 2");
    EXPECT_ERROR(subarray(1, 4, 2, 0, 0), MPI_ERR_ARG, "order is 0");
    EXPECT_ERROR(darray(0, 0, MPI_DISTRIBUTE_BLOCK, 5, 2), MPI_ERR_ARG, "size is 0");
    EXPECT_ERROR(darray(2, 2, MPI_DISTRIBUTE_BLOCK, 5, 2), MPI_ERR_RANK, "rank is 2");
    EXPECT_ERROR(darray(4, 0, MPI_DISTRIBUTE_BLOCK, 5, 2), MPI_ERR_ARG, "product");
    EXPECT_ERROR(darray(2, 0, MPI_DISTRIBUTE_BLOCK, 5, 0), MPI_ERR_ARG, "array_of_psizes[0] is 0");
    EXPECT_ERROR(darray(2, 0, MPI_DISTRIBUTE_BLOCK, 4, 2), MPI_ERR_ARG,
                 "array_of_dargs[0] is 4, but must be at least 5");
    EXPECT_ERROR(darray(2, 0, MPI_DISTRIBUTE_CYCLIC, 0, 2), MPI_ERR_ARG, "array_of_dargs[0] is 0");
    EXPECT_ERROR(darray(2, 0, 0, 5, 2), MPI_ERR_ARG, "array_of_distribs[0] is 0");
}

static void decoding_and_freeing(void) {
    int ints[3];
    MPI_Datatype type, old;
    EXPECT_ERROR(MPI_Type_get_contents(MPI_INT, 0, 0, 0, NULL, NULL, NULL), MPI_ERR_TYPE,
                 "MPI_INT");
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    EXPECT_ERROR(MPI_Type_get_contents(type, 2, 0, 1, ints, NULL, &old), MPI_ERR_ARG,
                 "max_integers is 2, but datatype needs 3");
    MPI_Datatype stale = type;
    MPI_Type_free(&type);
    MPI_Type_contiguous_c(2, MPI_INT, &type);
    EXPECT_ERROR(MPI_Type_commit(&stale), MPI_ERR_TYPE, "freed");
    EXPECT_ERROR(MPI_Type_get_envelope(type, ints, ints, ints, ints), MPI_ERR_TYPE, "_c");
    EXPECT_ERROR(MPI_Type_get_contents(type, 3, 0, 1, ints, NULL, &old), MPI_ERR_TYPE, "_c");
    EXPECT_ERROR(MPI_Pack(ints, 1, type, ints, 12, &(int){0}, WORLD), MPI_ERR_TYPE,
                 "MPI_Type_commit");
    MPI_Type_free(&type);
    EXPECT_ERROR(MPI_Type_free(&(MPI_Datatype){MPI_INT}), MPI_ERR_TYPE, "MPI_INT");
}

static void packing(void) {
    int data[2] = {1, 2}, packed[2] = {0}, position = 4;
    MPI_Aint size;
    EXPECT_ERROR(MPI_Pack(data, 2, MPI_INT, packed, 8, &position, WORLD), MPI_ERR_TRUNCATE,
                 "8 bytes from position 4, but outsize is 8");
    EXPECT_ERROR(MPI_Unpack(packed, 8, &position, data, 2, MPI_INT, WORLD), MPI_ERR_TRUNCATE,
                 "insize is 8");
    EXPECT(position == 4 && packed[1] == 0 && data[0] == 1);
    EXPECT_ERROR(MPI_Pack(data, 1, MPI_INT, packed, 8, &(int){-1}, WORLD), MPI_ERR_ARG,
                 "position is -1");
    EXPECT_ERROR(MPI_Pack(data, 1, MPI_INT, packed, 8, NULL, WORLD), MPI_ERR_ARG,
                 "position is NULL");
    EXPECT_ERROR(MPI_Pack(data, 1, MPI_INT, NULL, 8, &position, WORLD), MPI_ERR_BUFFER,
                 "outbuf is NULL");
    EXPECT_ERROR(MPI_Pack_external_size("native", 1, MPI_INT, &size), MPI_ERR_UNSUPPORTED_DATAREP,
                 "\"native\"");
}

static void operations_and_statuses(void) {
    double in[2] = {0}, inout[2] = {0};
    MPI_Datatype mixed;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4},
                           (MPI_Datatype[]){MPI_INT, MPI_FLOAT}, &mixed);
    MPI_Type_commit(&mixed);
    EXPECT_ERROR(MPI_Reduce_local(in, inout, 1, mixed, MPI_SUM), MPI_ERR_OP,
                 "not made of one predefined type");
    MPI_Type_free(&mixed);
    EXPECT_ERROR(MPI_Reduce_local(in, inout, 1, MPI_INT, MPI_REPLACE), MPI_ERR_OP, "one-sided");
    EXPECT_ERROR(MPI_Reduce_local(in, inout, 1, MPI_INT, MPI_NO_OP), MPI_ERR_OP, "one-sided");
    EXPECT_ERROR(MPI_Reduce_local(in, in, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER, "same buffer");
    EXPECT_ERROR(MPI_Reduce_local(MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER,
                 "MPI_IN_PLACE");
    EXPECT_ERROR(MPI_Op_free(&(MPI_Op){MPI_SUM}), MPI_ERR_OP, "MPI_SUM");
    EXPECT_ERROR(MPI_Op_create(NULL, 1, &(MPI_Op){0}), MPI_ERR_ARG, "user_fn is NULL");
    MPI_Status status;
    EXPECT_ERROR(MPI_Get_count(MPI_STATUS_IGNORE, MPI_INT, &(int){0}), MPI_ERR_ARG,
                 "MPI_STATUS_IGNORE");
    EXPECT_ERROR(MPI_Status_set_elements(&status, MPI_INT, -1), MPI_ERR_COUNT, "count is -1");
    EXPECT_ERROR(MPI_Status_set_elements_c(&status, MPI_INT, INT64_MAX), MPI_ERR_COUNT, "2^63");
}

int main(void) {
    test_start();
    errors_return();
    constructors();
    arrays();
    decoding_and_freeing();
    packing();
    operations_and_statuses();
    EXPECT(!made);
    return test_finish();
}
