#include "core/failure.h"

#include "base/lock.h"

#include <search.h>

_Atomic uint32_t failure_events;

/* A search tree whose keys are the contexts themselves, under the table lock. A revocation may come
 * before its communicator exists here, or after it is gone. */
static void *revoked_contexts;

static int compare_contexts(const void *left, const void *right) {
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

void failure_note_revocation(uint64_t context) {
    tables_lock();
    bool is_noted = tsearch((void *)context, &revoked_contexts, compare_contexts);
    tables_unlock();
    if (!is_noted) job_abort(MPI_ERR_NO_MEM, error_message(error_no_memory("a revocation")));
    failure_events++;
}

bool failure_is_revoked(uint64_t context) {
    tables_lock();
    bool is_revoked = tfind((void *)context, &revoked_contexts, compare_contexts);
    tables_unlock();
    return is_revoked;
}

static int count_in_group(const struct group *group, int deaths) {
    int count = 0;
    for (int rank = 0; deaths && rank < group->size; rank++) {
        int number = process_death_number(group_process(group, rank));
        count += number && number <= deaths;
    }
    return count;
}

int failure_count_members(const struct comm *comm, int deaths) {
    return count_in_group(comm->group, deaths) +
           (comm_is_inter(comm) ? count_in_group(comm->peers, deaths) : 0);
}

static void worsen(struct comm *comm, enum comm_condition condition) {
    if (comm->health.condition >= condition) return;
    comm->health.condition = condition;
    if (condition == COMM_REVOKED) comm->open_ranks = 0;
    comm->plans = NULL; /* so every collective goes the way that checks */
}

void failure_review(struct comm *comm) {
    struct comm_health *health = &comm->health;
    uint32_t events = failure_events;
    if (health->events_seen == events) return;
    health->events_seen = events;
    health->failed = failure_count_members(comm, notice_reader.deaths);
    if (failure_is_revoked(health->revoked_with))
        worsen(comm, COMM_REVOKED);
    else if (health->failed && failure_count_members(comm, notice_reader.settled_deaths))
        worsen(comm, COMM_BROKEN);
}

static int refuse_revoked(const struct comm *comm) {
    return error_new(MPIX_ERR_REVOKED, "%s has been revoked", comm_label(comm));
}

static int refuse_dead(int class, process_t process) {
    return error_new(class, "rank %d of the job has died", (int)process);
}

static process_t find_latest_death(const struct group *group, process_t latest) {
    for (int rank = 0; rank < group->size; rank++)
        if (process_death_number(group_process(group, rank)) > process_death_number(latest))
            latest = group_process(group, rank);
    return latest;
}

static int refuse_member(int class, const struct comm *comm) {
    return refuse_dead(
        class, find_latest_death(comm->peers, find_latest_death(comm->group, PROCESS_UNKNOWN)));
}

int failure_check_process(process_t peer) {
    return process_is_dead(peer) ? refuse_dead(MPIX_ERR_PROC_FAILED, peer) : MPI_SUCCESS;
}

int failure_check_message(struct comm *comm, process_t peer) {
    failure_review(comm);
    return comm->health.condition == COMM_REVOKED ? refuse_revoked(comm)
                                                  : failure_check_process(peer);
}

int failure_check_wildcard(struct comm *comm, int class) {
    failure_review(comm);
    return comm->health.failed > comm->health.acknowledged ? refuse_member(class, comm)
                                                           : MPI_SUCCESS;
}

int failure_check_together_slowly(struct comm *comm, process_t peer) {
    failure_review(comm);
    if (process_is_dead(peer)) worsen(comm, COMM_BROKEN);
    switch (comm->health.condition) {
    case COMM_BROKEN: return refuse_member(MPIX_ERR_PROC_FAILED, comm);
    case COMM_REVOKED: return refuse_revoked(comm);
    default: return MPI_SUCCESS;
    }
}

int failure_check_all(struct comm *comm) {
    if (!failure_has_struck()) return MPI_SUCCESS;
    failure_review(comm);
    if (comm->health.failed) worsen(comm, COMM_BROKEN);
    return failure_check_together_slowly(comm, PROCESS_UNKNOWN);
}
