/* What becomes of each rank of this host. A rank is the process that the agent started, together
 * with its member: the process that has called MPI_Init, which behind a wrapper script is a
 * different one. */
#pragma once

#include "mpiexec/ranks/launch.h"

#include <sys/types.h>

/* Starts them all, or records why not. */
void ranks_start(struct launch *launch);

/* For a watcher, in place of that. Each is then given its member and its line. */
void ranks_expect(struct launch *launch);

/* Starts to answer them. A job that is not held does so from the start. */
void ranks_release(struct launch *launch);

/* Lets those that wait at PMI's barrier go on. */
void ranks_end_barrier(struct launch *launch);

struct rank_view {
    int number;
    pid_t member;
    struct node_header *memory; /* of its round; NULL unless it has a member that is using MPI */
    bool has_joined, has_ended;
};

struct rank_view ranks_view(struct launch *launch, int local_index);

/* The rest concern the ranks of every job. */

void ranks_take_exit(pid_t pid, int status);

/* Notices members that died behind a wrapper which lives on. Returns when to call it again. */
int64_t ranks_check_silent_members(int64_t now);

bool ranks_all_ended(void);

/* The last rank to end is not reported while interrupt_awaits_orphans. This asks again. */
void ranks_retire_last(void);

/* For the members whose end will not be waited for. */
void ranks_collect_profiles(void);

/* Signals each member, and each rank that has none. */
void ranks_signal(int signal);

/* Signals the wrappers around the members. */
void ranks_signal_wrappers(int signal);

/* Once they have ended: see job_note_scratch_file. */
void ranks_remove_scratch_files(void);
