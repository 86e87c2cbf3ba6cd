#include "job/foreign/handover.h"

#include "base/clock.h"
#include "base/error.h"
#include "job/foreign/deadline.h"
#include "job/foreign/lineage.h"
#include "job/foreign/roll.h"
#include "job/job.h"
#include "job/launch/bootstrap.h"
#include "job/machine/quota.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The leader sends its lineage and these files, each follower reports, and the leader concludes. */
enum { FILE_MEMORY, FILE_ROLL, FILE_COUNT };

struct report {
    cpu_set_t cpus;
    int common_ancestor; /* a position in the leader's lineage */
};

struct conclusion {
    pid_t common_ancestor; /* of all the host's ranks, or 0 */
    bool crowded;
};

struct socket_name {
    char text[32];
};

static struct socket_name spell(uint64_t name) {
    struct socket_name spelt;
    snprintf(spelt.text, sizeof spelt.text, "tutti-host-%016llx", (unsigned long long)name);
    return spelt;
}

static cpu_set_t own_cpus(void) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus))
        memset(&cpus, 0xff, sizeof cpus); /* the machine has more than a set can hold */
    return cpus;
}

static int error_broken(void) {
    return error_new(MPI_ERR_OTHER, "lost touch with another rank of this host during start-up: %s",
                     strerror(errno));
}

static int error_late(void) {
    return deadline_error("the other ranks of this host to share memory");
}

static int say(int connection, const void *bytes, size_t length, const int *files) {
    return bootstrap_send(connection, bytes, length, files) ? MPI_SUCCESS : error_broken();
}

static int hear(int connection, void *bytes, size_t length, int *files) {
    if (!deadline_await_input(connection, deadline_from_now())) return error_late();
    return bootstrap_receive(connection, bytes, length, files) ? MPI_SUCCESS : error_broken();
}

static void adopt(struct conclusion conclusion) {
    job.crowded = conclusion.crowded;
    /* Under Yama, this admits the same user's descendants of the launcher's daemon, and no more. */
    if (conclusion.common_ancestor) prctl(PR_SET_PTRACER, conclusion.common_ancestor);
}

int handover_listen(uint64_t name) { return bootstrap_listen(spell(name).text); }

/* Another user's call is dropped unread, so it cannot hold up the next. */
static int accept_follower(int listener, int64_t deadline, int *follower) {
    while (deadline_await_input(listener, deadline)) {
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection < 0 && (errno == EAGAIN || errno == ECONNABORTED)) continue;
        if (connection < 0) return error_broken();
        if (bootstrap_peer(connection) >= 0) {
            *follower = connection;
            return MPI_SUCCESS;
        }
        close(connection);
    }
    return error_late();
}

/* Ranks that are bound to a core each are not crowded, so all their masks count together. */
static int conclude(const int *followers, int count, const struct lineage *lineage) {
    struct report all = {own_cpus(), count ? 0 : LINEAGE_LIMIT};
    for (int i = 0; i < count; i++) {
        struct report report = {0};
        int error = hear(followers[i], &report, sizeof report, (int[FILE_COUNT]){0});
        if (error) return error;
        CPU_OR(&all.cpus, &all.cpus, &report.cpus);
        all.common_ancestor = (int)max64(all.common_ancestor, report.common_ancestor);
    }
    struct conclusion conclusion = {0};
    if (all.common_ancestor < LINEAGE_LIMIT)
        conclusion.common_ancestor = lineage->ancestors[all.common_ancestor];
    conclusion.crowded = count > 0 && count + 1 > quota_limit_cpus(CPU_COUNT(&all.cpus));
    adopt(conclusion);
    int error = MPI_SUCCESS;
    for (int i = 0; !error && i < count; i++)
        error = say(followers[i], &conclusion, sizeof conclusion, NULL);
    return error;
}

int handover_give(int listener, int follower_count, int memory_file) {
    int *followers = calloc((size_t)follower_count + 1, sizeof *followers), count = 0;
    if (!followers) return error_no_memory("the list of this host's ranks");
    struct lineage lineage = lineage_of_self();
    int files[FILE_COUNT] = {[FILE_MEMORY] = memory_file};
    int error = roll_create(&files[FILE_ROLL]);
    for (int64_t deadline = deadline_from_now(); !error && count < follower_count;) {
        error = accept_follower(listener, deadline, &followers[count]);
        if (!error) error = say(followers[count++], &lineage, sizeof lineage, files);
    }
    if (error)
        close(files[FILE_ROLL]);
    else
        error = roll_sign(files[FILE_ROLL]);
    if (!error) error = conclude(followers, count, &lineage);
    while (count > 0) close(followers[--count]);
    free(followers);
    return error;
}

static bool call_leader(int connection, uint64_t name, int64_t deadline) {
    struct sockaddr_un address;
    socklen_t length = bootstrap_address(spell(name).text, &address);
    struct timeval limit = {.tv_sec = (deadline - clock_nanoseconds()) / SECOND + 1};
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    if (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, length))) return false;
    errno = EACCES;
    return bootstrap_peer(connection) >= 0;
}

static int follow(int connection, int *memory_file) {
    struct lineage lineage = {0};
    int files[FILE_COUNT] = {-1, -1};
    int error = hear(connection, &lineage, sizeof lineage, files);
    if (error) return error;
    *memory_file = files[FILE_MEMORY];
    struct report report = {own_cpus(), lineage_find_common(&lineage)};
    struct conclusion conclusion = {0};
    error = roll_sign(files[FILE_ROLL]);
    if (!error) error = say(connection, &report, sizeof report, NULL);
    if (!error) error = hear(connection, &conclusion, sizeof conclusion, files);
    if (!error) adopt(conclusion);
    return error;
}

int handover_take(uint64_t name, int leader, int *memory_file) {
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int error = connection >= 0 && call_leader(connection, name, deadline_from_now())
                    ? follow(connection, memory_file)
                    : error_new(MPI_ERR_OTHER,
                                "cannot reach rank %d, which the launcher put on this host (%s); a "
                                "host's ranks must share a user and a network namespace",
                                leader, strerror(errno));
    if (connection >= 0) close(connection);
    return error;
}

int handover_call_again(uint64_t name) {
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection < 0) return -1;
    if (call_leader(connection, name, clock_nanoseconds() + SECOND) &&
        !setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){0},
                    sizeof(struct timeval)))
        return connection;
    close(connection);
    return -1;
}
