#include "core/liveness/liveness.h"

#include "base/clock.h"
#include "base/observer.h"
#include "core/liveness/deadlock_probe.h"
#include "core/liveness/idleness.h"
#include "job/process/process.h"

#include <sched.h>

static struct wait_state state_of(const struct waiter *waiter, process_t awaited) {
    bool is_settled = waiter->phase == WAITER_DOZED && job.self->doorbell == waiter->doorbell;
    return (struct wait_state){waiter->describe, waiter->subject, awaited,
                               waiter->began,    is_settled,      waiter->doorbell};
}

/* An answer must rest on a look that came after the question, so this may ask for another. */
static COLD bool has_answered(const struct waiter *waiter, process_t awaited, uint32_t question) {
    static THREAD_LOCAL uint32_t heard;
    if (heard == question) probe_answer(question, state_of(waiter, awaited));
    heard = question;
    return probe_answered == question;
}

/* A finished rank's last words may have just arrived, so the caller must look once more. */
static bool may_sleep(struct waiter *waiter, process_t awaited) {
    job_watch();
    peer_exit_watch_dynamics();
    if (job_has_launcher())
        probe_note_sleep(state_of(waiter, awaited));
    else
        probe_end_lone_deadlock(state_of(waiter, awaited));
    int missing = peer_exit_find_for((struct need){awaited, waiter->list_helpers, waiter->subject},
                                     waiter->is_cancellable);
    if (waiter->phase != WAITER_DOOMED || waiter->missing_rank != missing)
        waiter->since = clock_nanoseconds();
    else if (peer_exit_is_final(missing, waiter->since))
        probe_end_abandoned(state_of(waiter, awaited), missing);
    waiter->missing_rank = missing;
    waiter->phase = missing == NO_PEER_EXIT ? WAITER_DOZED : WAITER_DOOMED;
    return missing == NO_PEER_EXIT || (missing < job.size && !process_is_local(missing));
}

bool liveness_check(struct waiter *waiter, process_t awaited) {
    uint32_t question = probe_question();
    if (unlikely(question) && !has_answered(waiter, awaited, question)) return false;
    return likely(!waiter_is_about_to_sleep(waiter)) || may_sleep(waiter, awaited);
}

static void answer_unsettled(const char *text, process_t awaited) {
    uint32_t question = probe_question();
    if (unlikely(question))
        probe_answer(question, (struct wait_state){describe_as_text, text, .awaited = awaited});
}

void wait_note_outside(const char *text) {
    idleness_activity++;
    answer_unsettled(text, PROCESS_UNKNOWN);
    job_watch();
}

/* Threads can crowd the cores where ranks alone do not, so with threads some tests yield too. */
void wait_after_failed_test_for(process_t awaited, helpers_lister *list, const void *subject) {
    answer_unsettled("a test that failed", awaited);
    OBSERVE(on_failed_test, awaited);
    if (unlikely(peer_exit_is_suspected()))
        peer_exit_note_failed_test((struct need){awaited, list, subject});
    if (unlikely(++idleness_polls % 256 == 0)) {
        job_watch();
        peer_exit_watch_dynamics();
    }
    if (job.crowded || (threads_active() && idleness_polls % 64 == 0)) sched_yield();
}

void wait_after_access(void) {
    idleness_activity++;
    wait_after_failed_test(PROCESS_UNKNOWN);
}
