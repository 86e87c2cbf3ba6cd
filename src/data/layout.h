/* The normal form of a type map: where its bytes lie, with the basic types forgotten. It is a tree
 * of loops and lists, in type-map order, in which neighbouring bytes have been merged into runs.
 * Lists are immutable and shared, so a type costs no more than its constructor's arguments. */
#pragma once

#include "base/object.h"

/* `count` blocks, `stride` bytes apart. All zero is the empty layout. */
struct layout {
    int64_t offset; /* of the first byte in type-map order */
    int64_t count, stride;
    int64_t block;            /* bytes of data in each block */
    struct layout_list *list; /* what a block consists of; NULL if it is one run of bytes */
};

/* The parts of a block. A loop of loops has a list of one part. */
struct layout_list {
    struct object object;
    int64_t length;
    int64_t *offsets;     /* from the block's first byte to each part's */
    int64_t *positions;   /* of each part in the block's packed form, and then of its end */
    struct layout *parts; /* each at offset 0; NULL if every part is one run */
};

/* Collects layouts that follow one another in a type map. Starts as all zero. */
struct layout_builder {
    struct layout *parts;
    int64_t length, capacity;
};

static inline struct layout layout_of_run(int64_t offset, int64_t bytes) {
    return (struct layout){.offset = offset, .count = 1, .stride = bytes, .block = bytes};
}

static inline bool layout_is_run(const struct layout *layout) {
    return layout->count == 1 && !layout->list;
}

/* A layout holds a reference to its list. Those that the functions below change in place can still
 * be released after a failure. The caller has checked that sizes and bounds fit in 64 bits. */
static inline struct layout layout_retain(struct layout layout) {
    object_retain(layout.list);
    return layout;
}

static inline void layout_release(struct layout *layout) {
    object_release(layout->list);
    *layout = (struct layout){0};
}

/* Rewrites the layout so that further blocks of its loop describe copies of it, `period` apart. */
int layout_make_periodic(struct layout *layout, int64_t period);

/* Makes the layout `count` copies of itself, `stride` apart. */
int layout_repeat(struct layout *layout, int64_t count, int64_t stride);

/* Borrows `part`. */
int layout_builder_append(struct layout_builder *builder, struct layout part);

/* Gives the concatenation of the parts. The builder must still be discarded. */
int layout_builder_finish(const struct layout_builder *builder, struct layout *layout);
void layout_builder_discard(struct layout_builder *builder);

/* The part that holds a position of the block's packed form. */
static inline int64_t layout_list_find(const struct layout_list *list, int64_t position) {
    int64_t low = 0, high = list->length;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if (list->positions[middle] <= position)
            low = middle;
        else
            high = middle;
    }
    return low;
}

enum move_direction { MOVE_PACK, MOVE_UNPACK };

/* Moves more than 0 bytes of the packed form, from `position` on, within host memory. */
void layout_copy(enum move_direction direction, const struct layout *layout, void *base,
                 int64_t position, void *packed, int64_t bytes);
