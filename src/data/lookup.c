#include "data/lookup.h"

#include "base/error.h"
#include "data/predefined.h"
#include "data/type_contents.h"

#include <float.h>
#include <stdlib.h>

static struct datatype *unnamed_types; /* under the table lock */

/* Takes an allocated type and its contents, which may be NULL for want of memory. */
static int unnamed_keep(struct datatype *made, struct type_contents *contents,
                        struct datatype **type) {
    int error = contents ? handle_allocate(HANDLE_DATATYPE, made, &made->object.handle)
                         : error_no_memory("a datatype");
    if (error) {
        free(contents);
        free(made);
        return error;
    }
    made->contents = contents;
    made->next = unnamed_types;
    *type = unnamed_types = made;
    return MPI_SUCCESS;
}

/* The named type for the kind that gfortran's selected_real_kind or selected_int_kind picks. */
static MPI_Datatype select_kind(int combiner, int precision, int range) {
    static const struct {
        int combiner, precision, range;
        MPI_Datatype type;
    } kinds[] = {
        {MPI_COMBINER_F90_INTEGER, 0, 2, MPI_INTEGER1},
        {MPI_COMBINER_F90_INTEGER, 0, 4, MPI_INTEGER2},
        {MPI_COMBINER_F90_INTEGER, 0, 9, MPI_INTEGER4},
        {MPI_COMBINER_F90_INTEGER, 0, 18, MPI_INTEGER8},
        {MPI_COMBINER_F90_INTEGER, 0, 38, MPI_INTEGER16},
        {MPI_COMBINER_F90_REAL, 6, 37, MPI_REAL4},
        {MPI_COMBINER_F90_REAL, 15, 307, MPI_REAL8},
        {MPI_COMBINER_F90_REAL, LDBL_DIG, 4931, MPI_LONG_DOUBLE},
        {MPI_COMBINER_F90_REAL, 33, 4931, MPI_REAL16},
        {MPI_COMBINER_F90_COMPLEX, 6, 37, MPI_COMPLEX8},
        {MPI_COMBINER_F90_COMPLEX, 15, 307, MPI_COMPLEX16},
        {MPI_COMBINER_F90_COMPLEX, LDBL_DIG, 4931, MPI_C_LONG_DOUBLE_COMPLEX},
        {MPI_COMBINER_F90_COMPLEX, 33, 4931, MPI_COMPLEX32},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        if (kinds[i].combiner == combiner && precision <= kinds[i].precision &&
            range <= kinds[i].range)
            return kinds[i].type;
    return MPI_DATATYPE_NULL;
}

static bool is_f90_type(const struct type_contents *contents, int combiner, int precision,
                        int range) {
    if (contents->combiner != combiner) return false;
    if (combiner == MPI_COMBINER_F90_INTEGER) return contents->values[0] == range;
    return contents->values[0] == precision && contents->values[1] == range;
}

static int f90_find_or_make(int combiner, int precision, int range, MPI_Datatype kind,
                            struct datatype **type) {
    for (*type = unnamed_types; *type; *type = (*type)->next)
        if (is_f90_type((*type)->contents, combiner, precision, range)) return MPI_SUCCESS;

    struct datatype *made = malloc(sizeof *made);
    if (!made) return error_no_memory("a datatype");
    *made = *datatype_predefined(kind);
    made->basic = made;
    made->standard_name = made->given_name = NULL;
    made->attributes = (struct attributes){0};
    bool is_integer = combiner == MPI_COMBINER_F90_INTEGER;
    struct argument arguments[] = {ARGUMENT(SECTION_INTEGERS, precision),
                                   ARGUMENT(SECTION_INTEGERS, range)};
    return unnamed_keep(
        made, type_contents_create(combiner, arguments + is_integer, 2 - is_integer), type);
}

int datatype_f90(int combiner, int precision, int range, struct datatype **type) {
    bool is_integer = combiner == MPI_COMBINER_F90_INTEGER;
    MPI_Datatype kind = select_kind(combiner, precision, range);
    if (precision == MPI_UNDEFINED && range == MPI_UNDEFINED)
        return error_new(MPI_ERR_ARG, "%s MPI_UNDEFINED", is_integer ? "r is" : "p and r are both");
    if (kind == MPI_DATATYPE_NULL && is_integer)
        return error_new(MPI_ERR_ARG, "r is %d, but no integer has a range above 38", range);
    if (kind == MPI_DATATYPE_NULL)
        return error_new(MPI_ERR_ARG, "p is %d and r is %d, but they may be at most 33 and 4931",
                         precision, range);
    tables_lock();
    int error = f90_find_or_make(combiner, precision, range, kind, type);
    tables_unlock();
    return error;
}

int datatype_match_size(int typeclass, int size, struct datatype **type) {
    static const struct {
        int typeclass;
        const char *name;
        MPI_Datatype types[5];
    } classes[] = {
        {MPI_TYPECLASS_INTEGER,
         "integer",
         {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16}},
        {MPIX_TYPECLASS_LOGICAL,
         "logical",
         {MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8, MPI_LOGICAL16}},
        {MPI_TYPECLASS_REAL, "real", {MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16}},
        {MPI_TYPECLASS_COMPLEX,
         "complex",
         {MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32}},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(classes); i++) {
        if (classes[i].typeclass != typeclass) continue;
        for (size_t k = 0; k < ARRAY_LENGTH(classes[i].types) && classes[i].types[k]; k++) {
            *type = datatype_predefined(classes[i].types[k]);
            if ((*type)->size == size) return MPI_SUCCESS;
        }
        return error_new(MPI_ERR_ARG, "size is %d, but no %s type has that many bytes", size,
                         classes[i].name);
    }
    return error_new(MPI_ERR_ARG,
                     "typeclass is %d, but must be MPI_TYPECLASS_INTEGER, MPI_TYPECLASS_REAL or "
                     "MPI_TYPECLASS_COMPLEX",
                     typeclass);
}

static int pair_find_or_make(struct datatype *value, struct datatype *index,
                             struct datatype **type) {
    for (*type = unnamed_types; *type; *type = (*type)->next)
        if (is_pair_of(*type, value, index)) return MPI_SUCCESS;

    struct pair *pair = malloc(sizeof *pair);
    if (!pair) return error_no_memory("a datatype");
    pair_init(pair, value, index);
    return unnamed_keep(&pair->type, type_contents_create(MPI_COMBINER_VALUE_INDEX, NULL, 0), type);
}

int datatype_value_index(struct datatype *value, struct datatype *index, struct datatype **type) {
    *type = pair_find_named(value, index);
    bool is_ordered = format_is_integer(value->format) || format_is_real(value->format);
    if (*type || !is_ordered || !format_is_integer(index->format)) return MPI_SUCCESS;
    tables_lock();
    int error = pair_find_or_make(value, index, type);
    tables_unlock();
    return error;
}
