/* Ending the sends and receives that a death or a revocation has made hopeless.
 *
 * Nothing more comes from a dead process, so its transfers end in any stage. Between two living
 * ones, a transfer that has begun to move runs to its end, and an RTS is cancelled. */
#include "core/failure.h"
#include "core/liveness/failure_notices.h"
#include "p2p/protocol.h"

static int find_fault(const struct request *transfer) {
    struct comm *comm = transfer->comm;
    uint64_t channel = transfer->queued.envelope.context % CHANNEL_COUNT;
    if (channel == CHANNEL_RECOVERY) return failure_check_process(transfer->peer);
    if (channel == CHANNEL_COLLECTIVE || channel == CHANNEL_SLOTS || channel == CHANNEL_SPLIT ||
        comm->owner_kind == HANDLE_FILE)
        return failure_check_together(comm, transfer->peer);
    return failure_check_message(comm, transfer->peer);
}

static void end_transfer(struct request *transfer, int error) {
    transfer->error = error;
    transfer->id = 0;
    transfer->bytes = 0;
    request_complete(transfer);
}

void transfer_complete_idle(struct request *request) {
    if (failure_has_struck())
        request->error = failure_check_message(request->comm, PROCESS_UNKNOWN);
    request_complete(request);
}

bool interrupt_send(struct request *send) {
    if (send->mode == SEND_BUFFERED) return false; /* its copy is what travels */
    bool can_end = send->stage == SEND_QUEUED || process_is_dead(send->peer);
    bool can_cancel = send->stage == SEND_RTS_SENT && !send->error;
    int error = can_end || can_cancel ? find_fault(send) : MPI_SUCCESS;
    if (!error) return false;
    if (can_end) {
        rendezvous_leave(send);
        end_transfer(send, error);
    } else {
        send->error = error;
        cancel_send(send);
    }
    return true;
}

static void end_posted(struct request *receive, int error) {
    posted_remove(&receive->comm->lane->posted, &receive->queued);
    end_transfer(receive, error);
}

static void end_matched(struct request *receive, int error) {
    struct peer *peer = peer_of(receive->comm->lane, receive->peer);
    if (peer->filling_receive == receive) {
        peer->filling_receive = NULL;
    } else {
        rendezvous_leave(receive);
        peer->lane->rendezvous_count--;
    }
    end_transfer(receive, error);
}

bool interrupt_receive(struct request *receive) {
    bool is_posted = receive->stage == RECEIVE_POSTED;
    int error = is_posted || process_is_dead(receive->peer) ? find_fault(receive) : MPI_SUCCESS;
    if (error) (is_posted ? end_posted : end_matched)(receive, error);
    return error;
}

/* A request that the program does not hold cannot be waited for a second time. */
int interrupt_wildcard(struct request *receive) {
    if (receive->stage != RECEIVE_POSTED || receive->queued.envelope.source != MPI_ANY_SOURCE ||
        interrupt_receive(receive))
        return MPI_SUCCESS;
    if (handle_kind_of(receive->handle) == HANDLE_REQUEST)
        return failure_check_wildcard(receive->comm, MPIX_ERR_PROC_FAILED_PENDING);
    int error = failure_check_wildcard(receive->comm, MPIX_ERR_PROC_FAILED);
    if (error) end_posted(receive, error);
    return MPI_SUCCESS;
}

/* An RTS stays until its sender cancels it. */
void interrupt_unexpected_messages(struct lane *lane) {
    LIST_FOR_EACH (link, &lane->unexpected.order) {
        struct message *message = CONTAINER_OF(link, struct message, queued.order);
        uint64_t context = message->queued.envelope.context, channel = context % CHANNEL_COUNT;
        bool is_whole = !message->rts.key && message->arrived == message->size;
        if (is_whole && channel != CHANNEL_RECOVERY && failure_is_revoked(context - channel))
            deliver_discard(message);
    }
}

void p2p_send_failure_notice(struct lane *lane, process_t to,
                             const struct failure_notice *failure) {
    struct notice notice = {.kind = PACKET_FAILURE_NOTICE};
    _Static_assert(sizeof *failure <= sizeof notice.extra, "a packet holds a failure notice");
    memcpy(notice.extra, failure, sizeof *failure);
    lane_lock(lane);
    push_notice(peer_of(lane, to), notice);
    lane_unlock(lane);
}

void interrupt_take_failure_notice(const struct cell *cell) {
    struct failure_notice notice;
    memcpy(&notice, cell->extra, sizeof notice);
    if (notice_is_for_ranks_to_post(&notice)) notices_take(&notice);
}
