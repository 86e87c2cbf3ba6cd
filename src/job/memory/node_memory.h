/* The memory that a host's ranks share: one unnamed, sparse file, in which a page costs nothing
 * until it is touched. All ranks map its header. The rest is regions (region.h), which a rank maps
 * only if it uses them, and at its own addresses, so ranks pass offsets. */
#pragma once

#include "base/extents.h"

#include <pthread.h>
#include <stdatomic.h>

enum { LANE_COUNT = 8 };

enum rank_stage {
    STAGE_RUNNING,
    STAGE_FINALIZING, /* it will start nothing new, but still answers */
    STAGE_EXITED,     /* it has finalized, or closed its sessions, and can open no further one */
    STAGE_GONE,       /* the launcher saw it exit without finalizing */
};

/* What a rank shows to the others. It is read on every send and seldom written, so it stays in the
 * senders' caches. Of a rank on another host, only some of this is known. */
struct node_rank {
    _Alignas(LINE_PAIR) _Atomic uint32_t doorbell; /* see doorbell.h */
    _Atomic uint32_t stage;
    _Atomic uint32_t
        further_lanes; /* a bit for each lane in use; failure_broadcast.h has the first */
    _Atomic bool refuses_eager[LANE_COUNT]; /* its unexpected data has reached the limit */
    int32_t pid, local_index;
    _Atomic int32_t death_number;            /* see failure_broadcast.h */
    _Atomic bool has_finished, is_lingering; /* as the header counts, but safe from a death */
    _Atomic bool is_resting;  /* it has closed its last session, and may end without a word */
    _Atomic bool is_watching; /* a thread sleeps on the network and on `bell_name` */
    char bell_name[8];
    _Atomic int64_t address; /* see address.h */
    _Atomic int64_t profile; /* the offset of its region (tool/profile/record.h), or 0 */
};

/* A section belongs to one module, and has so many pairs of lines for each of the host's ranks. */
enum node_section { SECTION_SHM, SECTION_WAIT, SECTION_QUEUES, NODE_SECTION_COUNT };
static const int node_section_lines[NODE_SECTION_COUNT] = {LANE_COUNT + 1, 1, LANE_COUNT};

/* Which host each rank of a job is on. Hosts are numbered from 0, and each has a rank. */
struct job_layout {
    int size;
    const int32_t *host_of; /* NULL if there is one host */
    int this_host;
};

struct node_header {
    int64_t bytes;
    int32_t rank_count, local_count; /* in the job, and on this host */
    int32_t host_count, this_host;
    bool survives_deaths;      /* mpiexec has --with-ft */
    bool is_profiled;          /* it has --profile or --trace */
    int64_t trace_capacity;    /* how many events each rank may keep for the latter */
    uint64_t secret[2];        /* which the launcher draws, and every network packet must show */
    _Atomic uint32_t question; /* see probe_answer.h */
    _Atomic int32_t dismissal; /* from a watcher: 1 + an exit status; -1 once a rank sees to it */
    int64_t notice_capacity;   /* of the log of failure notices, which is at the end of `bytes` */
    int64_t sections[NODE_SECTION_COUNT]; /* their offsets */
    /* The offsets of what is made only once some rank needs it, or 0. */
    _Atomic int64_t lane_sections[LANE_COUNT], recycler_section, topology;

    _Alignas(LINE_PAIR) struct {
        pthread_mutex_t mutex;
        int64_t file_bytes;
        struct extent crumbs; /* what is left of the region that region_store cuts up */
        struct extents extents;
    } regions;
    _Alignas(LINE_PAIR) _Atomic int32_t sleeping; /* threads whose doorbell must be rung */
    _Atomic int32_t finished;                     /* this host's ranks past STAGE_RUNNING */
    _Atomic int32_t gone;                         /* ranks of any host at STAGE_GONE */
    _Atomic int32_t departed;                     /* those, and any that ended at rest */
    _Atomic bool has_warned_of_gone, has_reported_leftovers;
    _Atomic uint32_t adapter_turns[32]; /* see transport/fabric/adapter.c */
    _Atomic int32_t lingering;          /* finalizing ranks with freed receives to finish */
    _Atomic int32_t fences;             /* how many of job_fence_begin's fences are over */
    _Atomic int32_t deaths;             /* among the notices */
    _Atomic bool has_revocations;       /* likewise */
    _Atomic int64_t notices;            /* ever put on the log */
    struct node_rank ranks[];           /* by rank in the job */
};

enum { NODE_BYTES_PER_NOTICE = 24 };

extern struct node_header *node_memory;
extern int node_memory_file;

/* Makes the file, for the launcher to hand out. The descriptor is close-on-exec. */
int node_memory_create(struct job_layout layout, int *descriptor);
int node_memory_map(int descriptor, struct node_header **memory);
void node_memory_unmap(struct node_header *memory);

/* These follow the ranks: by rank in the job, but for the list of this host's ranks, which rises.
 */
static inline int32_t *node_memory_hosts(const struct node_header *memory) {
    return (int32_t *)&memory->ranks[memory->rank_count];
}

static inline int32_t *node_memory_locals(const struct node_header *memory) {
    return node_memory_hosts(memory) + memory->rank_count;
}

static inline bool node_memory_has_rank(const struct node_header *memory, int rank) {
    return memory->host_count == 1 || node_memory_hosts(memory)[rank] == memory->this_host;
}

static inline void *node_section_of(const struct node_header *memory, enum node_section section,
                                    const struct node_rank *rank) {
    int64_t skip = (int64_t)rank->local_index * node_section_lines[section] * LINE_PAIR;
    return address_add(memory, memory->sections[section] + skip);
}

void node_memory_wake_all(struct node_header *memory);

/* Moves a rank of any host past STAGE_RUNNING, and wakes the ranks that might be waiting for it. */
void node_memory_set_stage(struct node_header *memory, int rank, enum rank_stage stage);

/* The lower of this process's limits on the size of a file and on its addresses. What is merely
 * faster for having more memory keeps to a part of this. */
int64_t node_memory_allowance(void);

/* Lengthens the file. These and the error for a failed mmap name the limit that is too small. */
int node_memory_extend(int descriptor, int64_t bytes);
COLD int node_memory_refuse_mapping(int64_t bytes);
