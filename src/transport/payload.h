/* Moving part of a buffer's packed form to and from memory that another process sees. */
#pragma once

#include "base/copy.h"
#include "data/buffer.h"

/* `to` starts a cache line, unless the payload is small. */
static ALWAYS_INLINE void payload_write(struct copy_chooser *chooser, void *to,
                                        const struct buffer *from, int64_t position,
                                        int64_t bytes) {
    if (unlikely(!buffer_is_dense(from)))
        buffer_pack(from, position, to, bytes);
    else if (bytes < COPY_CHOICE_MINIMUM)
        copy_bytes(to, address_add(buffer_start(from), position), bytes);
    else
        copy_for_reader(chooser, to, buffer_start(from) + position, (size_t)bytes);
}

static ALWAYS_INLINE void payload_read(const struct buffer *to, int64_t position, const void *from,
                                       int64_t bytes) {
    if (likely(buffer_is_dense(to)))
        copy_bytes(address_add(buffer_start(to), position), from, bytes);
    else
        buffer_unpack(to, position, from, bytes);
}

/* Before each piece of a transfer that fills the buffer up to `end`. Pages are got a stretch at a
 * time, so that they are still in the cache when they are written. */
static ALWAYS_INLINE void payload_expect(const struct buffer *to, int64_t position, int64_t bytes,
                                         int64_t end) {
    enum { LEAST_BYTES = 128 * KIB, STRETCH = 256 * KIB };
    if (unlikely(end - position >= LEAST_BYTES) && position % STRETCH < bytes &&
        buffer_is_dense(to))
        copy_map_target(buffer_start(to) + position, min64(end - position, max64(STRETCH, bytes)));
}
