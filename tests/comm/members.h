/* Communicators as lists of world ranks. */
#pragma once

#include "support/check.h"

enum { MOST = 8 };

struct members {
    int size, ranks[MOST];
};

struct members members_of_world(void);

/* -1 if absent. */
int rank_among(const struct members *members, int world);

/* What a split gives for `color`. Colors and keys are indexed by world rank. */
struct members members_split(const struct members *parent, const int *colors, const int *keys,
                             int color);

MPI_Group group_of(const struct members *members);

/* Checks the groups, and that messages and collectives reach those very processes. `remote` is NULL
 * for an intracommunicator. Expects MPI_COMM_NULL where there can be no such communicator. */
void expect_members(MPI_Comm comm, const struct members *local, const struct members *remote);

void free_unless_null(MPI_Comm *comm);
