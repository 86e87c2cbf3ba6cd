/* What the ranks are doing, for a person to read. Ranks in one state share a line. */
#pragma once

#include "mpiexec/diagnosis/rank_snapshot.h"

enum report_style {
    REPORT_DEADLOCK,  /* with a cycle of ranks that wait for each other */
    REPORT_STATUS,    /* with times and queues */
    REPORT_EACH_RANK, /* the same, and leaves nothing out to fit a screen */
};

/* From encoded snapshots, which have been checked. The caller frees the text. */
char *report_make(struct bytes snapshots, int rank_count, enum report_style style);
