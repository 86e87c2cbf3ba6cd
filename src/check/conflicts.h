/* One-sided accesses to one target that nothing orders, and the conflicts among them. */
#pragma once

#include "check/runs.h"
#include "job/diagnosis/call_site.h"

/* A fetch is an accumulate with MPI_NO_OP. Only those that read are complete at the target as soon
 * as they are at the origin. */
enum access_kind {
    ACCESS_PUT,
    ACCESS_ACCUMULATE,
    ACCESS_GET,
    ACCESS_FETCH,
    ACCESS_FETCH_AND_UPDATE,
    ACCESS_KIND_COUNT
};

/* Starts as all zero. */
struct access_log {
    struct logged_access *all;
    int64_t count;
};

/* `remote` is based at its byte offset in the window. Past MOST_RUNS, the log takes no more. */
void access_log_add(struct access_log *log, enum access_kind kind, const struct buffer *remote,
                    int64_t bytes, const struct call_site *site);

/* Reports conflicts, and then forgets the accesses: all, or just those that read. */
void access_log_close(struct access_log *log, int target, bool only_reads);

/* Empties the log into a message, which the caller frees. */
void *access_log_pack(struct access_log *log, int64_t *bytes);

/* Adds those of a message, which must last until the log is closed. */
void access_log_unpack(struct access_log *log, const void *message, int64_t bytes);
