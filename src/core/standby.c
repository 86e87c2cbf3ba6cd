#include "core/standby.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/thread.h"
#include "transport/network.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    /* While the program polls by itself, each look takes its core for nothing. So they grow rarer,
     * up to about as often as the kernel's own tick. */
    SHORTEST_NAP_TIME = MILLISECOND / 4,
    LONGEST_NAP_TIME = 4 * MILLISECOND,
    SHORTEST_SLEEP_TIME = 50 * MICROSECOND,
    /* The program may take a network's news between our arming it and its waking us. */
    LONGEST_SLEEP_TIME = 100 * MILLISECOND,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* taken with no other lock held */
static pthread_t thread;
static _Atomic bool is_running;
static int alarm_clock = -1;
static _Atomic bool is_stopping;
static _Atomic int users[LANE_COUNT];

static bool has_users(void) {
    int count = 0;
    for (int index = 0; index < LANE_COUNT; index++) count += users[index];
    return count;
}

/* A thread that polls any lane turns to the others now and then. */
static uint32_t count_polls(void) {
    uint32_t count = 0;
    for (int index = 0; index < LANE_COUNT; index++)
        count += connection_count_polls(&lanes[index].port);
    return count;
}

/* The first lane looks at all networks. */
static bool serve(bool *has_tasks) {
    bool has_moved = *has_tasks = false;
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) {
        if (lane > lanes && !users[lane - lanes]) continue;
        lane_lock_shared(lane);
        bool moved = port_poll_thoroughly(&lane->port);
        moved |= lane_run_answering_tasks(lane);
        *has_tasks |= !list_is_empty(&lane->tasks);
        lane_unlock_shared(lane, moved);
        has_moved |= moved;
    }
    return has_moved;
}

static bool nap(int64_t nanoseconds) {
    return ppoll(&(struct pollfd){alarm_clock, POLLIN, 0}, 1,
                 has_users() ? &(struct timespec){.tv_nsec = nanoseconds} : NULL, NULL) > 0;
}

/* A task may wait for a rank of this host, which would ring only the program's threads. */
static void *run(void *unused) {
    uint32_t polls = 0;
    for (int64_t nap_time = SHORTEST_NAP_TIME; !is_stopping;) {
        bool is_away = has_users() && count_polls() == polls, has_tasks = false;
        bool moved = is_away && serve(&has_tasks);
        polls = count_polls();
        nap_time = moved ? SHORTEST_NAP_TIME / 2 : min64(2 * nap_time, LONGEST_NAP_TIME);
        if (moved) continue;
        if (is_away ? doorbell_await_sources(alarm_clock, SHORTEST_SLEEP_TIME,
                                             has_tasks ? nap_time : LONGEST_SLEEP_TIME)
                    : nap(nap_time))
            eventfd_read(alarm_clock, &(eventfd_t){0});
    }
    return unused;
}

static int start(void) {
    if (alarm_clock < 0 && (alarm_clock = eventfd(0, EFD_CLOEXEC)) < 0)
        return error_new(MPI_ERR_OTHER, "cannot start the standby thread: %s", strerror(errno));
    if (!threads_allowed) threads_allow(true);
    int error = thread_start(&thread, "tutti-standby", run, NULL);
    is_running = !error;
    return error;
}

int standby_resume(void) {
    if (settings.progress_thread != PROGRESS_THREAD_AUTO || !has_users()) return MPI_SUCCESS;
    pthread_mutex_lock(&mutex);
    int error = is_running ? MPI_SUCCESS : start();
    if (!error) eventfd_write(alarm_clock, 1);
    pthread_mutex_unlock(&mutex);
    return error;
}

int standby_add(const struct lane *lane) {
    users[lane - lanes]++;
    int error = standby_resume();
    if (error) standby_remove(lane);
    return error;
}

void standby_remove(const struct lane *lane) { users[lane - lanes]--; }

bool standby_is_running(void) { return is_running; }

void standby_stop(void) {
    pthread_mutex_lock(&mutex);
    if (is_running) {
        is_stopping = true;
        eventfd_write(alarm_clock, 1);
        pthread_join(thread, NULL);
        is_stopping = is_running = false;
    }
    pthread_mutex_unlock(&mutex);
}
