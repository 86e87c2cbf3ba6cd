/* The start and end of a job that spans hosts. */
#include "base/clock.h"
#include "core/progress.h"
#include "p2p/protocol.h"
#include "transport/network.h"

#include <sched.h>
#include <sys/sysinfo.h>

#define GREETING_TIME ((int64_t)30 * SECOND)

static int first_rank_of(int host) {
    int rank = 0;
    while (node_memory_hosts(node_memory)[rank] != host) rank++;
    return rank;
}

static struct link *link_to_host(int distance) {
    int count = job.host_count;
    return &peer_of(lanes, first_rank_of((node_memory->this_host + distance + count) % count))
                ->link;
}

static bool has_ended(const struct link *link) { return link->peer->stage >= STAGE_EXITED; }

/* Waits for the rank to join, and tells whether it is sure to be inside MPI until it has been
 * greeted. One that began with a session is not, unless its launcher made it wait for all. */
static int await_neighbor(const struct link *link, bool *takes_part) {
    const struct network_address *address;
    struct waiter waiter = {0};
    int error;
    while (!(error = network_look_up(link->rank, &address)) && !address->length && !has_ended(link))
        progress_or_pause(&waiter, job.rank);
    waiter_reset(&waiter);
    *takes_part = address->length && !has_ended(link) && (address->is_in_world || job_is_foreign());
    return error;
}

static int await_greeting(struct link *link, bool is_ours) {
    int64_t deadline = clock_nanoseconds() + GREETING_TIME;
    struct waiter waiter = {0};
    int error = MPI_SUCCESS;
    while (!error && !has_ended(link) &&
           ((is_ours && !link_claim(link)) || !connection_has_heard(link))) {
        if (clock_nanoseconds() > deadline)
            error = link_error("cannot reach", link, "no answer within 30 s");
        progress_or_pause(&waiter, job.rank);
    }
    waiter_reset(&waiter);
    return error;
}

/* The hosts' first ranks form a ring, in which each greets the next. That one stays here until it
 * has heard, and answers while it waits for its own neighbours, so silence means a fault. */
static int greet_neighbors(void) {
    struct link *next = link_to_host(1), *previous = link_to_host(-1);
    bool takes_part;
    int error = await_neighbor(next, &takes_part);
    if (!error && takes_part) error = keepalive_hold(next) ?: await_greeting(next, true);
    if (!error) error = await_neighbor(previous, &takes_part);
    return !error && takes_part ? await_greeting(previous, false) : error;
}

/* Threads that share a network take turns at it. So a process has one for each of its cores, and a
 * host no more than it would with a rank on every core. */
static int count_wanted_networks(void) {
    cpu_set_t usable;
    if (!lanes_are_dealt || sched_getaffinity(0, sizeof usable, &usable)) return 1;
    return (int)min64(min64(CPU_COUNT(&usable), get_nprocs() / job.local_count), LANE_COUNT);
}

int hosts_open_network(void) {
    struct network *networks[LANE_COUNT];
    int error = network_open(count_wanted_networks(), networks);
    for (int index = 0; !error && index < LANE_COUNT; index++) {
        lane_lock(&lanes[index]);
        error = network_add_port(networks[index], &lanes[index].port);
        lane_unlock(&lanes[index]);
    }
    return error;
}

int hosts_join(void) {
    int error = hosts_open_network();
    if (!error) error = job_publish_address();
    bool may_wait = job.is_in_world || job_is_foreign();
    if (!may_wait) keepalive_hold_later();
    if (error || !may_wait || job.rank != *node_memory_locals(node_memory)) return error;
    lane_lock(lanes);
    error = greet_neighbors();
    lane_unlock(lanes);
    return error;
}

void hosts_flush(void) {
    struct waiter waiter = {0};
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++)
        while (!connection_flush(&lane->port)) progress_or_pause(&waiter, job.rank);
    waiter_reset(&waiter);
}

void hosts_fence(void) {
    struct waiter waiter = waiter_for("the other ranks to finish");
    for (job_fence_begin(); !job_fence_is_over();) progress_or_pause(&waiter, job.rank);
    waiter_reset(&waiter);
}

void hosts_leave(void) {
    keepalive_drop(); /* until this rank begins the fence, no other can have left */
    hosts_fence();
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++)
        connection_settle(&lane->port);
}
