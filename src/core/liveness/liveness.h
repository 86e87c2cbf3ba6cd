/* Deciding that a wait is hopeless: because those who could end it have exited (peer_exit.h), or
 * are stuck too (deadlock_probe.h). Where a job outlives its ranks, failure_notices.h ends the wait
 * instead. */
#pragma once

#include "core/liveness/peer_exit.h"
#include "core/wait_description.h"

/* Counts the things outside the job that may yet end a wait, such as open ports. */
extern _Atomic int outside_wake_sources;

static inline struct waiter waiter_for(const char *text) {
    return (struct waiter){.describe = describe_as_text, .subject = text};
}

/* It may end the job. */
wait_hook liveness_check;

/* For a test or probe that found nothing, and that the program probably calls in a loop. */
void wait_after_failed_test_for(process_t awaited, helpers_lister *list, const void *subject);

static inline void wait_after_failed_test(process_t awaited) {
    wait_after_failed_test_for(awaited, NULL, NULL);
}

/* The same, now and then, for one-sided calls, which may be a loop that waits for a word to change.
 */
void wait_after_access(void);

/* For each round of a wait that sleeps elsewhere, on what `text` names outside the job. */
void wait_note_outside(const char *text);
