/* Attribute keys, and the values that programs cache on communicators and datatypes. */
#pragma once

#include "base/object.h"

struct attribute;

struct attributes {
    struct attribute *latest;
};

/* Runs the copy callbacks, as the dup calls do. `owner` is the object that holds `from`. */
int attributes_copy(struct attributes *to, const struct attributes *from, struct object *owner);

/* Runs the delete callbacks, latest first. Stops at the first that fails. */
int attributes_clear(struct attributes *attributes, struct object *owner);
