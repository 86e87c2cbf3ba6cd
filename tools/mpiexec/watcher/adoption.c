#include "mpiexec/watcher/adoption.h"

#include "base/clock.h"
#include "job/launch/bootstrap.h"
#include "mpiexec/agents/rounds.h"
#include "mpiexec/diagnosis/peek.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/ranks/rank.h"
#include "mpiexec/ranks/ranks.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    JOINING_TIME = 2 * SECOND, /* a rank calls as soon as it has the node memory, unless it dies */
    CHECKING_INTERVAL = SECOND,
    DISMISSAL_TIME = 2 * SECOND,
    DISMISSAL_INTERVAL = 5 * MILLISECOND,
};

static int64_t began, next_check;

static struct rank *find_newcomer(struct launch *launch, int number) {
    for (struct rank *rank = launch->ranks->all; rank < launch->ranks->all + launch->local_count;
         rank++)
        if (rank->number == number && !rank->has_joined) return rank;
    return NULL;
}

static void take_hello(void *subject) {
    int connection = (int)(intptr_t)subject;
    struct bootstrap_hello hello = {0};
    struct bootstrap_version version = bootstrap_version();
    recv(connection, &hello, sizeof hello, MSG_DONTWAIT);
    struct rank *rank = find_newcomer(launches, hello.rank);
    if (!rank || memcmp(&hello.version, &version, sizeof version) != 0)
        return events_close(&connection);
    events_forget(connection);
    rank->member = bootstrap_peer(connection);
    rank->line = connection;
    rank->has_joined = true;
    events_watch(connection, EPOLLIN, rank_hear, rank);
    /* The rank stays until this is closed too, when the watcher exits: see watcher_outlast. */
    if (launches->plan.is_profiled) fcntl(connection, F_DUPFD_CLOEXEC, 0);
}

static void take_call(void *subject) {
    const struct launch *launch = subject;
    int connection = accept4(launch->ranks->listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0) return;
    if (bootstrap_peer(connection) > 0)
        events_watch(connection, EPOLLIN, take_hello, (void *)(intptr_t)connection);
    else
        close(connection);
}

/* A host's number is also its watcher's. */
struct launch *adoption_open(const struct node_header *memory, int memory_file, int listener,
                             struct words command) {
    struct launch *launch = launches = must_allocate(1, sizeof *launch);
    struct app *app = must_allocate(1, sizeof *app);
    *app = (struct app){command, .rank_count = memory->rank_count};
    int32_t *host_of = memory->host_count > 1 ? node_memory_hosts(memory) : NULL;
    *launch = (struct launch){.plan = {app, 1, memory->rank_count, .agent_of = host_of},
                              .host_of = host_of,
                              .this_host = memory->this_host,
                              .local_count = memory->local_count,
                              .is_adopted = true};
    launch->plan.is_profiled = memory->is_profiled;
    launch->plan.trace_capacity = (int)memory->trace_capacity;
    rounds_open(launch);
    rounds_adopt(launch, memory_file);
    ranks_expect(launch);
    launch->ranks->listener = listener;
    events_watch(listener, EPOLLIN, take_call, launch);
    began = clock_nanoseconds();
    return launch;
}

/* A rank's line may live on in a child that it has forked, so its process is looked at too. */
bool adoption_is_over(struct launch *launch, int64_t now) {
    bool is_due = now >= next_check;
    if (is_due) next_check = now + CHECKING_INTERVAL;
    for (int i = 0; i < launch->local_count; i++) {
        struct rank *rank = &launch->ranks->all[i];
        if (is_due) rank_drop_member_if_dead(rank);
        if (rank->member) return false;
    }
    return ranks_all_ended() || now - began > JOINING_TIME;
}

void adoption_dismiss(struct launch *launch, struct node_header *memory, int exit_code) {
    memory->dismissal = 1 + exit_code;
    node_memory_wake_all(memory);
    int64_t deadline = clock_nanoseconds() + DISMISSAL_TIME;
    for (int i = 0; i < launch->local_count; i++) {
        pid_t member = launch->ranks->all[i].member;
        while (member && !peek_has_exited(member) && clock_nanoseconds() < deadline)
            nanosleep(&(struct timespec){.tv_nsec = DISMISSAL_INTERVAL}, NULL);
        if (member && !peek_has_exited(member)) kill(member, SIGKILL);
    }
}
