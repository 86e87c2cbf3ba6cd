/* Saying where a rank waits for one that has left. */
#pragma once

#include "job/diagnosis/probe_answer.h"

/* Such as " in MPI_Recv at halo.c:31 (receive from rank 1 with tag 7 on MPI_COMM_WORLD)". Only the
 * first such rank is ever reported, so the others get "". The caller frees the text. */
char *abandonment_describe(struct probe_answer *wait);

/* For a watcher: ends the job, because `witness` has found a rank dead. */
void abandonment_note_death(int dead, int witness, struct probe_answer *wait);
