/* A mistake that src/check/ has found, on its way to the user. */
#pragma once

#include "job/diagnosis/call_site.h"

/* One of the calls that are to blame. */
struct finding_call {
    int32_t rank;   /* in the job */
    char what[196]; /* such as "sends 4 MPI_INT to rank 1"; empty if there is no such call */
    struct call_site site;
};

/* Findings with one title and the same places count as equal. */
struct finding {
    char title[196];
    int32_t is_warning; /* so the job does not fail */
    struct finding_call calls[2];
};
