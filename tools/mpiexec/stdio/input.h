/* mpiexec's standard input, for a rank on another host. */
#pragma once

/* Returns a pipe that yields it. A thread does the reading, because the input may be a file, which
 * cannot be watched, or be shared with a shell, and so must not be made nonblocking. */
int input_start_copying(void);
