/* One process's part of a profile, in the JSON that docs/profiling.md describes. */
#pragma once

#include "tool/profile_record.h"

struct profile_origin {
    int rank, rank_count;
    const char *host;
    int64_t now; /* when the process ended, at the latest */
};

/* A new string. A program may have scribbled on its record, so this trusts no index or text. */
char *profile_text_of(struct profile_record *record, struct profile_origin origin);
