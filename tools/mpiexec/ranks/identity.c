#include "mpiexec/ranks/identity.h"

#include "mpiexec/ranks/environment.h"

#include <stdio.h>
#include <string.h>

enum fact { RANK, SIZE, LOCAL_RANK, LOCAL_SIZE, PMI_SOCKET, FACT_COUNT };

/* Tutti's own, and those that scripts read under Open MPI and under Hydra. */
static struct {
    char entry[48];
    enum fact fact;
} variables[] = {
    {"TUTTI_RANK=", RANK},
    {"TUTTI_SIZE=", SIZE},
    {"TUTTI_LOCAL_RANK=", LOCAL_RANK},
    {"TUTTI_LOCAL_SIZE=", LOCAL_SIZE},
    {"OMPI_COMM_WORLD_RANK=", RANK},
    {"OMPI_COMM_WORLD_SIZE=", SIZE},
    {"OMPI_COMM_WORLD_LOCAL_RANK=", LOCAL_RANK},
    {"OMPI_COMM_WORLD_NODE_RANK=", LOCAL_RANK},
    {"OMPI_COMM_WORLD_LOCAL_SIZE=", LOCAL_SIZE},
    {"PMI_RANK=", RANK},
    {"PMI_SIZE=", SIZE},
    {"PMI_FD=", PMI_SOCKET},
    {"MPI_LOCALRANKID=", LOCAL_RANK},
    {"MPI_LOCALNRANKS=", LOCAL_SIZE},
};

void identity_add(struct words *environment) {
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++)
        environment_set(environment, variables[i].entry);
}

void identity_describe(const struct launch *launch, int rank, int local_rank, int pmi_socket) {
    int facts[FACT_COUNT] = {rank, launch->plan.rank_count, local_rank, launch->local_count,
                             pmi_socket};
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        char *entry = variables[i].entry, *value = strchr(entry, '=') + 1;
        snprintf(value, sizeof variables->entry - (size_t)(value - entry), "%d",
                 facts[variables[i].fact]);
    }
}
