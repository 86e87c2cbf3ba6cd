/* Getting clear of the rank that has started the watcher. */
#pragma once

#include "mpiexec/plan/plan.h"

#include <sys/types.h>

/* Gives up the rank's CPUs and all its descriptors but stderr, since a launcher takes their closing
 * for the rank's end. Returns the socket that was the standard input. */
int detach_from_rank(void);

/* Turns a standard stream into /dev/null. */
void detach_stream(int stream);

/* Has the kernel kill this process when the rank closes the socket, until O_ASYNC is cleared. */
void detach_die_with_rank(int control);

struct words detach_read_command(pid_t rank);
