/* Timing one collective under one rule. A job reads its rules as it starts, so each trial is a job.
 */
#pragma once

#include "coll/call.h"

enum { TRIAL_SIZE_LIMIT = 10 };

struct trial {
    enum coll_kind kind;
    int ranks;
    int microseconds; /* to spend on each size */
    int size_count;
    int64_t sizes[TRIAL_SIZE_LIMIT];
};

/* Gives the microseconds that a call takes at each size, with `rule` before the built-in ones.
 * Exits if the job fails. */
void trial_run(const struct trial *trial, const char *rule, double *times);
