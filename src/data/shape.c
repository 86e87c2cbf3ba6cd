#include "data/shape.h"

#include "base/error.h"

static int64_t narrow(struct shape *shape, int128 value) {
    if (value == (int64_t)value) return (int64_t)value;
    if (!shape->error)
        shape->error = error_new(
            MPI_ERR_COUNT, "the new datatype's size, bounds or extent would not fit in 64 bits");
    return 0;
}

static void set_true_bounds(struct shape *shape, int128 lb, int128 ub) {
    shape->true_lb = narrow(shape, lb);
    shape->true_ub = narrow(shape, ub);
    narrow(shape, ub - lb);
}

static void set_bounds(struct shape *shape, int128 lb, int128 ub) {
    shape->lb = narrow(shape, lb);
    shape->ub = narrow(shape, ub);
    narrow(shape, ub - lb);
}

static void move_bounds(struct shape *shape, int128 lower_by, int128 upper_by) {
    if (shape->size) set_true_bounds(shape, shape->true_lb + lower_by, shape->true_ub + upper_by);
    if (shape->explicit_bounds) set_bounds(shape, shape->lb + lower_by, shape->ub + upper_by);
}

struct shape shape_of(const struct datatype *type, int64_t count) {
    struct shape shape = {
        .size = type->size,
        .true_lb = type->true_lb,
        .true_ub = type->true_lb + type->true_extent,
        .explicit_bounds = type->explicit_bounds,
        /* The periodic form repeats without a further list, however many blocks use it. */
        .layout = layout_retain(count > 1 ? type->periodic : type->layout),
    };
    if (type->explicit_bounds) set_bounds(&shape, type->lb, type->lb + type->extent);
    return shape_repeat(shape, count, type->extent);
}

struct shape shape_repeat(struct shape shape, int64_t count, int128 stride) {
    if (count == 0) {
        layout_release(&shape.layout);
        return (struct shape){.error = shape.error};
    }
    if (count == 1 || (shape.size == 0 && !shape.explicit_bounds)) return shape;
    int128 reach = (int128)(count - 1) * narrow(&shape, stride);
    move_bounds(&shape, reach < 0 ? reach : 0, reach > 0 ? reach : 0);
    shape.size = narrow(&shape, (int128)shape.size * count);
    if (!shape.error) shape.error = layout_repeat(&shape.layout, count, (int64_t)stride);
    return shape;
}

struct shape shape_shift(struct shape shape, int128 offset) {
    move_bounds(&shape, offset, offset);
    if (!shape.error && shape.size) shape.layout.offset = (int64_t)(shape.layout.offset + offset);
    return shape;
}

struct shape shape_resize(struct shape shape, int64_t lb, int128 extent) {
    shape.explicit_bounds = EXPLICIT_LB | EXPLICIT_UB;
    set_bounds(&shape, lb, lb + extent);
    return shape;
}

/* Once any part has an explicit bound, only such parts count towards that bound. */
static int64_t join_bounds(int64_t (*outer)(int64_t, int64_t), int64_t a, bool is_a_explicit,
                           int64_t b, bool is_b_explicit) {
    return is_a_explicit == is_b_explicit ? outer(a, b) : is_a_explicit ? a : b;
}

static void take_in_bounds(struct shape *whole, const struct shape *part) {
    if (part->size) {
        const struct shape *old = whole->size ? whole : part;
        set_true_bounds(whole, min64(old->true_lb, part->true_lb),
                        max64(old->true_ub, part->true_ub));
        whole->size = narrow(whole, (int128)whole->size + part->size);
    }
    if (part->explicit_bounds) {
        const struct shape *old = whole->explicit_bounds ? whole : part;
        int had = old->explicit_bounds, has = part->explicit_bounds;
        set_bounds(whole,
                   join_bounds(min64, old->lb, had & EXPLICIT_LB, part->lb, has & EXPLICIT_LB),
                   join_bounds(max64, old->ub, had & EXPLICIT_UB, part->ub, has & EXPLICIT_UB));
        whole->explicit_bounds |= has;
    }
}

void shape_builder_append(struct shape_builder *builder, struct shape shape) {
    struct shape *whole = &builder->whole;
    if (!whole->error) whole->error = shape.error;
    take_in_bounds(whole, &shape);
    if (!whole->error) whole->error = layout_builder_append(&builder->parts, shape.layout);
    layout_release(&shape.layout);
}

struct shape shape_builder_finish(struct shape_builder *builder) {
    struct shape whole = builder->whole;
    if (!whole.error) whole.error = layout_builder_finish(&builder->parts, &whole.layout);
    layout_builder_discard(&builder->parts);
    return whole;
}

struct shape shape_close(struct shape shape, int alignment) {
    if (!shape.explicit_bounds) shape.lb = shape.true_lb, shape.ub = shape.true_ub;
    if (shape.size && !(shape.explicit_bounds & EXPLICIT_LB))
        shape.lb = min64(shape.lb, shape.true_lb);
    if (shape.explicit_bounds & EXPLICIT_UB) {
        set_bounds(&shape, shape.lb, shape.ub);
        return shape;
    }
    int128 span = (int128)(shape.size ? max64(shape.ub, shape.true_ub) : shape.ub) - shape.lb;
    set_bounds(&shape, shape.lb, shape.lb + ((span + alignment - 1) & -alignment));
    return shape;
}
