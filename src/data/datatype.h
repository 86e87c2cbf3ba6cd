/* Datatype objects. */
#pragma once

#include "base/attribute.h"
#include "base/object.h"
#include "data/layout.h"

/* How a predefined type's values are stored. Types that agree in this share their kernels. */
enum format {
    FORMAT_NONE, /* characters, and derived types */
    FORMAT_BYTE,
    FORMAT_INT8,
    FORMAT_INT16,
    FORMAT_INT32,
    FORMAT_INT64,
    FORMAT_INT128,
    FORMAT_UINT8,
    FORMAT_UINT16,
    FORMAT_UINT32,
    FORMAT_UINT64,
    FORMAT_LOGICAL8,
    FORMAT_LOGICAL16,
    FORMAT_LOGICAL32,
    FORMAT_LOGICAL64,
    FORMAT_LOGICAL128,
    FORMAT_HALF,
    FORMAT_BFLOAT,
    FORMAT_FLOAT,
    FORMAT_DOUBLE,
    FORMAT_EXTENDED, /* long double */
    FORMAT_QUAD,
    FORMAT_COMPLEX_HALF,
    FORMAT_COMPLEX_FLOAT,
    FORMAT_COMPLEX_DOUBLE,
    FORMAT_COMPLEX_EXTENDED,
    FORMAT_COMPLEX_QUAD,
    FORMAT_PAIR, /* a value and an index, which are the type's two members */
    FORMAT_COUNT,
};

static inline bool format_is_signed(enum format format) {
    return format >= FORMAT_INT8 && format <= FORMAT_INT128;
}

static inline bool format_is_integer(enum format format) {
    return format >= FORMAT_INT8 && format <= FORMAT_UINT64;
}

static inline bool format_is_logical(enum format format) {
    return format >= FORMAT_LOGICAL8 && format <= FORMAT_LOGICAL128;
}

static inline bool format_is_real(enum format format) {
    return format >= FORMAT_HALF && format <= FORMAT_QUAD;
}

static inline bool format_is_complex(enum format format) {
    return format >= FORMAT_COMPLEX_HALF && format <= FORMAT_COMPLEX_QUAD;
}

/* A bound that comes from MPI_Type_create_resized, MPI_LB or MPI_UB, at any depth. */
enum { EXPLICIT_LB = 1, EXPLICIT_UB = 2 };

/* One of the types that a type was made from, and how often it repeats in the signature. */
struct member {
    struct datatype *type;
    int64_t count;
};

struct datatype {
    struct object object;
    int64_t size;   /* bytes of data in one element */
    int64_t extent; /* from one element to the next; may be negative */
    int64_t true_lb;
    bool committed;
    /* Any number of elements is one run of bytes, in type-map order, starting at true_lb. */
    bool dense;
    uint8_t explicit_bounds; /* EXPLICIT_LB and EXPLICIT_UB */
    enum format format;
    /* The one predefined type that the signature repeats, which may be a pair, or else NULL. */
    struct datatype *basic;

    int64_t lb, true_extent;
    int alignment;
    int depth;              /* how many structs nest in it */
    struct layout layout;   /* of one element */
    struct layout periodic; /* the same, as a loop that runs on through the following elements */

    /* The signature. A type without members is one basic element, or is empty. */
    struct member *members;
    int64_t member_count;
    int64_t basic_elements;
    int64_t external_size; /* in external32, which is never the larger */

    struct type_contents
        *contents; /* the constructor's arguments; NULL for a named predefined type */
    const char *standard_name;
    char *given_name;
    int loans; /* how many of its publications are only for callbacks */
    struct attributes attributes;
    struct datatype *device_type,
        *original;         /* see device_type.h; a type has at most one of the two */
    struct datatype *next; /* links unnamed predefined types, or types being destroyed */
};

/* The object behind a predefined handle such as MPI_INT. */
static inline struct datatype *datatype_predefined(const void *constant) {
    return handle_slot((handle_t)constant)->object;
}

/* The type's name, or "a derived datatype": for messages. */
const char *datatype_label(const struct datatype *type);

void datatype_get_name(const struct datatype *type, char *name, int *length);

int datatype_free(struct datatype *type);

/* Keeps the type's handle alive for a callback, even if the program has freed its own. */
int datatype_lend(struct datatype *type);
void datatype_take_back(struct datatype *type);

/* The destructor of derived types. */
void datatype_destroy(struct object *object);
