/* mpiexec's command line. */
#pragma once

#include "mpiexec/plan/allocation.h"

/* The patterns are those of stdio/pattern.h, or NULL. */
struct routing {
    const char *files[2]; /* for stdout and stderr */
    bool copies;          /* what goes to a file is shown too */
    bool joins_errors;    /* stderr goes where stdout does */
    bool has_timestamps;
    const char *prefix;
};

extern struct options {
    struct plan plan;
    struct allocation allocation;
    const struct host **host_of; /* by rank; NULL if all are on this host */
    struct words exported;       /* the names of variables that are to travel in any case */
    struct routing routing;
    const char *remote_shell; /* in place of TUTTI_RSH; "" for ssh in any case; or NULL */
    bool is_dry_run;
    double timeout; /* in seconds; 0 for none */
} options;

/* Fills in `options`, or exits with help or an error. */
void options_parse(int argc, char **argv);

static inline const char *options_host_name(int rank) {
    return options.host_of ? options.host_of[rank]->name : hosts_own_name();
}
