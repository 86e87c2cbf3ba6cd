/* The MPIR process acquisition interface, by which a parallel debugger finds the ranks. It reads
 * the front process, whose table the root agent fills in. */
#pragma once

#include "mpiexec/ranks/launch.h"

#include <sys/types.h>

/* In the front process, before the agent exists. A job that a debugger starts is held. */
void debugger_prepare(void);

/* In any agent. */
void debugger_note_process(const struct launch *launch, int rank, pid_t process);

/* In the front process of a held job: once all ranks exist, lets the debugger attach to them, and
 * then lets them go on. */
void debugger_meet(int agent_line);
