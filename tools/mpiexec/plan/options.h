/* mpiexec's command line. */
#pragma once

#include "mpiexec/plan/plan.h"

extern struct options {
    struct plan plan;
    const char **host_of;  /* by rank; NULL if all are on this host */
    struct words exported; /* the names of variables that are to travel in any case */
    bool tag_output;
    double timeout; /* in seconds; 0 for none */
} options;

/* Fills in `options`, or exits with help or an error. */
void options_parse(int argc, char **argv);
