/* Answering mpiexec when it asks what each rank waits for. It puts a question in node memory, and
 * only threads that wait or test in vain look there, so ranks that are busy pay nothing. */
#pragma once

#include "core/wait_description.h"

extern THREAD_LOCAL uint32_t probe_answered;

/* The question that this thread has yet to answer, or 0. */
static inline uint32_t probe_question(void) {
    uint32_t question = atomic_load_explicit(&node_memory->question, memory_order_relaxed);
    return question == probe_answered ? 0 : question;
}

struct wait_state {
    wait_describer *describe; /* NULL if the wait depends on more than the ranks of the job */
    const void *subject;
    process_t awaited;
    int64_t began;
    bool is_settled; /* it has found nothing since it armed the doorbell, which has not rung */
    uint32_t doorbell;
};

COLD void probe_answer(uint32_t question, struct wait_state wait);

/* Before each sleep. Describes a long one to the launcher, unasked. */
COLD void probe_note_sleep(struct wait_state wait);

/* Without a launcher nobody asks, so a wait that is about to sleep judges itself. */
COLD void probe_end_lone_deadlock(struct wait_state wait);

/* Ends a job in which the awaited rank has finished, with the wait and any notes on it. */
_Noreturn COLD void probe_end_abandoned(struct wait_state wait, int missing);
