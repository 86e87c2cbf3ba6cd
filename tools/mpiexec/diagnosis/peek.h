/* What can be learnt of a rank without its help. */
#pragma once

#include "job/memory/node_memory.h"
#include "mpiexec/diagnosis/rank_snapshot.h"

#include <sys/types.h>

/* By a signal, or by a debugger. */
bool peek_is_stopped(pid_t pid);

/* Whether or not it has been reaped. */
bool peek_has_exited(pid_t pid);

void peek_queues(const struct node_header *memory, struct rank_snapshot *snapshot);
