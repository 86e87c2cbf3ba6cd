/* The pipes that carry a rank's output. The agent makes them, and hands their reading ends to the
 * front process over a channel, so that neither ever holds both ends of all of them. */
#pragma once

#include "base/basics.h"

struct pipes {
    int out, err;
};

/* If mpiexec's stdout and stderr are one file, then so will a rank's be, which keeps their order.
 */
void pipes_prepare(void);

/* Makes the next rank's pipes, and returns their writing ends. */
struct pipes pipes_open(int channel);
void pipes_close(struct pipes pipes);

/* The next rank's reading ends; `out` is -1 if they are one, and both are if it never started. */
struct pipes pipes_receive(int channel);
