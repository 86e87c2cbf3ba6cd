/* A thread's CPU time costs a system call, which is too much for every MPI call. But the thread can
 * only have lost its core in an interval that took a while. So the clock is read after those, and
 * the time that it has fallen behind is put down to the interval that has just ended. */
#include "tool/profile/usage.h"

#include "base/clock.h"
#include "base/kernel_text.h"
#include "tool/profile/recording.h"

#include <stdlib.h>
#include <sys/resource.h>

enum {
    BRIEF = 20 * MICROSECOND,
    BRIEF_IF_CROWDED = 2 * MICROSECOND, /* such ranks hand the core to each other all the time */
    POLLING_LOOP = MICROSECOND,
    /* Asking the kernel why the core was lost takes some microseconds. */
    LOSS_WORTH_ASKING = 50 * MICROSECOND,
    LOSS_WORTH_ASKING_IN_MPI = MILLISECOND,
};

static int64_t interval_began, sampled_at, cpu_time, run_delay;
static bool is_polling;

/* How long the thread has been ready without a core, or -1 if this kernel does not tell. */
static NOINLINE int64_t read_run_delay(void) {
    struct kernel_text text;
    char *rest;
    int64_t running = strtoll(kernel_text_read(&text, "/proc/thread-self/schedstat"), &rest, 10);
    int64_t delay = strtoll(rest, &rest, 10);
    return running || strtoll(rest, NULL, 10) ? delay : -1;
}

/* Gives the time without a core since the last sample. */
static int64_t sample_cpu_time(int64_t now) {
    int64_t before = cpu_time, passed = now - sampled_at;
    cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    sampled_at = now;
    count_add(&profile_record->usage.running, cpu_time - before);
    return max64(0, passed - (cpu_time - before));
}

/* Gives how much of `lost` was spent waiting for a core, at most. The kernel's answer includes a
 * wait that began while it was being asked, so the next interval must start after that. */
static int64_t sample_queueing(int64_t lost) {
    int64_t before = run_delay;
    run_delay = read_run_delay();
    int64_t queued = before < 0 || run_delay < 0 ? lost : run_delay - before;
    count_add(&profile_record->usage.queued, queued);
    interval_began = clock_nanoseconds();
    sample_cpu_time(interval_began);
    return min64(queued, lost);
}

/* Since the last look. If not, then time off the run queue was taken by a hypervisor. */
static bool has_slept(void) {
    static long sleeps;
    long before = sleeps;
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    sleeps = usage.ru_nvcsw;
    return !sleeps || sleeps != before; /* some kernels do not count them */
}

struct interval {
    int64_t length, lost;
};

static struct interval end_interval(int64_t now) {
    int64_t length = now - interval_began;
    interval_began = now;
    bool is_brief = length < (job.crowded ? BRIEF_IF_CROWDED : BRIEF);
    return (struct interval){length, is_brief ? 0 : min64(sample_cpu_time(now), length)};
}

static void note_cpus(void) {
    sched_getaffinity(0, sizeof(cpu_set_t), &profile_record->usage.cpus);
}

void usage_start(int64_t now) {
    interval_began = sampled_at = now;
    cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    run_delay = read_run_delay();
    has_slept();
    note_cpus();
}

void usage_enter(int64_t now) {
    struct profile_usage *usage = &profile_record->usage;
    struct interval outside = end_interval(now);
    int64_t computing = outside.length - outside.lost;
    if (!is_polling || computing > POLLING_LOOP) count_add(&usage->computing, computing);
    if (outside.lost <= LOSS_WORTH_ASKING) return;
    int64_t unexplained = outside.lost - sample_queueing(outside.lost);
    count_add(has_slept() ? &usage->blocked : &usage->queued, unexplained);
}

void usage_leave(int64_t now, bool has_polled) {
    is_polling = has_polled;
    struct interval inside = end_interval(now);
    if (inside.lost <= LOSS_WORTH_ASKING_IN_MPI) return;
    sample_queueing(inside.lost);
    has_slept();
}

/* OpenMP binds its threads only once they have work. */
void usage_end(int64_t now) {
    sample_queueing(sample_cpu_time(now));
    note_cpus();
}
