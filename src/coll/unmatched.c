#include "coll/unmatched.h"

#include "base/error.h"
#include "core/wait_description.h"
#include "p2p/protocol.h"

/* An unmatched message stays in the queue, so one that is not among the newest is found at the end.
 */
enum { REMEMBERED_BITS = 8, NEWEST_MESSAGES = 16 };

/* Each lane's lock guards its own. */
static struct ended_call {
    uint64_t context, comm_context;
    struct signature signature;
} ended_calls[LANE_COUNT][1 << REMEMBERED_BITS];

static struct ended_call *place_for(const struct lane *lane, uint64_t context) {
    return &ended_calls[lane->port.lane][context >> (64 - REMEMBERED_BITS)];
}

static struct signature signature_of_message(const struct message *message) {
    return (struct signature){message->queued.envelope.tag, SIGNATURE_NO_SIZE};
}

static int report(struct ended_call *call, const struct message *found, const struct comm *comm) {
    process_t sender = found->peer->link.rank;
    struct signature theirs = signature_of_message(found);
    int error = theirs.name == call->signature.name
                    ? signature_size_mismatch(call->signature, 0, found->size, sender)
                    : signature_mismatch(call->signature, theirs, sender);
    struct wait_description context = {.text = "in an earlier collective"};
    if (comm) description_add_comm(&context, comm);
    error_add_context(error, context.text);
    call->context = 0;
    return error;
}

/* Looks at the newest messages. Without a communicator, at those of any. */
static int search(const struct lane *lane, const struct comm *comm, int64_t most) {
    const struct list *queue = &lane->unexpected.order;
    for (const struct list *at = queue->previous; at != queue && most-- > 0; at = at->previous) {
        const struct message *message = CONTAINER_OF(at, struct message, queued.order);
        uint64_t context = message->queued.envelope.context;
        struct ended_call *call = place_for(lane, context);
        if (context % CHANNEL_COUNT == CHANNEL_COLLECTIVE && call->context == context &&
            (!comm || call->comm_context == comm->context))
            return report(call, message, comm);
    }
    return MPI_SUCCESS;
}

int unmatched_check_after(const struct execution *execution) {
    const struct comm *comm = execution->comm;
    *place_for(comm->lane, execution->context) =
        (struct ended_call){execution->context, comm->context, execution->signature};
    return search(comm->lane, comm, NEWEST_MESSAGES);
}

int unmatched_check_all(void) {
    int error = MPI_SUCCESS;
    for (const struct lane *lane = lanes; !error && lane < lanes + LANE_COUNT; lane++)
        error = search(lane, NULL, INT64_MAX);
    return error;
}

void unmatched_describe(const struct execution *execution, struct wait_description *description) {
    struct envelope any = {execution->context, MPI_ANY_SOURCE, MPI_ANY_TAG};
    const struct unexpected_message *unexpected =
        unexpected_find(&execution->comm->lane->unexpected, any);
    if (!unexpected || unexpected->envelope.tag == execution->signature.name) return;
    const struct message *message = CONTAINER_OF(unexpected, struct message, queued);
    struct wait_description theirs = {0};
    signature_describe(signature_of_message(message), &theirs);
    description_note(description, "mismatch: rank %d called %s here", message->peer->link.rank,
                     theirs.text);
}
