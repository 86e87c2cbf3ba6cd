#include "data/predefined.h"

#include <limits.h>
#include <mpi.h>

_Static_assert(sizeof(long) == 8 && sizeof(long double) == 16, "the formats assume 64-bit Linux");

/* `storage` is any C type of the right size and alignment. The Fortran sizes are gfortran's. */
#define SCALAR(constant, format, storage, external_size)                                           \
    { constant, #constant, format, sizeof(storage), _Alignof(storage), external_size }

static const struct scalar_row {
    MPI_Datatype constant;
    const char *name;
    uint8_t format, size, alignment, external_size;
} scalar_rows[] = {
    SCALAR(MPI_PACKED, FORMAT_NONE, char, 1),
    SCALAR(MPI_BYTE, FORMAT_BYTE, char, 1),
    SCALAR(MPI_CHARACTER, FORMAT_NONE, char, 1),
    SCALAR(MPI_WCHAR, FORMAT_NONE, wchar_t, 2),
    /* The standard does not reduce MPI_CHAR, but programs do, and other libraries let them. */
    SCALAR(MPI_CHAR, CHAR_MIN < 0 ? FORMAT_INT8 : FORMAT_UINT8, char, 1),
    SCALAR(MPI_SIGNED_CHAR, FORMAT_INT8, char, 1),
    SCALAR(MPI_UNSIGNED_CHAR, FORMAT_UINT8, char, 1),
    SCALAR(MPI_SHORT, FORMAT_INT16, short, 2),
    SCALAR(MPI_UNSIGNED_SHORT, FORMAT_UINT16, short, 2),
    SCALAR(MPI_INT, FORMAT_INT32, int, 4),
    SCALAR(MPI_UNSIGNED, FORMAT_UINT32, int, 4),
    SCALAR(MPI_LONG, FORMAT_INT64, long, 4),
    SCALAR(MPI_UNSIGNED_LONG, FORMAT_UINT64, long, 4),
    SCALAR(MPI_LONG_LONG_INT, FORMAT_INT64, long long, 8),
    SCALAR(MPI_UNSIGNED_LONG_LONG, FORMAT_UINT64, long long, 8),
    SCALAR(MPI_INT8_T, FORMAT_INT8, int8_t, 1),
    SCALAR(MPI_INT16_T, FORMAT_INT16, int16_t, 2),
    SCALAR(MPI_INT32_T, FORMAT_INT32, int32_t, 4),
    SCALAR(MPI_INT64_T, FORMAT_INT64, int64_t, 8),
    SCALAR(MPI_UINT8_T, FORMAT_UINT8, uint8_t, 1),
    SCALAR(MPI_UINT16_T, FORMAT_UINT16, uint16_t, 2),
    SCALAR(MPI_UINT32_T, FORMAT_UINT32, uint32_t, 4),
    SCALAR(MPI_UINT64_T, FORMAT_UINT64, uint64_t, 8),
    SCALAR(MPI_AINT, FORMAT_INT64, MPI_Aint, 8),
    SCALAR(MPI_COUNT, FORMAT_INT64, MPI_Count, 8),
    SCALAR(MPI_OFFSET, FORMAT_INT64, MPI_Offset, 8),
    SCALAR(MPI_INTEGER, FORMAT_INT32, int32_t, 4),
    SCALAR(MPI_INTEGER1, FORMAT_INT8, int8_t, 1),
    SCALAR(MPI_INTEGER2, FORMAT_INT16, int16_t, 2),
    SCALAR(MPI_INTEGER4, FORMAT_INT32, int32_t, 4),
    SCALAR(MPI_INTEGER8, FORMAT_INT64, int64_t, 8),
    SCALAR(MPI_INTEGER16, FORMAT_INT128, __int128, 16),
    SCALAR(MPI_C_BOOL, FORMAT_LOGICAL8, bool, 1),
    SCALAR(MPI_CXX_BOOL, FORMAT_LOGICAL8, bool, 1),
    SCALAR(MPI_LOGICAL, FORMAT_LOGICAL32, int32_t, 4),
    SCALAR(MPI_LOGICAL1, FORMAT_LOGICAL8, int8_t, 1),
    SCALAR(MPI_LOGICAL2, FORMAT_LOGICAL16, int16_t, 2),
    SCALAR(MPI_LOGICAL4, FORMAT_LOGICAL32, int32_t, 4),
    SCALAR(MPI_LOGICAL8, FORMAT_LOGICAL64, int64_t, 8),
    SCALAR(MPI_LOGICAL16, FORMAT_LOGICAL128, __int128, 16),
    SCALAR(MPI_FLOAT, FORMAT_FLOAT, float, 4),
    SCALAR(MPI_DOUBLE, FORMAT_DOUBLE, double, 8),
    SCALAR(MPI_LONG_DOUBLE, FORMAT_EXTENDED, long double, 16),
    SCALAR(MPIX_C_FLOAT16, FORMAT_HALF, int16_t, 2),
    SCALAR(MPIX_BFLOAT16, FORMAT_BFLOAT, int16_t, 2),
    SCALAR(MPI_REAL, FORMAT_FLOAT, float, 4),
    SCALAR(MPI_DOUBLE_PRECISION, FORMAT_DOUBLE, double, 8),
    SCALAR(MPI_REAL2, FORMAT_HALF, int16_t, 2),
    SCALAR(MPI_REAL4, FORMAT_FLOAT, float, 4),
    SCALAR(MPI_REAL8, FORMAT_DOUBLE, double, 8),
    SCALAR(MPI_REAL16, FORMAT_QUAD, __int128, 16),
    SCALAR(MPI_C_COMPLEX, FORMAT_COMPLEX_FLOAT, float[2], 8),
    SCALAR(MPI_C_DOUBLE_COMPLEX, FORMAT_COMPLEX_DOUBLE, double[2], 16),
    SCALAR(MPI_C_LONG_DOUBLE_COMPLEX, FORMAT_COMPLEX_EXTENDED, long double[2], 32),
    SCALAR(MPI_CXX_FLOAT_COMPLEX, FORMAT_COMPLEX_FLOAT, float[2], 8),
    SCALAR(MPI_CXX_DOUBLE_COMPLEX, FORMAT_COMPLEX_DOUBLE, double[2], 16),
    SCALAR(MPI_CXX_LONG_DOUBLE_COMPLEX, FORMAT_COMPLEX_EXTENDED, long double[2], 32),
    SCALAR(MPI_COMPLEX, FORMAT_COMPLEX_FLOAT, float[2], 8),
    SCALAR(MPI_DOUBLE_COMPLEX, FORMAT_COMPLEX_DOUBLE, double[2], 16),
    SCALAR(MPI_COMPLEX4, FORMAT_COMPLEX_HALF, int16_t[2], 4),
    SCALAR(MPI_COMPLEX8, FORMAT_COMPLEX_FLOAT, float[2], 8),
    SCALAR(MPI_COMPLEX16, FORMAT_COMPLEX_DOUBLE, double[2], 16),
    SCALAR(MPI_COMPLEX32, FORMAT_COMPLEX_QUAD, __int128[2], 32),
};

static const struct pair_row {
    MPI_Datatype constant;
    const char *name;
    MPI_Datatype value, index;
} pair_rows[] = {
    {MPI_FLOAT_INT, "MPI_FLOAT_INT", MPI_FLOAT, MPI_INT},
    {MPI_DOUBLE_INT, "MPI_DOUBLE_INT", MPI_DOUBLE, MPI_INT},
    {MPI_LONG_INT, "MPI_LONG_INT", MPI_LONG, MPI_INT},
    {MPI_2INT, "MPI_2INT", MPI_INT, MPI_INT},
    {MPI_SHORT_INT, "MPI_SHORT_INT", MPI_SHORT, MPI_INT},
    {MPI_LONG_DOUBLE_INT, "MPI_LONG_DOUBLE_INT", MPI_LONG_DOUBLE, MPI_INT},
    {MPI_2REAL, "MPI_2REAL", MPI_REAL, MPI_REAL},
    {MPI_2DOUBLE_PRECISION, "MPI_2DOUBLE_PRECISION", MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION},
    {MPI_2INTEGER, "MPI_2INTEGER", MPI_INTEGER, MPI_INTEGER},
};

static struct { _Alignas(CACHE_LINE) struct datatype type; } scalars[ARRAY_LENGTH(scalar_rows)];

static struct pair pairs[ARRAY_LENGTH(pair_rows)];

static void scalar_init(struct datatype *type, const struct scalar_row *row) {
    *type = (struct datatype){
        .size = row->size,
        .extent = row->size,
        .committed = true,
        .dense = true,
        .format = row->format,
        .basic = type,
        .true_extent = row->size,
        .alignment = row->alignment,
        .layout = layout_of_run(0, row->size),
        .periodic = layout_of_run(0, row->size),
        .basic_elements = 1,
        .external_size = row->external_size,
        .standard_name = row->name,
    };
}

void pair_init(struct pair *pair, struct datatype *value, struct datatype *index) {
    int alignment = (int)max64(value->alignment, index->alignment);
    int64_t size = value->size + index->size;
    int64_t index_offset = round_up(value->size, index->alignment);
    int64_t extent = round_up(index_offset + index->size, alignment);
    struct layout layout = {0, 1, extent, size, index_offset > value->size ? &pair->list : NULL};
    *pair = (struct pair){
        .members = {{value, 1}, {index, 1}},
        .list = {.length = 2, .offsets = pair->offsets, .positions = pair->positions},
        .offsets = {0, index_offset},
        .positions = {0, value->size, size},
    };
    pair->type = (struct datatype){
        .size = size,
        .extent = extent,
        .committed = true,
        .dense = size == extent,
        .format = FORMAT_PAIR,
        .basic = &pair->type,
        .true_extent = index_offset + index->size,
        .alignment = alignment,
        .layout = layout,
        .periodic = layout,
        .members = pair->members,
        .member_count = 2,
        .basic_elements = 2,
        .external_size = value->external_size + index->external_size,
    };
}

struct datatype *pair_find_named(const struct datatype *value, const struct datatype *index) {
    for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++)
        if (is_pair_of(&pairs[i].type, value, index)) return &pairs[i].type;
    return NULL;
}

/* MPI-1's markers, which hold no data and set one bound of the types that contain them. */
static void define_marker(struct datatype *type, MPI_Datatype constant, const char *name,
                          int bound) {
    *type = (struct datatype){.committed = true,
                              .dense = true,
                              .explicit_bounds = bound,
                              .alignment = 1,
                              .standard_name = name};
    object_define(&type->object, HANDLE_DATATYPE, constant);
}

__attribute__((constructor)) static void define_datatypes(void) {
    static struct datatype lb, ub;
    define_marker(&lb, MPI_LB, "MPI_LB", EXPLICIT_LB);
    define_marker(&ub, MPI_UB, "MPI_UB", EXPLICIT_UB);
    for (size_t i = 0; i < ARRAY_LENGTH(scalars); i++) {
        scalar_init(&scalars[i].type, &scalar_rows[i]);
        object_define(&scalars[i].type.object, HANDLE_DATATYPE, scalar_rows[i].constant);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++) {
        const struct pair_row *row = &pair_rows[i];
        pair_init(&pairs[i], datatype_predefined(row->value), datatype_predefined(row->index));
        pairs[i].type.standard_name = row->name;
        object_define(&pairs[i].type.object, HANDLE_DATATYPE, row->constant);
    }
}

const char *datatype_label(const struct datatype *type) {
    tables_lock();
    const char *given = type->given_name && *type->given_name ? type->given_name : NULL;
    tables_unlock();
    if (given) return given;
    if (type->standard_name) return type->standard_name;
    return object_is_predefined(&type->object) ? "an unnamed predefined datatype"
                                               : "a derived datatype";
}
