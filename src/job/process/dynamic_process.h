/* Dynamic processes: the processes of other jobs that this one has met. Each has a process number
 * above the job's ranks, which means nothing to any other process.
 *
 * The two ends of a link must never disagree on whether it exists. So a dynamic process that has
 * been talked to is kept, across disconnecting and connecting again, until its process has ended.
 */
#pragma once

#include "base/list.h"
#include "job/job.h"
#include "job/memory/region.h"
#include "job/process/address_record.h"

struct dynamic_process {
    struct process process;
    struct address_record record;
    int host_number; /* the lowest that no other job's host has */
    _Atomic int group_count, comm_count;
    _Atomic bool was_disconnected; /* since it was last met */

    /* The shared-memory transport's. */
    struct dynamic_seat {
        struct list link;
        struct dynamic_process *dynamic;
        int64_t ring; /* the offset of its ring to this process, once it has opened one */
    } seats[LANE_COUNT];
    struct mapping ring_list;

    struct node_rank stand_in;
};

extern _Atomic int dynamic_span; /* no process from job.size plus this on has ever been one */

/* NULL for a rank of this job, and for a number that is not in use. */
static inline struct dynamic_process *dynamic_process_of(process_t process) {
    return process >= job.size ? (struct dynamic_process *)process_table[process] : NULL;
}

static inline struct dynamic_process *dynamic_process_at(int index) {
    return dynamic_process_of(job.size + index);
}

static inline bool dynamic_is_near(const struct dynamic_process *dynamic) {
    return dynamic->process.group->memory;
}

/* Finds out whether one on this machine has exited. */
void dynamic_look(struct dynamic_process *dynamic);

/* NULL if there is none, or it has been unlisted. */
struct dynamic_process *dynamic_find(struct identity identity);

/* Only one thread at a time may call these three. `address` is NULL for one on this machine. */
int dynamic_create(const struct address_record *record, const void *address,
                   struct dynamic_process **result);
void dynamic_unlist(struct dynamic_process *dynamic);
void dynamic_destroy(struct dynamic_process *dynamic);
