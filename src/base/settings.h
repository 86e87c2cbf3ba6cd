/* The TUTTI_* environment variables. settings.c holds their names, defaults and meanings. */
#pragma once

#include "base/basics.h"

extern struct settings {
    int64_t eager_limit;
    int64_t unexpected_limit;
    int64_t progress_thread;
    int64_t vector; /* an enum vector_level, as an upper bound */
    const char *pretend_hosts;
    const char *collectives, *tuning;
    int64_t reduce_by_rank;
} settings;

/* Reads the environment. A value that cannot be used is an error. */
int settings_load(void);

/* Warns of each TUTTI_* variable that is no setting, and names the nearest one that is. */
void settings_report_unknown(void);

/* Reads a size such as "4096", "64K" or "1.5 GiB". */
bool settings_parse_bytes(const char *text, int64_t *bytes);
