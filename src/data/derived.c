#include "data/derived.h"

#include "base/error.h"

#include <stdlib.h>

/* Packing recurses once for each struct within a struct. Every other level of a layout at least
 * doubles its size, so there are at most 63 of those. */
enum { DEPTH_LIMIT = 4096 };

/* Members without data are not in the signature. The totals cannot overflow if the size did not. */
static void summarise_signature(struct datatype *type) {
    type->basic = type->member_count ? type->members[0].type->basic : NULL;
    type->alignment = 1;
    for (int64_t i = 0; i < type->member_count; i++) {
        const struct datatype *member = type->members[i].type;
        int64_t count = type->members[i].count;
        if (count == 0 || member->size == 0) continue;
        type->basic =
            type->basic_elements == 0 || type->basic == member->basic ? member->basic : NULL;
        type->basic_elements += count * member->basic_elements;
        type->external_size += count * member->external_size;
        type->alignment = (int)max64(type->alignment, member->alignment);
        type->depth = (int)max64(type->depth, member->depth + (type->member_count > 1));
    }
}

/* The type already owns the shape's layout. */
static int adopt_shape(struct datatype *type, struct shape shape) {
    if (shape.error) return shape.error;
    summarise_signature(type);
    if (type->depth > DEPTH_LIMIT)
        return error_new(MPI_ERR_TYPE, "struct datatypes may be nested at most %d deep",
                         DEPTH_LIMIT);
    shape = shape_close(shape, type->alignment);
    if (shape.error) return shape.error;
    type->size = shape.size;
    type->lb = shape.lb;
    type->extent = shape.ub - shape.lb;
    type->true_lb = shape.true_lb;
    type->true_extent = shape.true_ub - shape.true_lb;
    type->explicit_bounds = shape.explicit_bounds;
    type->dense = type->size == 0 || (layout_is_run(&type->layout) && type->size == type->extent);
    type->periodic = layout_retain(type->layout);
    return layout_make_periodic(&type->periodic, type->extent);
}

int derived_create_struct(struct shape shape, struct type_contents *contents, int64_t count,
                          struct integers blocklengths, struct datatype *const *members,
                          struct datatype **type) {
    size_t bytes = round_up(sizeof **type + count * sizeof(struct member), CACHE_LINE);
    struct datatype *made = contents ? aligned_alloc(CACHE_LINE, bytes) : NULL;
    if (!made) {
        layout_release(&shape.layout);
        free(contents);
        return error_no_memory("a datatype");
    }
    *made = (struct datatype){.layout = shape.layout,
                              .members = (struct member *)(made + 1),
                              .member_count = count,
                              .contents = contents};
    object_init(&made->object, datatype_destroy);
    for (int64_t i = 0; i < count; i++)
        made->members[i] = (struct member){object_retain(members[i]), integers_at(blocklengths, i)};
    int error = adopt_shape(made, shape);
    if (error)
        object_release(made);
    else
        *type = made;
    return error;
}

int derived_create(struct shape shape, struct type_contents *contents, struct datatype *old,
                   struct datatype **type) {
    int64_t copies = old->size ? shape.size / old->size : 0;
    return derived_create_struct(shape, contents, 1, (struct integers){&copies, true}, &old, type);
}
