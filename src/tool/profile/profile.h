/* Measuring a rank's calls for `mpiexec --profile` and `--trace`.
 *
 * Every entry point begins by checking that MPI runs. In a profiled job that check fails over to
 * the procedure's timed variant, which spec/profile.txt describes, and which calls the entry point
 * again. So other jobs pay nothing, and the profile lies below every binding and PMPI tool. */
#pragma once

#include "base/lock.h"
#include "core/comm.h"

/* With its large-count form. spec/profile.txt explains the traits. */
struct profile_procedure {
    const char *name;
    bool starts_collectives, synchronizes, receives, probes, completes_many;
    int first_row, row_count;
};

/* The part of a call's time that has not been charged to a site yet. */
struct profile_stretch {
    int64_t since, waiting;
    int64_t largest;   /* of its messages in bytes, or -1 */
    int64_t lateness;  /* of other ranks */
    bool is_of_sender; /* that lateness, or else it is of a collective's members */
};

struct profile_call {
    const struct profile_procedure *procedure;
    struct profile_row *row; /* NULL between calls */
    struct profile_site *site;
    int64_t began, nested; /* the second is the time in its callbacks' calls */
    struct profile_stretch stretch;
    const MPI_Request *requests;
    struct trace_event *sent, *posted;
    int64_t tested_process; /* if `has_failed_test` */
    int place, request_count, send_count;
    bool has_failed_test, has_completed;
};

/* Set by a variant, and cleared by the entry point that it calls. */
extern THREAD_LOCAL bool profile_is_timing;

/* Does nothing unless mpiexec or a watcher has asked for a profile. */
int profile_open(void);
bool profile_is_open(void);

/* The profile covers the time from profile_open until MPI last stops. */
void profile_note_running(bool is_running);

/* `subject` may be NULL. A callback's calls interrupt another, which the first of these saves and
 * the second resumes. */
void profile_enter(struct profile_procedure *procedure, const struct comm *subject,
                   struct profile_call *interrupted);
void profile_leave(const struct profile_call *interrupted);

const struct comm *profile_comm(MPI_Comm handle);
const struct comm *profile_window(MPI_Win handle);

/* The requests that the current call is about to wait for or test. */
void profile_note_awaited(int count, const MPI_Request *requests);

/* These describe the current call, once it has succeeded. A new request comes last. */
void profile_note_send(MPI_Comm handle, int dest, int tag, int64_t count, MPI_Datatype datatype);
void profile_note_posted(int source, int64_t count, MPI_Datatype datatype);
void profile_note_received(MPI_Comm handle, const MPI_Status *status);
void profile_note_access(MPI_Win win, int target, int64_t count, MPI_Datatype datatype);
void profile_note_data(int64_t count, MPI_Datatype datatype);
void profile_note_request(MPI_Request handle);
