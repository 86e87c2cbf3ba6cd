/* What slowed a job down, in plain words. docs/profiling.md gives the rules. */
#pragma once

#include "mpiexec/profile/summary.h"

#include <stdio.h>

enum { MOST_FINDINGS = 6 };

struct profile_finding {
    const char *kind, *title, *advice;
    int rank;      /* the one to look at first, or -1 */
    int64_t stake; /* by how much the run could be shorter, roughly */
    char evidence[KIB];
};

struct profile_findings {
    int count;
    struct profile_finding list[MOST_FINDINGS]; /* by falling stake */
};

/* Takes a summary for each rank that has one, and reorders them. */
struct profile_findings findings_judge(struct summary *summaries, int count);

/* As a list. */
void findings_write_json(FILE *file, const struct profile_findings *findings);
