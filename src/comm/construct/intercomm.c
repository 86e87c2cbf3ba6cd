/* Joining two groups into an intercommunicator, and merging one. */
#include "comm/construct/construct.h"
#include "comm/construct/meeting.h"
#include "comm/construct/members.h"
#include "core/failure.h"
#include "core/group_algebra.h"
#include "p2p/p2p.h"

#include <stdlib.h>

/* A line through a communicator that holds both leaders. */
struct bridge_line {
    struct line line;
    struct comm *comm;
    process_t remote;
    int tag;
    int swaps_due; /* of those that every meeting begins with */
};

static int swap_over_bridge(struct line *line, struct buffer out, struct buffer in) {
    struct bridge_line *self = CONTAINER_OF(line, struct bridge_line, line);
    struct comm *comm = self->comm;
    struct request *send, *receive;
    int error =
        p2p_post_send(&out, self->remote, members_envelope(comm, job.rank, self->tag), comm, &send);
    if (error) return error;
    error = p2p_post_receive(&in, self->remote, members_envelope(comm, self->remote, self->tag),
                             comm, &receive);
    MPI_Status status;
    if (!error) error = request_finish(receive, &status);
    if (!error && status_bytes(&status) == 0)
        error = error_new(MPIX_ERR_PROC_FAILED,
                          "a member of the remote group has died, or its communicator was revoked");
    error = request_finish(send, MPI_STATUS_IGNORE) ?: error;
    self->swaps_due = error ? 0 : self->swaps_due - 1;
    return error;
}

static int open_line(struct bridge_line *line, const struct comm *local, struct bridge bridge) {
    if (!bridge.comm) return bridge.error;
    int error = leader_check((struct leader){bridge.remote_leader, "remote_leader"}, bridge.comm);
    if (error) return error;
    if (bridge.tag < 0)
        return error_new(MPI_ERR_TAG, "tag is %d, but must not be negative", bridge.tag);
    line->remote = group_process(bridge.comm->peers, bridge.remote_leader);
    if (group_rank_of(local->group, line->remote) == MPI_UNDEFINED) return MPI_SUCCESS;
    return error_new(MPI_ERR_RANK, "remote_leader is %d, which is in the local group",
                     bridge.remote_leader);
}

int intercomm_create_over(struct comm *local, int leader, struct bridge bridge,
                          struct comm **comm) {
    struct bridge_line line = {
        .line.swap = swap_over_bridge, .comm = bridge.comm, .tag = bridge.tag, .swaps_due = 2};
    if (local->rank == leader) line.line.error = open_line(&line, local, bridge);
    int error = meeting_hold(local, (struct leader){leader, "local_leader"}, &line.line, comm);
    /* An empty message tells the other leader, who has no other way to learn of it. */
    if (error_is_failure(error) && local->rank == leader && line.comm && !line.line.error &&
        line.swaps_due > 0)
        swap_over_bridge(&line.line, buffer_of_bytes(NULL, 0), buffer_of_bytes(NULL, 0));
    return error;
}

int intercomm_create(struct comm *local, int leader, handle_t peer_comm, struct bridge bridge,
                     struct comm **comm) {
    bridge.comm = handle_lookup(peer_comm, HANDLE_COMM);
    if (local->rank == leader && !bridge.comm)
        bridge.error = handle_refuse("peer_comm", peer_comm, HANDLE_COMM);
    return intercomm_create_over(local, leader, bridge, comm);
}

struct proposal {
    uint64_t context;
    int64_t is_high;
};

int intercomm_merge(struct comm *parent, bool is_high, struct comm **comm) {
    void *gathered;
    int error = members_gather(parent, &(struct proposal){comm_pick_context(), is_high},
                               sizeof(struct proposal), &gathered);
    if (error) return error;
    const struct proposal *proposals = gathered;
    const struct proposal *local = &proposals[members_start(parent, parent->group)];
    const struct proposal *remote = &proposals[members_start(parent, parent->peers)];
    bool is_first = local->is_high != remote->is_high ? !local->is_high : local < remote;
    struct group *merged = NULL;
    error = is_first ? group_union(parent->group, parent->peers, &merged)
                     : group_union(parent->peers, parent->group, &merged);
    if (!error) error = comm_allocate(parent, merged, merged, comm);
    if (!error) comm_set_context(*comm, proposals[0].context);
    object_release(merged);
    free(gathered);
    return error;
}
