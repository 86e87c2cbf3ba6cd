/* Named and unnamed predefined types, names, and the fields of a status. */
#include "support/check.h"

#include <float.h>
#include <stddef.h>
#include <string.h>

static void expect_name(MPI_Datatype type, const char *expected) {
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Type_get_name(type, name, &length);
    EXPECT(strcmp(name, expected) == 0);
    EXPECT_EQUAL(length, strlen(expected));
}

static void expect_measures(MPI_Datatype type, size_t size, size_t extent, size_t true_extent) {
    MPI_Count lb, actual;
    MPI_Type_size_x(type, &actual);
    EXPECT_EQUAL(actual, size);
    MPI_Type_get_extent_c(type, &lb, &actual);
    EXPECT_EQUAL(actual, extent);
    MPI_Type_get_true_extent_x(type, &lb, &actual);
    EXPECT_EQUAL(actual, true_extent);
}

/* A struct of a char and the type is padded as the compiler pads it. */
static void expect_scalar(MPI_Datatype type, const char *name, size_t size, MPI_Aint alignment) {
    expect_name(type, name);
    expect_measures(type, size, size, size);
    MPI_Datatype padded;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, (MPI_Aint)size},
                           (MPI_Datatype[]){type, MPI_CHAR}, &padded);
    expect_measures(padded, size + 1, size + alignment, size + 1);
    MPI_Type_free(&padded);
}

#define SCALAR(handle, type) expect_scalar(handle, #handle, sizeof(type), _Alignof(type))

/* operations.c depends on the sizes of the other types. */
static void scalars(void) {
    expect_name(MPI_DATATYPE_NULL, "MPI_DATATYPE_NULL");
    SCALAR(MPIX_C_FLOAT16, int16_t);
    SCALAR(MPIX_BFLOAT16, int16_t);
    SCALAR(MPI_PACKED, char), SCALAR(MPI_CHARACTER, char), SCALAR(MPI_WCHAR, wchar_t);
    SCALAR(MPI_SHORT, short), SCALAR(MPI_LONG, long), SCALAR(MPI_C_BOOL, bool);
    SCALAR(MPI_LONG_DOUBLE, long double), SCALAR(MPI_INTEGER16, __int128);
    SCALAR(MPI_LONG_LONG_INT, long long);
    SCALAR(MPI_C_COMPLEX, float _Complex), SCALAR(MPI_DOUBLE_COMPLEX, double _Complex);
}

static MPI_Datatype expect_pair(MPI_Datatype value, MPI_Datatype index, MPI_Datatype named) {
    MPI_Datatype pair, again, members[2];
    MPI_Type_get_value_index(value, index, &pair);
    MPI_Type_get_value_index(value, index, &again);
    EXPECT(pair == again && (!named || pair == named));
    int integers, addresses, types, combiner;
    MPI_Type_get_envelope(pair, &integers, &addresses, &types, &combiner);
    EXPECT_EQUAL(combiner, named ? MPI_COMBINER_NAMED : MPI_COMBINER_VALUE_INDEX);
    EXPECT(integers == 0 && addresses == 0 && types == (named ? 0 : 2));
    if (!named) {
        MPI_Type_get_contents(pair, 0, 0, 2, NULL, NULL, members);
        EXPECT(members[0] == value && members[1] == index);
    }
    EXPECT_ERROR(MPI_Type_free(&again), MPI_ERR_TYPE, "predefined");
    return pair;
}

#define PAIR(value_handle, value_type, index_handle, index_type, named)                            \
    do {                                                                                           \
        struct pair {                                                                              \
            value_type value;                                                                      \
            index_type index;                                                                      \
        };                                                                                         \
        expect_measures(expect_pair(value_handle, index_handle, named),                            \
                        sizeof(value_type) + sizeof(index_type), sizeof(struct pair),              \
                        offsetof(struct pair, index) + sizeof(index_type));                        \
    } while (0)

static void pairs(void) {
    PAIR(MPI_FLOAT, float, MPI_INT, int, MPI_FLOAT_INT);
    PAIR(MPI_DOUBLE, double, MPI_INT, int, MPI_DOUBLE_INT);
    PAIR(MPI_LONG, long, MPI_INT, int, MPI_LONG_INT);
    PAIR(MPI_INT, int, MPI_INT, int, MPI_2INT);
    PAIR(MPI_SHORT, short, MPI_INT, int, MPI_SHORT_INT);
    PAIR(MPI_LONG_DOUBLE, long double, MPI_INT, int, MPI_LONG_DOUBLE_INT);
    PAIR(MPI_REAL, float, MPI_REAL, float, MPI_2REAL);
    PAIR(MPI_DOUBLE_PRECISION, double, MPI_DOUBLE_PRECISION, double, MPI_2DOUBLE_PRECISION);
    PAIR(MPI_INTEGER, int, MPI_INTEGER, int, MPI_2INTEGER);
    PAIR(MPI_INT8_T, int8_t, MPI_UINT64_T, uint64_t, NULL);
    PAIR(MPI_DOUBLE, double, MPI_SHORT, short, NULL);
    MPI_Datatype none;
    EXPECT(!MPI_Type_get_value_index(MPI_DOUBLE, MPI_FLOAT, &none) && none == MPI_DATATYPE_NULL);
    EXPECT(!MPI_Type_get_value_index(MPI_COMPLEX, MPI_INT, &none) && none == MPI_DATATYPE_NULL);
}

static void expect_f90(int combiner, int p, int r, size_t size) {
    MPI_Datatype types[2];
    bool is_integer = combiner == MPI_COMBINER_F90_INTEGER;
    for (int i = 0; i < 2; i++)
        is_integer                          ? MPI_Type_create_f90_integer(r, &types[i])
        : combiner == MPI_COMBINER_F90_REAL ? MPI_Type_create_f90_real(p, r, &types[i])
                                            : MPI_Type_create_f90_complex(p, r, &types[i]);
    EXPECT(types[0] == types[1]);
    expect_measures(types[0], size, size, size);
    expect_name(types[0], "");
    int integers, addresses, datatypes, actual, arguments[2];
    MPI_Type_get_envelope(types[0], &integers, &addresses, &datatypes, &actual);
    EXPECT(actual == combiner && integers == (is_integer ? 1 : 2) && !addresses && !datatypes);
    MPI_Type_get_contents(types[0], 2, 0, 0, arguments, NULL, NULL);
    EXPECT(arguments[integers - 1] == r && (is_integer || arguments[0] == p));
    EXPECT_ERROR(MPI_Type_free(&types[0]), MPI_ERR_TYPE, "predefined");
}

static void fortran_kinds(void) {
    for (int r = 1; r <= 38; r++)
        expect_f90(MPI_COMBINER_F90_INTEGER, 0, r,
                   r > 18  ? 16
                   : r > 9 ? 8
                   : r > 4 ? 4
                   : r > 2 ? 2
                           : 1);
    int precisions[] = {MPI_UNDEFINED, 6, 7, 15, 16, 33},
        ranges[] = {MPI_UNDEFINED, 37, 38, 307, 308, 4931};
    for (int i = 1; i < 36; i++) {
        int p = precisions[i / 6], r = ranges[i % 6];
        size_t size = p > 15 || r > 307 ? 16 : p > 6 || r > 37 ? 8 : 4;
        expect_f90(MPI_COMBINER_F90_REAL, p, r, size);
        expect_f90(MPI_COMBINER_F90_COMPLEX, p, r, 2 * size);
    }
    MPI_Datatype type;
    long double sum = 0.25L;
    MPI_Type_create_f90_real(LDBL_DIG, MPI_UNDEFINED, &type);
    MPI_Reduce_local(&(long double){1.5L}, &sum, 1, type, MPI_SUM);
    EXPECT(sum == 1.75L);
    EXPECT(!MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 16, &type) && type == MPI_INTEGER16);
    EXPECT(!MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type) && type == MPI_REAL8);
    EXPECT(!MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 8, &type) && type == MPI_COMPLEX8);
}

static void names(void) {
    MPI_Datatype type, copy;
    MPI_Type_contiguous(2, MPI_INT, &type);
    expect_name(type, "");
    char name[2 * MPI_MAX_OBJECT_NAME] = "";
    MPI_Type_set_name(type, memset(name, 'x', sizeof name - 1));
    name[MPI_MAX_OBJECT_NAME - 1] = 0;
    expect_name(type, name);
    MPI_Type_set_name(type, " a point  ");
    expect_name(type, " a point");
    MPI_Type_dup(type, &copy);
    expect_name(copy, "");
    MPI_Type_free(&type), MPI_Type_free(&copy);
    MPI_Type_set_name(MPI_INT, "whole");
    expect_name(MPI_INT, "whole");
}

static int count_deletion(MPI_Datatype type, int key, void *value, void *state) {
    (void)key, (void)state;
    expect_measures(type, 4, 4, 4);
    ++*(int *)value;
    return MPI_SUCCESS;
}

static void attributes_follow_dup_and_free(void) {
    int key, deletions = 0;
    MPI_Datatype type, copy, decoded;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &key, NULL);
    MPI_Type_dup(MPI_FLOAT, &type);
    MPI_Type_set_attr(type, key, &deletions);
    MPI_Type_dup(type, &copy);
    MPI_Type_get_contents(copy, 0, 0, 1, NULL, NULL, &decoded);
    MPI_Type_free(&decoded);
    EXPECT_EQUAL(deletions, 0);
    MPI_Type_free(&type);
    EXPECT(deletions == 1 && type == MPI_DATATYPE_NULL);
    MPI_Type_free(&copy);
    EXPECT_EQUAL(deletions, 2);
    MPI_Type_free_keyval(&key);
}

static void status_fields(void) {
    MPI_Status status;
    int source, tag, error, cancelled, count;
    MPI_Status_set_elements_x(&status, MPI_2INT, 6);
    MPI_Status_set_source(&status, 3), MPI_Status_set_tag(&status, MPI_ANY_TAG);
    MPI_Status_set_error(&status, MPI_ERR_IO), MPI_Status_set_cancelled(&status, 256);
    EXPECT(status.MPI_SOURCE == 3 && status.MPI_TAG == MPI_ANY_TAG &&
           status.MPI_ERROR == MPI_ERR_IO);
    MPI_Status_get_source(&status, &source), MPI_Status_get_tag(&status, &tag);
    MPI_Status_get_error(&status, &error), MPI_Test_cancelled(&status, &cancelled);
    MPI_Get_count(&status, MPI_2INT, &count);
    EXPECT(source == 3 && tag == MPI_ANY_TAG && error == MPI_ERR_IO && cancelled == 1 &&
           count == 3);
    MPI_Status_set_cancelled(&status, 0), MPI_Test_cancelled(&status, &cancelled);
    EXPECT(!cancelled);
}

int main(void) {
    test_start();
    errors_return();
    scalars();
    pairs();
    fortran_kinds();
    names();
    attributes_follow_dup_and_free();
    status_fields();
    return test_finish();
}
