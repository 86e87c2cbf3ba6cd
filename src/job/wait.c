#include "job/wait.h"

#include "base/clock.h"
#include "base/observer.h"
#include "job/doorbell.h"

#include <sched.h>

enum {
    SPINS = 1024,
    CROWDED_SPINS = 40, /* about the cost of a context switch */
    /* Waking takes tens of microseconds, which after this long is a small part of the wait. */
    YIELDING_TIME = 2 * MILLISECOND,
    DOZING_TIME = MILLISECOND,
    SLEEPING_TIME = 200 * MILLISECOND,
    NAPPING_TIME = 200 * MICROSECOND,
    /* A yield that takes this long has let another process run. */
    CONTESTED_YIELD_TIME = 8 * MICROSECOND,
    /* One that takes this long has lost a time slice to a process that does not yield back. Waking
     * costs little beside a network's latency, so a job that spans hosts then sleeps instead. */
    LOST_SLICE_TIME = MILLISECOND,
    SHYNESS_TIME = 100 * MILLISECOND,
};

THREAD_LOCAL uint32_t wait_spin_limit;

/* The same, but that in a profiled job every pause must come here. */
static THREAD_LOCAL uint32_t spin_limit;
static THREAD_LOCAL int64_t shy_of_yielding_until;
static _Atomic int drowsy_threads;

static struct node_rank *rank_at(process_t process) { return &node_memory->ranks[process]; }

static bool is_neighbor(process_t process) {
    return process < job.size && node_memory_has_rank(node_memory, (int)process);
}

static void arm(struct waiter *waiter) {
    waiter->doorbell =
        atomic_fetch_or(&rank_at(job.rank)->doorbell, DOORBELL_ARMED) | DOORBELL_ARMED;
    waiter->phase = WAITER_ARMED;
}

static void yield_crowded(void) {
    _Atomic bool *has_yielded = &rank_at(job.rank)->has_yielded;
    atomic_store_explicit(has_yielded, true, memory_order_relaxed);
    sched_yield();
    atomic_store_explicit(has_yielded, false, memory_order_relaxed);
}

/* Another job or thread may be on our cores, perhaps just where the awaited one would run. */
static void yield_and_adapt(int64_t now) {
    sched_yield();
    int64_t taken = clock_nanoseconds() - now;
    if (taken > LOST_SLICE_TIME && node_memory->host_count > 1)
        shy_of_yielding_until = now + SHYNESS_TIME;
    bool was_contested = taken > CONTESTED_YIELD_TIME;
    spin_limit = was_contested ? spin_limit / 2 : (uint32_t)min64(2 * spin_limit + 16, SPINS);
    wait_spin_limit = observer ? 0 : spin_limit;
}

/* Even when cores are short, a rank that is running on another may answer before a switch ends. */
static bool is_worth_spinning_for(const struct waiter *waiter, process_t awaited) {
    return job.crowded && waiter->spins <= CROWDED_SPINS && awaited != PROCESS_UNKNOWN &&
           awaited != job.rank && is_neighbor(awaited) &&
           !atomic_load_explicit(&rank_at(awaited)->has_yielded, memory_order_relaxed);
}

static void yield(struct waiter *waiter) {
    int64_t before = clock_nanoseconds();
    if (waiter->phase == WAITER_SPINNING) {
        waiter->phase = WAITER_YIELDING;
        waiter->since = before;
        if (!waiter->began) waiter->began = before;
    }
    if (before - waiter->since > YIELDING_TIME || before < shy_of_yielding_until) {
        drowsy_threads++;
        node_memory->sleeping++;
        arm(waiter);
        return;
    }
    if (job.crowded)
        yield_crowded();
    else
        yield_and_adapt(before);
}

static void sleep_until_rung(struct waiter *waiter) {
    struct node_rank *self = rank_at(job.rank);
    uint32_t armed = waiter->doorbell, asleep = armed | DOORBELL_ASLEEP;
    if (!threads_active() && atomic_compare_exchange_strong(&self->doorbell, &armed, asleep))
        waiter->doorbell = asleep;
    doorbell_wait(self, waiter->doorbell, SLEEPING_TIME);
}

static struct wait_state state_of(const struct waiter *waiter, process_t awaited) {
    bool is_settled =
        waiter->phase == WAITER_DOZED && rank_at(job.rank)->doorbell == waiter->doorbell;
    return (struct wait_state){waiter->tell,  waiter->subject, awaited,
                               waiter->began, is_settled,      waiter->doorbell};
}

/* An answer must rest on a look that came after the question, so this may ask for another. */
static COLD bool has_answered(const struct waiter *waiter, process_t awaited, uint32_t question) {
    static THREAD_LOCAL uint32_t heard;
    if (heard == question) survey_answer(question, state_of(waiter, awaited));
    heard = question;
    return survey_answered == question;
}

/* A finished rank's last words may have just arrived, so the caller must look once more. */
static void sleep_unless_hopeless(struct waiter *waiter, process_t awaited) {
    job_watch();
    desertion_watch_guests();
    if (!job_has_launcher()) survey_end_lone_deadlock(state_of(waiter, awaited));
    int missing = desertion_find_for((struct need){awaited, waiter->list_helpers, waiter->subject},
                                     waiter->is_cancellable);
    bool is_local = missing != DESERTER_NONE && (missing >= job.size || is_neighbor(missing));
    if (waiter->phase != WAITER_DOOMED || waiter->missing_rank != missing)
        waiter->since = clock_nanoseconds();
    else if (desertion_is_final(missing, waiter->since))
        survey_end_abandoned(state_of(waiter, awaited), missing);
    waiter->missing_rank = missing;
    waiter->phase = missing == DESERTER_NONE ? WAITER_DOZED : WAITER_DOOMED;
    if (!is_local) sleep_until_rung(waiter);
}

/* Each call takes one step towards sleep, so that the caller looks again between steps. */
static void rest(struct waiter *waiter, process_t awaited) {
    uint32_t question = survey_question();
    if (unlikely(question) && !has_answered(waiter, awaited, question)) return;
    if (is_worth_spinning_for(waiter, awaited) && !waiter_is_drowsy(waiter)) {
        cpu_relax();
        return;
    }
    waiter->spins = job.crowded ? 1 : SPINS;
    struct node_rank *self = rank_at(job.rank);
    if (!waiter_is_drowsy(waiter)) {
        yield(waiter);
    } else if (self->doorbell != waiter->doorbell) {
        /* Rung, but not for this wait. If it was for a busy thread, arming again at once would cost
         * a system call for each of that thread's messages. */
        if (threads_active()) nanosleep(&(struct timespec){.tv_nsec = NAPPING_TIME}, NULL);
        arm(waiter);
    } else if (waiter->phase == WAITER_ARMED) {
        doorbell_wait(self, waiter->doorbell, DOZING_TIME);
        waiter->phase = WAITER_DOZED;
    } else {
        sleep_unless_hopeless(waiter, awaited);
    }
}

void waiter_rest(struct waiter *waiter, process_t awaited) {
    if (likely(!observer)) return rest(waiter, awaited);
    if (waiter->spins == 1) observer->on_wait_begun();
    if (waiter->spins <= spin_limit)
        cpu_relax();
    else
        rest(waiter, awaited);
    observer->on_waited(awaited);
}

/* A thread that arms just now is not woken, but it only dozes before it looks again. */
void waiter_disarm(void) {
    struct node_rank *self = rank_at(job.rank);
    if (--drowsy_threads == 0)
        doorbell_disarm(self);
    else if (doorbell_lacks_watcher(self))
        doorbell_wake(self);
    node_memory->sleeping--;
}

static void answer_unsettled(const char *text, process_t awaited) {
    uint32_t question = survey_question();
    if (unlikely(question))
        survey_answer(question, (struct wait_state){story_tell_text, text, .awaited = awaited});
}

void wait_note_outside(const char *text) {
    answer_unsettled(text, PROCESS_UNKNOWN);
    job_watch();
}

/* Threads can crowd the cores where ranks alone do not, so with threads some tests yield too. */
void wait_after_failed_test_for(process_t awaited, helpers_lister *list, const void *subject) {
    static THREAD_LOCAL uint8_t failures;
    answer_unsettled("a test that failed", awaited);
    OBSERVE(on_failed_test, awaited);
    if (unlikely(desertion_is_suspected()))
        desertion_note_failed_test((struct need){awaited, list, subject});
    if (unlikely(++failures == 0)) {
        job_watch();
        desertion_watch_guests();
    }
    if (job.crowded || (threads_active() && failures % 64 == 0)) sched_yield();
}
