/* The checked forms of the calls that complete one-sided operations. Buffers are looked at before
 * the real call, since afterwards another rank may rightly write to them.
 *
 * In a passive epoch each origin looks for conflicts among its own accesses. In an active one it
 * sends them to their target, on the window's private communicator, and the target sees all. */
#include "check/findings.h"
#include "check/one_sided.h"
#include "check/windows.h"
#include "coll/coll.h"
#include "p2p/p2p.h"
#include "p2p/probe.h"

#include <stdlib.h>

enum { TAG_FENCE = INT32_MAX - 1, TAG_COMPLETE };

static void flush_one(struct window_watch *watch, int rank, enum completeness how) {
    pending_finish_operations(watch, rank);
    access_log_close(&watch->targets[rank].log, rank, how == COMPLETE_AT_ORIGIN);
}

static void flush(const struct window *window, int rank, enum completeness how) {
    if ((unsigned)rank >= (unsigned)window->size) return;
    tables_lock();
    flush_one(window_watch_of(window), rank, how);
    tables_unlock();
}

static void flush_all(const struct window *window, enum completeness how) {
    tables_lock();
    struct window_watch *watch = window_watch_of(window);
    for (int64_t i = 0; i < watch->busy_count; i++) flush_one(watch, watch->busy_ranks[i], how);
    tables_unlock();
}

void check_note_settled(const struct window *window, int rank) {
    if (rank == MPI_PROC_NULL) return;
    tables_lock();
    pending_finish_operations(window_watch_of(window), rank);
    tables_unlock();
}

int checked_epoch_flush(struct window *window, int rank, enum completeness how) {
    flush(window, rank, how);
    return epoch_flush(window, rank, how);
}

int checked_epoch_flush_all(struct window *window, enum completeness how) {
    flush_all(window, how);
    return epoch_flush_all(window, how);
}

int checked_epoch_unlock(struct window *window, int rank) {
    flush(window, rank, COMPLETE_AT_TARGET);
    return epoch_unlock(window, rank);
}

int checked_epoch_unlock_all(struct window *window) {
    flush_all(window, COMPLETE_AT_TARGET);
    return epoch_unlock_all(window);
}

static void finish_all_operations(struct window_watch *watch) {
    tables_lock();
    for (int64_t i = 0; i < watch->busy_count; i++)
        pending_finish_operations(watch, watch->busy_ranks[i]);
    tables_unlock();
}

/* Another job may not be checked, and where ranks may die, some would wait for them. */
static bool logs_travel_on(const struct window *window) {
    return check_wants(CHECK_CONFLICTS) && !comm_spans_jobs(window->comm) && !job.survives_deaths;
}

static void free_sent(struct request *request) {
    free(request->owner);
    request_free(request);
}

static int send_log(const struct window *window, int rank, int tag) {
    struct comm *comm = window->comm;
    int64_t bytes;
    tables_lock();
    void *message = access_log_pack(&window_watch_of(window)->targets[rank].log, &bytes);
    tables_unlock();
    struct buffer data = buffer_of_bytes(message, bytes);
    struct request *request;
    lane_lock(comm->lane);
    int error = p2p_isend(&data, rank, tag, comm, SEND_STANDARD, &request);
    if (!error) request_watch(request, free_sent, message);
    lane_unlock(comm->lane);
    if (error) free(message);
    return error;
}

static int receive_log(struct comm *comm, int source, int tag, struct access_log *log,
                       void **message) {
    MPI_Status status;
    int error = p2p_probe(source, tag, comm, NULL, NULL, &status);
    if (error) return error;
    *message = check_allocate((size_t)status_bytes(&status));
    struct buffer data = buffer_of_bytes(*message, status_bytes(&status));
    error = p2p_receive(&data, status.MPI_SOURCE, tag, comm, MPI_STATUS_IGNORE);
    if (!error) access_log_unpack(log, *message, data.count);
    return error;
}

static int rank_in(const struct window *window, const struct group *group, int member) {
    return group_rank_of(window->comm->group, group_process(group, member));
}

/* Without a group, they come from any ranks. */
static int examine_logs(const struct window *window, const struct group *origins, int count,
                        int tag) {
    struct access_log log = {0};
    void **messages = check_allocate((size_t)count * sizeof(void *));
    int error = MPI_SUCCESS;
    for (int i = 0; !error && i < count; i++)
        error = receive_log(window->comm, origins ? rank_in(window, origins, i) : MPI_ANY_SOURCE,
                            tag, &log, &messages[i]);
    if (log.count)
        window_check_memory(window_watch_of(window), "ends an epoch in which it was accessed");
    access_log_close(&log, window->comm->rank, false);
    for (int i = 0; i < count; i++) free(messages[i]);
    free(messages);
    return error;
}

/* Each target first learns how many origins it has had. */
static int exchange_logs(const struct window *window, const struct window_watch *watch) {
    struct datatype *type = datatype_predefined(MPI_INT);
    int *is_target = check_allocate((size_t)window->size * sizeof(int)), count;
    for (int rank = 0; rank < window->size; rank++)
        is_target[rank] = watch->targets[rank].log.count > 0;
    struct coll_call call = {COLL_REDUCE_SCATTER_BLOCK, .send.first = {is_target, 1, type},
                             .receive.first = {&count, 1, type}};
    int error = reduction_init(&call.reduction, handle_lookup((handle_t)MPI_SUM, HANDLE_OP), type)
                    ?: coll_run(window->comm, &call);
    for (int rank = 0; !error && rank < window->size; rank++)
        if (is_target[rank]) error = send_log(window, rank, TAG_FENCE);
    free(is_target);
    return error ?: examine_logs(window, NULL, count, TAG_FENCE);
}

int checked_epoch_fence(struct window *window, int assertions) {
    struct window_watch *watch = window_watch_of(window);
    finish_all_operations(watch);
    int error = epoch_fence(window, assertions);
    if (!error && logs_travel_on(window)) error = exchange_logs(window, watch);
    flush_all(window, COMPLETE_AT_TARGET);
    return error;
}

int checked_epoch_complete(struct window *window) {
    const struct group *targets = window->started;
    finish_all_operations(window_watch_of(window));
    int error = MPI_SUCCESS;
    for (int i = 0; !error && targets && logs_travel_on(window) && i < targets->size; i++)
        error = send_log(window, rank_in(window, targets, i), TAG_COMPLETE);
    flush_all(window, COMPLETE_AT_TARGET);
    return epoch_complete(window) ?: error;
}

int checked_epoch_post(struct window *window, struct group *group, int assertions) {
    int error = epoch_post(window, group, assertions);
    if (!error) window_watch_of(window)->posted = object_retain(group);
    return error;
}

static int end_exposure(const struct window *window, int error) {
    struct window_watch *watch = window_watch_of(window);
    struct group *origins = watch->posted;
    if (window->is_posted || !origins) return error;
    watch->posted = NULL;
    if (!error && logs_travel_on(window))
        error = examine_logs(window, origins, origins->size, TAG_COMPLETE);
    object_release(origins);
    return error;
}

int checked_epoch_wait(struct window *window) { return end_exposure(window, epoch_wait(window)); }

int checked_epoch_test(struct window *window, int *flag) {
    return end_exposure(window, epoch_test(window, flag));
}
