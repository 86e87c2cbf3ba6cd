/* A lane owns what communication needs locally: matching queues, requests and endpoints. Threads
 * that use different communicators mostly use different lanes, and so do not share a lock. */
#pragma once

#include "base/bias.h"
#include "core/match.h"
#include "transport/link.h"

/* Work that the progress engine does later, with the lane locked, outside any transport callback.
 */
struct task {
    struct list link;
    bool (*run)(struct task *task); /* returns whether anything moved; may schedule itself again */
    bool only_answers; /* it runs no code of the program, so the standby thread may run it */
};

struct lane {
    _Alignas(LINE_PAIR) struct lock lock;
    struct list tasks;
    struct request *free_requests;
    struct peer **peers; /* by process; each is made on first use */
    struct posted_queue posted;
    struct unexpected_queue unexpected;
    int64_t unexpected_bytes;
    int64_t rendezvous_count; /* receives whose data has yet to stream in */
    uint32_t ids_issued;
    bool is_streaming; /* a long transfer has moved a piece, and wants to move more */
    struct request_block *request_blocks;
    struct port port;
    struct list known_peers;  /* those that have been made */
    _Atomic int stream_count; /* of stream communicators that own it */
    struct bias bias;         /* of the lock, once a stream has owned the lane */

    /* The upper layers': frees revoked communicators' unexpected messages, and takes an active
     * message (p2p/active.h). The second is NULL until there is a window. */
    void (*discard_revoked)(struct lane *lane);
    void (*take_active)(process_t from, const void *header, const char *body, int64_t bytes);
    /* Theirs too, and perhaps NULL: numbers that change whenever data moves. */
    uint64_t (*count_packets)(const struct lane *lane),
        (*count_team_steps)(const struct lane *lane);
};

extern struct lane lanes[LANE_COUNT];

void lanes_init(void);

/* A context names its lane, so every rank finds the same one. A process with no use for threads
 * makes contexts on the first lane alone, which keeps polling short and memory small. */
extern _Atomic bool lanes_are_dealt;
uint64_t lane_make_context(uint64_t unique_number, bool spread);
uint64_t lane_move_context(uint64_t context, int lane);
struct lane *lane_for_context(uint64_t context);

extern THREAD_LOCAL struct lane_holder {
    union {
        uint8_t depths[LANE_COUNT]; /* how many nested lane_lock calls are open on each lane */
        uint64_t any;
    };
    uint32_t used; /* a bit for each lane that this thread has locked */
} lanes_held;

void lane_lock_shared(struct lane *lane);
void lane_unlock_shared(struct lane *lane, bool changed);

/* Locks may nest on one lane, but a thread must not lock a second lane while it holds one. */
static inline void lane_lock(struct lane *lane) {
    if (threads_active()) lane_lock_shared(lane);
}

/* Also wakes this process's sleeping threads, since what they wait for may have happened. */
static inline void lane_unlock(struct lane *lane) {
    if (threads_active()) lane_unlock_shared(lane, true);
}

/* For a caller that has only looked. */
static inline void lane_unlock_unchanged(struct lane *lane) {
    if (threads_active()) lane_unlock_shared(lane, false);
}

static inline void task_init(struct task *task, bool (*run)(struct task *)) {
    list_init(&task->link);
    task->run = run;
    task->only_answers = false;
}

static inline void task_init_answering(struct task *task, bool (*run)(struct task *)) {
    task_init(task, run);
    task->only_answers = true;
}

/* Runs the task once in the next round of progress. Scheduling it twice changes nothing. This and
 * task_cancel need the lane's lock. */
static inline void lane_schedule(struct lane *lane, struct task *task) {
    if (list_is_empty(&task->link)) list_append(&lane->tasks, &task->link);
}

static inline void task_cancel(struct task *task) { list_remove(&task->link); }

/* Locks each lane in turn, and tells whether `visit` gave true for all. */
bool lanes_visit(bool (*visit)(struct lane *, void *), void *subject);

/* These return whether anything moved. */
bool lane_run_tasks(struct lane *lane);
bool lane_run_answering_tasks(struct lane *lane);
