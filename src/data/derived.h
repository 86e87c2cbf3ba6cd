/* The last step of every datatype constructor. */
#pragma once

#include "data/shape.h"
#include "data/type_contents.h"

/* Both consume the shape and the contents, which may be NULL for want of memory. */

/* A type whose signature is some number of copies of `old`'s. */
int derived_create(struct shape shape, struct type_contents *contents, struct datatype *old,
                   struct datatype **type);

int derived_create_struct(struct shape shape, struct type_contents *contents, int64_t count,
                          struct integers blocklengths, struct datatype *const *members,
                          struct datatype **type);
