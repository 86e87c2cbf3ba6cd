/* What an agent finds out about one rank, or about one of its waiting threads. */
#pragma once

#include "mpiexec/agents/message.h"

enum activity {
    ACTIVITY_WAITING,
    ACTIVITY_RUNNING,
    ACTIVITY_STOPPED,
    ACTIVITY_UNJOINED,
    ACTIVITY_FINALIZED,
    ACTIVITY_ENDED,
    ACTIVITY_COUNT
};

enum { UNKNOWN = -1 };

struct rank_snapshot {
    int rank;
    enum activity activity;
    int awaited;            /* a rank, or UNKNOWN */
    int tenths_waited;      /* of a second, or UNKNOWN */
    int posted, unexpected; /* the lengths of its queues, or UNKNOWN */
    bool is_full;           /* of unexpected data */
    const char *call, *place, *text, *notes;
};

void snapshot_encode(const struct rank_snapshot *snapshot, struct bytes *bytes);

/* The texts stay in the reader's bytes. */
struct rank_snapshot snapshot_decode(struct reader *reader, int rank_count);
