/* Carries the standard streams of ranks on other hosts, through the tree between a pipe at
 * their agent and the root. Each piece waits until the one before it has been taken. So a slow
 * reader holds up the writer, as it would on one host, but never the agents' other messages. */
#pragma once

#include "mpiexec/ranks/launch.h"
#include "mpiexec/stdio/pipes.h"

void streams_open(struct launch *launch);

/* What a rank of this host is to have as its output and its input. The caller closes them. The
 * input is -1 if it is the agent's own. */
struct pipes streams_open_output(struct launch *launch, int rank);
int streams_open_input(struct launch *launch, int rank);

/* Returns whether the message makes sense. */
bool streams_take(struct launch *launch, const struct message *message);

/* Ends each output after what its pipe now holds, though something may keep it open. */
void streams_cut_off(struct launch *launch);

bool streams_have_output_left(const struct launch *launch);
