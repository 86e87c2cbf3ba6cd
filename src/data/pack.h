/* MPI_Pack and its kin. A packed buffer is plain bytes, with no header. */
#pragma once

#include "data/buffer.h"

enum representation { REPRESENTATION_NATIVE, REPRESENTATION_EXTERNAL32 };

int representation_find(const char *datarep, enum representation *representation);

int pack_size(enum representation representation, int64_t count, const struct datatype *type,
              int64_t *bytes);

/* Both advance `position`, within the `size` bytes at `packed`. */
int pack_append(enum representation representation, const struct buffer *from, void *packed,
                int64_t size, int64_t *position);
int pack_extract(enum representation representation, const struct buffer *to, const void *packed,
                 int64_t size, int64_t *position);
