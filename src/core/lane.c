#include "core/lane.h"

struct lane main_lane;

void lane_init(struct lane *lane) {
    list_init(&lane->tasks);
    posted_init(&lane->posted);
    early_init(&lane->early);
    shm_port_init(&lane->port);
}

struct lane *lane_for_context(uint64_t context) {
    (void)context;
    return &main_lane;
}

bool lane_run_tasks(struct lane *lane) {
    /* Tasks scheduled meanwhile wait for the next round, so this one ends. */
    struct list round;
    list_append(&lane->tasks, &round);
    list_remove(&lane->tasks);
    bool moved = false;
    while (!list_is_empty(&round)) {
        struct task *task = CONTAINER_OF(round.next, struct task, link);
        list_remove(&task->link);
        moved |= task->run(task);
    }
    return moved;
}
