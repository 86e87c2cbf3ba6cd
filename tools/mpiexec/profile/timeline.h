/* One process's part of a trace, and its form between agents. */
#pragma once

#include "mpiexec/agents/message.h"
#include "mpiexec/profile/record_copy.h"

struct timeline {
    int rank;
    int round; /* how many processes of its rank came before it */
    char *host;
    int64_t epoch, began, ended; /* as in the record */
    bool is_cut;                 /* later events found no room */
    struct trace_event *events;
    int event_count;
    char **labels; /* by site, from 1: members of a JSON object, which name the call */
    int label_count;
};

/* `capacity` is how many events the record has room for. */
void timeline_encode(const struct profile_record *record, const struct profile_origin *origin,
                     int capacity, struct bytes *bytes);

/* Leaves the rank and round to the caller, and no event that is out of range. Free it even if the
 * reader has failed. */
struct timeline timeline_decode(struct reader *reader, int rank_count);
void timeline_free(struct timeline *timeline);
