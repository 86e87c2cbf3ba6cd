#include "core/liveness/idleness.h"

#include "base/clock.h"
#include "core/lane.h"

/* With more CPU time than this between two tests, a thread computes. One that sleeps between them
 * takes about a tenth of it. */
enum { MOST_TIME_PER_POLL = 200 * MICROSECOND };

THREAD_LOCAL uint64_t idleness_polls, idleness_activity;

struct sample {
    int64_t time, thread_time, process_time;
    uint64_t polls, moves;
};

static int64_t read_clock(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static bool add_moves(struct lane *lane, void *sum) {
    if (lane->count_packets) *(uint64_t *)sum += lane->count_packets(lane);
    if (lane->count_team_steps) *(uint64_t *)sum += lane->count_team_steps(lane);
    return true;
}

struct idleness idleness_measure(int64_t began) {
    static THREAD_LOCAL struct sample last;
    struct sample now = {clock_nanoseconds(), read_clock(CLOCK_THREAD_CPUTIME_ID),
                         read_clock(CLOCK_PROCESS_CPUTIME_ID), idleness_polls, idleness_activity};
    lanes_visit(add_moves, &now.moves);
    struct idleness idleness = {.interval = now.time - last.time,
                                .thread_time = now.thread_time - last.thread_time,
                                .process_time = now.process_time - last.process_time};
    int64_t allowance = (int64_t)(now.polls - last.polls) * MOST_TIME_PER_POLL +
                        idleness.interval / IDLENESS_TOLERANCE;
    bool has_waited = began && began <= last.time;
    idleness.is_idle =
        last.time && now.moves == last.moves && (has_waited || idleness.thread_time <= allowance);
    last = now;
    return idleness;
}
