/* The arguments that a type was made from, kept for MPI_Type_get_envelope and _get_contents. Its
 * datatype arguments are its members. */
#pragma once

#include "data/datatype.h"

#include <mpi.h>

/* The arrays of MPI_Type_get_contents_c. */
enum section { SECTION_INTEGERS, SECTION_ADDRESSES, SECTION_LARGE_COUNTS, SECTION_COUNT };

struct type_contents {
    int combiner;
    int64_t lengths[SECTION_COUNT];
    int64_t values[]; /* one section after another */
};

struct argument {
    enum section section;
    struct integers values;
    int64_t length;
};

/* An argument that is a single number. */
#define ARGUMENT(section, value)                                                                   \
    { section, {&(int64_t){value}, true}, 1 }

/* A constructor's _c form puts its counts and addresses among the large counts. */
static inline enum section section_of_counts(bool large) {
    return large ? SECTION_LARGE_COUNTS : SECTION_INTEGERS;
}

static inline enum section section_of_addresses(bool large) {
    return large ? SECTION_LARGE_COUNTS : SECTION_ADDRESSES;
}

/* NULL if memory runs out. The caller frees it. */
struct type_contents *type_contents_create(int combiner, const struct argument *arguments,
                                           size_t count);

#define CONTENTS(combiner, ...)                                                                    \
    type_contents_create(combiner, (struct argument[]){__VA_ARGS__},                               \
                         ARRAY_LENGTH(((struct argument[]){__VA_ARGS__})))

struct contents_lengths {
    int64_t integers, addresses, large_counts, datatypes;
};

struct decoded_contents {
    int *integers;
    MPI_Aint *addresses;
    MPI_Count *large_counts;
    MPI_Datatype *datatypes;
};

static inline int datatype_combiner(const struct datatype *type) {
    return type->contents ? type->contents->combiner : MPI_COMBINER_NAMED;
}

struct contents_lengths datatype_contents_lengths(const struct datatype *type);

/* Fails if only the _c forms of the decoding calls can describe the type. */
int datatype_check_decodable(const struct datatype *type);

/* `large` says that the caller is the _c form. */
int datatype_get_contents(const struct datatype *type, bool large, struct contents_lengths room,
                          struct decoded_contents decoded);
