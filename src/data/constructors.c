#include "data/constructors.h"

#include "base/error.h"
#include "data/derived.h"

#include <inttypes.h>

int datatype_dup(struct datatype *old, struct datatype **type) {
    struct datatype *copy;
    int error = derived_create(shape_of(old, 1), type_contents_create(MPI_COMBINER_DUP, NULL, 0),
                               old, &copy);
    if (error) return error;
    copy->committed = old->committed;
    error = attributes_copy(&copy->attributes, &old->attributes, &old->object);
    if (error) {
        attributes_abandon(&copy->attributes, &copy->object, HANDLE_DATATYPE);
        object_release(copy);
        return error;
    }
    *type = copy;
    return MPI_SUCCESS;
}

int datatype_contiguous(int64_t count, struct datatype *old, bool large, struct datatype **type) {
    struct type_contents *contents =
        CONTENTS(MPI_COMBINER_CONTIGUOUS, ARGUMENT(section_of_counts(large), count));
    return derived_create(shape_of(old, count), contents, old, type);
}

int datatype_resized(struct datatype *old, int64_t lb, int64_t extent, bool large,
                     struct datatype **type) {
    enum section addresses = section_of_addresses(large);
    struct type_contents *contents =
        CONTENTS(MPI_COMBINER_RESIZED, ARGUMENT(addresses, lb), ARGUMENT(addresses, extent));
    return derived_create(shape_resize(shape_of(old, 1), lb, extent), contents, old, type);
}

int datatype_vector(int combiner, int64_t count, int64_t blocklength, int64_t stride,
                    struct datatype *old, bool large, struct datatype **type) {
    bool in_bytes = combiner == MPI_COMBINER_HVECTOR;
    enum section counts = section_of_counts(large);
    struct type_contents *contents =
        CONTENTS(combiner, ARGUMENT(counts, count), ARGUMENT(counts, blocklength),
                 ARGUMENT(in_bytes ? section_of_addresses(large) : counts, stride));
    int128 stride_bytes = (int128)stride * (in_bytes ? 1 : old->extent);
    return derived_create(shape_repeat(shape_of(old, blocklength), count, stride_bytes), contents,
                          old, type);
}

static bool has_one_length(int combiner) {
    return combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
}

static bool counts_in_extents(int combiner) {
    return combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK;
}

static struct type_contents *contents_of_blocks(int combiner, struct blocks blocks, bool large) {
    enum section counts = section_of_counts(large);
    enum section displacements = counts_in_extents(combiner) ? counts : section_of_addresses(large);
    return CONTENTS(combiner, ARGUMENT(counts, blocks.count),
                    {counts, blocks.lengths, has_one_length(combiner) ? 1 : blocks.count},
                    {displacements, blocks.displacements, blocks.count});
}

/* `types` has one type for each block of a struct, and otherwise one for all. */
static struct shape shape_of_blocks(int combiner, struct blocks blocks,
                                    struct datatype *const *types) {
    struct shape_builder builder = {0};
    for (int64_t i = 0; !builder.whole.error && i < blocks.count; i++) {
        const struct datatype *old = types[combiner == MPI_COMBINER_STRUCT ? i : 0];
        int64_t length = integers_at(blocks.lengths, has_one_length(combiner) ? 0 : i);
        int128 offset = (int128)integers_at(blocks.displacements, i) *
                        (counts_in_extents(combiner) ? old->extent : 1);
        if (length >= 0)
            shape_builder_append(&builder, shape_shift(shape_of(old, length), offset));
        else
            builder.whole.error = error_new(MPI_ERR_ARG,
                                            "array_of_blocklengths[%" PRId64 "] is %" PRId64
                                            ", but must not be negative",
                                            i, length);
    }
    return shape_builder_finish(&builder);
}

int datatype_indexed(int combiner, struct blocks blocks, struct datatype *old, bool large,
                     struct datatype **type) {
    return derived_create(shape_of_blocks(combiner, blocks, &old),
                          contents_of_blocks(combiner, blocks, large), old, type);
}

int datatype_struct(struct blocks blocks, struct datatype *const *members, bool large,
                    struct datatype **type) {
    return derived_create_struct(shape_of_blocks(MPI_COMBINER_STRUCT, blocks, members),
                                 contents_of_blocks(MPI_COMBINER_STRUCT, blocks, large),
                                 blocks.count, blocks.lengths, members, type);
}
