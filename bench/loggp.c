/* An event simulation. Each core, and each direction of each host's link, does one thing at a time,
 * in the order of the requests. */
#include "loggp.h"

#include "support/expect.h"

#include <math.h>

/* As in src/coll/node/flat.c. */
enum { TEAM_PIECE = 16 * KIB, TEAM_SLICING_MINIMUM = 16 * KIB };

struct simulation;
typedef void action(struct simulation *simulation, struct node *node);

struct event {
    double time;
    action *act;
    struct node *node;
};

struct simulation {
    const struct loggp *model;
    struct world *world;
    double now;
    struct event *heap;
    size_t event_count, room;
    double *cores, *outward, *inward; /* when each is next free */
    int *missing; /* by a meeting's first node: how many of its writers' data is not there yet */
    bool *is_waiting; /* by node: for that data */
    int steps_left;
};

/* Ties go to the earlier step, as in the engine. */
static bool precedes(struct event a, struct event b) {
    return a.time != b.time ? a.time < b.time : a.node < b.node;
}

static void at(struct simulation *s, double time, action *act, struct node *node) {
    if (s->event_count == s->room) {
        s->room = 2 * s->room + 64;
        s->heap = reallocarray(s->heap, s->room, sizeof *s->heap);
        EXPECT(s->heap);
    }
    struct event event = {time, act, node};
    size_t hole = s->event_count++;
    for (; hole && precedes(event, s->heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        s->heap[hole] = s->heap[(hole - 1) / 2];
    s->heap[hole] = event;
}

static struct event next_event(struct simulation *s) {
    struct event first = s->heap[0], last = s->heap[--s->event_count];
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < s->event_count; hole = child) {
        if (child + 1 < s->event_count && precedes(s->heap[child + 1], s->heap[child])) child++;
        if (!precedes(s->heap[child], last)) break;
        s->heap[hole] = s->heap[child];
    }
    s->heap[hole] = last;
    return first;
}

/* Returns when the work ends. */
static double occupy(const struct simulation *s, double *free_at, double duration) {
    return *free_at = fmax(*free_at, s->now) + duration;
}

static double compute(struct simulation *s, const struct node *node, double overhead,
                      int64_t bytes) {
    return occupy(s, &s->cores[node->rank], overhead + (double)bytes * s->model->core_byte);
}

static int host_of(const struct simulation *s, const struct node *node) {
    return placement_host_of(s->world->placement, node->rank);
}

static const struct link *link_between(const struct simulation *s, int a, int b) {
    const struct world *world = s->world;
    if (placement_host_of(world->placement, a) != placement_host_of(world->placement, b))
        return &s->model->network;
    struct place from = scenario_place(&world->scenario, placement_seat(world->placement, a));
    struct place to = scenario_place(&world->scenario, placement_seat(world->placement, b));
    if (from.l3 == to.l3) return &s->model->within_l3;
    return from.package == to.package ? &s->model->within_package : &s->model->within_host;
}

static const struct link *link_of_message(const struct simulation *s, const struct node *node) {
    return link_between(s, node->first->rank, node->first->next->rank);
}

/* That between its two farthest members. */
static double team_latency(const struct simulation *s, const struct node *node) {
    const struct subgroup *team = world_team_of(s->world, node);
    return link_between(s, team->ranks[0], team->ranks[team->size - 1])->latency;
}

static int64_t bytes_of(const struct node *node) {
    return max64(node->step->input.bytes, node->step->output.bytes);
}

/* Each member of the team combines one slice of the vector. */
static bool is_sliced(const struct node *node) {
    const struct team_call *call = &node->step->team;
    return node->step->kind == STEP_TEAM && coll_traits[call->kind].reduces && call->size > 2 &&
           bytes_of(node) >= TEAM_SLICING_MINIMUM / call->size;
}

static bool writes(const struct node *node) {
    if (node->step->kind != STEP_TEAM) return node->step->kind == STEP_SEND;
    bool is_lone_reader = node->step->team.kind == COLL_REDUCE && node->step->output.bytes;
    return node->step->input.bytes && (!is_lone_reader || is_sliced(node));
}

static void begin(void *simulation, struct node *node);

static void end(struct simulation *s, struct node *node) {
    s->steps_left--;
    world_end_step(s->world, node, begin, s);
}

static void read_slices(struct simulation *s, struct node *node) {
    at(s, compute(s, node, (node->step->team.size - 1) * s->model->post, bytes_of(node)), end,
       node);
}

static void read_posts(struct simulation *s, struct node *node) {
    const struct team_call *call = &node->step->team;
    int posts = call->kind == COLL_BCAST ? 1 : call->size - 1;
    int64_t bytes = is_sliced(node) ? bytes_of(node) : posts * bytes_of(node);
    double done = compute(s, node, posts * s->model->post, bytes);
    if (is_sliced(node) && node->step->output.bytes)
        at(s, done + team_latency(s, node), read_slices, node);
    else
        at(s, done, end, node);
}

static void read_when_there(struct simulation *s, struct node *node) {
    bool *is_waiting = &s->is_waiting[node - s->world->nodes];
    *is_waiting = s->missing[node->first - s->world->nodes] > 0;
    if (*is_waiting) return;
    if (node->step->kind == STEP_TEAM) {
        read_posts(s, node);
        return;
    }
    const struct link *link = link_of_message(s, node);
    at(s, compute(s, node, link->overhead, link == &s->model->network ? 0 : bytes_of(node)), end,
       node);
}

static void deliver(struct simulation *s, struct node *writer) {
    if (--s->missing[writer->first - s->world->nodes] > 0) return;
    for (struct node *node = writer->first; node; node = node->next)
        if (s->is_waiting[node - s->world->nodes]) read_when_there(s, node);
}

static double wire_time(const struct simulation *s, const struct node *send) {
    return fmax(s->model->gap, (double)bytes_of(send) * s->model->link_byte);
}

static void enter_host(struct simulation *s, struct node *send) {
    at(s, occupy(s, &s->inward[host_of(s, send->next)], wire_time(s, send)), deliver, send);
}

static void leave_host(struct simulation *s, struct node *send) {
    double gone = occupy(s, &s->outward[host_of(s, send)], wire_time(s, send));
    at(s, gone - wire_time(s, send) + s->model->network.latency, enter_host, send);
    at(s, gone, end, send);
}

/* In shared memory, readers may start on the first piece while the writer copies the rest. */
static double write_shared(struct simulation *s, struct node *node, double overhead, double latency,
                           bool in_pieces) {
    double done = compute(s, node, overhead, bytes_of(node));
    int64_t rest = in_pieces ? max64(bytes_of(node) - TEAM_PIECE, 0) : 0;
    at(s, done - (double)rest * s->model->core_byte + latency, deliver, node);
    return done;
}

static void send_message(struct simulation *s, struct node *node) {
    const struct link *link = link_of_message(s, node);
    if (link == &s->model->network)
        at(s, compute(s, node, link->overhead, 0), leave_host, node);
    else
        at(s, write_shared(s, node, link->overhead, link->latency, true), end, node);
}

static void join_team(struct simulation *s, struct node *node) {
    const struct coll_traits *traits = &coll_traits[node->step->team.kind];
    EXPECT(!traits->gathers && !traits->scatters); /* those have no cost in the model */
    double posted = s->now;
    if (writes(node))
        posted = write_shared(s, node, s->model->post, team_latency(s, node), !is_sliced(node));
    at(s, posted, node->step->output.bytes || is_sliced(node) ? read_when_there : end, node);
}

static void begin(void *simulation, struct node *node) {
    struct simulation *s = simulation;
    switch (node->step->kind) {
    case STEP_SEND: send_message(s, node); break;
    case STEP_RECEIVE: read_when_there(s, node); break;
    case STEP_TEAM: join_team(s, node); break;
    default: at(s, compute(s, node, 0, bytes_of(node)), end, node);
    }
}

double loggp_time(const struct loggp *model, struct world *world) {
    if (!world_join(world)) FAIL("%s", world->fault);
    int count = world->node_count, hosts = world->placement->host_count;
    struct simulation s = {model,
                           world,
                           .cores = allocate(world->scenario.size, sizeof(double)),
                           .outward = allocate(hosts, sizeof(double)),
                           .inward = allocate(hosts, sizeof(double)),
                           .missing = allocate(count, sizeof(int)),
                           .is_waiting = allocate(count, sizeof(bool)),
                           .steps_left = count};
    struct node *nodes = world->nodes;
    for (int i = 0; i < count; i++) s.missing[nodes[i].first - nodes] += writes(&nodes[i]);
    for (int i = 0; i < count; i++)
        if (nodes[i].waits_for == 0) begin(&s, &nodes[i]);
    while (s.event_count) {
        struct event event = next_event(&s);
        s.now = event.time;
        event.act(&s, event.node);
    }
    EXPECT_EQUAL(s.steps_left, 0);
    free(s.heap);
    free(s.cores);
    free(s.outward);
    free(s.inward);
    free(s.missing);
    free(s.is_waiting);
    return s.now;
}
