#include "world.h"

#include "base/error.h"
#include "support/expect.h"

#include <stdarg.h>

static void add_rules(struct table *table, const char *text) {
    /* Parsing these takes longer than checking a small scenario. */
    static struct table builtin;
    if (!builtin.count) EXPECT(!table_add_builtin(&builtin));
    int error = table_add_text(table, "the scenario", text ? text : "");
    if (error) FAIL("%s", error_message(error));
    table->rules = reallocarray(table->rules, table->count + builtin.count, sizeof(struct rule));
    EXPECT(table->rules);
    for (int i = 0; i < builtin.count; i++) {
        table->rules[table->count] = builtin.rules[i];
        table->rules[table->count++].text = NULL;
    }
}

struct world *world_create(const struct scenario *scenario) {
    struct world *world = allocate(1, sizeof *world);
    world->scenario = *scenario;
    world->members = allocate(scenario->size, sizeof *world->members);
    int *hosts = allocate(scenario->size, sizeof *hosts);
    for (int rank = 0; rank < scenario->size; rank++) hosts[rank] = scenario_host(scenario, rank);
    EXPECT(!placement_create(hosts, scenario->size, &world->placement));
    world->leader_ranks = hosts;
    for (int host = 0; host < world->placement->host_count; host++)
        hosts[host] = placement_rank_on(world->placement, host, 0);
    if (scenario->second_group || coll_is_neighborly(scenario->kind)) return world;
    add_rules(&world->table, scenario->rule);
    struct question question = {scenario->kind,
                                scenario->kind == COLL_BARRIER ? 0
                                                               : scenario->count * scenario->unit,
                                scenario->size,
                                world->placement,
                                coll_traits[scenario->kind].reduces ? scenario->order : ORDER_ANY,
                                .may_use_team = scenario->has_teams,
                                .may_offload = true};
    world->choice = select_algorithm(&world->table, &question);
    return world;
}

void world_destroy(struct world *world) {
    for (int rank = 0; rank < world->scenario.size; rank++) {
        struct rank_part *member = &world->members[rank];
        object_release(member->schedule);
        hierarchy_destroy(&member->hierarchy);
        free(member->offsets[BUFFER_SEND]);
        free(member->offsets[BUFFER_RECEIVE]);
    }
    table_clear(&world->table);
    free(world->placement);
    free(world->leader_ranks);
    free(world->members);
    free(world->nodes);
    free(world);
}

/* A side that is not significant stays as spec_regular made it, as in a real call. */
static void cut_side(const struct scenario *scenario, int rank, struct pieces *side,
                     int64_t **offsets) {
    enum buffer_name name = side->whole.buffer;
    const struct coll_traits *traits = &coll_traits[scenario->kind];
    int count = scenario_blocks(scenario, rank, name);
    if (!count) return;
    side->count = count;
    side->whole.bytes = count * scenario_bytes(scenario, (struct block_name){rank, 0}, name);
    if (!traits->varies || !(name == BUFFER_SEND ? traits->scatters : traits->gathers)) return;
    int64_t *at = allocate(count + 1, sizeof *at);
    for (int i = 0; i < count; i++)
        at[i + 1] = at[i] + scenario_bytes(scenario, (struct block_name){rank, i}, name);
    side->offsets = *offsets = at;
    side->whole.bytes = at[count];
}

static int root_as_given(const struct scenario *scenario, int rank) {
    if (!coll_traits[scenario->kind].rooted) return 0;
    if (scenario_peers(scenario, rank).first == 0) return scenario->root;
    return rank == scenario->root ? MPI_ROOT : MPI_PROC_NULL;
}

static void describe(const struct scenario *scenario, int rank, struct rank_part *member) {
    const struct coll_traits *traits = &coll_traits[scenario->kind];
    struct group_of_ranks own = scenario_own_group(scenario, rank);
    enum buffer_name side =
        scenario_blocks(scenario, rank, BUFFER_SEND) ? BUFFER_SEND : BUFFER_RECEIVE;
    bool knows_bytes = !traits->varies && scenario_blocks(scenario, rank, side);
    struct schedule_spec *spec = &member->spec;
    *spec = spec_regular(scenario->kind, rank - own.first, own.size, root_as_given(scenario, rank),
                         knows_bytes ? scenario_bytes(scenario, (struct block_name){rank, 0}, side)
                                     : 0);
    cut_side(scenario, rank, &spec->send, &member->offsets[BUFFER_SEND]);
    cut_side(scenario, rank, &spec->receive, &member->offsets[BUFFER_RECEIVE]);
    spec->in_place |= scenario->in_place && (!traits->rooted || rank == scenario->root);
    if (traits->reduces) spec->unit = scenario->unit;
    spec->remote_size = scenario->size - own.size;
    if (!coll_is_neighborly(scenario->kind)) return;
    member->topology.sources = member->neighbors[0];
    member->topology.destinations = member->neighbors[1];
    scenario_topology(scenario, rank, &member->topology);
    spec->topology = &member->topology;
}

static void arrange(struct world *world, int rank) {
    const struct scenario *scenario = &world->scenario;
    int seats = placement_host_size(world->placement, placement_host_of(world->placement, rank));
    struct place *places = scenario->per_l3 ? allocate(seats, sizeof *places) : NULL;
    for (int seat = 0; places && seat < seats; seat++)
        places[seat] = scenario_place(scenario, seat);
    struct rank_part *member = &world->members[rank];
    EXPECT(!hierarchy_init(&member->hierarchy, world->placement, rank, world->choice.grouping,
                           places));
    free(places);
    member->spec.hierarchy = &member->hierarchy;
    member->spec.has_teams = scenario->has_teams;
}

void world_build_member(struct world *world, int rank) {
    struct rank_part *member = &world->members[rank];
    describe(&world->scenario, rank, member);
    member->spec.choice = world->choice;
    member->leaders =
        (struct subgroup){world->placement->host_count, placement_host_of(world->placement, rank),
                          .ranks = world->leader_ranks};
    if (world->choice.is_composed || choice_is_team(&world->choice)) arrange(world, rank);
    EXPECT(!spec_build(&member->spec, &member->schedule));
}

void world_build(struct world *world) {
    for (int rank = 0; rank < world->scenario.size; rank++) world_build_member(world, rank);
}

void world_end_step(struct world *world, const struct node *node,
                    void (*on_ready)(void *context, struct node *node), void *context) {
    const struct rank_part *member = &world->members[node->rank];
    const struct edge *edges = member->schedule->edges;
    for (int edge = node->step->dependents; edge != EDGE_NONE; edge = edges[edge].next) {
        struct node *dependent = &member->nodes[edges[edge].step];
        if (--dependent->waits_for == 0) on_ready(context, dependent);
    }
    if (node->next_in_team && --node->next_in_team->waits_for == 0)
        on_ready(context, node->next_in_team);
}

bool world_fail(struct world *world, int rank, const char *format, ...) {
    if (*world->fault) return false;
    int length = snprintf(world->fault, sizeof world->fault, "rank %d: ", rank);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(world->fault + length, sizeof world->fault - length, format, arguments);
    va_end(arguments);
    return false;
}
