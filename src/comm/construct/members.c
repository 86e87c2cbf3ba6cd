#include "comm/construct/members.h"

#include "base/error.h"
#include "coll/by_host.h"
#include "coll/coll.h"
#include "coll/hierarchy/placement.h"
#include "job/process/dynamic_process.h"

#include <stdlib.h>
#include <string.h>

int members_count(const struct comm *comm) {
    return comm->size + (comm_is_inter(comm) ? comm->peers->size : 0);
}

static const struct group *first_side(const struct comm *comm) {
    bool is_local = process_is_before(group_process(comm->group, 0), group_process(comm->peers, 0));
    return is_local ? comm->group : comm->peers;
}

static const struct group *other_side(const struct comm *comm, const struct group *side) {
    return side == comm->group ? comm->peers : comm->group;
}

process_t members_at(const struct comm *comm, int position) {
    const struct group *first = first_side(comm);
    if (position < first->size) return group_process(first, position);
    return group_process(other_side(comm, first), position - first->size);
}

int members_start(const struct comm *comm, const struct group *side) {
    return side == first_side(comm) ? 0 : first_side(comm)->size;
}

int members_position(const struct comm *comm, process_t member) {
    int rank = group_rank_of(comm->group, member);
    if (rank != MPI_UNDEFINED) return members_start(comm, comm->group) + rank;
    return members_start(comm, comm->peers) + group_rank_of(comm->peers, member);
}

struct envelope members_envelope(const struct comm *comm, process_t sender, int tag) {
    return (struct envelope){comm->context + CHANNEL_SETUP, members_position(comm, sender), tag};
}

int members_broadcast(struct comm *comm, void *data, int64_t bytes, int root) {
    struct coll_call call = {.kind = COLL_BCAST, .root = root};
    if (root != MPI_PROC_NULL) call.receive.first = buffer_of_bytes(data, bytes);
    return coll_run(comm, &call);
}

int members_combine(struct comm *comm, MPI_Op op, uint64_t *own, uint64_t *result, int count) {
    struct datatype *word = datatype_predefined(MPI_UINT64_T);
    struct coll_call call = {.kind = COLL_ALLREDUCE,
                             .in_place = own == result,
                             .send.first = {own, count, word},
                             .receive.first = {result, count, word}};
    return reduction_init(&call.reduction, handle_lookup((handle_t)op, HANDLE_OP), word)
               ?: coll_run(comm, &call);
}

int members_agree_on_context(struct comm *comm, uint64_t *context) {
    *context = comm->rank == 0 ? comm_pick_context() : 0;
    return members_combine(comm, MPI_BOR, context, context, 1);
}

/* An allgather on an intercommunicator tells `side` nothing of itself, so the other side does. */
static int reflect(struct comm *comm, const struct group *side, char *all, int64_t bytes) {
    int root = side == comm->group ? 0 : comm->rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    return members_broadcast(comm, all + members_start(comm, side) * bytes, side->size * bytes,
                             root);
}

int members_gather(struct comm *comm, const void *own, int64_t bytes, void **all) {
    char *gathered = malloc((size_t)(members_count(comm) * bytes));
    if (!gathered) return error_no_memory("a list of the communicator's members");
    char *of_peers = gathered + members_start(comm, comm->peers) * bytes;
    int error =
        coll_run(comm, &(struct coll_call){.kind = COLL_ALLGATHER,
                                           .send.first = buffer_of_bytes(own, bytes),
                                           .receive.first = buffer_of_bytes(of_peers, bytes)});
    if (comm_is_inter(comm)) {
        if (!error) error = reflect(comm, first_side(comm), gathered, bytes);
        if (!error) error = reflect(comm, other_side(comm, first_side(comm)), gathered, bytes);
    }
    if (error)
        free(gathered);
    else
        *all = gathered;
    return error;
}

int members_gather_on_host(struct comm *comm, const void *own, int64_t bytes, void **all) {
    const struct placement *placement;
    int error = placement_of_group(comm->group, &placement);
    if (error) return error;
    if (placement->host_count == 1) return members_gather(comm, own, bytes, all);
    int size = placement_host_size(placement, placement_host_of(placement, comm->rank));
    char *gathered = malloc((size_t)(size * bytes));
    if (!gathered) return error_no_memory("a list of this host's ranks");
    memcpy(gathered + placement_seat(placement, comm->rank) * bytes, own, (size_t)bytes);
    error = coll_allgather_on_host(comm, gathered, bytes);
    if (error)
        free(gathered);
    else
        *all = gathered;
    return error;
}
