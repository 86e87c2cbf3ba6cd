/* mpiexec's command line. */
#pragma once

#include "base/basics.h"

enum binding {
    BIND_DEFAULT,
    BIND_NONE,
    BIND_HWTHREAD,
    BIND_CORE,
    BIND_L3CACHE,
    BIND_NUMA,
    BIND_PACKAGE,
};

/* NAME=value strings. Of two with one name, the later counts. */
struct variables {
    char **entries;
    int count;
};

/* One of the colon-separated programs. */
struct app {
    char **arguments; /* ends with NULL */
    char *path;       /* of the program, once found */
    const char *directory;
    struct variables variables;
    int rank_count;
};

extern struct options {
    struct app *apps;
    int app_count, rank_count;
    struct variables variables; /* for every app */
    enum binding binding;
    bool tag_output;
    double timeout; /* in seconds; 0 for none */
} options;

/* Fills in `options`, or exits with help or an error. */
void options_parse(int argc, char **argv);

int options_app_of(int rank);
