/* Which memory an address is in, and what Tutti keeps for each of the program's CUDA contexts. */
#pragma once

#include "base/list.h"
#include "device/driver.h"

/* Device or managed memory. Pinned host memory counts as the host's. */
struct allocation {
    char *start;
    int64_t bytes;
    uint64_t id; /* never reused in this process, as addresses are */
    bool can_export;
    CUcontext context; /* NULL for memory from a pool or from cuMemMap */
    int device;
};

/* False for host memory. */
bool allocation_find(const void *address, struct allocation *allocation);

static inline bool is_gpu_memory(const void *address) {
    struct allocation allocation;
    return driver_may_be_loaded() && allocation_find(address, &allocation);
}

/* One allocation, from which blocks are carved: see blocks.h. */
struct arena {
    char *start; /* NULL until it is needed */
    int64_t bytes;
    struct list blocks; /* those in use, by address */
};

/* Never freed. Once the program has destroyed the context, no look-up finds this again. */
struct gpu {
    struct gpu *next;
    CUcontext context;
    uint64_t id;
    CUstream stream; /* Tutti's own, which waits for none of the program's kernels */
    struct gpu_block *spare_blocks;
    struct arena outbox, reserve;
    _Atomic CUfunction *kernels;
};

/* NULL for host memory. */
struct gpu *gpu_of(const void *address);
struct gpu *gpu_of_context(CUcontext context);
/* The calling thread's, or NULL. */
struct gpu *gpu_current(void);

/* The functions that take a gpu make its context current themselves, and then put back the
 * thread's own. These two may nest. */
void gpu_enter(const struct gpu *gpu);
void gpu_leave(void);

/* Tutti never uses the "synchronous" copies: those wait for the program's default stream, and may
 * return before the data has arrived. */
void gpu_start_copy(struct gpu *gpu, CUstream stream, void *to, const void *from, int64_t bytes);
void gpu_finish(struct gpu *gpu); /* all that was started on its stream */

/* A complete copy between any two kinds of memory. */
void gpu_copy(void *to, const void *from, int64_t bytes);
