/* Forming a communicator's team of leaders. */
#include "coll/offload/context.h"

#include "base/error.h"
#include "coll/state.h"
#include "core/failure.h"
#include "core/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A team may take a switch's resources, and many communicators are freed after a call or two. */
enum { CALLS_BEFORE_FORMING = 4 };

/* UCC may wait for the other leaders, so two threads that each formed a team could wait for each
 * other. */
static _Atomic bool is_forming;

struct ballot {
    uint64_t is_busy, has_failed;
    uint64_t numbers[TEAM_LIMIT / 64]; /* a bit for each that is taken */
};

static int vote(struct comm *comm, struct ballot *ballot) {
    return offload_vote(comm, MPI_BOR, &ballot->is_busy, sizeof *ballot / sizeof(uint64_t));
}

static void refuse(struct comm *comm, const char *cause) {
    static _Atomic bool has_told;
    coll_state_of(comm)->offload.stage = OFFLOAD_REFUSED;
    if (comm->rank == 0 && !atomic_exchange(&has_told, true))
        dprintf(STDERR_FILENO, "tutti: the rules for offload are passed over on %s: %s\n",
                comm_label(comm), cause);
}

static struct offload_team *team_create(struct comm *comm, const struct placement *placement) {
    int size = placement->host_count;
    struct offload_team *team = malloc(sizeof *team + (size_t)size * sizeof(int));
    if (!team) return NULL;
    *team = (struct offload_team){NULL, comm, size, placement_host_of(placement, comm->rank),
                                  .number = -1};
    list_init(&team->queued);
    list_init(&team->posted);
    list_init(&team->lost);
    list_init(&team->link);
    for (int host = 0; host < size; host++)
        team->members[host] =
            (int)group_process(comm->group, placement_rank_on(placement, host, 0));
    return team;
}

void offload_team_destroy(struct offload_team *team) {
    if (!team) return;
    lane_lock(team->comm->lane);
    list_remove(&team->link);
    lane_unlock_unchanged(team->comm->lane);
    if (team->is_given_up) return;
    pthread_mutex_lock(&offload_context.mutex);
    if (team->handle) offload_context.library->destroy_team(team->handle);
    if (team->number >= 0) offload_context.teams[team->number] = NULL;
    pthread_mutex_unlock(&offload_context.mutex);
    free(team);
}

static void mark_taken_numbers(struct ballot *ballot) {
    pthread_mutex_lock(&offload_context.mutex);
    for (int number = 0; number < TEAM_LIMIT; number++)
        if (offload_context.teams[number]) ballot->numbers[number / 64] |= 1ULL << number % 64;
    pthread_mutex_unlock(&offload_context.mutex);
}

static int first_free_number(const struct ballot *ballot) {
    int number = 0;
    while (number < TEAM_LIMIT && ballot->numbers[number / 64] >> number % 64 & 1) number++;
    return number;
}

static int connect_team(struct offload_team *team, int number) {
    const struct library *library = offload_context.library;
    struct waiter waiter = {0};
    void *handle;
    pthread_mutex_lock(&offload_context.mutex);
    team->number = number;
    offload_context.teams[number] = team;
    int error = library->begin_team(team->members, team->size, team->me, number, &handle);
    while (!error && (error = library->test_team(handle)) == LIBRARY_PENDING) {
        library->progress();
        pthread_mutex_unlock(&offload_context.mutex);
        offload_keep_alert();
        progress_or_pause(&waiter, PROCESS_UNKNOWN);
        lane_lock(team->comm->lane);
        error = failure_check_together(team->comm, PROCESS_UNKNOWN);
        lane_unlock_unchanged(team->comm->lane);
        pthread_mutex_lock(&offload_context.mutex);
    }
    if (!error) team->handle = handle;
    team->is_given_up = error;
    pthread_mutex_unlock(&offload_context.mutex);
    waiter_reset(&waiter);
    return error;
}

/* Sets the stage, unless it fails. `team` is NULL but on a leader. */
static int form_after(struct comm *comm, struct offload_team *team, struct ballot *ballot) {
    struct offload *offload = &coll_state_of(comm)->offload;
    int error = vote(comm, ballot), number = first_free_number(ballot);
    if (!error && !ballot->is_busy && !ballot->has_failed && number < TEAM_LIMIT) {
        ballot->has_failed = team && connect_team(team, number);
        error = vote(comm, ballot);
    }
    if (error) return error;
    if (ballot->is_busy) {
        offload->stage = OFFLOAD_UNTRIED;
    } else if (ballot->has_failed) {
        refuse(comm, "UCC could not form a team");
    } else if (number == TEAM_LIMIT) {
        refuse(comm, "too many other communicators use it");
    } else {
        offload->team = team;
        offload->stage = OFFLOAD_READY;
    }
    return MPI_SUCCESS;
}

int offload_form(struct comm *comm) {
    struct coll_state *state = coll_state_of(comm);
    bool leads = placement_seat(state->placement, comm->rank) == 0;
    struct offload_team *team = leads ? team_create(comm, state->placement) : NULL;
    bool is_claimed = leads && !atomic_exchange(&is_forming, true);
    struct ballot ballot = {.is_busy = leads && !is_claimed, .has_failed = leads && !team};
    if (leads) mark_taken_numbers(&ballot);
    int error = form_after(comm, team, &ballot);
    if (error) state->offload.stage = OFFLOAD_REFUSED;
    if (!state->offload.team) offload_team_destroy(team);
    if (is_claimed) is_forming = false;
    return error;
}

/* Threads may call barriers at once, and then those that come later must not pass the votes. */
static void await_other_thread(const struct offload *offload) {
    struct waiter waiter = waiter_for("another thread's barrier");
    while (offload->stage == OFFLOAD_FORMING) progress_or_pause(&waiter, PROCESS_UNKNOWN);
    waiter_reset(&waiter);
}

static bool claim(struct comm *comm, const struct coll_call *call) {
    struct coll_state *state = coll_state_of(comm);
    if (!state || !coll_state_spans_hosts(state)) return false;
    await_other_thread(&state->offload);
    if (state->offload.stage != OFFLOAD_UNTRIED || state->calls < CALLS_BEFORE_FORMING ||
        !plan_would_offload(comm, call))
        return false;
    state->offload.stage = OFFLOAD_FORMING;
    return true;
}

int offload_consider(struct comm *comm, const struct coll_call *call) {
    lane_lock(comm->lane);
    bool is_claimed = claim(comm, call);
    lane_unlock_unchanged(comm->lane);
    if (!is_claimed) return MPI_SUCCESS;
    if (comm->group->session || comm_spans_jobs(comm))
        refuse(comm, "it does not come from MPI_COMM_WORLD alone");
    else if (offload_context.library)
        return offload_form(comm);
    else
        coll_state_of(comm)->offload.stage = OFFLOAD_REFUSED; /* as MPI_Init has said */
    return MPI_SUCCESS;
}

bool offload_is_ready(const struct comm *comm) {
    return coll_state_of(comm)->offload.stage == OFFLOAD_READY && offload_context.library;
}
