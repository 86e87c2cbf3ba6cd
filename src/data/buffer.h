/* A buffer is what a call sends or receives: `count` elements of a datatype. Its packed form is
 * the elements' data with the gaps left out. A position in the packed form is all the state that
 * packing needs, so a transfer can stop and resume at any byte. */
#pragma once

#include "data/datatype.h"

#include <mpi.h>

struct buffer {
    void *base;
    int64_t count;
    struct datatype *type;
};

static inline struct buffer buffer_of_bytes(const void *base, int64_t bytes) {
    return (struct buffer){(void *)base, bytes, datatype_predefined(MPI_BYTE)};
}

static inline int64_t buffer_bytes(const struct buffer *buffer) {
    return buffer->count * buffer->type->size;
}

/* Whether the buffer is its own packed form, which then begins at buffer_start. */
static inline bool buffer_is_dense(const struct buffer *buffer) { return buffer->type->dense; }

static inline char *buffer_start(const struct buffer *buffer) {
    return address_add(buffer->base, buffer->type->true_lb);
}

/* Both move `bytes` bytes of the packed form, from `position` on. */
void buffer_pack(const struct buffer *from, int64_t position, void *packed, int64_t bytes);
void buffer_unpack(const struct buffer *to, int64_t position, const void *packed, int64_t bytes);

/* Copies the first `bytes` bytes of one buffer's packed form to the other's. */
void buffer_copy(const struct buffer *to, const struct buffer *from, int64_t bytes);
