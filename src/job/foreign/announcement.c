#include "job/foreign/announcement.h"

#include "base/error.h"
#include "job/launch/launcher.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define SLURM_VARIABLE "SLURM_STEP_NUM_TASKS"

static const char *largest_variable(void) {
    static const char *const names[] = {SLURM_VARIABLE, "PMI_SIZE", "OMPI_COMM_WORLD_SIZE"};
    const char *largest = names[0];
    for (size_t i = 1; i < ARRAY_LENGTH(names); i++)
        if (launcher_environment_number(names[i]) > launcher_environment_number(largest))
            largest = names[i];
    return largest;
}

/* Tutti's mpiexec sets the others' variables too, for scripts, and what its ranks run has them. */
static bool is_from_mpiexec(const char *name) {
    return strcmp(name, SLURM_VARIABLE) != 0 &&
           launcher_environment_number(name) == launcher_environment_number("TUTTI_SIZE");
}

long announcement_task_count(void) {
    const char *name = largest_variable();
    return is_from_mpiexec(name) ? 0 : max64(launcher_environment_number(name), 0);
}

int announcement_refuse(void) {
    long count = announcement_task_count();
    char srun[160] = "";
    if (launcher_environment_number(SLURM_VARIABLE) == count)
        snprintf(srun, sizeof srun, "srun --mpi=pmi2 -n %ld %.100s, or ", count,
                 program_invocation_name);
    return error_new(MPI_ERR_OTHER,
                     "a launcher started several tasks (%s is %ld), but gave this one no PMI or "
                     "PMIx connection to the others; use %sTutti's own mpiexec -n %ld %s",
                     largest_variable(), count, srun, count, program_invocation_name);
}
