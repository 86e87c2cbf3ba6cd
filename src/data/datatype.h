/* Datatype objects. */
#pragma once

#include "base/attribute.h"
#include "base/object.h"

struct datatype {
    struct object object;
    int64_t size;   /* bytes of data in one element */
    int64_t extent; /* from one element to the next; may be negative */
    int64_t true_lb;
    bool committed;
    /* Any number of elements is one run of bytes, in type-map order, starting at true_lb. */
    bool dense;
    int64_t lb, true_extent;
    struct attributes attributes;
};

/* The object behind a predefined handle such as MPI_INT. */
static inline struct datatype *datatype_predefined(const void *constant) {
    return handle_slot((handle_t)constant)->object;
}

/* The type's name, or "a derived datatype": for messages. */
const char *datatype_label(const struct datatype *type);
