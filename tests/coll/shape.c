#include "coll/shape.h"

static struct shape shapes[256];
static _Atomic int shape_count; /* user operations may read it on the progress thread */

int item_width(enum item item) { return item == ITEM_BYTE ? 1 : item == ITEM_32 ? 4 : 8; }

static MPI_Datatype make_type(const struct shape *shape) {
    MPI_Datatype basic =
        (MPI_Datatype[]){MPI_UINT8_T, MPI_UINT32_T, MPI_UINT64_T, MPI_DOUBLE}[shape->item];
    MPI_Datatype row, moved, type;
    if (shape->layout == DENSE && shape->items == 1) return basic;
    MPI_Type_create_hvector(shape->items, 1, shape->step, basic, &row);
    MPI_Type_create_hindexed_block(1, 1, (MPI_Aint[]){shape->first}, row, &moved);
    MPI_Type_create_resized(moved, 0, shape->extent, &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&row);
    MPI_Type_free(&moved);
    return type;
}

const struct shape *shape_get(enum item item, enum layout layout, int items) {
    struct shape *shape = shapes;
    for (; shape < shapes + shape_count; shape++)
        if (shape->item == item && shape->layout == layout && shape->items == items) return shape;
    EXPECT(++shape_count <= LENGTH(shapes));
    int width = item_width(item);
    int64_t size = (int64_t)items * width;
    *shape = (struct shape){item, layout, items, width, .step = width, .extent = size};
    switch (layout) {
    case SPREAD: shape->step *= 2, shape->extent *= 2; break;
    case PADDED: shape->extent += width; break;
    case SHIFTED: shape->first = (items % 2 ? -5L : 5L) * width; break;
    case BACKWARD: shape->first = size - width, shape->step = -width; break;
    case DESCENDING: shape->extent = -size; break;
    default: break;
    }
    shape->type = make_type(shape);
    return shape;
}

const struct shape *shape_of_type(MPI_Datatype type) {
    int i = 0;
    while (i < shape_count && shapes[i].type != type) i++;
    EXPECT(i < shape_count);
    return &shapes[i];
}

void shapes_free(void) {
    for (int i = 0; i < shape_count; i++)
        if (shapes[i].layout != DENSE || shapes[i].items > 1) MPI_Type_free(&shapes[i].type);
    shape_count = 0;
}

struct span shape_span(const struct shape *shape, int64_t count) {
    if (count == 0) return (struct span){0, 0};
    int64_t across = (count - 1) * shape->extent, within = (shape->items - 1) * shape->step;
    return (struct span){shape->first + (across < 0 ? across : 0) + (within < 0 ? within : 0),
                         shape->first + (across > 0 ? across : 0) + (within > 0 ? within : 0) +
                             shape->width};
}
