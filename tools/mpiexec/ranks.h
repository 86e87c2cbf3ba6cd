/* What becomes of each rank. A rank is the process that the agent started, together with its
 * member: the process that has called MPI_Init, which behind a wrapper script is a different one.
 */
#pragma once

#include "base/basics.h"

#include <sys/types.h>

/* Starts them all, or records why not. */
void ranks_start(const char *job_name, int pipe_channel);

/* Answers a hello. If the caller became a member, returns the line on which it will report, and
 * sets `rank`; otherwise returns -1. */
int ranks_admit(int connection, int *rank);

/* Takes in what has arrived on the rank's line. */
void ranks_hear(int rank);

/* Takes in the exits of children. */
void ranks_reap(void);

/* Notices members that died behind a wrapper which lives on. Returns when to call it again. */
int64_t ranks_check_silent_members(int64_t now);

bool ranks_all_ended(void);

/* Signals each member, and each rank that has none. */
void ranks_signal(int signal);

/* Signals the wrappers around the members. */
void ranks_signal_wrappers(int signal);
