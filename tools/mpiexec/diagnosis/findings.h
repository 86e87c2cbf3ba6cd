/* What the ranks find under --check. The root merges equal findings, and prints them at the end. */
#pragma once

#include "job/diagnosis/finding.h"
#include "mpiexec/ranks/launch.h"

/* From a rank of this host. */
void findings_note(const struct launch *launch, struct finding *finding);

/* Returns whether the message makes sense. */
bool findings_take(const struct message *message);

/* At the root, once the job is over. Returns the exit code that they call for. */
int findings_announce(void);

/* The same for a rank that has left without MPI_Finalize. */
int findings_code_for_not_finalizing(const struct launch *launch);
