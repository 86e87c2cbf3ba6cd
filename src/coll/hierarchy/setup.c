#include "coll/hierarchy/setup.h"

#include "base/error.h"
#include "coll/algorithms/algorithms.h"
#include "coll/node/levels.h"

#include <stdlib.h>

/* Each round is an allgather of ballots over the host. */
enum round { ROUND_PLACES, ROUND_SLOTS, ROUND_OPENED };

struct ballot {
    struct place place;
    int64_t slots; /* of the rank's last tier, if it reserves those */
    bool refuses, may_have_gpu;
};

struct agreement {
    struct hierarchy_setup *setup;
    const struct placement *placement;
    struct subgroup host;
    enum round round;
    struct list held;
    struct coll_call call;
    struct execution execution;
    struct ballot ballots[]; /* and then the host's ranks */
};

static void close_teams(struct hierarchy_setup *setup) {
    for (int t = 0; setup->teams && t < setup->hierarchy.tier_count; t++)
        if (setup->teams[t]) team_close(setup->teams[t]);
    free(setup->teams);
    setup->teams = NULL;
}

/* Not the leader, so a rank reserves for at most one tier. */
enum { RESERVER = 1 };

/* A smaller team gains too little from levels to be worth reading the machine's topology. */
enum { LEVELS_MINIMUM = 17 };

static bool anyone_refuses(const struct agreement *agreement) {
    bool refuses = false;
    for (int seat = 0; seat < agreement->host.size; seat++)
        refuses |= agreement->ballots[seat].refuses;
    return refuses;
}

static void vote(struct agreement *agreement, enum round round, struct ballot ballot) {
    agreement->round = round;
    ballot.place = agreement->ballots[agreement->host.me].place;
    agreement->ballots[agreement->host.me] = ballot;
    execution_start(&agreement->execution);
}

static void conclude(struct agreement *agreement, int error) {
    struct hierarchy_setup *setup = agreement->setup;
    if (error || anyone_refuses(agreement)) close_teams(setup);
    for (int seat = 0; seat < agreement->host.size; seat++)
        setup->may_have_gpu |= agreement->ballots[seat].may_have_gpu;
    setup->agreement = NULL;
    setup->error = error;
    execution_destroy(&agreement->execution);
    LIST_FOR_EACH (link, &agreement->held) {
        struct held_call *call = CONTAINER_OF(link, struct held_call, link);
        call->resume(call);
    }
    free(agreement);
}

static int build_hierarchy(struct agreement *agreement) {
    struct hierarchy_setup *setup = agreement->setup;
    struct place *places = malloc((size_t)agreement->host.size * sizeof *places);
    if (!places) return error_no_memory("the ranks' places");
    for (int seat = 0; seat < agreement->host.size; seat++)
        places[seat] = agreement->ballots[seat].place;
    int error = hierarchy_init(&setup->hierarchy, agreement->placement,
                               agreement->execution.comm->rank, setup->grouping, places);
    free(places);
    return error;
}

static void reserve_slots(struct agreement *agreement) {
    int error = build_hierarchy(agreement);
    if (error) {
        conclude(agreement, error);
        return;
    }
    const struct hierarchy *hierarchy = &agreement->setup->hierarchy;
    struct ballot ballot = {0};
    for (int t = 0; t < hierarchy->tier_count; t++) {
        const struct subgroup *tier = &hierarchy->tiers[t].subgroup;
        if (tier->me != RESERVER) continue;
        ballot.slots = team_reserve(tier->size);
        ballot.refuses = !ballot.slots;
    }
    vote(agreement, ROUND_SLOTS, ballot);
}

/* Declines the slots if there is no place for the team. Returns whether they are open. */
static bool open_team(const struct agreement *agreement, const struct subgroup *tier,
                      struct team **team) {
    struct comm *comm = agreement->execution.comm;
    const struct ballot *ballots = agreement->ballots;
    int64_t slots = ballots[placement_seat(agreement->placement, tier->ranks[RESERVER])].slots;
    process_t *members = malloc((size_t)tier->size * sizeof *members);
    struct place *places = malloc((size_t)tier->size * sizeof *places);
    bool is_open = team && members && places;
    for (int i = 0; is_open && i < tier->size; i++) {
        members[i] = group_process(comm->group, tier->ranks[i]);
        places[i] = ballots[placement_seat(agreement->placement, tier->ranks[i])].place;
    }
    if (is_open) {
        unsigned splits = tier->size >= LEVELS_MINIMUM ? levels_find_splits(places, tier->size) : 0;
        is_open = !team_open(slots, members, tier->size, splits, comm, team);
    } else if (slots) {
        team_decline(slots, tier->size);
    }
    free(members);
    free(places);
    return is_open;
}

static void open_teams(struct agreement *agreement) {
    struct hierarchy_setup *setup = agreement->setup;
    const struct hierarchy *hierarchy = &setup->hierarchy;
    if (!anyone_refuses(agreement))
        setup->teams = calloc((size_t)hierarchy->tier_count + 1, sizeof(struct team *));
    struct ballot ballot = {.refuses = !setup->teams, .may_have_gpu = driver_could_be_loaded()};
    for (int t = 0; t < hierarchy->tier_count; t++)
        ballot.refuses |= !open_team(agreement, &hierarchy->tiers[t].subgroup,
                                     setup->teams ? &setup->teams[t] : NULL);
    vote(agreement, ROUND_OPENED, ballot);
}

static void on_report(struct execution *execution) {
    struct agreement *agreement = CONTAINER_OF(execution, struct agreement, execution);
    LIST_FOR_EACH (link, &agreement->held)
        CONTAINER_OF(link, struct held_call, link)->request->peer = execution->awaited;
    if (execution->steps_left) return;
    if (execution->error || agreement->round == ROUND_OPENED)
        conclude(agreement, execution->error);
    else if (agreement->round == ROUND_PLACES)
        reserve_slots(agreement);
    else
        open_teams(agreement);
}

static int prepare_rounds(struct agreement *agreement) {
    int size = agreement->host.size;
    struct pieces ballots = pieces_even(
        (struct region){BUFFER_RECEIVE, 0, size * (int64_t)sizeof(struct ballot)}, size, 1);
    agreement->call.receive.first = buffer_of_bytes(agreement->ballots, sizeof(struct ballot));
    struct schedule *schedule;
    int error = schedule_create(&schedule);
    if (error) return error;
    struct problem problem = {COLL_ALLGATHER,
                              agreement->host,
                              .radix = 4,
                              .unit = 1,
                              .input = pieces_one(pieces_at(&ballots, agreement->host.me)),
                              .output = ballots};
    knomial_allgather(schedule, &problem);
    error = schedule_seal(schedule);
    return error ? error : execution_init(&agreement->execution, schedule, &ballots, &ballots);
}

int setup_create(struct comm *comm, const struct placement *placement, struct grouping grouping,
                 int tag, struct hierarchy_setup **created) {
    static _Atomic uint64_t serial;
    size_t seats = (size_t)placement_host_size(placement, placement_host_of(placement, comm->rank));
    struct hierarchy_setup *setup = malloc(sizeof *setup);
    struct agreement *agreement =
        calloc(1, sizeof *agreement + seats * (sizeof(struct ballot) + sizeof(int)));
    int error = setup && agreement ? MPI_SUCCESS : error_no_memory("a collective's teams");
    if (!error) {
        struct subgroup host =
            placement_host_subgroup(placement, comm->rank, (int *)(agreement->ballots + seats));
        *setup = (struct hierarchy_setup){
            .grouping = grouping, ++serial, .lane = comm->lane, .agreement = agreement};
        *agreement = (struct agreement){setup, placement, host,
                                        .execution = {&agreement->call, comm,
                                                      execution_context(comm, CHANNEL_SLOTS, tag),
                                                      .report = on_report}};
        list_init(&agreement->held);
        error = prepare_rounds(agreement);
    }
    if (error) {
        if (agreement) execution_destroy(&agreement->execution);
        free(agreement);
        free(setup);
        return error;
    }
    *created = setup;
    if (grouping.levels || agreement->host.size >= LEVELS_MINIMUM)
        agreement->ballots[agreement->host.me].place = hardware_place();
    if (grouping.levels)
        vote(agreement, ROUND_PLACES, (struct ballot){0});
    else
        reserve_slots(agreement);
    return MPI_SUCCESS;
}

void setup_destroy(struct hierarchy_setup *setup) {
    if (!setup) return;
    lane_lock(setup->lane);
    close_teams(setup);
    lane_unlock_unchanged(setup->lane);
    hierarchy_destroy(&setup->hierarchy);
    free(setup);
}

void setup_hold(struct hierarchy_setup *setup, struct held_call *call) {
    call->request->peer = setup->agreement->execution.awaited;
    list_append(&setup->agreement->held, &call->link);
}
