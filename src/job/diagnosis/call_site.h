/* Which MPI call this thread is in, and who made it. The stack tells, so calls record nothing.
 * tools/mpiexec/diagnosis/source_lines.h puts a site into words. */
#pragma once

#include "base/basics.h"

/* A place in a script, a program or a library. The texts are empty where they are not known. */
struct call_frame {
    char file[256];
    char function[60]; /* only if a library exports it */
    int32_t line;      /* in a script; otherwise 0 */
    uint64_t address;  /* within a program or library */
};

/* It holds no pointers, so another process of the host can read a copy. */
struct call_site {
    char call[44];
    int32_t number;            /* counts this process's sites from 1; 0 if nothing is known */
    struct call_frame caller;  /* the first outside MPI, its bindings and its tools */
    struct call_frame program; /* if that is a library's, the nearest in the user's own program */
};

/* Never NULL, and lasts for ever: the calls from one place all get the same pointer. It is cheap
 * enough for every call, once a place has been seen. Any thread may ask, with any locks held. */
const struct call_site *call_site_here(void);
