/* Packing and unpacking in host memory. */
#include "base/copy.h"
#include "data/layout.h"
#include "data/strided.h"

/* An array of small structs is copied a field at a time, in tiles that stay in the L1 cache. */
enum { TILE_MIN_BLOCKS = 4, TILE_BLOCKS = 64, TILE_MAX_BLOCK_BYTES = 256 };

/* The packed side of a transfer, which the functions below advance. */
struct cursor {
    char *packed;
    bool unpacking;
};

static void move_blocks(struct cursor *cursor, const struct layout *layout, char *start,
                        int64_t count);
static void move_range(struct cursor *cursor, const struct layout *layout, char *base,
                       int64_t position, int64_t bytes);

static ALWAYS_INLINE void move_run(struct cursor *cursor, char *memory, int64_t bytes) {
    char *packed = cursor->packed;
    cursor->packed += bytes;
    copy_bytes(cursor->unpacking ? memory : packed, cursor->unpacking ? packed : memory, bytes);
}

/* Takes a copy described as packing, and turns it round if need be. */
static ALWAYS_INLINE void move_strided(bool unpacking, struct strided copy) {
    if (unpacking)
        strided_copy(&(struct strided){(char *)copy.from, copy.to, copy.from_stride, copy.to_stride,
                                       copy.count, copy.block});
    else
        strided_copy(&copy);
}

static NOINLINE void move_runs(struct cursor *cursor, const struct layout *layout, char *start,
                               int64_t count) {
    char *packed = cursor->packed;
    cursor->packed += count * layout->block;
    move_strided(cursor->unpacking, (struct strided){packed, start, layout->block, layout->stride,
                                                     count, layout->block});
}

static ALWAYS_INLINE void move_listed_runs(struct cursor cursor, const struct layout_list *list,
                                           char *start, int64_t first, int64_t end) {
    const int64_t *offsets = list->offsets, *positions = list->positions;
    for (int64_t i = first, from = positions[i], to; i < end; i++, from = to) {
        to = positions[i + 1];
        move_run(&cursor, start + offsets[i], to - from);
    }
}

/* Moves the parts from `first` up to `end` of the block whose first byte is at `start`. */
static void move_parts(struct cursor *cursor, const struct layout_list *list, char *start,
                       int64_t first, int64_t end) {
    if (list->parts) {
        for (int64_t i = first; i < end; i++)
            move_blocks(cursor, &list->parts[i], start + list->offsets[i], list->parts[i].count);
        return;
    }
    if (cursor->unpacking)
        move_listed_runs((struct cursor){cursor->packed, true}, list, start, first, end);
    else
        move_listed_runs((struct cursor){cursor->packed, false}, list, start, first, end);
    cursor->packed += list->positions[end] - list->positions[first];
}

static NOINLINE void move_tiles(struct cursor *cursor, const struct layout *layout, char *start,
                                int64_t count) {
    const struct layout_list *list = layout->list;
    for (int64_t done = 0; done < count; done += TILE_BLOCKS) {
        int64_t blocks = min64(TILE_BLOCKS, count - done);
        for (int64_t i = 0; i < list->length; i++)
            move_strided(cursor->unpacking,
                         (struct strided){.to = cursor->packed + list->positions[i],
                                          .from = start + done * layout->stride + list->offsets[i],
                                          .to_stride = layout->block,
                                          .from_stride = layout->stride,
                                          .count = blocks,
                                          .block = list->positions[i + 1] - list->positions[i]});
        cursor->packed += blocks * layout->block;
    }
}

static void move_blocks(struct cursor *cursor, const struct layout *layout, char *start,
                        int64_t count) {
    const struct layout_list *list = layout->list;
    if (!list && count == 1) {
        move_run(cursor, start, layout->block);
    } else if (!list) {
        move_runs(cursor, layout, start, count);
    } else if (!list->parts && count >= TILE_MIN_BLOCKS && layout->block <= TILE_MAX_BLOCK_BYTES) {
        move_tiles(cursor, layout, start, count);
    } else {
        for (int64_t i = 0; i < count; i++)
            move_parts(cursor, list, start + i * layout->stride, 0, list->length);
    }
}

static void move_in_part(struct cursor *cursor, const struct layout_list *list, char *start,
                         int64_t index, int64_t position, int64_t bytes) {
    if (list->parts)
        move_range(cursor, &list->parts[index], start + list->offsets[index], position, bytes);
    else
        move_run(cursor, start + list->offsets[index] + position, bytes);
}

/* Moves a range within the block whose first byte is at `start`. */
static void move_in_block(struct cursor *cursor, const struct layout_list *list, char *start,
                          int64_t position, int64_t bytes) {
    if (!list) return move_run(cursor, start + position, bytes);
    int64_t end = position + bytes, first = layout_list_find(list, position),
            last = layout_list_find(list, end - 1);
    int64_t skip = position - list->positions[first];
    move_in_part(cursor, list, start, first, skip,
                 min64(end, list->positions[first + 1]) - position);
    if (last == first) return;
    move_parts(cursor, list, start, first + 1, last);
    move_in_part(cursor, list, start, last, 0, end - list->positions[last]);
}

/* The range says where to stop, so the layout's count plays no part. */
static void move_range(struct cursor *cursor, const struct layout *layout, char *base,
                       int64_t position, int64_t bytes) {
    int64_t block = layout->block;
    int64_t index = position ? position / block : 0, skip = position - index * block;
    char *first = address_add(base, layout->offset);
    if (skip) {
        int64_t head = min64(bytes, block - skip);
        move_in_block(cursor, layout->list, first + index++ * layout->stride, skip, head);
        bytes -= head;
    }
    int64_t whole = bytes / block, tail = bytes % block;
    if (whole) move_blocks(cursor, layout, first + index * layout->stride, whole);
    if (tail)
        move_in_block(cursor, layout->list, first + (index + whole) * layout->stride, 0, tail);
}

void layout_copy(enum move_direction direction, const struct layout *layout, void *base,
                 int64_t position, void *packed, int64_t bytes) {
    move_range(&(struct cursor){packed, direction == MOVE_UNPACK}, layout, base, position, bytes);
}
