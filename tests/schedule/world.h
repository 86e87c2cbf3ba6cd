/* The schedules that the library builds for all ranks of a scenario, joined into one graph. */
#pragma once

#include "scenario.h"

struct rank_part {
    struct schedule_spec spec;
    struct schedule *schedule;
    struct hierarchy hierarchy;
    struct subgroup leaders; /* the team for offload */
    struct topology topology;
    int neighbors[2][NEIGHBOR_COUNT];
    int64_t *offsets[2]; /* by side, in the v forms */
    struct node *nodes;  /* by step */
};

/* A step of some rank. The steps of a meeting act together: a send and then its receive, a team's
 * steps in the order of its members, or one local step. */
struct node {
    const struct step *step;
    struct node *first, *next; /* of its meeting */
    struct node *next_in_team; /* on this rank, which waits for this one */
    int rank;
    int waits_for;
};

struct world {
    struct scenario scenario;
    struct table table;
    struct placement *placement;
    int *leader_ranks; /* each host's first */
    struct choice choice;
    struct rank_part *members;
    struct node *nodes;
    int node_count;
    char fault[200]; /* the first that was found */
};

/* Makes the choice of algorithm. The members have no schedules yet. */
struct world *world_create(const struct scenario *scenario);
void world_destroy(struct world *world);

void world_build_member(struct world *world, int rank);
void world_build(struct world *world);

/* Makes the nodes and their meetings. Fails if a step finds no partner, or an unequal one. */
bool world_join(struct world *world);

/* Ends a step, and calls `on_ready` for each that has nothing more to wait for. */
void world_end_step(struct world *world, const struct node *node,
                    void (*on_ready)(void *context, struct node *node), void *context);

/* Records a fault, and returns false. */
PRINTF_LIKE(3) bool world_fail(struct world *world, int rank, const char *format, ...);

static inline const struct subgroup *member_team(const struct rank_part *member, int tier) {
    return tier == TIER_OFFLOAD ? &member->leaders : &member->hierarchy.tiers[tier].subgroup;
}

static inline const struct subgroup *world_team_of(const struct world *world,
                                                   const struct node *node) {
    return member_team(&world->members[node->rank], node->step->team.tier);
}
