#include "mpiexec/agents/fence.h"

#include "job/launch/bootstrap.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/fail.h"

enum presence { EXCUSED, EXPECTED, ARRIVED };

struct fence fence_create(struct launch *launch, int round, struct node_header *memory) {
    return (struct fence){launch, round, memory,
                          .presence = must_allocate((size_t)launch->plan.rank_count, 1)};
}

void fence_free(struct fence *fence) { free(fence->presence); }

static void set_presence(struct fence *fence, int rank, enum presence presence) {
    fence->expected_count += (presence == EXPECTED) - (fence->presence[rank] == EXPECTED);
    fence->arrived_count += (presence == ARRIVED) - (fence->presence[rank] == ARRIVED);
    fence->presence[rank] = (uint8_t)presence;
}

void fence_let_ranks_pass(struct fence *fence) {
    for (int rank = 0; rank < fence->launch->plan.rank_count; rank++)
        if (fence->presence[rank] == ARRIVED) set_presence(fence, rank, EXPECTED);
    fence->is_reported = false;
    bootstrap_end_fence(fence->memory);
}

static void announce_end(struct fence *fence) {
    struct message message = launch_message(fence->launch, MESSAGE_FENCE_OVER, 0, fence->round);
    if (fence->launch->host_of) tree_send_down(EVERY_AGENT, message);
    tree_flush(); /* before this host's ranks wake, and compete for the CPU */
    fence_let_ranks_pass(fence);
}

/* The message names one of the ranks, from which the root knows the round. */
static void report_arrivals(struct fence *fence) {
    struct message message = launch_message(fence->launch, MESSAGE_ARRIVED, 0, 0);
    struct bytes ranks = {0};
    for (int rank = 0; rank < fence->launch->plan.rank_count; rank++) {
        if (fence->presence[rank] != ARRIVED) continue;
        message.rank = rank;
        bytes_add_number(&ranks, rank);
    }
    tree_send_up(message_with(message, ranks));
    bytes_free(&ranks);
    fence->is_reported = true;
}

static void advance(struct fence *fence) {
    if (fence->expected_count || !fence->arrived_count || fence->is_reported) return;
    if (tree_is_root())
        announce_end(fence);
    else
        report_arrivals(fence);
}

void fence_expect(struct fence *fence, int rank) { set_presence(fence, rank, EXPECTED); }

void fence_excuse(struct fence *fence, int rank) {
    set_presence(fence, rank, EXCUSED);
    advance(fence);
}

void fence_arrive(struct fence *fence, int rank) {
    set_presence(fence, rank, ARRIVED);
    advance(fence);
}

bool fence_take_arrivals(struct fence *fence, const struct message *message) {
    for (struct reader reader = reader_of(message); reader.left;) {
        int rank = reader_number(&reader, 0, fence->launch->plan.rank_count - 1);
        if (reader.has_failed || fence->presence[rank] != EXPECTED) return false;
        fence_arrive(fence, rank);
    }
    return true;
}
