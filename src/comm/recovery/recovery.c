#include "comm/recovery/recovery.h"

#include "comm/construct/construct.h"
#include "comm/construct/members.h"
#include "comm/recovery/consensus.h"
#include "core/failure.h"
#include "core/progress.h"

#include <stdlib.h>

static struct comm_health health_of(struct comm *comm) {
    lane_lock(comm->lane);
    failure_review(comm);
    struct comm_health health = comm->health;
    lane_unlock_unchanged(comm->lane);
    return health;
}

/* Waiting for the notice to come back keeps this rank from finalizing, or from counting as stuck,
 * while it is on its way. */
void recovery_revoke(struct comm *comm) {
    if (recovery_is_revoked(comm)) return;
    consensus_publish(comm, &(struct failure_notice){comm->context, .kind = NOTICE_REVOCATION});
    struct waiter waiter = {0};
    while (health_of(comm).condition != COMM_REVOKED) progress_or_pause(&waiter, job.rank);
    waiter_reset(&waiter);
}

bool recovery_is_revoked(struct comm *comm) {
    progress();
    return health_of(comm).condition == COMM_REVOKED;
}

static int select_survivors(const struct group *side, int deaths, struct group **group) {
    process_t *survivors = malloc((size_t)side->size * sizeof *survivors);
    if (!survivors) return error_no_memory("a group");
    int count = 0;
    for (int rank = 0; rank < side->size; rank++) {
        int number = process_death_number(group_process(side, rank));
        if (!number || number > deaths) survivors[count++] = group_process(side, rank);
    }
    int error = group_from_processes(survivors, count, group);
    free(survivors);
    return error;
}

int recovery_shrink(struct comm *parent, struct comm **comm) {
    struct consensus consensus;
    struct group *group = NULL, *remote = NULL;
    int error = consensus_reach(parent, 0, true, &consensus);
    if (!error) error = select_survivors(parent->group, consensus.deaths, &group);
    if (!error && comm_is_inter(parent))
        error = select_survivors(parent->peers, consensus.deaths, &remote);
    if (!error && remote != &group_empty) {
        error = comm_allocate(parent, group, remote ?: group, comm);
        if (!error) comm_set_context(*comm, consensus.value);
    }
    object_release(remote);
    object_release(group);
    return error;
}

/* The two groups of an intercommunicator vote in different halves of the value. */
static int shift_of(const struct comm *comm, const struct group *side) {
    return members_start(comm, side) ? 32 : 0;
}

int recovery_agree(struct comm *comm, int *flag) {
    struct consensus consensus;
    uint64_t cleared = (uint64_t)(uint32_t) ~*flag << shift_of(comm, comm->group);
    int error = consensus_reach(comm, ~cleared, false, &consensus);
    if (error) return error;
    *flag = (int)(uint32_t)(consensus.value >> shift_of(comm, comm->peers));
    int failed = failure_count_members(comm, consensus.deaths);
    if (failed <= consensus.acknowledged) return MPI_SUCCESS;
    return error_new(MPIX_ERR_PROC_FAILED,
                     "%d of the members of %s have died, but some rank has acknowledged only %d",
                     failed, comm_label(comm), consensus.acknowledged);
}

static int compare_deaths(const void *left, const void *right) {
    return process_death_number(*(const process_t *)left) -
           process_death_number(*(const process_t *)right);
}

static int list_first_failed(const struct comm *comm, int most, struct group **group) {
    process_t *failed = malloc((size_t)members_count(comm) * sizeof *failed);
    if (!failed) return error_no_memory("a group");
    int count = 0;
    for (int position = 0; position < members_count(comm); position++)
        if (process_is_dead(members_at(comm, position)))
            failed[count++] = members_at(comm, position);
    qsort(failed, (size_t)count, sizeof *failed, compare_deaths);
    int error = group_from_processes(failed, (int)min64(count, most), group);
    if (!error) group_inherit(*group, comm->group);
    free(failed);
    return error;
}

int recovery_list_failed(struct comm *comm, struct group **group) {
    progress();
    return list_first_failed(comm, health_of(comm).failed, group);
}

int recovery_list_acknowledged(struct comm *comm, struct group **group) {
    return list_first_failed(comm, health_of(comm).acknowledged, group);
}

int recovery_acknowledge(struct comm *comm, int count) {
    struct comm_health *health = &comm->health;
    lane_lock(comm->lane);
    failure_review(comm);
    count = health->acknowledged = (int)max64(health->acknowledged, min64(count, health->failed));
    lane_unlock_unchanged(comm->lane);
    return count;
}

int recovery_clone_private(struct comm *parent, struct comm **comm) {
    int error = comm_clone(parent, NULL, comm);
    if (!error && comm_survives_deaths(parent)) (*comm)->health.revoked_with = parent->context;
    return error;
}
