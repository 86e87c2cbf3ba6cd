/* Random datatypes, each with its type map spelt out entry by entry, as the standard defines it. */
#pragma once

#include "support/expect.h"

#include <mpi.h>

enum { MODEL_BLOCKS = 12, MODEL_ARGUMENTS = 48 };

struct basic {
    MPI_Datatype handle;
    int size, alignment;
};

struct entry {
    const struct basic *basic;
    int64_t offset;
};

/* Where a decoding call reports an argument depends on its role. */
enum role { ROLE_INT, ROLE_COUNT, ROLE_ADDRESS };

struct model {
    int combiner;
    bool large;
    MPI_Datatype named;

    /* The constructor's arguments, in order, and its datatypes. */
    int argument_count, child_count;
    int64_t arguments[MODEL_ARGUMENTS];
    enum role roles[MODEL_ARGUMENTS];
    struct model *children[MODEL_BLOCKS];

    int64_t entry_count;
    struct entry *entries;
    bool has_markers;
    int64_t size, lb, ub, true_lb, true_ub;
};

struct model *model_random(uint64_t *state, int depth);
void model_free(struct model *model);

/* Memory that holds `count` elements and no byte more. */
struct region {
    char *memory, *base;
    int64_t bytes;
};

/* Filled with random bytes. The caller frees `memory`. */
struct region region_make(const struct model *model, int count, uint64_t *state);

/* The caller frees the result. */
char *model_pack(const struct model *model, int count, const char *base);

/* A copy of `region`, with the packed elements written over it. */
struct region region_after_unpack(struct region region, const struct model *model, int count,
                                  const char *packed);

/* In model_build.c: makes the datatype through MPI. type_discard frees it unless it is named. */
MPI_Datatype model_build(const struct model *model);
void type_discard(const struct model *model, MPI_Datatype type);
