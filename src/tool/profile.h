/* Measuring a rank's calls for `mpiexec --profile`.
 *
 * Every entry point begins by checking that MPI runs. In a profiled job that check fails over to
 * the procedure's timed variant, which spec/profile.txt describes, and which calls the entry point
 * again. So other jobs pay nothing, and the profile lies below every binding and PMPI tool. */
#pragma once

#include "base/lock.h"
#include "core/comm.h"

/* One procedure, with its large-count form. */
struct profile_site {
    const char *procedure;
    bool starts_collectives;
    int first_row, row_count;
};

struct profile_call {
    const struct profile_site *site;
    struct profile_row *row; /* NULL between calls */
    int64_t since;
    int64_t tested_process; /* if `has_failed_test` */
    bool has_failed_test;
};

/* Set by a variant, and cleared by the entry point that it calls. */
extern THREAD_LOCAL bool profile_is_timing;

/* Does nothing unless mpiexec has asked for a profile. */
int profile_open(void);
bool profile_is_open(void);

/* The profile covers the time from profile_open until MPI last stops. */
void profile_note_running(bool is_running);

/* `subject` may be NULL. A callback's calls interrupt another, which the first of these returns
 * and the second resumes. */
struct profile_call profile_enter(struct profile_site *site, const struct comm *subject);
void profile_leave(const struct profile_call *interrupted);

const struct comm *profile_comm(MPI_Comm handle);
const struct comm *profile_window(MPI_Win handle);

/* These describe the current call, once it has succeeded. */
void profile_note_send(MPI_Comm comm, int dest, int64_t count, MPI_Datatype datatype);
void profile_note_access(MPI_Win win, int target, int64_t count, MPI_Datatype datatype);
void profile_note_data(int64_t count, MPI_Datatype datatype);
