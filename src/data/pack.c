#include "data/pack.h"

#include "base/error.h"
#include "data/external32.h"
#include "data/gpu/device_type.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

int representation_find(const char *datarep, enum representation *representation) {
    if (!datarep) return error_new(MPI_ERR_ARG, "datarep is NULL");
    if (strcmp(datarep, "external32") != 0)
        return error_new(MPI_ERR_UNSUPPORTED_DATAREP,
                         "datarep is \"%s\", but must be \"external32\"", datarep);
    *representation = REPRESENTATION_EXTERNAL32;
    return MPI_SUCCESS;
}

int pack_size(enum representation representation, int64_t count, const struct datatype *type,
              int64_t *bytes) {
    int64_t size = representation == REPRESENTATION_NATIVE ? type->size : type->external_size;
    if (!__builtin_mul_overflow(count, size, bytes)) return MPI_SUCCESS;
    return error_new(MPI_ERR_COUNT, "%" PRId64 " elements of %s are more than 2^63 bytes", count,
                     datatype_label(type));
}

/* `side` is "in" or "out", with which the arguments' names begin. */
static int check_room(const char *side, const void *packed, int64_t size, int64_t position,
                      int64_t bytes) {
    if (position < 0 || position > size)
        return error_new(MPI_ERR_ARG,
                         "position is %" PRId64 ", but must be from 0 to %ssize, which is %" PRId64,
                         position, side, size);
    if (bytes > size - position)
        return error_new(MPI_ERR_TRUNCATE,
                         "the data takes %" PRId64 " bytes from position %" PRId64
                         ", but %ssize is %" PRId64,
                         bytes, position, side, size);
    if (bytes > 0 && !packed) return error_new(MPI_ERR_BUFFER, "%sbuf is NULL", side);
    return MPI_SUCCESS;
}

static int convert(enum move_direction direction, const struct buffer *buffer, void *external) {
    return direction == MOVE_PACK ? external32_pack(buffer, external)
                                  : external32_unpack(buffer, external, buffer_bytes(buffer));
}

static int convert_on_host(enum move_direction direction, const struct buffer *buffer,
                           const struct buffer *external) {
    char *copy = malloc((size_t)external->count);
    if (!copy) return error_no_memory("converting GPU memory");
    if (direction == MOVE_UNPACK) buffer_pack(external, 0, copy, external->count);
    int error = convert(direction, buffer, copy);
    if (!error && direction == MOVE_PACK) buffer_unpack(external, 0, copy, external->count);
    free(copy);
    return error;
}

static ALWAYS_INLINE int move(enum representation representation, enum move_direction direction,
                              const struct buffer *buffer, const void *packed, int64_t size,
                              int64_t *position) {
    bool packs = direction == MOVE_PACK;
    int64_t bytes;
    int error = pack_size(representation, buffer->count, buffer->type, &bytes)
                    ?: check_room(packs ? "out" : "in", packed, size, *position, bytes);
    if (error) return error;
    struct buffer part = buffer_of_bytes(address_add(packed, *position), bytes);
    if (unlikely(driver_may_be_loaded())) error = buffer_locate(packs ? "outbuf" : "inbuf", &part);
    if (error) return error;
    if (representation == REPRESENTATION_NATIVE)
        buffer_copy(packs ? &part : buffer, packs ? buffer : &part, bytes);
    else if (buffer_has_device_type(&part))
        error = convert_on_host(direction, buffer, &part);
    else
        error = convert(direction, buffer, part.base);
    if (!error) *position += bytes;
    return error;
}

int pack_append(enum representation representation, const struct buffer *from, void *packed,
                int64_t size, int64_t *position) {
    return move(representation, MOVE_PACK, from, packed, size, position);
}

int pack_extract(enum representation representation, const struct buffer *to, const void *packed,
                 int64_t size, int64_t *position) {
    return move(representation, MOVE_UNPACK, to, packed, size, position);
}
