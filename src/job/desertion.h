/* Telling when a wait can never end, because the ranks that could end it have exited or finalized.
 * A wait for a rank that is itself stuck is left to the deadlock detector (survey.h). */
#pragma once

#include "base/lock.h"
#include "job/job.h"
#include "job/node_memory.h"

enum { DESERTER_NONE = -1 };

/* The program has MPI_THREAD_MULTIPLE, so one thread's wait does not stop its process. */
extern bool desertion_allows_threads;

/* Names, with helpers_add, each process that could end a wait. Called with no lane locked. */
struct helpers;
typedef void helpers_lister(const void *subject, struct helpers *helpers);

/* PROCESS_UNKNOWN stands for every other process that this one is connected to. */
void helpers_add(struct helpers *helpers, process_t process);

/* What a wait or test needs: one process, or if that is unknown, any of those listed. */
struct need {
    process_t process;
    helpers_lister *list; /* NULL if any process at all could help */
    const void *subject;
};

/* A finished process whose absence leaves the need without hope, or DESERTER_NONE. */
int desertion_find_for(struct need need, bool is_cancellable);

static inline int desertion_find(process_t awaited, bool is_cancellable) {
    return desertion_find_for((struct need){.process = awaited}, is_cancellable);
}

/* Whether the process has exited or died without finalizing. */
bool desertion_was_abrupt(int process);

/* Whether the last words of a process that was seen finished at `since` must have arrived. */
bool desertion_is_final(int process, int64_t since);

/* Looks now and then for guests that have died, which no launcher reports. */
COLD void desertion_watch_guests(void);

extern _Atomic bool desertion_has_lost_guest;

static inline bool desertion_is_suspected(void) {
    return (atomic_load_explicit(&node_memory->gone, memory_order_relaxed) &&
            !node_memory->survives_deaths) ||
           atomic_load_explicit(&desertion_has_lost_guest, memory_order_relaxed);
}

/* Call this for each failed test or probe once that is so. It may end the job. */
COLD void desertion_note_failed_test(struct need need);

/* Set when it will, unless this thread's next look finds something. That look must miss nothing,
 * and clears this if it does. */
extern THREAD_LOCAL bool desertion_is_imminent;
