/* A lane owns what communication needs locally: matching queues, requests and endpoints. */
#pragma once

#include "core/match.h"
#include "transport/shm/shm.h"

/* Work that the progress engine does later, outside any transport callback. */
struct task {
    struct list link;
    bool (*run)(struct task *task); /* returns whether anything moved; may schedule itself again */
};

struct lane {
    struct list tasks;
    struct request *free_requests;
    struct peer **peers; /* by process; each is made on first use */
    struct posted_queue posted;
    struct early_queue early;
    int64_t early_bytes;
    uint32_t tickets_issued;
    struct request_block *request_blocks;
    struct port port;
};

/* While only one thread calls MPI at a time, one lane serves every communicator. */
extern struct lane main_lane;

void lane_init(struct lane *lane);

/* Every rank finds the same lane for a communicator, from its context. */
struct lane *lane_for_context(uint64_t context);

static inline void task_init(struct task *task, bool (*run)(struct task *)) {
    list_init(&task->link);
    task->run = run;
}

/* Runs the task once in the next round of progress. Scheduling it twice changes nothing. */
static inline void lane_schedule(struct lane *lane, struct task *task) {
    if (list_is_empty(&task->link)) list_append(&lane->tasks, &task->link);
}

static inline void task_cancel(struct task *task) { list_remove(&task->link); }

/* Returns whether anything moved. */
bool lane_run_tasks(struct lane *lane);
