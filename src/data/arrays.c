/* The constructors for parts of multidimensional arrays. */
#include "base/error.h"
#include "data/constructors.h"
#include "data/derived.h"

#include <inttypes.h>
#include <limits.h>

static int check_dimensions(int ndims, int order) {
    if (ndims < 1) return error_new(MPI_ERR_ARG, "ndims is %d, but must be positive", ndims);
    if (order == MPI_ORDER_C || order == MPI_ORDER_FORTRAN) return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "order is %d, but must be MPI_ORDER_C or MPI_ORDER_FORTRAN",
                     order);
}

static int check_entry(const char *name, int dimension, int64_t value, int64_t low, int64_t high) {
    if (value >= low && value <= high) return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "array_of_%s[%d] is %" PRId64 ", but must be at %s %" PRId64,
                     name, dimension, value, value < low ? "least" : "most",
                     value < low ? low : high);
}

/* Dimensions are built from the one that varies fastest outwards. */
static int dimension_at(int level, int ndims, int order) {
    return order == MPI_ORDER_FORTRAN ? level : ndims - 1 - level;
}

/* `count` rows from `start` on, each a `row`, which is consumed. */
static struct shape take_rows(struct shape row, int64_t extent, int64_t start, int64_t count) {
    return shape_shift(shape_repeat(row, count, extent), (int128)start * extent);
}

static int check_subarray(const struct subarray *array) {
    int error = check_dimensions(array->ndims, array->order);
    for (int i = 0; !error && i < array->ndims; i++) {
        int64_t size = integers_at(array->sizes, i), subsize = integers_at(array->subsizes, i);
        error = check_entry("sizes", i, size, 1, INT64_MAX);
        if (!error) error = check_entry("subsizes", i, subsize, 0, size);
        if (!error)
            error = check_entry("starts", i, integers_at(array->starts, i), 0, size - subsize);
    }
    return error;
}

int datatype_subarray(const struct subarray *array, struct datatype *old, bool large,
                      struct datatype **type) {
    int ndims = array->ndims, error = check_subarray(array);
    if (error) return error;
    struct shape shape = shape_resize(shape_of(old, 1), 0, old->extent);
    for (int level = 0; !shape.error && level < ndims; level++) {
        int i = dimension_at(level, ndims, array->order);
        int64_t extent = shape.ub;
        shape = take_rows(shape, extent, integers_at(array->starts, i),
                          integers_at(array->subsizes, i));
        shape = shape_resize(shape, 0, (int128)integers_at(array->sizes, i) * extent);
    }
    enum section counts = section_of_counts(large);
    struct type_contents *contents =
        CONTENTS(MPI_COMBINER_SUBARRAY, ARGUMENT(SECTION_INTEGERS, ndims),
                 {counts, array->sizes, ndims}, {counts, array->subsizes, ndims},
                 {counts, array->starts, ndims}, ARGUMENT(SECTION_INTEGERS, array->order));
    return derived_create(shape, contents, old, type);
}

int darray_default_darg = MPI_DISTRIBUTE_DFLT_DARG;

/* The rows of a dimension that each process must take if they are dealt out only once. */
static int64_t even_share(const struct darray *array, int i) {
    return (integers_at(array->gsizes, i) - 1) / array->psizes[i] + 1;
}

static int check_distribution(const struct darray *array, int i) {
    int darg = array->dargs[i];
    bool is_default = darg == darray_default_darg;
    switch (array->distribs[i]) {
    case MPI_DISTRIBUTE_NONE: return MPI_SUCCESS;
    case MPI_DISTRIBUTE_CYCLIC:
        return is_default ? MPI_SUCCESS : check_entry("dargs", i, darg, 1, INT_MAX);
    case MPI_DISTRIBUTE_BLOCK:
        return is_default ? MPI_SUCCESS
                          : check_entry("dargs", i, darg, even_share(array, i), INT_MAX);
    default:
        return error_new(MPI_ERR_ARG,
                         "array_of_distribs[%d] is %d, but must be MPI_DISTRIBUTE_BLOCK, "
                         "MPI_DISTRIBUTE_CYCLIC or MPI_DISTRIBUTE_NONE",
                         i, array->distribs[i]);
    }
}

static int check_darray(const struct darray *array) {
    if (array->size < 1)
        return error_new(MPI_ERR_ARG, "size is %d, but must be positive", array->size);
    if (array->rank < 0 || array->rank >= array->size)
        return error_new(MPI_ERR_RANK, "rank is %d, but must be from 0 to %d", array->rank,
                         array->size - 1);
    int error = check_dimensions(array->ndims, array->order);
    int64_t processes = 1;
    for (int i = 0; !error && i < array->ndims; i++) {
        error = check_entry("gsizes", i, integers_at(array->gsizes, i), 1, INT64_MAX);
        if (!error) error = check_entry("psizes", i, array->psizes[i], 1, array->size);
        if (!error) error = check_distribution(array, i);
        processes = min64(processes * array->psizes[i], INT_MAX + 1L);
    }
    if (error || processes == array->size) return error;
    return error_new(MPI_ERR_ARG, "size is %d, but must be the product of array_of_psizes",
                     array->size);
}

/* Every distribution is a cyclic one, in blocks of this many rows. */
static int64_t block_rows(const struct darray *array, int i) {
    if (array->distribs[i] == MPI_DISTRIBUTE_NONE) return integers_at(array->gsizes, i);
    if (array->dargs[i] != darray_default_darg) return array->dargs[i];
    return array->distribs[i] == MPI_DISTRIBUTE_BLOCK ? even_share(array, i) : 1;
}

/* The rows of dimension `i` that are dealt to one process: whole blocks, then perhaps a short one.
 */
static struct shape deal_rows(struct shape row, const struct darray *array, int i, int coordinate) {
    int64_t rows = integers_at(array->gsizes, i), block = block_rows(array, i), extent = row.ub;
    int64_t blocks = rows / block, processes = array->psizes[i];
    int64_t mine = blocks / processes + (coordinate < blocks % processes);
    struct shape_builder builder = {0};
    if (mine > 0) {
        struct shape first = take_rows(shape_copy(row), extent, coordinate * block, block);
        int128 stride = mine > 1 ? (int128)(processes * block) * extent : 0;
        shape_builder_append(&builder, shape_repeat(first, mine, stride));
    }
    int64_t rest = coordinate == blocks % processes ? rows % block : 0;
    shape_builder_append(&builder, take_rows(row, extent, blocks * block, rest));
    return shape_resize(shape_builder_finish(&builder), 0, (int128)rows * extent);
}

int datatype_darray(const struct darray *array, struct datatype *old, bool large,
                    struct datatype **type) {
    int ndims = array->ndims, error = check_darray(array);
    if (error) return error;
    struct shape shape = shape_resize(shape_of(old, 1), 0, old->extent);
    /* The process grid is row-major in either order. `done` is the part of it already passed. */
    for (int level = 0, done = 1; !shape.error && level < ndims; level++) {
        int i = dimension_at(level, ndims, array->order), processes = array->psizes[i];
        int rank_step = array->order == MPI_ORDER_C ? done : array->size / done / processes;
        shape = deal_rows(shape, array, i, array->rank / rank_step % processes);
        done *= processes;
    }
    struct type_contents *contents =
        CONTENTS(MPI_COMBINER_DARRAY, ARGUMENT(SECTION_INTEGERS, array->size),
                 ARGUMENT(SECTION_INTEGERS, array->rank), ARGUMENT(SECTION_INTEGERS, ndims),
                 {section_of_counts(large), array->gsizes, ndims},
                 {SECTION_INTEGERS, {array->distribs, false}, ndims},
                 {SECTION_INTEGERS, {array->dargs, false}, ndims},
                 {SECTION_INTEGERS, {array->psizes, false}, ndims},
                 ARGUMENT(SECTION_INTEGERS, array->order));
    return derived_create(shape, contents, old, type);
}
