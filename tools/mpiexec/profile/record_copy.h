/* A rank's record (tool/profile/record.h), read from node memory. */
#pragma once

#include "tool/profile/record.h"

/* Whose record it is, and where it lies. */
struct profile_origin {
    int rank, rank_count;
    const char *host;
    double cores; /* how many the job may use there */
    int64_t now;  /* when the process ended, at the latest */
    int file;
    int64_t offset;
};

/* A program may have scribbled on its record. In the copy each text ends, each number that refers
 * to a row, site or place is in range, and the calls that never returned are counted. NULL if the
 * record cannot be read. */
struct profile_record *record_copy(const struct profile_origin *origin);
void record_free(struct profile_record *record, const struct profile_origin *origin);

static inline int64_t time_between(int64_t from, int64_t to) {
    return from > 0 && from < to ? to - from : 0;
}

static inline const struct profile_row *record_row_of(const struct profile_record *record,
                                                      const struct profile_site *site) {
    return &record->rows[site->row - 1];
}

/* That of the call that made a wait's requests, or else the site itself. */
static inline const struct profile_site *record_origin_of(const struct profile_record *record,
                                                          const struct profile_site *site) {
    return site->origin ? &record->sites[site->origin - 1] : site;
}

/* As source_line_of gives it. */
const char *record_place_of(const struct profile_record *record, const struct profile_site *site);
