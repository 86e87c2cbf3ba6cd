/* The few figures of a rank that findings are judged by. It holds no pointers. */
#pragma once

#include "mpiexec/profile/record_copy.h"

struct summary {
    int64_t began; /* by CLOCK_REALTIME */
    int64_t time, running, queued, computing, blocked;
    int64_t losses[LOSS_COUNT];
    int64_t small_count; /* of its messages, accesses and collective calls */
    double cores;        /* that the job may use on its host */
    cpu_set_t cpus;
    int32_t rank;
    int32_t latest_sender; /* the rank whose messages it has waited for longest, or -1 */
    char host[256];
    char sites[LOSS_COUNT][320]; /* in words, the call with most of each loss */
};

struct summary summary_of(const struct profile_record *record, const struct profile_origin *origin);

/* Adds a process of the rank, whose script may run several. `sum` starts zeroed. */
void summary_add(struct summary *sum, struct summary next);
