#include "p2p/dynamic_peers.h"

#include "base/clock.h"
#include "base/error.h"
#include "core/progress.h"
#include "p2p/protocol.h"
#include "transport/network.h"

#include <pthread.h>
#include <stdlib.h>

/* How long a dynamic process that has yet to accept a connection can hold up the farewell. */
enum { PARTING_TIME = 200 * MILLISECOND };

/* Taken before any lane's lock. While it is held, no other thread makes or destroys a dynamic
 * process. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

int dynamics_open_network(void) {
    static bool has_failed;
    pthread_mutex_lock(&mutex);
    int error = has_failed ? error_new(MPI_ERR_OTHER, "the network has failed to open before")
                : lanes->port.endpoint ? MPI_SUCCESS
                                       : hosts_open_network();
    has_failed = error;
    pthread_mutex_unlock(&mutex);
    return error;
}

static void seat(struct dynamic_process *dynamic) {
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) {
        struct dynamic_seat *place = &dynamic->seats[lane->port.lane];
        place->dynamic = dynamic;
        list_init(&place->link);
        lane_lock(lane);
        if (dynamic_is_near(dynamic)) list_append(&lane->port.dynamics, &place->link);
        lane_unlock_unchanged(lane);
    }
}

static int admit(const struct newcomers *newcomers, int index, bool is_near, process_t *process) {
    const struct address_record *record = &newcomers->records[index];
    const void *address =
        is_near ? NULL : address_add(newcomers->addresses, index * newcomers->stride);
    *process = record->identity.rank;
    if (*process < 0 || (record->identity.job_key == job.key && *process >= job.size))
        return error_new(MPI_ERR_OTHER, "the other side names a process that does not exist");
    if (record->identity.job_key == job.key) return MPI_SUCCESS;
    if (!is_near && !(address && address_is_valid(address, record->address_size)))
        return error_new(MPI_ERR_OTHER,
                         "host %.60s has no network (TUTTI_INTERFACE and TUTTI_PROVIDER choose it)",
                         record->host_name);
    int error = is_near ? MPI_SUCCESS : network_check_address(&lanes->port, address);
    struct dynamic_process *dynamic = dynamic_find(record->identity);
    if (!error && !dynamic && !(error = dynamic_create(record, address, &dynamic))) seat(dynamic);
    if (error) return error;
    dynamic->was_disconnected = false;
    /* It may have said farewell, and opened a session since. */
    dynamic->stand_in.stage = STAGE_RUNNING;
    *process = dynamic->process.number;
    return MPI_SUCCESS;
}

static bool is_needed(struct dynamic_process *dynamic) {
    if (dynamic->group_count > 0) return true;
    dynamic_look(dynamic);
    bool has_ended = dynamic_is_near(dynamic)
                         ? dynamic->process.has_exited
                         : process_stage(dynamic->process.number) >= STAGE_EXITED;
    bool needed = false;
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) {
        lane_lock(lane);
        const struct peer *peer = lane->peers[dynamic->process.number];
        needed |=
            peer && (!has_ended || (peer->link.connection && !connection_is_idle(&peer->link)));
        lane_unlock_unchanged(lane);
    }
    return needed;
}

/* Once it is unlisted, no packet from the network can bring its peers back. */
static void forget(struct dynamic_process *dynamic) {
    dynamic_unlist(dynamic);
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) {
        lane_lock(lane);
        list_remove(&dynamic->seats[lane->port.lane].link);
        if (lane->peers[dynamic->process.number])
            peer_destroy(lane->peers[dynamic->process.number]);
        lane_unlock_unchanged(lane);
    }
    network_forget_address(&lanes->port, dynamic->process.number);
    dynamic_destroy(dynamic);
}

void dynamics_sweep(void) {
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < dynamic_span; i++)
        if (dynamic_process_at(i) && !is_needed(dynamic_process_at(i)))
            forget(dynamic_process_at(i));
    pthread_mutex_unlock(&mutex);
}

int dynamics_admit(const struct newcomers *newcomers, struct group **group) {
    int count = newcomers->count;
    process_t *members = calloc((size_t)count, sizeof *members);
    if (!members) return error_no_memory("a group");
    dynamics_sweep();
    uint64_t own_machine = own_machine_id();
    int error = MPI_SUCCESS;
    pthread_mutex_lock(&mutex);
    for (int i = 0; !error && i < count; i++)
        error = admit(newcomers, i, newcomers->records[i].machine == own_machine, &members[i]);
    if (!error) error = group_from_processes(members, count, group);
    pthread_mutex_unlock(&mutex);
    free(members);
    return error;
}

static void greet(const struct dynamic_process *dynamic) {
    struct waiter waiter = {0};
    lane_lock(lanes);
    struct link *link = &peer_of(lanes, dynamic->process.number)->link;
    while (!link_claim(link) && !connection_has_heard(link) &&
           process_stage(dynamic->process.number) < STAGE_EXITED)
        progress_or_pause(&waiter, job.rank);
    lane_unlock(lanes);
    waiter_reset(&waiter);
}

/* A job dies as a whole, so one connection to it is enough. */
void dynamics_greet(const struct group *group) {
    uint64_t last_job = job.key;
    for (int rank = 0; rank < group->size; rank++) {
        const struct dynamic_process *dynamic = dynamic_process_of(group_process(group, rank));
        if (!dynamic || dynamic->record.identity.job_key == last_job) continue;
        last_job = dynamic->record.identity.job_key;
        if (!dynamic_is_near(dynamic)) greet(dynamic);
    }
}

static bool has_dynamic(const struct comm *comm, const void *unused __attribute__((unused))) {
    return comm_spans_jobs(comm);
}

/* Calls `step` on each of the dynamic process's connections, and tells whether all gave true. */
static bool step_connections(const struct dynamic_process *dynamic, bool (*step)(struct link *)) {
    if (!dynamic || dynamic_is_near(dynamic) ||
        process_stage(dynamic->process.number) >= STAGE_EXITED)
        return true;
    bool is_done = true;
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) {
        lane_lock(lane);
        struct peer *peer = lane->peers[dynamic->process.number];
        if (peer) is_done &= step(&peer->link);
        lane_unlock_unchanged(lane);
    }
    return is_done;
}

static bool confirm(struct link *link) {
    dynamic_connection_confirm(link);
    return true;
}

void dynamics_part_from(struct dynamic_process *dynamic) {
    dynamic->was_disconnected = true;
    step_connections(dynamic, confirm);
}

/* Repeats `step` on all connections until all give true, or the deadline passes. */
static void finish_connections(bool (*step)(struct link *), int64_t deadline) {
    struct waiter waiter = {0};
    for (;;) {
        bool is_done = true;
        for (int i = 0; i < dynamic_span; i++)
            is_done &= step_connections(dynamic_process_at(i), step);
        if (is_done || clock_nanoseconds() > deadline) break;
        progress_or_pause(&waiter, job.rank);
    }
    waiter_reset(&waiter);
}

static bool say_farewell(struct link *link) {
    dynamic_connection_say_farewell(link);
    return true;
}

static bool is_idle(struct link *link) { return connection_is_idle(link); }

/* What is in a ring stays there for its reader, who has this job's memory mapped. */
void dynamics_dismiss(void) {
    if (!dynamic_span) return;
    request_settle(has_dynamic, NULL);
    finish_connections(dynamic_connection_flush, INT64_MAX);
    finish_connections(say_farewell, INT64_MAX);
    finish_connections(is_idle, clock_nanoseconds() + PARTING_TIME);
    for (int i = 0; i < dynamic_span; i++)
        if (dynamic_process_at(i)) dynamic_process_at(i)->stand_in.stage = STAGE_EXITED;
}
