/* Counting elements in the packed form of a datatype. */
#pragma once

#include "data/datatype.h"

/* The whole elements, or basic elements, in `bytes` bytes; MPI_UNDEFINED if one is cut short. */
int64_t signature_count(const struct datatype *type, int64_t bytes);
int64_t signature_basic_count(const struct datatype *type, int64_t bytes);

/* The bytes in the first `count` basic elements. */
int signature_basic_bytes(const struct datatype *type, int64_t count, int64_t *bytes);

/* Calls `visit` on each run of one basic type in `count` elements, until a call fails. */
typedef int signature_visitor(void *context, const struct datatype *basic, int64_t count);
int signature_walk(const struct datatype *type, int64_t count, signature_visitor *visit,
                   void *context);
