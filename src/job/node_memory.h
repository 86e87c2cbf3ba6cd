/* The memory that a host's ranks share: one unnamed, sparse file, in which a page costs nothing
 * until it is touched. Ranks map it at different addresses, so they pass offsets. */
#pragma once

#include "base/basics.h"

#include <stdatomic.h>

enum { LANE_COUNT = 8 };

enum rank_stage {
    STAGE_RUNNING,
    STAGE_FINALIZING, /* it will start nothing new, but still answers */
    STAGE_EXITED,     /* it has finalized, or closed its sessions, and can open no further one */
    STAGE_GONE,       /* the launcher saw it exit without finalizing */
};

/* What a rank shows to the others. Of a rank on another host, only the stage is known, and
 * perhaps that it rests. */
struct node_rank {
    /* Read on every send and seldom written, so this line stays in the senders' caches. */
    _Alignas(LINE_PAIR) _Atomic uint32_t doorbell; /* see doorbell.h */
    _Atomic uint32_t stage;
    _Atomic uint32_t further_lanes; /* a bit for each lane in use; bulletin.h has the first */
    _Atomic bool refuses_eager[LANE_COUNT]; /* its unexpected data has reached the limit */
    int32_t pid, local_index;
    _Atomic int32_t death_number;            /* see bulletin.h */
    _Atomic bool has_finished, is_lingering; /* as the header counts, but safe from a death */
    _Atomic bool is_resting;  /* it has closed its last session, and may end without a word */
    uint64_t job_address;     /* of its own `job`, by which to check that the pid means this rank */
    uint64_t lanes_address;   /* where its agent reads the lengths of its queues */
    _Atomic bool is_watching; /* a thread sleeps on the network and on `bell_name` */
    char bell_name[8];
    _Atomic int64_t profile;     /* the offset of its region (tool/profile_record.h), or 0 */
    _Atomic int64_t guest_rings; /* where the list of its rings to other jobs begins */

    /* Kept only when ranks share cores: whether this one has given its core to another. */
    _Alignas(LINE_PAIR) _Atomic bool has_yielded;

    /* Bit (the sender's local_index % 64) is set when a ring that this rank does not poll has news.
     */
    struct {
        _Alignas(LINE_PAIR) _Atomic uint64_t bits;
    } knocks[LANE_COUNT];
};

/* Where a rank listens. Only jobs that span hosts fill these in, each when it is first needed. */
struct network_address {
    char host_name[63];  /* for messages */
    uint8_t is_in_world; /* its first call was MPI_Init, and not MPI_Session_init */
    char provider[39];   /* with its protocol's version; both ends must have the same */
    uint8_t length;      /* of `name`; 0 if unknown */
    char name[64];
};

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
    bool is_profiled;          /* it has --profile */
    uint64_t secret[2];        /* which the launcher draws, and every network packet must show */
    _Atomic uint32_t question; /* see survey.h */
    _Alignas(LINE_PAIR) _Atomic int64_t allocated;
    _Atomic int64_t allocated_to_collectives;
    _Atomic int64_t region_bytes;                 /* handed out beyond `bytes`: see region.h */
    _Alignas(LINE_PAIR) _Atomic int32_t sleeping; /* threads whose doorbell must be rung */
    _Atomic int32_t finished;                     /* this host's ranks past STAGE_RUNNING */
    _Atomic int32_t gone;                         /* ranks of any host at STAGE_GONE */
    _Atomic int32_t departed;                     /* those, and any that ended at rest */
    _Atomic bool has_warned_of_gone;
    _Atomic int32_t lingering; /* finalizing ranks with freed receives to finish */
    _Atomic int32_t fences;    /* how many of job_fence_begin's fences are over */
    _Atomic int32_t deaths;    /* among the bulletins */
    _Atomic int64_t bulletins; /* ever put on the board, which is at the end of `bytes` */
    struct node_rank ranks[];  /* by rank in the job */
};

/* The most that each user of node memory may allocate. */
enum {
    NODE_BYTES_PER_PAIR = LANE_COUNT * 36 * KIB,
    NODE_TRANSPORT_BYTES_PER_RANK = LANE_COUNT * 3 * MIB,
    NODE_GUEST_RINGS_PER_RANK = 1024,
    NODE_GUEST_BYTES_PER_RANK = NODE_GUEST_RINGS_PER_RANK * (NODE_BYTES_PER_PAIR / LANE_COUNT),
    NODE_COLLECTIVE_BYTES_PER_RANK = 32 * MIB,
    NODE_COLLECTIVE_BYTES_FOR_ALL = 128 * MIB, /* since small teams take more for each member */
    NODE_BULLETIN_BYTES = 24 * MIB,
};

extern struct node_header *node_memory;
extern int node_memory_file;

/* Makes the file, for the launcher to hand out. The descriptor is close-on-exec. */
int node_memory_create(struct job_layout layout, int *descriptor);
int node_memory_map(int descriptor, struct node_header **memory);
void node_memory_unmap(struct node_header *memory);

/* These follow the ranks: by rank in the job, but for the list of this host's ranks, which rises.
 */
static inline struct network_address *node_memory_addresses(const struct node_header *memory) {
    return (struct network_address *)&memory->ranks[memory->rank_count];
}

static inline int32_t *node_memory_hosts(const struct node_header *memory) {
    return (int32_t *)(node_memory_addresses(memory) + memory->rank_count);
}

static inline int32_t *node_memory_locals(const struct node_header *memory) {
    return node_memory_hosts(memory) + memory->rank_count;
}

static inline bool node_memory_has_rank(const struct node_header *memory, int rank) {
    return memory->host_count == 1 || node_memory_hosts(memory)[rank] == memory->this_host;
}

/* Whether the rest of the address may be read. */
static inline bool network_address_is_known(const struct network_address *address) {
    return __atomic_load_n(&address->length, __ATOMIC_ACQUIRE);
}

/* Takes an address from outside this host, and returns whether it is well formed. */
bool node_memory_store_address(struct node_header *memory, int rank, const void *bytes,
                               size_t length);

void node_memory_wake_all(struct node_header *memory);

/* Moves a rank of any host past STAGE_RUNNING, and wakes the ranks that might be waiting for it. */
void node_memory_set_stage(struct node_header *memory, int rank, enum rank_stage stage);

/* Zeroed, page-aligned and never returned. Callers keep within their share, so this cannot fail. */
int64_t node_memory_allocate(int64_t bytes);

/* Gives pages to memory that will soon be written all over, which is quicker than a fault for each.
 * Only a few ranks can afford to do so before they know that they will. */
enum { NODE_FEW_RANKS = 8 };
void node_memory_touch(int64_t offset, int64_t bytes);
/* The same for one who will read what another has touched. */
void node_memory_touch_to_read(int64_t offset, int64_t bytes);

/* A word for each lane and ordered pair of this host's ranks, in which a sender tells where its
 * ring is. */
_Atomic int64_t *node_memory_link(int lane, int sender, int receiver);

static inline void *node_memory_at(int64_t offset) { return (char *)node_memory + offset; }
