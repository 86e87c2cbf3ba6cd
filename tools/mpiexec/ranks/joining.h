/* Admitting the processes that call MPI_Init as members of this host's ranks. */
#pragma once

#include "mpiexec/ranks/launch.h"

/* Names the job, and opens its socket. The second is for when that has a caller. */
void joining_listen(struct launch *launch);
void joining_take_call(void *subject);

/* Takes over a socket on which a rank is about to say hello. */
void joining_take_connection(struct launch *launch, int connection);

/* Ends a job whose ranks' first programs mix Tutti with another library. */
void joining_note_library(struct launch *launch, int number, bool is_tutti);
