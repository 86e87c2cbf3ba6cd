#include "core/lane.h"

#include "core/comm.h"
#include "job/diagnosis/probe_answer.h"

struct lane lanes[LANE_COUNT];
_Atomic bool lanes_are_dealt;
THREAD_LOCAL struct lane_holder lanes_held;

void lanes_init(void) {
    struct queue_lengths *lengths = node_section_of(node_memory, SECTION_QUEUES, job.self);
    for (int index = 0; index < LANE_COUNT; index++) {
        struct lane *lane = &lanes[index];
        list_init(&lane->tasks);
        posted_init(&lane->posted, &lengths[index].posted);
        unexpected_init(&lane->unexpected, &lengths[index].unexpected);
        port_init(&lane->port, index);
    }
}

uint64_t lane_make_context(uint64_t unique_number, bool spread) {
    uint64_t lane = spread && lanes_are_dealt ? unique_number % LANE_COUNT : 0;
    if (lanes[lane].stream_count) lane = 0;
    return (unique_number * LANE_COUNT + lane) * CHANNEL_COUNT;
}

uint64_t lane_move_context(uint64_t context, int lane) {
    return context - context % (LANE_COUNT * CHANNEL_COUNT) + (uint64_t)lane * CHANNEL_COUNT;
}

struct lane *lane_for_context(uint64_t context) {
    struct lane *lane = &lanes[context / CHANNEL_COUNT % LANE_COUNT];
    port_mark_lane_used(lane->port.self, lane->port.lane);
    return lane;
}

void lane_lock_shared(struct lane *lane) {
    int index = lane->port.lane;
    if (lanes_held.depths[index]++ == 0) bias_acquire(&lane->bias, &lane->lock, lock_acquire);
    lanes_held.used |= 1U << index;
}

void lane_unlock_shared(struct lane *lane, bool changed) {
    uint8_t *depth = &lanes_held.depths[lane->port.lane];
    if (!*depth || --*depth) return;
    bias_release(&lane->bias, &lane->lock);
    if (changed) doorbell_ring(lane->port.self);
}

/* Tasks scheduled meanwhile wait for the next round, so this one ends. */
static bool run_round(struct list *round) {
    bool moved = false;
    while (!list_is_empty(round)) {
        struct task *task = CONTAINER_OF(round->next, struct task, link);
        list_remove(&task->link);
        moved |= task->run(task);
    }
    return moved;
}

bool lane_run_tasks(struct lane *lane) {
    struct list round;
    list_append(&lane->tasks, &round);
    list_remove(&lane->tasks);
    return run_round(&round);
}

bool lane_run_answering_tasks(struct lane *lane) {
    struct list round;
    list_init(&round);
    LIST_FOR_EACH (link, &lane->tasks) {
        if (!CONTAINER_OF(link, struct task, link)->only_answers) continue;
        list_remove(link);
        list_append(&round, link);
    }
    return run_round(&round);
}

bool lanes_visit(bool (*visit)(struct lane *, void *), void *subject) {
    bool all = true;
    uint32_t used = lanes_held.used; /* or this thread would go on polling every lane */
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) {
        lane_lock(lane);
        all &= visit(lane, subject);
        lane_unlock_unchanged(lane);
    }
    lanes_held.used = used;
    return all;
}
