/* What UCC carries for one run: a copy of the data, behind a guard. UCC checks nothing, so it is
 * the guard that shows whether another host's call differed or had failed. And since the program's
 * buffers stay with Tutti, a run can be given up. */
#pragma once

#include "coll/node/team.h"
#include "coll/offload/library.h"

/* The second word is the complement of the first, so even MPI_MAX and MPI_BOR tell on all hosts
 * that one host's differed. */
struct guard {
    uint64_t words[2];
};

struct parcel {
    struct list link;
    struct team_run *run;
    struct library_call call;
    void *request;
    int64_t bytes; /* of the program's data */
    struct guard expected, guard;
    uint64_t data[];
};

/* For member `me` of `size`. Gives NULL for want of memory. Free the result with free(). */
struct parcel *parcel_pack(struct team_run *run, int me, int size);

/* Once UCC is done with it. */
int parcel_unpack(const struct parcel *parcel);
