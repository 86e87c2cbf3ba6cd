/* Which MPI call this thread is in, and who made it. The stack tells, so calls record nothing. */
#pragma once

#include "base/basics.h"

/* The texts are empty where they are not known. */
struct call_site {
    char call[48];
    char file[256];   /* the program or library that made the call */
    uint64_t address; /* within that file */
};

void call_site_find(struct call_site *site);
