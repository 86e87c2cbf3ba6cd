/* What deaths and revocations mean for a communicator. It learns of them when it is next asked
 * about, so nothing here costs anything until one has happened. All need the lane locked. */
#pragma once

#include "base/error.h"
#include "core/comm.h"
#include "job/diagnosis/failure_broadcast.h"

/* Counts the events that could make an operation fail. */
extern _Atomic uint32_t failure_events;

static inline bool failure_has_struck(void) {
    return unlikely(atomic_load_explicit(&failure_events, memory_order_relaxed));
}

static inline bool error_is_failure(int error) {
    int class = error ? error_class_of(error) : MPI_SUCCESS;
    return class == MPIX_ERR_PROC_FAILED || class == MPIX_ERR_REVOKED;
}

/* Whether the communicator's members outlive each other: they are one job, run with --with-ft. */
static inline bool comm_survives_deaths(const struct comm *comm) {
    return job.survives_deaths && !comm_spans_jobs(comm);
}

/* Brings comm->health up to date. */
void failure_review(struct comm *comm);

/* How many members of both groups are among the job's first deaths. */
int failure_count_members(const struct comm *comm, int deaths);

/* These give the error that ends an operation, if any. `peer` may be PROCESS_UNKNOWN. */
int failure_check_process(process_t peer);
int failure_check_message(struct comm *comm, process_t peer);
int failure_check_wildcard(struct comm *comm, int class);

/* For work that all members do together. Once a part of that has failed here, the others' parts
 * cannot finish, so all later work fails too. */
COLD int failure_check_together_slowly(struct comm *comm, process_t peer);

static inline int failure_check_together(struct comm *comm, process_t peer) {
    return failure_has_struck() ? failure_check_together_slowly(comm, peer) : MPI_SUCCESS;
}

/* The same for a call that concerns every member, though it may talk to only some. */
int failure_check_all(struct comm *comm);

/* These two need no lane. */
void failure_note_revocation(uint64_t context);
bool failure_is_revoked(uint64_t context);
