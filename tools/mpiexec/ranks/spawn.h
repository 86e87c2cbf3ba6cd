/* Starting a rank's process. What goes wrong is a verdict. */
#pragma once

#include "mpiexec/ranks/launch.h"
#include "mpiexec/stdio/pipes.h"

#include <sys/types.h>

/* Notes the limits and signal mask that ranks are to inherit, then raises mpiexec's own limits. */
void spawn_note_inheritance(void);

/* Finds and checks the directory, program and settings of each app that has a rank here. */
bool spawn_prepare(struct launch *launch);

struct surroundings {
    int input; /* -1 for the agent's own */
    struct pipes output;
    const cpu_set_t *bound; /* or NULL */
    int local_rank, pmi_socket;
};

/* Returns the new process, which dies with the caller; or 0. */
pid_t spawn_rank(struct launch *launch, int rank, struct surroundings surroundings);

/* For when all of this host's ranks have ended, and none has joined. See isolation.h. */
void spawn_warn_if_isolated(const struct launch *launch);
