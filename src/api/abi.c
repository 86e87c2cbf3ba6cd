#include "api/abi.h"

#include "base/error.h"
#include "data/datatype.h"

#include <string.h>

int abi_describe(struct info **info) {
    struct info *made = NULL;
    int error = info_create(&made);
    if (!error) error = info_set_integer(made, "mpi_aint_size", sizeof(MPI_Aint));
    if (!error) error = info_set_integer(made, "mpi_count_size", sizeof(MPI_Count));
    if (!error) error = info_set_integer(made, "mpi_offset_size", sizeof(MPI_Offset));
    return info_finish(made, error, info);
}

struct type_key {
    const char *key;
    MPI_Datatype type;
};

static const struct type_key default_types[] = {
    {"mpi_logical_size", MPI_LOGICAL},
    {"mpi_integer_size", MPI_INTEGER},
    {"mpi_real_size", MPI_REAL},
    {"mpi_double_precision_size", MPI_DOUBLE_PRECISION},
};

static const struct type_key optional_types[] = {
    {"mpi_logical1_supported", MPI_LOGICAL1},
    {"mpi_logical2_supported", MPI_LOGICAL2},
    {"mpi_logical4_supported", MPI_LOGICAL4},
    {"mpi_logical8_supported", MPI_LOGICAL8},
    {"mpi_logical16_supported", MPI_LOGICAL16},
    {"mpi_integer1_supported", MPI_INTEGER1},
    {"mpi_integer2_supported", MPI_INTEGER2},
    {"mpi_integer4_supported", MPI_INTEGER4},
    {"mpi_integer8_supported", MPI_INTEGER8},
    {"mpi_integer16_supported", MPI_INTEGER16},
    {"mpi_real2_supported", MPI_REAL2},
    {"mpi_real4_supported", MPI_REAL4},
    {"mpi_real8_supported", MPI_REAL8},
    {"mpi_real16_supported", MPI_REAL16},
    {"mpi_complex4_supported", MPI_COMPLEX4},
    {"mpi_complex8_supported", MPI_COMPLEX8},
    {"mpi_complex16_supported", MPI_COMPLEX16},
    {"mpi_complex32_supported", MPI_COMPLEX32},
    {"mpi_double_complex_supported", MPI_DOUBLE_COMPLEX},
};

int abi_describe_fortran(struct info **info) {
    struct info *made = NULL;
    int error = info_create(&made);
    for (size_t i = 0; !error && i < ARRAY_LENGTH(default_types); i++)
        error = info_set_integer(made, default_types[i].key,
                                 datatype_predefined(default_types[i].type)->size);
    for (size_t i = 0; !error && i < ARRAY_LENGTH(optional_types); i++)
        error = info_set_boolean(made, optional_types[i].key,
                                 datatype_predefined(optional_types[i].type) != NULL);
    return info_finish(made, error, info);
}

int abi_fortran_booleans(int size, void *true_value, void *false_value) {
    if (size < 1 || size > 16 || (size & (size - 1)))
        return error_new(MPI_ERR_ARG, "logical_size is %d, but must be 1, 2, 4, 8 or 16", size);
    memset(false_value, 0, (size_t)size);
    memset(true_value, 0, (size_t)size);
    ((char *)true_value)[__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0 : size - 1] = 1;
    return MPI_SUCCESS;
}

int abi_refuse_fortran_change(void) {
    return error_new(MPI_ERR_ABI, "the properties of Fortran's types are already set");
}
