/* Tutti's own device and pinned memory. Allocating it is slow, and freeing it waits for the whole
 * GPU, so blocks are kept for reuse. */
#pragma once

#include "device/gpu.h"

/* The GPU and the host reach a pinned block at the same address. */
enum block_kind { BLOCK_DEVICE, BLOCK_PINNED };

struct gpu_block {
    struct gpu_block *next; /* its holder may use this */
    struct gpu *gpu;
    enum block_kind kind;
    char *start;
    int64_t bytes;
    struct list in_arena; /* all zeros if it is an allocation of its own */
};

/* NULL if memory is short, or if there is no spare block and allocating might stall. */
struct gpu_block *block_take(struct gpu *gpu, enum block_kind kind, int64_t bytes);

/* For pinned memory that cannot be done without. While allocating might stall it comes from a
 * reserve, which the second call sets aside. NULL if memory is short. */
struct gpu_block *block_take_needed(struct gpu *gpu, int64_t bytes);
void blocks_set_aside(struct gpu *gpu);

/* Part of the outbox: device memory that is never freed, so that other processes may keep it
 * mapped. NULL if it has no room. */
struct gpu_block *block_take_from_outbox(struct gpu *gpu, int64_t bytes);

/* Makes no CUDA call, so any thread may do it at any time. `block` may be NULL. */
void block_give_back(struct gpu_block *block);

/* The same, but frees the spare blocks if they have grown large. */
void block_discard(struct gpu_block *block);

/* Removes from a list the smallest block that suits, unless most of it would be wasted. */
struct gpu_block *block_pick(struct gpu_block **list, enum block_kind kind, int64_t bytes);
