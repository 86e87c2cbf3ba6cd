/* Remakes a datatype for a representation: displacements in elements scale, those in bytes stay,
 * and nothing is padded. */
#include "base/error.h"
#include "data/constructors.h"
#include "data/type_contents.h"
#include "io/datarep.h"

#include <stdlib.h>

enum { DEPTH_LIMIT = 1024 };

static struct integers wide(const int64_t *values) { return (struct integers){values, true}; }

/* A _c constructor's counts come after its other arguments, and not among them. */
static int remake_subarray(const struct type_contents *contents, struct datatype *old,
                           struct datatype **type) {
    const int64_t *values = contents->values, ndims = values[0];
    bool large = contents->lengths[SECTION_LARGE_COUNTS];
    const int64_t *sizes = values + (large ? 2 : 1);
    struct subarray array = {(int)ndims, (int)values[contents->lengths[SECTION_INTEGERS] - 1],
                             wide(sizes), wide(sizes + ndims), wide(sizes + 2 * ndims)};
    return datatype_subarray(&array, old, true, type);
}

static int remake_darray(const struct type_contents *contents, struct datatype *old,
                         struct datatype **type) {
    const int64_t *values = contents->values, ndims = values[2];
    const int64_t *order = values + contents->lengths[SECTION_INTEGERS] - 1;
    int *lists = calloc(3 * ndims, sizeof *lists);
    if (!lists) return error_no_memory("a datatype");
    for (int64_t i = 0; i < 3 * ndims; i++) lists[i] = (int)order[i - 3 * ndims];
    struct darray array = {
        .size = (int)values[0],
        .rank = (int)values[1],
        .ndims = (int)ndims,
        .order = (int)*order,
        .gsizes = wide(contents->lengths[SECTION_LARGE_COUNTS] ? order + 1 : values + 3),
        .distribs = lists,
        .dargs = lists + ndims,
        .psizes = lists + 2 * ndims,
    };
    int error = datatype_darray(&array, old, true, type);
    free(lists);
    return error;
}

static struct blocks blocks_of(const int64_t *values, int64_t length_count) {
    return (struct blocks){values[0], wide(values + 1), wide(values + 1 + length_count)};
}

static int construct(const struct type_contents *contents, struct datatype *const *members,
                     struct datatype **type) {
    const int64_t *values = contents->values;
    int combiner = contents->combiner;
    switch (combiner) {
    case MPI_COMBINER_CONTIGUOUS: return datatype_contiguous(values[0], *members, true, type);
    case MPI_COMBINER_RESIZED: return datatype_resized(*members, values[0], values[1], true, type);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        return datatype_vector(combiner, values[0], values[1], values[2], *members, true, type);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
        return datatype_indexed(combiner, blocks_of(values, values[0]), *members, true, type);
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
        return datatype_indexed(combiner, blocks_of(values, 1), *members, true, type);
    case MPI_COMBINER_STRUCT:
        return datatype_struct(blocks_of(values, values[0]), members, true, type);
    case MPI_COMBINER_SUBARRAY: return remake_subarray(contents, *members, type);
    case MPI_COMBINER_DARRAY: return remake_darray(contents, *members, type);
    default: return datatype_dup(*members, type);
    }
}

static int remake(const struct datarep *datarep, const struct datatype *type, int depth,
                  struct datatype **in_file) {
    if (object_is_predefined(&type->object)) {
        int64_t bytes;
        return datarep_measure(datarep, type, 1, &bytes)
                   ?: datatype_contiguous(bytes, datatype_predefined(MPI_BYTE), true, in_file);
    }
    if (depth > DEPTH_LIMIT)
        return error_new(MPI_ERR_TYPE, "datatypes for \"%s\" may be nested at most %d deep",
                         datarep_name(datarep), DEPTH_LIMIT);
    struct datatype **members = calloc(type->member_count + 1, sizeof(struct datatype *));
    if (!members) return error_no_memory("a datatype");
    int error = MPI_SUCCESS;
    for (int64_t i = 0; !error && i < type->member_count; i++) {
        if (i > 0 && type->members[i].type == type->members[i - 1].type)
            members[i] = object_retain(members[i - 1]);
        else
            error = remake(datarep, type->members[i].type, depth + 1, &members[i]);
    }
    if (!error) error = construct(type->contents, members, in_file);
    for (int64_t i = 0; i < type->member_count; i++) object_release(members[i]);
    free(members);
    return error;
}

int datarep_file_type(const struct datarep *datarep, struct datatype *type,
                      struct datatype **in_file) {
    if (!datarep_is_native(datarep)) return remake(datarep, type, 0, in_file);
    *in_file = object_retain(type);
    return MPI_SUCCESS;
}
