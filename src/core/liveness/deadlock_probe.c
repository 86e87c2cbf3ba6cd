#include "core/liveness/deadlock_probe.h"

#include "base/clock.h"
#include "base/settings.h"
#include "base/thread.h"
#include "core/lane.h"
#include "core/liveness/idleness.h"
#include "core/liveness/liveness.h"
#include "job/diagnosis/failure_broadcast.h"
#include "job/diagnosis/parked_threads.h"
#include "transport/network.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONG_SLEEP = 100 * MILLISECOND };

_Atomic int outside_wake_sources;
THREAD_LOCAL uint32_t probe_answered;

static bool count_packets(struct lane *lane, void *packets) {
    return !lane->port.endpoint || connection_count_packets(&lane->port, packets);
}

static bool knows_other_jobs(void) {
    bool is_known = false;
    tables_lock();
    for (int i = 0; i < dynamic_span; i++)
        is_known |= dynamic_process_at(i) &&
                    (dynamic_process_at(i)->comm_count || dynamic_process_at(i)->group_count);
    tables_unlock();
    return is_known;
}

static void count_calling_threads(struct probe_answer *answer) {
    answer->thread_count =
        peer_exit_allows_threads && threads_active() ? thread_count_program() : 1;
    if (answer->thread_count <= 1) return;
    struct parked_threads parked = parked_threads_find();
    answer->thread_count -= parked.count;
    answer->parked_switches = parked.switches;
}

static bool depends_on_ranks(struct wait_state wait) {
    return settings.ends_deadlocks && wait.is_settled && wait.describe && !outside_wake_sources &&
           !notice_is_outstanding() && !knows_other_jobs();
}

static void describe_wait(struct wait_state wait, struct wait_description *description) {
    /* A wait names its own rank to say that it depends on no other in particular. */
    description->awaited = wait.awaited == job.rank ? PROCESS_UNKNOWN : wait.awaited;
    if (wait.describe) wait.describe(wait.subject, description);
}

static struct probe_answer begin_answer(uint32_t question, struct wait_state wait,
                                        bool has_details) {
    struct probe_answer answer = {question, .doorbell = wait.doorbell};
    if (wait.began) answer.waited = clock_nanoseconds() - wait.began;
    if (has_details) {
        describe_wait(wait, &answer.description);
        answer.site = *call_site_here();
    }
    return answer;
}

void probe_answer(uint32_t question, struct wait_state wait) {
    probe_answered = question;
    if (thread_is_library()) return;
    struct probe_answer answer = begin_answer(question, wait, question & QUESTION_WANTS_DETAILS);
    if (depends_on_ranks(wait) && lanes_visit(count_packets, &answer.packets))
        count_calling_threads(&answer);
    if (question & QUESTION_WANTS_IDLENESS) {
        answer.idleness = idleness_measure(wait.began);
        answer.idleness.is_idle &= !outside_wake_sources && !knows_other_jobs();
    }
    job_answer(&answer);
}

void probe_note_sleep(struct wait_state wait) {
    static THREAD_LOCAL uint32_t rings;
    static THREAD_LOCAL int64_t due;
    int64_t now = clock_nanoseconds();
    if (rings != (wait.doorbell | DOORBELL_FLAGS)) due = now + LONG_SLEEP;
    rings = wait.doorbell | DOORBELL_FLAGS;
    if (now < due || thread_is_library()) return;
    due = INT64_MAX;
    struct probe_answer answer = begin_answer(NO_QUESTION, wait, true);
    job_answer(&answer);
}

void probe_end_lone_deadlock(struct wait_state wait) {
    if (threads_active() || !depends_on_ranks(wait)) return;
    struct wait_description description = {0};
    describe_wait(wait, &description);
    char message[KIB];
    snprintf(message, sizeof message, "deadlock: the only rank waits in %s: %s%s%s",
             call_site_here()->call, description.text, *description.notes ? "\n" : "",
             description.notes);
    job_abort(EXIT_FAILURE, message);
}

void probe_end_abandoned(struct wait_state wait, int missing) {
    struct probe_answer answer = begin_answer(NO_QUESTION, wait, true);
    const struct wait_description *description = &answer.description;
    if (*description->notes && process_stage(missing) != STAGE_GONE)
        fprintf(stderr, "tutti: rank %d: %s\n%s\n", job.rank, description->text,
                description->notes);
    job_abort_abandoned(missing, &answer);
}
