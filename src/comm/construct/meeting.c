#include "comm/construct/meeting.h"

#include "comm/construct/members.h"
#include "core/group_algebra.h"
#include "p2p/dynamic_peers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An error as other processes can take it. */
struct outcome {
    int class;
    char message[MPI_MAX_ERROR_STRING / 2];
};

struct introduction {
    uint64_t context;
    uint64_t job_key; /* of the whole group; 0 if it mixes jobs */
    int64_t size;
};

struct meeting {
    struct comm *local;
    struct leader leader;
    struct line *line;
    int remote_size;
};

int leader_check(struct leader leader, const struct comm *comm) {
    if (leader.rank >= 0 && leader.rank < comm->peers->size) return MPI_SUCCESS;
    return error_new(MPI_ERR_RANK, "%s is %d, but %s has ranks 0 to %d", leader.name, leader.rank,
                     comm_label(comm), comm->peers->size - 1);
}

static struct outcome outcome_of(int error) {
    struct outcome outcome = {error_class_of(error), ""};
    tables_lock();
    snprintf(outcome.message, sizeof outcome.message, "%s", error_message(error) ?: "");
    tables_unlock();
    return outcome;
}

int leader_share_error(struct leader leader, struct comm *comm, int error) {
    struct outcome outcome = outcome_of(error);
    int failure = members_broadcast(comm, &outcome.class, sizeof outcome.class, leader.rank);
    if (failure || !outcome.class) return failure;
    failure = members_broadcast(comm, outcome.message, sizeof outcome.message, leader.rank);
    if (failure || comm->rank == leader.rank) return failure ?: error;
    return error_new(outcome.class, "the call failed on %s, rank %d: %s", leader.name, leader.rank,
                     outcome.message);
}

/* Gives every member what the other group's leader passes as `out`. */
static int exchange(const struct meeting *meeting, const void *out, int64_t out_bytes, void *in,
                    int64_t in_bytes) {
    struct line *line = meeting->line;
    int error = MPI_SUCCESS;
    if (meeting->local->rank == meeting->leader.rank)
        error =
            line->error
                ?: line->swap(line, buffer_of_bytes(out, out_bytes), buffer_of_bytes(in, in_bytes));
    error = leader_share_error(meeting->leader, meeting->local, error);
    return error ? error : members_broadcast(meeting->local, in, in_bytes, meeting->leader.rank);
}

/* Within one job, a rank says all that there is to know of a process. */
static int meet_own_job(const struct meeting *meeting, struct group **remote) {
    const struct group *group = meeting->local->group;
    process_t *own = calloc((size_t)group->size + (size_t)meeting->remote_size, sizeof *own);
    if (!own) return error_no_memory("a group");
    process_t *other = own + group->size;
    for (int rank = 0; rank < group->size; rank++) own[rank] = group_process(group, rank);
    int error = exchange(meeting, own, group->size * (int64_t)sizeof *own, other,
                         meeting->remote_size * (int64_t)sizeof *own);
    if (!error) error = group_from_processes(other, meeting->remote_size, remote);
    free(own);
    return error;
}

/* Replaces *all with what each member of the other group gives, and then each of this one. */
static int exchange_all(const struct meeting *meeting, const void *given, int64_t bytes,
                        void **all) {
    int64_t own_bytes = meeting->local->size * bytes, other_bytes = meeting->remote_size * bytes;
    void *own = NULL;
    free(*all);
    if (!(*all = malloc((size_t)(own_bytes + other_bytes)))) return error_no_memory("a group");
    int error = members_gather(meeting->local, given, bytes, &own)
                    ?: exchange(meeting, own, own_bytes, *all, other_bytes);
    if (!error) memcpy((char *)*all + other_bytes, own, (size_t)own_bytes);
    free(own);
    return error;
}

static int exchange_records(const struct meeting *meeting, struct address_record **records) {
    struct address_record record = address_record_of_self();
    return exchange_all(meeting, &record, sizeof record, (void **)records);
}

/* Each takes the room of the longest. */
static int exchange_addresses(const struct meeting *meeting, struct newcomers *newcomers) {
    for (int i = 0; i < meeting->remote_size + meeting->local->size; i++)
        newcomers->stride = max64(newcomers->stride, newcomers->records[i].address_size);
    const struct network_address *own = process_address(job.rank);
    newcomers->stride = min64(max64(newcomers->stride, sizeof *own), ADDRESS_LIMIT);
    void *padded = calloc(1, (size_t)newcomers->stride);
    int error = padded ? exchange_all(meeting, memcpy(padded, own, address_size(own)),
                                      newcomers->stride, &newcomers->addresses)
                       : error_no_memory("a group");
    free(padded);
    return error;
}

/* Fails on both groups if any member passes an error. No member returns before all have called. */
static int agree(const struct meeting *meeting, int error) {
    struct outcome own = outcome_of(error), other;
    int *classes, culprit = 0, size = meeting->local->size;
    int failure = members_gather(meeting->local, &own.class, sizeof own.class, (void **)&classes);
    if (failure) return failure;
    while (culprit < size && !classes[culprit]) culprit++;
    free(classes);
    if (culprit < size) failure = members_broadcast(meeting->local, &own, sizeof own, culprit);
    if (!failure) failure = exchange(meeting, &own, sizeof own, &other, sizeof other);
    if (error || failure) return error ?: failure;
    if (own.class) return error_new(own.class, "rank %d failed: %s", culprit, own.message);
    if (!other.class) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "the remote group failed: %.*s", (int)sizeof other.message,
                     other.message);
}

/* Nobody sends before all have agreed, since packets from a stranger are dropped. */
static int meet_other_jobs(const struct meeting *meeting, struct group **remote) {
    struct newcomers newcomers = {.count = meeting->remote_size};
    bool is_one_machine = true;
    int error = exchange_records(meeting, &newcomers.records), own_error = MPI_SUCCESS;
    for (int i = 0; !error && i < meeting->remote_size + meeting->local->size; i++)
        is_one_machine &= newcomers.records[i].machine == newcomers.records->machine;
    if (!error && !is_one_machine) {
        own_error = dynamics_open_network();
        error = exchange_records(meeting, &newcomers.records)
                    ?: exchange_addresses(meeting, &newcomers);
    }
    if (!error) error = agree(meeting, own_error ?: dynamics_admit(&newcomers, remote));
    free(newcomers.records);
    free(newcomers.addresses);
    if (error || is_one_machine) return error;
    dynamics_greet(*remote);
    return agree(meeting, MPI_SUCCESS);
}

static int check_disjoint(const struct group *local, const struct group *remote) {
    int shared = group_first_inside(local, remote);
    if (shared == MPI_UNDEFINED) return MPI_SUCCESS;
    return error_new(MPI_ERR_COMM, "rank %d of the local group is in the remote group too", shared);
}

int meeting_hold(struct comm *local, struct leader leader, struct line *line, struct comm **comm) {
    struct meeting meeting = {local, leader, line, 0};
    struct introduction own = {0, local->group->has_dynamic ? 0 : job.key, local->size}, other;
    int error = leader_check(leader, local);
    if (!error) error = members_agree_on_context(local, &own.context);
    if (!error) error = exchange(&meeting, &own, sizeof own, &other, sizeof other);
    if (error) return error;
    if (other.size < 1 || other.size > INT32_MAX)
        return error_new(MPI_ERR_OTHER, "the other side's answer makes no sense");
    meeting.remote_size = (int)other.size;
    struct group *remote = NULL;
    error = own.job_key && own.job_key == other.job_key ? meet_own_job(&meeting, &remote)
                                                        : meet_other_jobs(&meeting, &remote);
    if (!error) error = check_disjoint(local->group, remote);
    if (!error) error = comm_allocate(local, local->group, remote, comm);
    if (!error) comm_set_context(*comm, own.context < other.context ? own.context : other.context);
    object_release(remote);
    return error;
}
