/* The job that mpiexec would start here, as the choice of algorithms sees it. */
#pragma once

#include "coll/selection/select.h"

#include <stdio.h>

struct job_shape {
    struct placement *placement; /* the caller frees it */
    bool is_crowded;
    bool is_imagined; /* each host is another machine like this one */
};

/* Loads the settings. With 0 ranks, there are as many as mpiexec would start. With 0 hosts, the job
 * is on this machine; otherwise its ranks are spread evenly over that many, in order. */
struct job_shape shape_create(int ranks, int hosts);

/* What a call on MPI_COMM_WORLD asks. `order` counts only for reductions. */
struct question shape_question(const struct job_shape *shape, enum coll_kind kind, int64_t bytes,
                               enum order order);

/* The order of a floating-point sum. */
enum order shape_float_order(void);

/* Where the ranks of the first host would be bound. The caller frees the result. */
struct place *shape_places(const struct job_shape *shape);

/* Prints such as "8 ranks on 2 hosts (4 per host)". */
void shape_print(const struct job_shape *shape, FILE *file);
