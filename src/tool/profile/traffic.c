/* The data that calls move, and the algorithms of collectives. */
#include "tool/profile/traffic.h"

#include "coll/selection/select.h"
#include "core/status.h"
#include "rma/window.h"
#include "tool/profile/recording.h"
#include "tool/profile/trace.h"

#include <stdio.h>

const struct comm *profile_comm(MPI_Comm handle) {
    return handle_lookup((handle_t)handle, HANDLE_COMM);
}

const struct comm *profile_window(MPI_Win handle) {
    const struct window *window = handle_lookup((handle_t)handle, HANDLE_WINDOW);
    return window ? window->comm : NULL;
}

static int size_class(int64_t bytes) {
    return bytes > 0 ? 64 - __builtin_clzll((uint64_t)bytes) : 0;
}

static void add_data(int64_t bytes) {
    count_add(&profile_current.row->bytes, bytes);
    count_add(&profile_current.site->bytes, bytes);
}

static void add_transfer(enum flow flow, process_t process, int64_t bytes) {
    count_add(&profile_peer(process)->flows[flow].count, 1);
    count_add(&profile_peer(process)->flows[flow].bytes, bytes);
    count_add(&profile_record->sizes[flow][size_class(bytes)], 1);
}

static void add_own_transfer(enum flow flow, process_t process, int64_t bytes) {
    if (process == PROCESS_UNKNOWN || !profile_current.row) return;
    add_transfer(flow, process, bytes);
    add_data(bytes);
    profile_note_size(bytes);
}

/* Another thread may have freed an object as soon as the call was done with it. */
static int64_t bytes_of(int64_t count, MPI_Datatype handle) {
    const struct datatype *type = handle_lookup((handle_t)handle, HANDLE_DATATYPE);
    return type ? count * type->size : 0;
}

static process_t process_in(const struct comm *comm, int rank) {
    return comm && rank >= 0 ? group_process(comm->peers, rank) : PROCESS_UNKNOWN;
}

void profile_note_send(MPI_Comm handle, int dest, int tag, int64_t count, MPI_Datatype datatype) {
    const struct comm *comm = profile_comm(handle);
    process_t to = process_in(comm, dest);
    if (to == PROCESS_UNKNOWN) return;
    int64_t bytes = bytes_of(count, datatype);
    add_own_transfer(FLOW_MESSAGES, to, bytes);
    profile_current.sent = trace_send(comm, to, tag, bytes);
}

void profile_note_posted(int source, int64_t count, MPI_Datatype datatype) {
    if (source == MPI_PROC_NULL) return;
    profile_note_size(bytes_of(count, datatype));
    profile_current.posted = trace_reserve();
}

void profile_note_received(MPI_Comm handle, const MPI_Status *status) {
    const struct comm *comm = profile_comm(handle);
    process_t from = process_in(comm, status->MPI_SOURCE);
    if (from == PROCESS_UNKNOWN) return;
    profile_note_size(status_bytes(status));
    trace_receive(trace_reserve(), comm, from, status->MPI_TAG, status_bytes(status));
}

void profile_note_access(MPI_Win win, int target, int64_t count, MPI_Datatype datatype) {
    if (target == MPI_PROC_NULL) return;
    add_own_transfer(FLOW_ONE_SIDED, process_in(profile_window(win), target),
                     bytes_of(count, datatype));
}

void profile_note_data(int64_t count, MPI_Datatype datatype) {
    add_data(bytes_of(count, datatype));
}

void traffic_on_started_send(process_t to, int64_t bytes) {
    add_own_transfer(FLOW_MESSAGES, to, bytes);
}

void traffic_on_collective_send(process_t to, int64_t bytes) {
    add_transfer(FLOW_COLLECTIVES, to, bytes);
}

/* Calls such as MPI_Comm_split run some too, but those move no data of the program's. */
void traffic_on_collective(const struct coll_call *call, const struct comm *comm) {
    if (!profile_current.row || !profile_current.procedure->starts_collectives) return;
    int64_t bytes = coll_bytes(call, comm);
    add_data(bytes);
    if (!coll_traits[call->kind].varies) profile_note_size(bytes);
    count_add(&profile_record->collective_sizes[size_class(bytes)], 1);
}

/* Beside those that tables name, there are the ways of two special kinds of communicator. */
enum { WAY_INTER = ALGORITHM_COUNT, WAY_NEIGHBORS, WAY_COUNT };

static int way_of(const struct coll_call *call, const struct choice *choice) {
    if (!choice) return ALGORITHM_TEAM;
    if (choice->algorithm) return (int)(choice->algorithm - algorithms);
    return coll_is_neighborly(call->kind) ? WAY_NEIGHBORS : WAY_INTER;
}

static struct profile_algorithm *add_algorithm(enum coll_kind kind, int way, bool is_hierarchical) {
    struct profile_algorithm *use = &profile_record->algorithms[profile_record->algorithm_count];
    const char *name = way == WAY_INTER       ? "intergroup"
                       : way == WAY_NEIGHBORS ? "neighbors"
                                              : algorithms[way].name;
    snprintf(use->collective, sizeof use->collective, "%s", coll_traits[kind].name);
    snprintf(use->name, sizeof use->name, "%s", name);
    use->is_hierarchical = is_hierarchical;
    use->least_bytes = INT64_MAX;
    profile_record->algorithm_count++;
    return use;
}

void traffic_on_algorithm(const struct coll_call *call, const struct comm *comm,
                          const struct choice *choice) {
    static struct profile_algorithm *uses[COLL_KIND_COUNT][WAY_COUNT][2];
    _Static_assert(COLL_KIND_COUNT * WAY_COUNT * 2 <= PROFILE_ALGORITHMS, "each must find room");
    int way = way_of(call, choice);
    bool is_hierarchical = choice && choice->is_composed, is_locked = profile_lock();
    struct profile_algorithm **use = &uses[call->kind][way][is_hierarchical];
    if (!*use) *use = add_algorithm(call->kind, way, is_hierarchical);
    profile_unlock(is_locked);
    int64_t bytes = coll_bytes(call, comm);
    count_extend(&(*use)->least_bytes, bytes, min64);
    count_extend(&(*use)->most_bytes, bytes, max64);
    count_add(&(*use)->count, 1);
}
