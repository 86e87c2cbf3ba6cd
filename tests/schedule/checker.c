/* The symbolic run. */
#include "checker.h"

#include "support/expect.h"

/* A place in some rank's memory. */
struct spot {
    int rank;
    int64_t address;
};

static struct spot spot_of(const struct checker *checker, const struct node *node,
                           struct region region, int64_t offset) {
    return (struct spot){node->rank,
                         address_of(&checker->world->members[node->rank], region) + offset};
}

static bool fetch(struct checker *checker, struct spot from, int64_t done, int64_t limit,
                  struct stretch *stretch) {
    *stretch = memory_read(&checker->memories[from.rank], from.address + done, limit);
    return stretch->term != TERM_UNSET ||
           world_fail(checker->world, from.rank, "reads bytes that nothing has written");
}

static bool copy(struct checker *checker, struct spot to, struct spot from, int64_t bytes) {
    struct stretch stretch;
    for (int64_t done = 0; done < bytes; done += stretch.bytes) {
        if (!fetch(checker, from, done, bytes - done, &stretch)) return false;
        stretch.address = to.address + done;
        memory_write(&checker->memories[to.rank], stretch);
    }
    return true;
}

/* The operands must hold the same whole elements of the vector. */
static bool reduce(struct checker *checker, struct spot to, const struct spot *operands, int count,
                   int64_t bytes) {
    int64_t unit = checker->world->members[to.rank].spec.unit;
    int terms[count];
    struct stretch result, operand;
    for (int64_t done = 0; done < bytes; done += result.bytes) {
        result = (struct stretch){to.address + done, .bytes = bytes - done};
        for (int i = 0; i < count; i++) {
            if (!fetch(checker, operands[i], done, result.bytes, &operand)) return false;
            if (i > 0 && operand.position != result.position)
                return world_fail(checker->world, to.rank, "combines different elements");
            terms[i] = operand.term;
            result.position = operand.position;
            result.bytes = operand.bytes;
        }
        if (result.position % unit || result.bytes % unit)
            return world_fail(checker->world, to.rank, "combines part of an element");
        result.term = reduce_list(&checker->terms, terms, count);
        memory_write(&checker->memories[to.rank], result);
    }
    return true;
}

/* Which sides of a team step a member must give. */
static bool gives(const struct team_call *call, int member, bool output) {
    const struct coll_traits *traits = &coll_traits[call->kind];
    if (call->kind == COLL_BCAST) return output != (member == call->root);
    return !traits->rooted || output == traits->scatters || member == call->root;
}

/* The size of one block of a team step, or -1 if the members disagree. */
static int64_t team_block_bytes(const struct node *first) {
    const struct team_call *call = &first->step->team;
    const struct coll_traits *traits = &coll_traits[call->kind];
    int inputs = traits->scatters ? call->size : 1, outputs = traits->gathers ? call->size : 1;
    int64_t bytes = max64(first->step->input.bytes / inputs, first->step->output.bytes / outputs);
    int member = 0;
    for (const struct node *node = first; node; node = node->next, member++)
        if (node->step->input.bytes != gives(call, member, false) * inputs * bytes ||
            node->step->output.bytes != gives(call, member, true) * outputs * bytes)
            return -1;
    return bytes;
}

/* Works out one member's output, from the inputs that have been set aside at `posts`. */
static bool read_posts(struct checker *checker, const struct node *node, int member,
                       const struct spot *posts, int64_t bytes) {
    const struct team_call *call = &node->step->team;
    const struct coll_traits *traits = &coll_traits[call->kind];
    EXPECT(call->root >= 0 && call->root < call->size);
    struct spot parts[call->size], output = spot_of(checker, node, node->step->output, 0);
    for (int i = 0; i < call->size; i++)
        parts[i] =
            (struct spot){posts[i].rank, posts[i].address + traits->scatters * member * bytes};
    if (traits->reduces || call->kind == COLL_BARRIER)
        return reduce(checker, output, parts, call->size, bytes);
    if (!traits->gathers) return copy(checker, output, parts[call->root], bytes);
    for (int i = 0; i < call->size; i++, output.address += bytes)
        if (!copy(checker, output, parts[i], bytes)) return false;
    return true;
}

static bool run_team(struct checker *checker, const struct node *first) {
    const struct team_call *call = &first->step->team;
    int64_t bytes = team_block_bytes(first);
    if (bytes < 0 || coll_traits[call->kind].varies)
        return world_fail(checker->world, first->rank, "unequal sizes in a team step");
    struct spot *posts = allocate(call->size, sizeof *posts);
    bool ok = true;
    int member = 0;
    for (const struct node *node = first; ok && node; node = node->next, member++) {
        posts[member] = (struct spot){node->rank, INT64_MAX / 2};
        ok = copy(checker, posts[member], spot_of(checker, node, node->step->input, 0),
                  node->step->input.bytes);
    }
    member = 0;
    for (const struct node *node = first; ok && node; node = node->next, member++)
        if (gives(call, member, true)) ok = read_posts(checker, node, member, posts, bytes);
    free(posts);
    return ok;
}

static bool run_meeting(struct checker *checker, const struct node *first) {
    const struct step *step = first->step;
    if (step->kind == STEP_FENCE) return true;
    if (step->kind == STEP_TEAM) return run_team(checker, first);
    const struct node *writer = step->kind == STEP_SEND ? first->next : first;
    struct spot output = spot_of(checker, writer, writer->step->output, 0);
    struct spot inputs[] = {spot_of(checker, first, step->input, 0),
                            spot_of(checker, first, step->operand, 0)};
    return step->kind == STEP_REDUCE ? reduce(checker, output, inputs, 2, step->input.bytes)
                                     : copy(checker, output, inputs[0], step->input.bytes);
}

struct agenda {
    struct node *nodes;
    int *absent; /* by a meeting's first node: how many of its steps are not ready */
    int *ready;  /* first nodes */
    int ready_count;
};

static void arrive(void *context, struct node *node) {
    struct agenda *agenda = context;
    int meeting = (int)(node->first - agenda->nodes);
    if (--agenda->absent[meeting] == 0) agenda->ready[agenda->ready_count++] = meeting;
}

static bool run(struct checker *checker) {
    struct world *world = checker->world;
    struct node *nodes = world->nodes;
    int count = world->node_count;
    struct agenda agenda = {nodes, allocate(count, sizeof(int)), allocate(count, sizeof(int)), 0};
    for (int i = 0; i < count; i++) agenda.absent[nodes[i].first - nodes]++;
    for (int i = 0; i < count; i++)
        if (nodes[i].waits_for == 0) arrive(&agenda, &nodes[i]);
    bool ok = true;
    for (int next = 0; ok && next < agenda.ready_count; next++) {
        const struct node *first = &nodes[agenda.ready[next]];
        ok = run_meeting(checker, first);
        for (const struct node *node = first; node; node = node->next)
            world_end_step(world, node, arrive, &agenda);
    }
    for (int i = 0; ok && i < count; i++)
        if (agenda.absent[i])
            ok = world_fail(world, nodes[i].rank, "deadlock at step %d",
                            (int)(&nodes[i] - world->members[nodes[i].rank].nodes));
    free(agenda.absent);
    free(agenda.ready);
    return ok;
}

bool check_world(struct world *world) {
    int size = world->scenario.size;
    if (!world_join(world)) return false;
    for (int rank = 0; rank < size; rank++)
        if (!check_access(world, rank)) return false;
    struct checker checker = {world, terms_create(size), allocate(size, sizeof(struct memory))};
    write_inputs(&checker);
    bool ok = run(&checker) && check_results(&checker);
    for (int rank = 0; rank < size; rank++) free(checker.memories[rank].stretches);
    free(checker.memories);
    terms_destroy(&checker.terms);
    return ok;
}
