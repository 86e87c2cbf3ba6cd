/* Finds which steps of different ranks meet, by the rules that the engine follows. */
#include "world.h"

#include "support/expect.h"

#include <string.h>

static void make_nodes(struct world *world) {
    for (int rank = 0; rank < world->scenario.size; rank++)
        world->node_count += world->members[rank].schedule->step_count;
    struct node *node = world->nodes = allocate(world->node_count, sizeof *node);
    for (int rank = 0; rank < world->scenario.size; rank++) {
        struct rank_part *member = &world->members[rank];
        member->nodes = node;
        for (int i = 0; i < member->schedule->step_count; i++, node++) {
            const struct step *step = &member->schedule->steps[i];
            *node = (struct node){step, node, .rank = rank, .waits_for = step->dependency_count};
        }
    }
}

static int peer_of(const struct world *world, const struct node *node) {
    const struct schedule_spec *spec = &world->members[node->rank].spec;
    int peer = node->step->peer;
    if (peer < 0 || peer >= spec->size + spec->remote_size) return NO_RANK;
    if (peer < spec->size) return scenario_own_group(&world->scenario, node->rank).first + peer;
    return scenario_peers(&world->scenario, node->rank).first + peer - spec->size;
}

static bool is_message(const struct step *step) {
    return step->kind == STEP_SEND || step->kind == STEP_RECEIVE;
}

/* An entry of a hash table. */
struct message_ends {
    uint64_t name; /* sender, receiver and ordinal */
    int ends[2];   /* the send's and the receive's node, counted from 1 */
};

static bool post(struct world *world, struct message_ends *table, size_t room,
                 const struct node *node) {
    bool receives = node->step->kind == STEP_RECEIVE;
    uint64_t own = node->rank, peer = peer_of(world, node);
    if (peer == (uint64_t)NO_RANK) return world_fail(world, node->rank, "unmatched: no such peer");
    uint64_t name = (receives ? peer << 20 | own : own << 20 | peer) << 20 | node->step->ordinal;
    uint64_t state = name++;
    size_t slot = random_next(&state) % room;
    while (table[slot].name && table[slot].name != name) slot = (slot + 1) % room;
    if (table[slot].ends[receives])
        return world_fail(world, node->rank, "unmatched: two messages have one ordinal");
    table[slot].name = name;
    table[slot].ends[receives] = (int)(node - world->nodes) + 1;
    return true;
}

static bool pair(struct world *world, const int ends[2]) {
    if (!ends[0] || !ends[1]) {
        const struct node *node = &world->nodes[ends[0] + ends[1] - 1];
        return world_fail(world, node->rank, "unmatched %s %d",
                          ends[0] ? "send to" : "receive from", node->step->peer);
    }
    struct node *send = &world->nodes[ends[0] - 1], *receive = &world->nodes[ends[1] - 1];
    send->next = receive;
    receive->first = send;
    return send->step->input.bytes == receive->step->output.bytes ||
           world_fail(world, send->rank, "unequal sizes in a message to %d", receive->rank);
}

static bool join_messages(struct world *world) {
    size_t room = (size_t)world->node_count + 1; /* at most half full, if all messages match */
    struct message_ends *table = allocate(room, sizeof *table);
    bool ok = true;
    for (int rank = 0; rank < world->scenario.size; rank++) {
        const struct rank_part *member = &world->members[rank];
        for (int i = 0; ok && i < member->schedule->step_count; i++)
            if (is_message(&member->schedule->steps[i]))
                ok = post(world, table, room, &member->nodes[i]);
    }
    for (size_t slot = 0; ok && slot < room; slot++)
        if (table[slot].name) ok = pair(world, table[slot].ends);
    free(table);
    return ok;
}

/* A team runs its steps in the order that they were written down. */
static bool queue_team_steps(struct world *world, int rank) {
    const struct rank_part *member = &world->members[rank];
    if (!member->schedule->team_step_count) return true;
    struct node *by_tier[32] = {0}, **latest = by_tier - TIER_OFFLOAD;
    EXPECT(member->hierarchy.tier_count < LENGTH(by_tier));
    for (int i = 0; i < member->schedule->step_count; i++) {
        struct node *node = &member->nodes[i];
        if (node->step->kind != STEP_TEAM) continue;
        int tier = node->step->team.tier;
        bool is_local = member->spec.has_teams && tier >= 0 && tier < member->hierarchy.tier_count;
        if ((!is_local && tier != TIER_OFFLOAD) ||
            node->step->team.size != world_team_of(world, node)->size)
            return world_fail(world, rank, "unmatched: step %d is for a team that it lacks", i);
        if (latest[tier]) latest[tier]->next_in_team = node;
        node->waits_for += latest[tier] != NULL;
        latest[tier] = node;
    }
    return true;
}

/* The first step of a team's member, or NULL if it has none or knows no such team. */
static struct node *first_team_step(const struct world *world, const struct subgroup *team,
                                    int seat) {
    const struct rank_part *member = &world->members[team->ranks[seat]];
    for (int i = 0; i < member->schedule->step_count; i++) {
        struct node *node = &member->nodes[i];
        if (node->step->kind != STEP_TEAM) continue;
        const struct subgroup *known = world_team_of(world, node);
        if (known->size == team->size && known->me == seat &&
            !memcmp(known->ranks, team->ranks, team->size * sizeof(int)))
            return node;
    }
    return NULL;
}

static bool join_team(struct world *world, const struct subgroup *team) {
    struct node *before = first_team_step(world, team, 0);
    for (int seat = 1; seat < team->size; seat++) {
        int rank = team->ranks[seat];
        if (team->ranks != world->leader_ranks &&
            scenario_host(&world->scenario, rank) != scenario_host(&world->scenario, *team->ranks))
            return world_fail(world, rank, "its team spans hosts");
        struct node *first = first_team_step(world, team, seat), *a = before, *b = first;
        for (; a && b; a = a->next_in_team, b = b->next_in_team) {
            if (a->step->team.kind != b->step->team.kind ||
                a->step->team.root != b->step->team.root)
                break;
            a->next = b;
            b->first = a->first;
        }
        if (a || b)
            return world_fail(world, rank, "unmatched step in the team of %d", *team->ranks);
        before = first;
    }
    return true;
}

static bool has_lone_team_step(const struct rank_part *member) {
    for (int i = 0; i < member->schedule->step_count; i++) {
        const struct node *node = &member->nodes[i];
        if (member->schedule->steps[i].kind == STEP_TEAM && node->first == node && !node->next)
            return true;
    }
    return false;
}

static bool join_teams(struct world *world) {
    for (int rank = 0; rank < world->scenario.size; rank++)
        if (!queue_team_steps(world, rank)) return false;
    for (int rank = 0; rank < world->scenario.size; rank++) {
        const struct hierarchy *hierarchy = &world->members[rank].hierarchy;
        for (int t = 0; t < hierarchy->tier_count; t++) {
            const struct subgroup *team = &hierarchy->tiers[t].subgroup;
            if (team->me == 0 && !join_team(world, team)) return false;
        }
    }
    if (choice_is_offload(&world->choice) && !join_team(world, &world->members->leaders))
        return false;
    for (int rank = 0; rank < world->scenario.size; rank++)
        if (has_lone_team_step(&world->members[rank]))
            return world_fail(world, rank, "unmatched step in a team that no one leads");
    return true;
}

bool world_join(struct world *world) {
    make_nodes(world);
    return join_messages(world) && join_teams(world);
}
