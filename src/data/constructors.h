/* The datatype constructors. `large` says that the program called the _c form. */
#pragma once

#include "data/datatype.h"

int datatype_dup(struct datatype *old, struct datatype **type);
int datatype_contiguous(int64_t count, struct datatype *old, bool large, struct datatype **type);
int datatype_resized(struct datatype *old, int64_t lb, int64_t extent, bool large,
                     struct datatype **type);

/* MPI_COMBINER_VECTOR or MPI_COMBINER_HVECTOR. */
int datatype_vector(int combiner, int64_t count, int64_t blocklength, int64_t stride,
                    struct datatype *old, bool large, struct datatype **type);

struct blocks {
    int64_t count;
    struct integers lengths; /* a single length for the _BLOCK combiners */
    struct integers displacements;
};

/* MPI_COMBINER_INDEXED or MPI_COMBINER_HINDEXED, or either's _BLOCK form. */
int datatype_indexed(int combiner, struct blocks blocks, struct datatype *old, bool large,
                     struct datatype **type);
int datatype_struct(struct blocks blocks, struct datatype *const *members, bool large,
                    struct datatype **type);

struct subarray {
    int ndims, order;
    struct integers sizes, subsizes, starts;
};

struct darray {
    int size, rank, ndims, order;
    struct integers gsizes;
    const int *distribs, *dargs, *psizes;
};

int datatype_subarray(const struct subarray *array, struct datatype *old, bool large,
                      struct datatype **type);
/* MPI_DISTRIBUTE_DFLT_DARG, in the ABI of the program. */
extern int darray_default_darg;

int datatype_darray(const struct darray *array, struct datatype *old, bool large,
                    struct datatype **type);
