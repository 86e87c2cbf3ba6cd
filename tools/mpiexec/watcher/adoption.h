/* Making a launch of ranks that another launcher has started. */
#pragma once

#include "job/memory/node_memory.h"
#include "mpiexec/ranks/launch.h"

/* `command` is what the host's first rank runs. The ranks then come by calling `listener`. */
struct launch *adoption_open(const struct node_header *memory, int memory_file, int listener,
                             struct words command);

/* Whether no rank of this host runs, or is still to come. */
bool adoption_is_over(struct launch *launch, int64_t now);

/* Asks the ranks to end the job through its launcher, and kills those that are still there after a
 * while. */
void adoption_dismiss(struct launch *launch, struct node_header *memory, int exit_code);
