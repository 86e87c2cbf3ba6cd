#include "data/buffer.h"

#include "data/strided.h"

/* An array of small structs is copied a field at a time, in tiles that stay in the L1 cache. */
enum { TILE_MIN_BLOCKS = 4, TILE_BLOCKS = 64, TILE_MAX_BLOCK_BYTES = 256 };

enum { COPY_CHUNK = 8 * KIB };

/* The packed side of a transfer, which the functions below advance. */
struct cursor {
    char *packed;
    bool unpacking;
};

static void move_range(struct cursor *cursor, const struct layout *layout, char *base,
                       int64_t position, int64_t bytes);

static ALWAYS_INLINE void move_run(struct cursor *cursor, char *memory, int64_t bytes) {
    char *packed = cursor->packed;
    cursor->packed += bytes;
    copy_run(cursor->unpacking ? memory : packed, cursor->unpacking ? packed : memory, bytes);
}

/* Takes a copy described as packing, and turns it round if need be. */
static void move_strided(bool unpacking, struct strided copy) {
    struct strided back = {(char *)copy.from, copy.to,    copy.from_stride,
                           copy.to_stride,    copy.count, copy.block};
    strided_copy(unpacking ? &back : &copy);
}

/* The part that holds a position of the block's packed form. */
static int64_t list_find(const struct layout_list *list, int64_t position) {
    int64_t low = 0, high = position ? list->length : 1;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(list->positions[middle] <= position ? &low : &high) = middle;
    }
    return low;
}

/* Moves the whole runs from `index` on that end by `end`. Returns the next run's index. */
static ALWAYS_INLINE int64_t move_whole_runs(struct cursor cursor, const struct layout_list *list,
                                             char *start, int64_t index, int64_t end) {
    const int64_t *offsets = list->offsets, *positions = list->positions, length = list->length;
    for (; index < length && positions[index + 1] <= end; index++)
        move_run(&cursor, start + offsets[index], positions[index + 1] - positions[index]);
    return index;
}

/* Moves some or all of the block whose first byte is at `start`. */
static void move_in_block(struct cursor *cursor, const struct layout_list *list, char *start,
                          int64_t position, int64_t bytes) {
    if (!list) return move_run(cursor, start + position, bytes);
    int64_t end = position + bytes;
    for (int64_t index = list_find(list, position); position < end;) {
        int64_t skip = position - list->positions[index];
        int64_t taken = min64(end, list->positions[index + 1]) - position;
        if (list->parts)
            move_range(cursor, &list->parts[index], start + list->offsets[index], skip, taken);
        else
            move_run(cursor, start + list->offsets[index] + skip, taken);
        position += taken;
        index++;
        if (list->parts || position == end) continue;
        index =
            cursor->unpacking
                ? move_whole_runs((struct cursor){cursor->packed, true}, list, start, index, end)
                : move_whole_runs((struct cursor){cursor->packed, false}, list, start, index, end);
        cursor->packed += list->positions[index] - position;
        position = list->positions[index];
    }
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

static NOINLINE void move_runs(struct cursor *cursor, const struct layout *layout, char *start,
                               int64_t count) {
    move_strided(cursor->unpacking, (struct strided){cursor->packed, start, layout->block,
                                                     layout->stride, count, layout->block});
    cursor->packed += count * layout->block;
}

static void move_blocks(struct cursor *cursor, const struct layout *layout, char *start,
                        int64_t count) {
    if (!layout->list && count > 1)
        move_runs(cursor, layout, start, count);
    else if (count >= TILE_MIN_BLOCKS && !layout->list->parts &&
             layout->block <= TILE_MAX_BLOCK_BYTES)
        move_tiles(cursor, layout, start, count);
    else
        for (int64_t i = 0; i < count; i++)
            move_in_block(cursor, layout->list, start + i * layout->stride, 0, layout->block);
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

void buffer_pack(const struct buffer *from, int64_t position, void *packed, int64_t bytes) {
    if (bytes == 0) return;
    if (buffer_is_dense(from))
        memcpy(packed, buffer_start(from) + position, bytes);
    else
        move_range(&(struct cursor){packed, false}, &from->type->periodic, from->base, position,
                   bytes);
}

void buffer_unpack(const struct buffer *to, int64_t position, const void *packed, int64_t bytes) {
    if (bytes == 0) return;
    if (buffer_is_dense(to))
        memcpy(buffer_start(to) + position, packed, bytes);
    else
        move_range(&(struct cursor){(char *)packed, true}, &to->type->periodic, to->base, position,
                   bytes);
}

static NOINLINE void copy_through_chunks(const struct buffer *to, const struct buffer *from,
                                         int64_t bytes) {
    _Alignas(CACHE_LINE) char chunk[COPY_CHUNK];
    for (int64_t position = 0; position < bytes; position += COPY_CHUNK) {
        buffer_pack(from, position, chunk, min64(COPY_CHUNK, bytes - position));
        buffer_unpack(to, position, chunk, min64(COPY_CHUNK, bytes - position));
    }
}

void buffer_copy(const struct buffer *to, const struct buffer *from, int64_t bytes) {
    if (buffer_is_dense(to))
        buffer_pack(from, 0, buffer_start(to), bytes);
    else if (buffer_is_dense(from))
        buffer_unpack(to, 0, buffer_start(from), bytes);
    else
        copy_through_chunks(to, from, bytes);
}
