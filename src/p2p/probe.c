#include "p2p/probe.h"

#include "core/errhandler.h"
#include "core/failure.h"
#include "core/progress.h"
#include "core/status.h"
#include "p2p/describe.h"
#include "p2p/protocol.h"

#include <stdlib.h>

/* What an MPI_Message stands for. */
struct matched_message {
    struct message *message;
    struct comm *comm;
};

static int hand_out(struct message *message, struct comm *comm, MPI_Message *handle) {
    struct matched_message *matched = malloc(sizeof *matched);
    if (!matched) return error_no_memory("a matched message");
    handle_t allocated;
    int error = handle_allocate(HANDLE_MESSAGE, matched, &allocated);
    if (error) {
        free(matched);
        return error;
    }
    *matched = (struct matched_message){message, object_retain(comm)};
    unexpected_remove(&comm->lane->unexpected, &message->queued);
    hash_remove(&message->peer->unmatched_rts, &message->rts); /* too late to cancel it */
    *handle = (MPI_Message)allocated;
    return MPI_SUCCESS;
}

struct probe {
    struct envelope wanted;
    const struct comm *comm;
};

static void describe_probe(const void *subject, struct wait_description *description) {
    const struct probe *probe = subject;
    lane_lock(probe->comm->lane);
    describe_wanted("probe for a message", probe->comm, probe->wanted, description);
    lane_unlock_unchanged(probe->comm->lane);
}

static void list_senders(const void *probe, struct helpers *helpers) {
    helpers_add_senders(helpers, ((const struct probe *)probe)->comm);
}

static COLD int check_sender(struct comm *comm, int source) {
    int error = failure_check_message(comm, process_of_rank(comm, source));
    return error || source != MPI_ANY_SOURCE ? error
                                             : failure_check_wildcard(comm, MPIX_ERR_PROC_FAILED);
}

static inline struct unexpected_message *look(struct envelope wanted, struct comm *comm) {
    return likely(comm->open_ranks) ? unexpected_find(&comm->lane->unexpected, wanted) : NULL;
}

static int search(struct envelope wanted, struct comm *comm, bool wait,
                  struct unexpected_message **found) {
    struct waiter waiter = {.describe = describe_probe,
                            .subject = &(struct probe){wanted, comm},
                            .list_helpers = list_senders};
    int error = MPI_SUCCESS;
    for (*found = look(wanted, comm); !*found && !error;) {
        if (wait)
            progress_or_pause(&waiter, process_of_rank(comm, wanted.source));
        else
            progress();
        *found = look(wanted, comm);
        if (!*found && failure_has_struck()) error = check_sender(comm, wanted.source);
        if (!wait) break;
    }
    waiter_reset(&waiter);
    return error;
}

int p2p_probe(int source, int tag, struct comm *comm, int *flag, MPI_Message *matched,
              MPI_Status *status) {
    if (source == MPI_PROC_NULL) {
        if (flag) *flag = true;
        if (matched) *matched = MPI_MESSAGE_NO_PROC;
        status_set(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
        return MPI_SUCCESS;
    }
    struct envelope wanted = {comm->context + CHANNEL_USER, source, tag};
    struct unexpected_message *found;
    lane_lock(comm->lane);
    int error = search(wanted, comm, !flag, &found);
    if (found) {
        struct message *message = CONTAINER_OF(found, struct message, queued);
        status_set(status, found->envelope.source, found->envelope.tag, message->size);
        if (matched) error = hand_out(message, comm, matched);
    }
    lane_unlock_unchanged(comm->lane);
    if (flag) *flag = found != NULL;
    if (!found && matched) *matched = MPI_MESSAGE_NULL;
    if (!found && !error)
        wait_after_failed_test_for(process_of_rank(comm, source), list_senders,
                                   &(struct probe){wanted, comm});
    return error;
}

static int receive_handle(const struct buffer *data, handle_t handle, struct request **request) {
    if (handle == (handle_t)MPI_MESSAGE_NO_PROC)
        return p2p_ireceive(data, MPI_PROC_NULL, MPI_ANY_TAG, &comm_self, request);
    struct matched_message *matched = handle_lookup(handle, HANDLE_MESSAGE);
    if (!matched) return error_known_nonzero(handle_refuse("message", handle, HANDLE_MESSAGE));
    lane_lock(matched->comm->lane);
    int error = receive_message(data, matched->message, matched->comm, request);
    lane_unlock(matched->comm->lane);
    if (error) return error_blame(matched->comm, error);
    handle_free(handle);
    object_release(matched->comm);
    free(matched);
    return MPI_SUCCESS;
}

int p2p_ireceive_matched(const struct buffer *data, MPI_Message *matched,
                         struct request **request) {
    int error = receive_handle(data, (handle_t)*matched, request);
    if (!error) *matched = MPI_MESSAGE_NULL;
    return error;
}

int p2p_receive_matched(const struct buffer *data, MPI_Message *matched, MPI_Status *status) {
    struct request *receive;
    int error = p2p_ireceive_matched(data, matched, &receive);
    if (error) return error;
    if (request_wait(receive)) error_blame(receive->comm, receive->error);
    return request_finish(receive, status);
}
