/* Making communicators from groups alone. With no parent to talk on, the members use a stand-in,
 * whose context each works out from the string tag and the list of members. */
#include "base/hash.h"
#include "comm/construct/announce.h"
#include "comm/construct/construct.h"
#include "core/comm_hints.h"
#include "job/process/dynamic_process.h"

#include <string.h>

static uint64_t hash_members(uint64_t hash, const struct group *group) {
    for (int rank = 0; rank < group->size; rank++) {
        struct identity member = process_identity(group_process(group, rank));
        hash = hash_number(hash_number(hash, member.job_key), (uint64_t)member.rank);
    }
    return hash;
}

static int stand_in_create(struct group *group, const struct origin *origin, struct comm **comm) {
    int error = comm_allocate(&(struct comm){.errhandler = origin->errhandler}, group, group, comm);
    if (error) return error;
    uint64_t hash = hash_members(hash_text(0, origin->tag), group);
    comm_set_context(*comm, lane_make_context(hash, false));
    return MPI_SUCCESS;
}

static int check_origin(const char *name, const struct group *group, const struct origin *origin) {
    if (strnlen(origin->tag, MPI_MAX_STRINGTAG_LEN) == MPI_MAX_STRINGTAG_LEN)
        return error_new(MPI_ERR_ARG, "stringtag is longer than %d characters",
                         MPI_MAX_STRINGTAG_LEN - 1);
    if (group->size == 0 || group->rank != MPI_UNDEFINED) return MPI_SUCCESS;
    return error_new(MPI_ERR_GROUP, "the calling process is not in %s", name);
}

int comm_from_group(struct group *group, const struct origin *origin, struct comm **comm) {
    struct comm *parent = NULL, *made = NULL;
    int error = check_origin("group", group, origin);
    if (error || group->size == 0) return error;
    error = stand_in_create(group, origin, &parent);
    if (!error) error = comm_create_among(parent, group, 0, &made);
    if (!error) error = comm_set_hints(made, origin->hints);
    object_release(parent);
    return comm_finish(made, error, comm);
}

/* Unlike the tag of an announcement, in case the leaders also make a communicator of their own. */
enum { BRIDGE_TAG = 1 };

static int build_bridge(const struct comm *local, struct remote_side remote,
                        const struct origin *origin, struct bridge *bridge) {
    const struct group *group = handle_lookup(remote.group, HANDLE_GROUP);
    if (!group) return handle_refuse("remote_group", remote.group, HANDLE_GROUP);
    if (remote.leader < 0 || remote.leader >= group->size)
        return error_new(MPI_ERR_RANK, "remote_leader is %d, but remote_group has ranks 0 to %d",
                         remote.leader, group->size - 1);
    process_t other = group_process(group, remote.leader);
    if (group_rank_of(local->group, other) != MPI_UNDEFINED)
        return error_new(MPI_ERR_GROUP, "remote_leader is %d, which is in local_group too",
                         remote.leader);
    bool is_first = process_is_before(job.rank, other);
    struct group *pair;
    int error = group_from_processes(
        (process_t[]){is_first ? job.rank : other, is_first ? other : job.rank}, 2, &pair);
    if (error) return error;
    *bridge = (struct bridge){.remote_leader = is_first, .tag = BRIDGE_TAG};
    error = stand_in_create(pair, origin, &bridge->comm);
    object_release(pair);
    return error;
}

int intercomm_from_groups(struct group *group, int leader, struct remote_side remote,
                          const struct origin *origin, struct comm **comm) {
    int error = check_origin("local_group", group, origin);
    if (error || group->size == 0 || remote.group == group_empty.object.handle) return error;
    struct comm *local = NULL, *made = NULL;
    struct bridge bridge = {0};
    error = comm_from_group(group, origin, &local);
    if (!error && local->rank == leader)
        bridge.error = build_bridge(local, remote, origin, &bridge);
    if (!error) error = intercomm_create_over(local, leader, bridge, &made);
    if (!error) error = comm_set_hints(made, origin->hints);
    object_release(bridge.comm);
    object_release(local);
    return comm_finish(made, error, comm);
}
