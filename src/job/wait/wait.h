/* The one way to wait: spin briefly, then yield, then sleep until a peer rings. The caller loops,
 * looking for what it wants between calls of waiter_pause. */
#pragma once

#include "base/cpu.h"
#include "base/lock.h"
#include "job/job.h"
#include "job/memory/node_memory.h"

enum waiter_phase { WAITER_SPINNING, WAITER_YIELDING, WAITER_ARMED, WAITER_DOZED, WAITER_DOOMED };

/* These two are called with no lane locked. The second names each process that could end a wait. */
struct wait_description;
struct helpers;
typedef void wait_describer(const void *subject, struct wait_description *description);
typedef void helpers_lister(const void *subject, struct helpers *helpers);

/* Starts zeroed, but for the last four fields, which are for the hook. */
struct waiter {
    uint32_t spins;
    enum waiter_phase phase;
    int64_t since;     /* when it began to yield, or found itself doomed */
    int64_t began;     /* when it first yielded */
    uint32_t doorbell; /* its value when armed */
    int turns;         /* of its core that it has given to others, in this phase */
    int missing_rank;
    bool is_cancellable; /* another thread of the program could end the wait with MPI_Cancel */
    /* Says what it waits for. Only a wait that has one can be part of a deadlock, so leave it out
     * if anything but a rank of the job can end the wait, such as a deadline. */
    wait_describer *describe;
    const void *subject;
    helpers_lister *list_helpers; /* of the same subject, for when no one process is awaited */
};

/* Runs before each yield and sleep, and gives false if the caller must look again first. */
typedef bool wait_hook(struct waiter *waiter, process_t awaited);

/* How many pauses are spent spinning: none while others want this thread's core. It starts at none
 * and grows with each yield that finds the core free. */
extern THREAD_LOCAL uint32_t wait_spin_limit;

void waiter_rest(struct waiter *waiter, process_t awaited, wait_hook *hook);
void waiter_disarm(void);

/* Nothing has changed. `awaited` is the process that the caller cannot do without, or
 * PROCESS_UNKNOWN. A caller that holds a lock gives no hook, and then naps in place of sleeping. */
static inline void waiter_pause(struct waiter *waiter, process_t awaited, wait_hook *hook) {
    if (likely(waiter->spins++ < wait_spin_limit))
        cpu_relax();
    else
        waiter_rest(waiter, awaited, hook);
}

/* For watching one word for a moment, before a proper wait: false once the moment is over. A core
 * notices a change late while it relaxes, so the first looks go without. */
static inline bool wait_is_brief(uint32_t looks) {
    if (looks >= wait_spin_limit / 2 + wait_spin_limit / 8) return false;
    if (looks >= wait_spin_limit / 2) cpu_relax();
    return true;
}

/* Whether the next pause may sleep, so that the caller's look must miss nothing. */
static inline bool waiter_is_drowsy(const struct waiter *waiter) {
    return waiter->phase >= WAITER_ARMED;
}

static inline bool waiter_is_about_to_sleep(const struct waiter *waiter) {
    return waiter->phase >= WAITER_DOZED && job.self->doorbell == waiter->doorbell;
}

/* Something has changed, or the wait is over. */
static inline void waiter_reset(struct waiter *waiter) {
    if (unlikely(waiter_is_drowsy(waiter))) waiter_disarm();
    waiter->spins = 0;
    waiter->phase = WAITER_SPINNING;
}
