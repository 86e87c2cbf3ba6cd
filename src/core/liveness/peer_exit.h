/* Telling when a wait can never end, because the ranks that could end it have exited or finalized.
 * A wait for a rank that is itself stuck is left to the deadlock detector (deadlock_probe.h). */
#pragma once

#include "base/lock.h"
#include "job/process/process.h"
#include "job/wait/wait.h"

enum { NO_PEER_EXIT = -1 };

/* The program has MPI_THREAD_MULTIPLE, so one thread's wait does not stop its process. */
extern bool peer_exit_allows_threads;

/* PROCESS_UNKNOWN stands for every other process that this one is connected to. */
void helpers_add(struct helpers *helpers, process_t process);

/* Those that could send to a wildcard on the communicator. */
struct comm;
void helpers_add_senders(struct helpers *helpers, const struct comm *comm);

/* The subject is a request. One that is inactive adds none. */
helpers_lister helpers_of_request;

/* What a wait or test needs: one process, or if that is unknown, any of those listed. */
struct need {
    process_t process;
    helpers_lister *list; /* NULL if any process at all could help */
    const void *subject;
};

/* A finished process whose absence leaves the need without hope, or NO_PEER_EXIT. */
int peer_exit_find_for(struct need need, bool is_cancellable);

static inline int peer_exit_find(process_t awaited, bool is_cancellable) {
    return peer_exit_find_for((struct need){.process = awaited}, is_cancellable);
}

/* Whether the last words of a process that was seen finished at `since` must have arrived. */
bool peer_exit_is_final(int process, int64_t since);

/* Looks now and then for dynamic processes that have died, which no launcher reports. */
COLD void peer_exit_watch_dynamics(void);

extern _Atomic bool peer_exit_has_lost_dynamic;

static inline bool peer_exit_is_suspected(void) {
    return (ranks_are_gone() && !job.survives_deaths) ||
           atomic_load_explicit(&peer_exit_has_lost_dynamic, memory_order_relaxed);
}

/* Call this for each failed test or probe once that is so. It may end the job. */
COLD void peer_exit_note_failed_test(struct need need);

/* Set when it will, unless this thread's next look finds something. That look must miss nothing,
 * and clears this if it does. */
extern THREAD_LOCAL bool peer_exit_is_imminent;
