/* Starting a rank's process. */
#pragma once

#include "pipes.h"

#include <sys/types.h>

/* Finds and checks each app's directory, program and settings, or exits saying what is wrong. Notes
 * the limits and signal mask that ranks are to inherit, then raises mpiexec's own limits. */
void spawn_prepare(void);

/* Returns the new process, which dies with the caller; or -1, with errno set. */
pid_t spawn_rank(int rank, const char *job_name, struct pipes output);
