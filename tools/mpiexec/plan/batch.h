/* The batch system in whose job mpiexec runs. */
#pragma once

#include "mpiexec/plan/hosts.h"

enum batch_system {
    BATCH_NONE,
    BATCH_SLURM,
    BATCH_TORQUE,
    BATCH_PBS,
    BATCH_LSF,
    BATCH_GRID_ENGINE,
    BATCH_SYSTEM_COUNT
};

enum batch_system batch_system(void);

/* The name of this host in Slurm's allocation, which the caller frees; or NULL if it is not in it.
 */
char *batch_own_slurm_node(void);

/* Adds the allocation's hosts, unless this process has its place already. Exits on an error. */
void batch_add_hosts(struct hosts *hosts);
