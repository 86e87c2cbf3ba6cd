/* Buffers in GPU memory. Such a buffer's datatype is replaced by a device datatype: a copy that
 * never counts as dense. So all code that moves data takes its way for gaps, which leads to the
 * functions of buffer.h, and host buffers pay nothing. A device datatype only says that an address
 * must be looked up: it also works on host memory. */
#pragma once

#include "data/buffer.h"
#include "device/blocks.h"

static inline bool buffer_has_device_type(const struct buffer *buffer) {
    return buffer->type->original;
}

static inline struct datatype *datatype_original(struct datatype *type) {
    return type->original ?: type;
}

/* It lasts until the program frees the type, unless it is retained. */
int datatype_for_device(struct datatype *type, struct datatype **device_type);

/* Bytes that may be in GPU memory. */
struct buffer buffer_of_gpu_bytes(const void *base, int64_t bytes);

/* Gives the buffer its device datatype if it is in GPU memory. `name` is for messages. */
int buffer_locate(const char *name, struct buffer *buffer);

/* Whose memory the buffer is in; NULL for the host's. */
struct gpu *buffer_gpu(const struct buffer *buffer);

/* Starts to move part of the packed form of a buffer in `gpu`'s memory, to or from memory that
 * `gpu` can reach. The type must last until that is done. */
void device_type_start_move(struct gpu *gpu, CUstream stream, enum move_direction direction,
                            const struct buffer *buffer, int64_t position, void *packed,
                            int64_t bytes);
