/* The memory that a host's ranks share: one unnamed, sparse file, in which a page costs nothing
 * until it is touched. Ranks map it at different addresses, so they pass offsets. */
#pragma once

#include "base/basics.h"

#include <stdatomic.h>

enum { LANE_COUNT = 8 };

enum rank_stage {
    STAGE_RUNNING,
    STAGE_FINALIZING, /* it will start nothing new, but still answers */
    STAGE_GONE,       /* the launcher saw it exit without finalizing */
};

/* What a rank shows to the others. */
struct node_rank {
    /* Read on every send and seldom written, so this line stays in the senders' caches. */
    _Alignas(LINE_PAIR) _Atomic uint32_t doorbell; /* see doorbell.h */
    _Atomic uint32_t stage;
    _Atomic uint32_t further_lanes;         /* a bit for each lane in use, but for the first */
    _Atomic bool refuses_eager[LANE_COUNT]; /* its unexpected data has reached the limit */
    int32_t pid;
    uint64_t job_address; /* of its own `job`, by which to check that the pid means this rank */

    /* Kept only when ranks share cores: whether this one has given its core to another. */
    _Alignas(LINE_PAIR) _Atomic bool has_yielded;
    /* Kept only once a rank has gone: until when this one counts as stuck in a loop of tests. */
    _Atomic int64_t tests_in_vain_until;

    /* Bit (sender % 64) is set when a ring that this rank does not poll has news. */
    struct {
        _Alignas(LINE_PAIR) _Atomic uint64_t bits;
    } knocks[LANE_COUNT];
};

struct node_header {
    int64_t bytes;
    int32_t rank_count;
    _Alignas(LINE_PAIR) _Atomic int64_t allocated;
    _Atomic int64_t allocated_to_collectives;
    _Atomic int64_t region_bytes;                 /* handed out beyond `bytes`: see region.h */
    _Alignas(LINE_PAIR) _Atomic int32_t sleeping; /* threads whose doorbell must be rung */
    _Atomic int32_t finished;                     /* ranks past STAGE_RUNNING */
    _Atomic int32_t gone;                         /* ranks at STAGE_GONE */
    _Atomic int32_t lingering; /* finalizing ranks with freed receives to finish */
    struct node_rank ranks[];
};

/* The most that each user of node memory may allocate. */
enum {
    NODE_BYTES_PER_PAIR = LANE_COUNT * 36 * KIB,
    NODE_TRANSPORT_BYTES_PER_RANK = LANE_COUNT * 3 * MIB,
    NODE_COLLECTIVE_BYTES_PER_RANK = 32 * MIB,
};

extern struct node_header *node_memory;
extern int node_memory_file;

/* Makes the file, for the launcher to hand out. The descriptor is close-on-exec. */
int node_memory_create(int rank_count, int *descriptor);
int node_memory_map(int descriptor, struct node_header **memory);
void node_memory_unmap(struct node_header *memory);

void node_memory_wake_all(struct node_header *memory);

/* Moves a rank past STAGE_RUNNING, and wakes the ranks that might be waiting for it. */
void node_memory_set_stage(struct node_header *memory, int rank, enum rank_stage stage);

/* Zeroed, page-aligned and never returned. Callers keep within their share, so this cannot fail. */
int64_t node_memory_allocate(int64_t bytes);

/* A word for each lane and ordered pair of ranks, in which a sender tells where its ring is. */
_Atomic int64_t *node_memory_link(int lane, int sender, int receiver);

static inline void *node_memory_at(int64_t offset) { return (char *)node_memory + offset; }
