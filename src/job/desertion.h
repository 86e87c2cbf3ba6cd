/* Telling when a wait can never end, because the rank that it needs has exited or finalized. */
#pragma once

#include "job/job.h"

enum { DESERTER_NONE = -1 };

/* The program has MPI_THREAD_MULTIPLE, so one thread's wait does not stop its process. */
extern bool desertion_allows_threads;

/* A finished rank whose absence leaves a wait for `awaited` without hope, or DESERTER_NONE. */
int desertion_find(process_t awaited, bool is_cancellable);

/* Call these for each test or probe once some rank has gone. The first may end the job. */
COLD void desertion_note_failed_test(process_t awaited);
COLD void desertion_note_progress(void);
