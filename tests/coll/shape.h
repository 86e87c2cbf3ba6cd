/* Datatypes that are simple to interpret: an element is some items at equal steps. */
#pragma once

#include "support/check.h"

enum item { ITEM_BYTE, ITEM_32, ITEM_64, ITEM_DOUBLE, ITEM_COUNT };

/* BACKWARD has a size equal to its extent without being dense. DESCENDING has a negative extent. */
enum layout { DENSE, SPREAD, PADDED, SHIFTED, BACKWARD, DESCENDING, LAYOUT_COUNT };

/* Item j of element e is at byte first + e * extent + j * step. */
struct shape {
    enum item item;
    enum layout layout;
    int items, width;
    int64_t first, step, extent;
    MPI_Datatype type;
};

int item_width(enum item item);

/* Kept until shapes_free. One dense item is the predefined datatype. */
const struct shape *shape_get(enum item item, enum layout layout, int items);
const struct shape *shape_of_type(MPI_Datatype type);
void shapes_free(void);

/* The place of an item, counting through all elements. */
static inline int64_t shape_offset(const struct shape *shape, int64_t index) {
    if (shape->items == 1) return shape->first + index * shape->extent;
    return shape->first + index / shape->items * shape->extent + index % shape->items * shape->step;
}

/* The bytes from `low` up to `high` hold all of `count` elements. */
struct span {
    int64_t low, high;
};
struct span shape_span(const struct shape *shape, int64_t count);
