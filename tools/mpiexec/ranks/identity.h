/* The variables that tell a rank, and any script around it, who it is. */
#pragma once

#include "mpiexec/ranks/launch.h"

/* Adds entries whose values identity_describe rewrites. */
void identity_add(struct words *environment);

/* For the next rank to start. */
void identity_describe(const struct launch *launch, int rank, int local_rank, int pmi_socket);
