#include "data/buffer.h"

#include "base/copy.h"
#include "data/gpu/on_gpu.h"

enum { COPY_CHUNK = 8 * KIB };

void buffer_pack(const struct buffer *from, int64_t position, void *packed, int64_t bytes) {
    if (bytes == 0) return;
    if (buffer_is_dense(from))
        copy_bytes(packed, buffer_start(from) + position, bytes);
    else if (unlikely(buffer_has_device_type(from)))
        on_gpu_move(MOVE_PACK, from, position, packed, bytes);
    else
        layout_copy(MOVE_PACK, &from->type->periodic, from->base, position, packed, bytes);
}

void buffer_unpack(const struct buffer *to, int64_t position, const void *packed, int64_t bytes) {
    if (bytes == 0) return;
    if (buffer_is_dense(to))
        copy_bytes(buffer_start(to) + position, packed, bytes);
    else if (unlikely(buffer_has_device_type(to)))
        on_gpu_move(MOVE_UNPACK, to, position, (void *)packed, bytes);
    else
        layout_copy(MOVE_UNPACK, &to->type->periodic, to->base, position, (void *)packed, bytes);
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
    else if (buffer_has_device_type(to) || buffer_has_device_type(from))
        on_gpu_copy(to, from, bytes);
    else
        copy_through_chunks(to, from, bytes);
}
