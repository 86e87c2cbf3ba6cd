#include "rma/piece.h"

#include "device/gpu.h"

/* These return false once the piece is full. */
static bool add_range(struct piece *piece, const struct layout *layout, char *base,
                      int64_t position, int64_t bytes);

static bool add_run(struct piece *piece, char *start, int64_t bytes) {
    if (piece->run_count == PIECE_RUNS) return false;
    piece->runs[piece->run_count++] = (struct iovec){start, (size_t)bytes};
    piece->bytes += bytes;
    return true;
}

static bool add_parts(struct piece *piece, const struct layout_list *list, char *start,
                      int64_t position, int64_t bytes) {
    int64_t end = position + bytes;
    for (int64_t index = layout_list_find(list, position); position < end; index++) {
        int64_t skip = position - list->positions[index];
        int64_t taken = min64(end, list->positions[index + 1]) - position;
        char *part = address_add(start, list->offsets[index]);
        if (!(list->parts ? add_range(piece, &list->parts[index], part, skip, taken)
                          : add_run(piece, address_add(part, skip), taken)))
            return false;
        position += taken;
    }
    return true;
}

static bool add_range(struct piece *piece, const struct layout *layout, char *base,
                      int64_t position, int64_t bytes) {
    int64_t skip = position % layout->block;
    for (int64_t index = position / layout->block; bytes > 0; index++, skip = 0) {
        char *start = address_add(base, layout->offset + index * layout->stride);
        int64_t taken = min64(bytes, layout->block - skip);
        if (!(layout->list ? add_parts(piece, layout->list, start, skip, taken)
                           : add_run(piece, address_add(start, skip), taken)))
            return false;
        bytes -= taken;
    }
    return true;
}

static void shorten(struct piece *piece, size_t excess) {
    piece->bytes -= (int64_t)excess;
    while (excess >= piece->runs[piece->run_count - 1].iov_len)
        excess -= piece->runs[--piece->run_count].iov_len;
    piece->runs[piece->run_count - 1].iov_len -= excess;
}

void piece_cut(struct piece *piece, const struct buffer *buffer, int64_t position, int64_t bytes,
               int64_t unit) {
    piece->bytes = piece->run_count = 0;
    if (buffer_is_dense(buffer))
        add_run(piece, address_add(buffer_start(buffer), position), bytes);
    else
        add_range(piece, &buffer->type->periodic, buffer->base, position, bytes);
    if (unit > 1) shorten(piece, (size_t)(piece->bytes % unit));
}

const struct iovec *piece_find_stray(const struct piece *piece, const struct target *target) {
    for (int i = 0; i < piece->run_count; i++)
        if (!target_exposes(target, span_of_run(piece->runs[i]))) return &piece->runs[i];
    return NULL;
}

bool piece_copy(const struct piece *piece, const struct target *target, struct link *link,
                enum cma_direction direction, void *packed) {
    if (link)
        return cma_copy(link, direction, (struct iovec){packed, (size_t)piece->bytes}, piece->runs,
                        piece->run_count);
    char *next = packed;
    for (int i = 0; i < piece->run_count; i++) {
        struct span run = span_of_run(piece->runs[i]);
        char *memory = target_memory(target, run.address);
        char *to = direction == CMA_WRITE ? memory : next,
             *from = direction == CMA_WRITE ? next : memory;
        if (unlikely(target->is_on_gpu))
            gpu_copy(to, from, run.bytes);
        else
            copy_bytes(to, from, run.bytes);
        next += run.bytes;
    }
    return true;
}
