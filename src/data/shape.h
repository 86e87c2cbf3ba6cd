/* A type map under construction: its size, bounds and layout. The first failure sticks to a shape
 * and turns later steps into no-ops, so a constructor checks once, at its end. */
#pragma once

#include "data/datatype.h"
#include "data/numbers.h"

struct shape {
    int error;
    int64_t size;
    int64_t true_lb, true_ub; /* zero while there is no data */
    uint8_t explicit_bounds;
    int64_t lb, ub; /* the least and greatest markers; zero if there are none */
    struct layout layout;
};

/* Concatenates shapes. Starts as all zero. */
struct shape_builder {
    struct shape whole;
    struct layout_builder parts;
};

/* `count` elements of a type, one extent apart. */
struct shape shape_of(const struct datatype *type, int64_t count);

/* Each of these consumes its shape. Distances are wide enough for any product of two arguments. */
struct shape shape_repeat(struct shape shape, int64_t count, int128 stride);
struct shape shape_shift(struct shape shape, int128 offset);
struct shape shape_resize(struct shape shape, int64_t lb, int128 extent);
void shape_builder_append(struct shape_builder *builder, struct shape shape);

struct shape shape_builder_finish(struct shape_builder *builder);

static inline struct shape shape_copy(struct shape shape) {
    layout_retain(shape.layout);
    return shape;
}

/* Settles lb and ub: those not explicit enclose the data, padded to a multiple of `alignment`. */
struct shape shape_close(struct shape shape, int alignment);
