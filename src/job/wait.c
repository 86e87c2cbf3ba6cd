#include "job/wait.h"

#include "base/clock.h"
#include "job/doorbell.h"

#include <sched.h>

enum {
    SPINS = 1024,
    /* Waking takes tens of microseconds, which after this long is a small part of the wait. */
    YIELDING_TIME = 2 * MILLISECOND,
    DOZING_TIME = MILLISECOND,
    SLEEPING_TIME = 200 * MILLISECOND,
    /* A yield that takes this long has let another process run. */
    CONTESTED_YIELD_TIME = 20 * MICROSECOND,
    FUTILE_TESTING_TIME = 500 * MILLISECOND,
    NOBODY = -1,
};

uint32_t wait_spin_limit;

void wait_init(void) { wait_spin_limit = job.crowded ? 0 : SPINS; }

static struct node_rank *rank_at(process_t process) { return &node_memory->ranks[process]; }

/* Any message would have rung a sleeper's doorbell, so a finalizing sleeper has said its last. */
static bool has_finished(const struct node_rank *rank) {
    return rank->stage == STAGE_GONE ||
           (rank->stage == STAGE_FINALIZING && rank->doorbell == DOORBELL_ASLEEP);
}

/* A finished rank whose absence leaves this wait without hope, or NOBODY. */
static int find_missing_rank(process_t awaited) {
    if (!node_memory->finished || awaited == job.rank) return NOBODY;
    if (awaited != PROCESS_UNKNOWN) return has_finished(rank_at(awaited)) ? (int)awaited : NOBODY;
    int missing = NOBODY;
    for (int other = 0; other < job.size; other++) {
        const struct node_rank *rank = rank_at(other);
        if (other == job.rank) continue;
        if (!has_finished(rank) && !(node_memory->gone && rank->doorbell == DOORBELL_ASLEEP))
            return NOBODY;
        if (rank->stage == STAGE_GONE || (missing == NOBODY && has_finished(rank))) missing = other;
    }
    return missing;
}

static void yield(struct waiter *waiter) {
    int64_t before = clock_nanoseconds();
    if (waiter->phase == WAITER_SPINNING) {
        waiter->phase = WAITER_YIELDING;
        waiter->yielding_since = before;
    } else if (before - waiter->yielding_since > YIELDING_TIME) {
        node_memory->sleeping++;
        rank_at(job.rank)->doorbell = DOORBELL_DOZING;
        waiter->phase = WAITER_ARMED;
        return;
    }
    sched_yield();
    /* Another job may be on our cores, perhaps just where the rank that we wait for would run. */
    if (!job.crowded)
        wait_spin_limit = clock_nanoseconds() - before > CONTESTED_YIELD_TIME
                              ? wait_spin_limit / 2
                              : (uint32_t)min64(2 * wait_spin_limit + 1, SPINS);
}

/* Each call takes one step towards sleep, so that the caller looks again between steps. */
void waiter_rest(struct waiter *waiter, process_t awaited) {
    waiter->spins = SPINS;
    struct node_rank *self = rank_at(job.rank);
    if (!waiter_is_drowsy(waiter)) {
        yield(waiter);
    } else if (self->doorbell == DOORBELL_AWAKE) { /* rung, but not for this wait */
        self->doorbell = DOORBELL_DOZING;
        waiter->phase = WAITER_ARMED;
    } else if (waiter->phase == WAITER_ARMED) {
        doorbell_wait(self, DOORBELL_DOZING, DOZING_TIME);
        waiter->phase = WAITER_DOZED;
    } else if (waiter->phase == WAITER_DOOMED) {
        job_abort_abandoned(waiter->missing_rank);
    } else if ((waiter->missing_rank = find_missing_rank(awaited)) != NOBODY) {
        waiter->phase = WAITER_DOOMED; /* unless its last words have just arrived */
    } else {
        uint32_t dozing = DOORBELL_DOZING;
        atomic_compare_exchange_strong(&self->doorbell, &dozing, DOORBELL_ASLEEP);
        doorbell_wait(self, DOORBELL_ASLEEP, SLEEPING_TIME);
    }
}

void waiter_disarm(void) {
    rank_at(job.rank)->doorbell = DOORBELL_AWAKE;
    node_memory->sleeping--;
}

/* A program may give up on what it tests for, so only a long run of tests counts as a wait. */
static COLD void check_futile_testing(process_t awaited) {
    static int64_t first, latest;
    static int suspect = NOBODY;
    int missing = find_missing_rank(awaited);
    if (missing == NOBODY || rank_at(missing)->stage != STAGE_GONE) return;
    int64_t now = clock_nanoseconds();
    if (suspect == NOBODY || now - latest > FUTILE_TESTING_TIME) first = now;
    suspect = missing;
    latest = now;
    if (now - first > FUTILE_TESTING_TIME) job_abort_abandoned(missing);
}

void wait_after_failed_test(process_t awaited) {
    if (unlikely(atomic_load_explicit(&node_memory->gone, memory_order_relaxed)))
        check_futile_testing(awaited);
    if (job.crowded) sched_yield();
}
