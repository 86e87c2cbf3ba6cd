#include "job/wait/wait.h"

#include "base/clock.h"
#include "base/observer.h"
#include "job/machine/hardware.h"
#include "job/wait/doorbell.h"

#include <sched.h>

enum {
    SPINS = 1024,
    SPINS_PER_YIELD =
        256,            /* on a core that nobody else wants: news would wait for the system call */
    CROWDED_SPINS = 40, /* about the cost of a context switch */
    /* Waking takes tens of microseconds, which is a thousandth of the first wait. Where others want
     * the core, it is given up sooner. */
    LONE_YIELDING_TIME = 50 * MILLISECOND,
    YIELDING_TIME = 2 * MILLISECOND,
    DOZING_TIME = MILLISECOND,
    SLEEPING_TIME = 200 * MILLISECOND,
    NAPPING_TIME = 200 * MICROSECOND,
    /* A yield that takes this long has let another process run. */
    CONTESTED_YIELD_TIME = 8 * MICROSECOND,
    /* One that takes this long has lost a time slice to a process that does not yield back. For a
     * while, a wait then spins for long enough to see a peer wake, and goes straight to sleep. */
    LOST_SLICE_TIME = MILLISECOND,
    SHYNESS_TIME = 500 * MILLISECOND,
    SHY_SPINNING_TIME = 100 * MICROSECOND,
    MOVING_INTERVAL = 2 * MILLISECOND,
    /* Linux cannot be told whom to run next. So a crowded rank that has had its core back this
       often for nothing sleeps, which leaves the turns to those that others wait for. */
    MOST_IDLE_TURNS = 4,
    /* One that also watches a network is woken through a socket, at several times the cost. */
    MOST_IDLE_TURNS_ON_NETWORK = 32,
    /* Such waking also pulls it onto its waker's core, and Linux leaves ranks that yield where they
       are, even seven on one core and one on the other. So they spread out again. */
    YIELDS_PER_SPREAD = 256,
};

THREAD_LOCAL uint32_t wait_spin_limit;

/* The same, but that in a profiled job every pause must come here. */
static THREAD_LOCAL uint32_t spin_limit;
static THREAD_LOCAL int64_t shy_of_yielding_until;
static _Atomic int drowsy_threads;

/* A rank's part of SECTION_WAIT. */
struct whereabouts {
    _Atomic bool has_yielded; /* its core to another; kept only when ranks share cores */
    _Atomic int cpu; /* on which it last waited, plus one; kept only when they should not */
};

static struct whereabouts *whereabouts_of(const struct node_rank *rank) {
    return node_section_of(node_memory, SECTION_WAIT, rank);
}

static bool is_neighbor(process_t process) {
    return process != PROCESS_UNKNOWN && process != job.rank && process < job.size &&
           node_memory_has_rank(node_memory, (int)process);
}

static void arm(struct waiter *waiter) {
    waiter->doorbell = atomic_fetch_or(&job.self->doorbell, DOORBELL_ARMED) | DOORBELL_ARMED;
    waiter->phase = WAITER_ARMED;
}

static void nap(void) { nanosleep(&(struct timespec){.tv_nsec = NAPPING_TIME}, NULL); }

static void yield_crowded(void) {
    static THREAD_LOCAL uint32_t yields;
    if (job.host_count > 1 && ++yields % YIELDS_PER_SPREAD == 0 && !threads_active())
        hardware_spread();
    atomic_store_explicit(&whereabouts_of(job.self)->has_yielded, true, memory_order_relaxed);
    sched_yield();
    atomic_store_explicit(&whereabouts_of(job.self)->has_yielded, false, memory_order_relaxed);
}

/* One loss may be a passing daemon, or the hypervisor. */
static void note_lost_slice(int64_t now) {
    bool is_repeated = now < shy_of_yielding_until + SHYNESS_TIME / 20;
    shy_of_yielding_until = is_repeated ? now + SHYNESS_TIME : now;
}

/* Another job or thread may be on our cores, perhaps just where the awaited one would run. */
static void yield_and_adapt(int64_t now) {
    sched_yield();
    int64_t taken = clock_nanoseconds() - now;
    if (taken > LOST_SLICE_TIME) note_lost_slice(now + taken);
    bool was_contested = taken > CONTESTED_YIELD_TIME;
    spin_limit = was_contested ? spin_limit / 2 : (uint32_t)min64(2 * spin_limit + 16, SPINS);
    wait_spin_limit = observer ? 0 : spin_limit;
}

/* Even when cores are short, a rank that is running on another may answer before a switch ends. */
static bool is_worth_spinning_for(const struct waiter *waiter, process_t awaited) {
    return job.crowded && waiter->spins <= CROWDED_SPINS && is_neighbor(awaited) &&
           !atomic_load_explicit(&whereabouts_of(&node_memory->ranks[awaited])->has_yielded,
                                 memory_order_relaxed);
}

/* Beside a busy stranger, the kernel may put two ranks on one core. Their home CPUs differ. */
static bool shares_cpu_with(process_t awaited, int64_t now) {
    static THREAD_LOCAL int64_t next_move;
    int cpu = sched_getcpu() + 1;
    _Atomic int *shown = &whereabouts_of(job.self)->cpu;
    if (atomic_load_explicit(shown, memory_order_relaxed) != cpu) *shown = cpu;
    if (!is_neighbor(awaited) || whereabouts_of(&node_memory->ranks[awaited])->cpu != cpu)
        return false;
    if (now < next_move || threads_active() || !hardware_go_home()) return true;
    next_move = now + MOVING_INTERVAL;
    *shown = sched_getcpu() + 1;
    return false;
}

static int64_t patience(bool is_shy) {
    if (is_shy) return job.host_count > 1 ? 0 : SHY_SPINNING_TIME;
    return !job.crowded && !threads_active() && spin_limit > SPINS / 4 ? LONE_YIELDING_TIME
                                                                       : YIELDING_TIME;
}

static void yield(struct waiter *waiter, process_t awaited, bool may_sleep) {
    int64_t now = clock_nanoseconds();
    if (waiter->phase == WAITER_SPINNING) {
        waiter->phase = WAITER_YIELDING;
        waiter->since = now;
        waiter->turns = 0;
        if (!waiter->began) waiter->began = now;
    }
    bool is_shy = !job.crowded && !shares_cpu_with(awaited, now) && now < shy_of_yielding_until &&
                  (!threads_active() || job.host_count > 1);
    int most_turns = job.host_count > 1 ? MOST_IDLE_TURNS_ON_NETWORK : MOST_IDLE_TURNS;
    if (now - waiter->since >= patience(is_shy) || waiter->turns >= most_turns) {
        if (!may_sleep) return nap();
        drowsy_threads++;
        node_memory->sleeping++;
        arm(waiter);
    } else if (job.crowded) {
        yield_crowded();
        waiter->turns += clock_nanoseconds() - now > CONTESTED_YIELD_TIME;
    } else if (!is_shy) {
        yield_and_adapt(now);
        if (spin_limit == SPINS && !threads_active()) waiter->spins = SPINS - SPINS_PER_YIELD;
    }
}

static void sleep_until_rung(struct waiter *waiter) {
    struct node_rank *self = job.self;
    uint32_t armed = waiter->doorbell, asleep = armed | DOORBELL_ASLEEP;
    if (!threads_active() && atomic_compare_exchange_strong(&self->doorbell, &armed, asleep))
        waiter->doorbell = asleep;
    doorbell_wait(self, waiter->doorbell, SLEEPING_TIME);
}

/* Each call takes one step towards sleep, so that the caller looks again between steps. */
static void rest(struct waiter *waiter, process_t awaited, wait_hook *hook) {
    if (hook && !hook(waiter, awaited)) return;
    if (is_worth_spinning_for(waiter, awaited) && !waiter_is_drowsy(waiter)) {
        cpu_relax();
        return;
    }
    waiter->spins = job.crowded ? 1 : SPINS;
    struct node_rank *self = job.self;
    if (!waiter_is_drowsy(waiter)) {
        yield(waiter, awaited, hook);
    } else if (self->doorbell != waiter->doorbell) {
        /* Rung, but not for this wait. If it was for a busy thread, arming again at once would cost
         * a system call for each of that thread's messages. */
        if (threads_active()) nap();
        arm(waiter);
    } else if (waiter->phase == WAITER_ARMED) {
        doorbell_wait(self, waiter->doorbell, DOZING_TIME);
        waiter->phase = WAITER_DOZED;
    } else {
        sleep_until_rung(waiter);
    }
}

void waiter_rest(struct waiter *waiter, process_t awaited, wait_hook *hook) {
    if (likely(!observer)) return rest(waiter, awaited, hook);
    if (waiter->spins == 1) observer->on_wait_begun();
    if (waiter->spins <= spin_limit)
        cpu_relax();
    else
        rest(waiter, awaited, hook);
    observer->on_waited(waiter, awaited);
}

void waiter_disarm(void) {
    struct node_rank *self = job.self;
    bool was_last = --drowsy_threads == 0;
    if (was_last) doorbell_disarm(self);
    /* A thread may have armed in between, and nobody would ring for it now. */
    if (was_last && drowsy_threads)
        doorbell_wake_sleepers(self);
    else if (!was_last && doorbell_lacks_watcher(self))
        doorbell_wake(self);
    node_memory->sleeping--;
}
