/* The named predefined datatypes, and the making of pair types. */
#pragma once

#include "data/datatype.h"

/* A value and an index, laid out as in a C struct, with room for all that describes them. */
struct pair {
    struct datatype type;
    struct member members[2];
    struct layout_list list;
    int64_t offsets[2], positions[3];
};

/* Leaves the pair without a name or a handle. */
void pair_init(struct pair *pair, struct datatype *value, struct datatype *index);

static inline bool is_pair_of(const struct datatype *type, const struct datatype *value,
                              const struct datatype *index) {
    return type->format == FORMAT_PAIR && type->members[0].type == value &&
           type->members[1].type == index;
}

/* The named pair type with these members, or NULL. */
struct datatype *pair_find_named(const struct datatype *value, const struct datatype *index);
