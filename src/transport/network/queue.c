/* Posting operations, and taking their completions. */
#include "transport/network/queue.h"
#include "base/clock.h"
#include "base/error.h"
#include "job/wait/wait.h"

#include <errno.h>

enum {
    COMPLETIONS_PER_POLL = 16,
    /* No descriptor tells when a busy provider has room again, or has made a connection. */
    NAP_TIME = MILLISECOND,
    /* Without a descriptor each nap delays a message, so they start short and grow with the
       silence. */
    SHORTEST_NAP_TIME = 100 * MICROSECOND,
    SILENCE_PER_NAP = 256,
    /* A launcher tells of a dead rank sooner than this, and knows the real cause. */
    VERDICT_TIME = 2 * SECOND,
};

static bool has_gone(int rank) {
    return rank < 0 ? node_memory->departed > 0 : process_shown(rank)->stage >= STAGE_EXITED;
}

bool queue_awaits_death(int rank) {
    struct waiter waiter = {0};
    for (int64_t end = clock_nanoseconds() + VERDICT_TIME;
         !has_gone(rank) && clock_nanoseconds() < end;)
        waiter_pause(&waiter, PROCESS_UNKNOWN, NULL);
    return has_gone(rank);
}

void queue_note_exit(int rank) {
    if (has_gone(rank)) return;
    if (dynamic_process_of(rank))
        process_shown(rank)->stage = STAGE_EXITED;
    else
        node_memory_set_stage(node_memory, rank, STAGE_EXITED);
}

void queue_fail(const struct network *network, int rank, const char *cause) {
    if (rank >= 0 && process_shown(rank)->is_resting) queue_note_exit(rank);
    if (dynamic_process_of(rank) && !has_gone(rank)) {
        struct node_rank *dynamic = process_shown(rank);
        dynamic->stage = dynamic->stage == STAGE_FINALIZING ? STAGE_EXITED : STAGE_GONE;
    }
    if (queue_awaits_death(rank)) return;
    job_fail(rank >= 0
                 ? network_error(network, "lost the connection to", rank, cause)
                 : error_new(MPI_ERR_OTHER, "%s failed: %s", network->netmod->description, cause));
}

bool queue_accepts(struct network *network, int result, int rank) {
    if (result == -EAGAIN)
        network->was_busy = true;
    else if (result)
        queue_fail(network, rank, network->netmod->ops->explain(result));
    return !result;
}

static bool try_to_post(struct network *network, struct operation *operation) {
    int result = network->netmod->ops->post(network->netmod, &operation->posted);
    return queue_accepts(network, result, operation->rank);
}

bool queue_post(struct network *network, struct operation *operation) {
    assert(operation->posted.bytes <= network->netmod->transfer_limit);
    if (try_to_post(network, operation)) return true;
    list_append(&network->backlog, &operation->link);
    return false;
}

/* A busy connection must not hold up the others, so all are tried. */
static bool retry_backlog(struct network *network) {
    bool moved = false;
    LIST_FOR_EACH (link, &network->backlog) {
        struct operation *operation = CONTAINER_OF(link, struct operation, link);
        if (operation->rank >= 0 && has_gone(operation->rank)) {
            if (!operation->is_expendable) continue;
            list_remove(link);
            operation->complete(network, operation, 0);
        } else if (try_to_post(network, operation)) {
            list_remove(link);
            moved = true;
        }
    }
    return moved;
}

/* What a gone rank fails to take never completes, so whoever waits for it learns why. */
static COLD void take_failure(struct network *network, struct operation *operation, int result) {
    if (!operation || (operation->rank >= 0 && !operation->may_fail))
        queue_fail(network, operation ? operation->rank : -1,
                   network->netmod->ops->explain(result));
    if (operation && (operation->rank < 0 || operation->is_expendable))
        operation->complete(network, operation, -1);
}

bool queue_poll(struct network *network) {
    struct netmod_completion ended[COMPLETIONS_PER_POLL];
    int count = network->netmod->ops->poll(network->netmod, ended, COMPLETIONS_PER_POLL);
    for (int i = 0; i < count; i++) {
        struct operation *operation = (struct operation *)ended[i].operation;
        if (ended[i].result < 0)
            take_failure(network, operation, (int)ended[i].result);
        else
            operation->complete(network, operation, ended[i].result);
    }
    return retry_backlog(network) || count;
}

int64_t queue_prepare_sleep(struct doorbell_source *source) {
    struct network *network = CONTAINER_OF(source, struct network, source);
    network_lock(network);
    int result =
        source->descriptor < 0 ? -ENOSYS : network->netmod->ops->prepare_to_sleep(network->netmod);
    int64_t limit = result || network->was_busy ? NAP_TIME : INT64_MAX;
    int64_t silence = network->last_look - network->last_traffic;
    if (source->descriptor < 0)
        limit = min64(limit, max64(silence / SILENCE_PER_NAP, SHORTEST_NAP_TIME));
    /* A transfer may advance only while it is polled, and shows nothing until it ends. */
    if (result == -EAGAIN || (source->descriptor < 0 && network->zcopies_in_flight)) limit = 0;
    network->was_busy = false;
    network_unlock(network);
    return limit;
}
