/* The one record of each process that this one talks to, of its own job or of another: who and
 * where it is, its address, and whether it lives. */
#pragma once

#include "job/job.h"
#include "job/process/address.h"

enum { DYNAMIC_PROCESS_LIMIT = 1 << 18 }; /* of processes of other jobs: see dynamic_process.h */

/* The same on every process, unlike a process number. */
struct identity {
    uint64_t job_key;
    int64_t rank;
};

static inline int identity_compare(struct identity left, struct identity right) {
    if (left.job_key != right.job_key) return left.job_key < right.job_key ? -1 : 1;
    return (left.rank > right.rank) - (left.rank < right.rank);
}

/* Processes of one job that are reached in one way. */
struct process_group {
    uint64_t secret[2];         /* which packets to them must show */
    struct node_header *memory; /* NULL unless they are on this machine */
    int file;                   /* of `memory`, for its regions */
};

struct process {
    struct identity identity;
    process_t number;
    const struct process_group *group;
    struct node_rank *shown; /* in its node memory, or a stand-in for that */
    struct network_address *_Atomic address;
    _Atomic bool has_exited; /* as dynamic_look has seen, though it may have told no one */
};

/* By process number. Those of this job are filled in on first use. */
extern struct process *_Atomic *process_table;
int processes_init(void);
COLD struct process *process_add_rank(process_t rank);

static inline struct process *process_record(process_t process) {
    return process_table[process] ?: process_add_rank(process);
}

/* The next three make no record, since a caller may go through the whole job. */
static inline struct node_rank *process_shown(process_t process) {
    return process < job.size ? &node_memory->ranks[process] : process_table[process]->shown;
}

static inline struct identity process_identity(process_t process) {
    return process < job.size ? (struct identity){job.key, process}
                              : process_table[process]->identity;
}

enum rank_stage process_stage(process_t process);

static inline bool process_is_local(process_t process) {
    return process_record(process)->group->memory;
}

/* Its length is 0 until it is known. */
const struct network_address *process_address(process_t process);

/* An order on which all processes agree. */
static inline bool process_is_before(process_t left, process_t right) {
    return identity_compare(process_identity(left), process_identity(right)) < 0;
}

/* Whether any rank of the job is at STAGE_GONE, and any of this host past STAGE_RUNNING. */
static inline bool ranks_are_gone(void) {
    return unlikely(atomic_load_explicit(&node_memory->gone, memory_order_relaxed));
}

static inline bool ranks_have_finished(void) {
    return unlikely(atomic_load_explicit(&node_memory->finished, memory_order_relaxed));
}
