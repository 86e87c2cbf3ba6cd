#include "tool/profile/waits.h"

#include "base/clock.h"
#include "tool/profile/recording.h"
#include "tool/profile/requests.h"

enum { LONGEST_SHORT_ALLREDUCE = 16 * KIB };

enum cause { CAUSE_OTHER, CAUSE_SENDER, CAUSE_ARRIVAL };

static THREAD_LOCAL int64_t waiting_since;

/* The main thread's time in which nothing has moved. It may span many tests. */
static struct lull {
    int64_t length;
    enum cause cause; /* once it has passed longest_latency */
} lull;

/* A generous time for a message or a barrier, if nobody is late. */
static int64_t longest_latency(void) {
    int hops = job.host_count > 1 ? 32 - __builtin_clz((unsigned)job.host_count - 1) : 0;
    return (20 + 100 * (int64_t)hops) * MICROSECOND;
}

/* A long collective or a long message keeps ranks waiting even if all are on time. */
static enum cause cause_of(const struct waiter *waiter) {
    const struct profile_procedure *procedure = profile_current.procedure;
    if (procedure->synchronizes)
        return profile_current.stretch.largest <= LONGEST_SHORT_ALLREDUCE ? CAUSE_ARRIVAL
                                                                          : CAUSE_OTHER;
    return procedure->probes || requests_await_sender(waiter) ? CAUSE_SENDER : CAUSE_OTHER;
}

static void lengthen_lull(const struct waiter *waiter, process_t awaited, int64_t time) {
    lull.length += time;
    int64_t excess = lull.length - longest_latency();
    if (excess <= 0) return;
    if (excess <= time) lull.cause = cause_of(waiter);
    if (lull.cause == CAUSE_OTHER) return;
    profile_current.stretch.lateness += min64(time, excess);
    profile_current.stretch.is_of_sender = lull.cause == CAUSE_SENDER;
    if (lull.cause == CAUSE_SENDER)
        count_add(&profile_peer(awaited)->lateness, min64(time, excess));
}

/* A rank that waits for the network or the launcher names itself. */
static void add_wait(const struct waiter *waiter, process_t awaited, int64_t time) {
    if (awaited == job.rank) awaited = PROCESS_UNKNOWN;
    count_add(&profile_peer(awaited)->awaited_time, time);
    profile_current.stretch.waiting += time;
    if (profile_thread == 1) lengthen_lull(waiter, awaited, time);
}

void waits_on_begun(void) {
    waiting_since = clock_nanoseconds();
    if (profile_thread == 1) lull.length = 0;
}

void waits_on_waited(const struct waiter *waiter, process_t awaited) {
    if (!profile_current.row || profile_record->ended) return;
    int64_t now = clock_nanoseconds();
    add_wait(waiter, awaited, now - max64(waiting_since, profile_current.stretch.since));
    waiting_since = now;
}

void waits_on_failed_test(process_t awaited) {
    profile_current.has_failed_test = true;
    profile_current.tested_process = awaited;
}

void waits_end_call(int64_t time) {
    if (profile_current.has_failed_test)
        add_wait(NULL, profile_current.tested_process, time - profile_current.stretch.waiting);
    else if (profile_thread == 1)
        lull.length = 0;
}
