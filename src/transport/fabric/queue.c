/* Posting operations, and taking their completions. */
#include "base/clock.h"
#include "base/error.h"
#include "transport/fabric/endpoint.h"

#include <poll.h>

enum {
    COMPLETIONS_PER_POLL = 16,
    /* No descriptor tells when a busy provider has room again, or has made a connection. */
    NAP_TIME = MILLISECOND,
    /* A launcher tells of a dead rank sooner than this, and knows the real cause. */
    VERDICT_TIME = 2 * SECOND,
};

static struct list backlog = {&backlog, &backlog};
static bool was_busy;
static unsigned alarms_without_news;

static bool has_gone(int rank) {
    return rank < 0 ? node_memory->departed > 0 : process_shown(rank)->stage >= STAGE_EXITED;
}

bool queue_awaits_death(int rank) {
    for (int64_t waited = 0; !has_gone(rank) && waited <= VERDICT_TIME; waited += NAP_TIME)
        nanosleep(&(struct timespec){.tv_nsec = NAP_TIME}, NULL);
    return has_gone(rank);
}

void queue_note_exit(int rank) {
    if (has_gone(rank)) return;
    if (guest_of(rank))
        process_shown(rank)->stage = STAGE_EXITED;
    else
        node_memory_set_stage(node_memory, rank, STAGE_EXITED);
}

void queue_fail(int rank, const char *cause) {
    if (rank >= 0 && process_shown(rank)->is_resting) queue_note_exit(rank);
    if (guest_of(rank) && !has_gone(rank)) {
        struct node_rank *guest = process_shown(rank);
        guest->stage = guest->stage == STAGE_FINALIZING ? STAGE_EXITED : STAGE_GONE;
    }
    if (queue_awaits_death(rank)) return;
    int error = rank >= 0 ? fabric_error("lost the connection to", rank, cause)
                          : error_new(MPI_ERR_OTHER, "%s failed: %s", fabric_description(), cause);
    job_abort(MPI_ERR_OTHER, error_message(error));
}

bool queue_accepts(ssize_t result, int rank) {
    if (result == -FI_EAGAIN)
        was_busy = true;
    else if (result)
        queue_fail(rank, libfabric.strerror((int)-result));
    return !result;
}

bool queue_post(struct operation *operation) {
    if (queue_accepts(operation->post(operation), operation->rank)) return true;
    list_append(&backlog, &operation->link);
    return false;
}

/* A busy connection must not hold up the others, so all are tried. */
static bool retry_backlog(void) {
    bool moved = false;
    LIST_FOR_EACH (link, &backlog) {
        struct operation *operation = CONTAINER_OF(link, struct operation, link);
        if (operation->rank >= 0 && has_gone(operation->rank)) {
            if (!operation->is_expendable) continue;
            list_remove(link);
            operation->complete(operation, 0);
            continue;
        }
        if (!queue_accepts(operation->post(operation), operation->rank)) continue;
        list_remove(link);
        moved = true;
    }
    return moved;
}

/* What a gone rank fails to take never completes, so whoever waits for it learns why. */
static void take_failure(void) {
    struct fi_cq_err_entry failure = {0};
    if (fi_cq_readerr(endpoint.completions, &failure, 0) <= 0) return;
    struct operation *operation = failure.op_context;
    if (!operation || (operation->rank >= 0 && !operation->may_fail))
        queue_fail(operation ? operation->rank : -1, libfabric.strerror(failure.err));
    if (operation && (operation->rank < 0 || operation->is_expendable))
        operation->complete(operation, -1);
}

bool queue_poll(void) {
    struct fi_cq_msg_entry entries[COMPLETIONS_PER_POLL];
    ssize_t count = fi_cq_read(endpoint.completions, entries, ARRAY_LENGTH(entries));
    if (count == -FI_EAVAIL)
        take_failure();
    else if (count < 0 && count != -FI_EAGAIN && count != -FI_EINTR)
        queue_fail(-1, libfabric.strerror((int)-count));
    for (ssize_t i = 0; i < count; i++) {
        struct operation *operation = entries[i].op_context;
        operation->complete(operation, (int64_t)entries[i].len);
    }
    bool moved = count > 0 || count == -FI_EAVAIL;
    if (moved) alarms_without_news = 0;
    return retry_backlog() || moved;
}

/* Some providers leave their descriptor readable until they have waited on it themselves. Asking
 * for no entries leaves any completion for the next poll. */
static bool has_cleared_stale_alarm(void) {
    if (poll(&(struct pollfd){.fd = endpoint.wait_descriptor, .events = POLLIN}, 1, 0) <= 0)
        return false;
    if (alarms_without_news++) fi_cq_sread(endpoint.completions, NULL, 0, NULL, 1);
    return true;
}

int64_t queue_prepare_sleep(void) {
    endpoint_lock();
    struct fid *waited = &endpoint.completions->fid;
    int result =
        endpoint.wait_descriptor < 0 ? -FI_ENOSYS : fi_trywait(endpoint.fabric, &waited, 1);
    int64_t limit = result || was_busy ? NAP_TIME : INT64_MAX;
    if (result == -FI_EAGAIN || (!result && has_cleared_stale_alarm())) limit = 0;
    /* A transfer may advance only while it is polled, and shows nothing until it ends. */
    if (endpoint.wait_descriptor < 0 && bulks_in_flight) limit = 0;
    was_busy = false;
    endpoint_unlock();
    return limit;
}
