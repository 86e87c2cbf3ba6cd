#include "device/blocks.h"

#include "base/lock.h"
#include "device/stall.h"

#include <pthread.h>
#include <stdlib.h>

enum { SMALLEST_BLOCK = 4 * KIB, SPARE_LIMIT = 512 * MIB };
enum { OUTBOX_BYTES = 128 * MIB, RESERVE_BYTES = 16 * MIB };

/* Four sizes to each power of two. */
static int64_t rounded(int64_t bytes) {
    if (bytes <= SMALLEST_BLOCK) return SMALLEST_BLOCK;
    return round_up(bytes, (int64_t)1 << (61 - __builtin_clzll((uint64_t)bytes)));
}

struct gpu_block *block_pick(struct gpu_block **list, enum block_kind kind, int64_t bytes) {
    struct gpu_block **best = NULL;
    for (struct gpu_block **at = list; *at; at = &(*at)->next)
        if ((*at)->kind == kind && (*at)->bytes >= bytes && (*at)->bytes <= 2 * rounded(bytes) &&
            (!best || (*at)->bytes < (*best)->bytes))
            best = at;
    if (!best) return NULL;
    struct gpu_block *block = *best;
    *best = block->next;
    return block;
}

static void free_spares_above(struct gpu *gpu, int64_t limit) {
    if (!stall_begin()) return;
    int64_t total = 0;
    tables_lock();
    for (const struct gpu_block *at = gpu->spare_blocks; at; at = at->next) total += at->bytes;
    struct gpu_block *block = total > limit ? gpu->spare_blocks : NULL;
    if (block) gpu->spare_blocks = NULL;
    tables_unlock();
    for (struct gpu_block *next; block; block = next) {
        next = block->next;
        gpu_enter(gpu);
        if (block->kind == BLOCK_PINNED)
            CUDA(MemFreeHost, block->start);
        else
            CUDA(MemFree, (uintptr_t)block->start);
        gpu_leave();
        free(block);
    }
    stall_end();
}

static char *allocate(struct gpu *gpu, enum block_kind kind, int64_t bytes) {
    enum { PINNING = CUDA_MEMHOSTALLOC_PORTABLE | CUDA_MEMHOSTALLOC_DEVICEMAP };
    CUdeviceptr address = 0;
    void *pinned = NULL;
    gpu_enter(gpu);
    CUresult result = kind == BLOCK_PINNED ? cuda.MemHostAlloc(&pinned, (size_t)bytes, PINNING)
                                           : cuda.MemAlloc(&address, (size_t)bytes);
    gpu_leave();
    return result ? NULL : pinned ?: (char *)address;
}

static struct gpu_block *create(struct gpu *gpu, enum block_kind kind, int64_t bytes) {
    struct gpu_block *block = malloc(sizeof *block);
    if (!block) return NULL;
    *block = (struct gpu_block){.gpu = gpu, .kind = kind, .bytes = rounded(bytes)};
    if ((block->start = allocate(gpu, kind, block->bytes))) return block;
    free_spares_above(gpu, 0);
    if ((block->start = allocate(gpu, kind, block->bytes))) return block;
    free(block);
    return NULL;
}

struct gpu_block *block_take(struct gpu *gpu, enum block_kind kind, int64_t bytes) {
    tables_lock();
    struct gpu_block *block = block_pick(&gpu->spare_blocks, kind, bytes);
    tables_unlock();
    if (block || !stall_begin()) return block;
    block = create(gpu, kind, bytes);
    stall_end();
    return block;
}

/* Allocating is too slow for the table lock, which guards only the result. */
static void open_arena(struct gpu *gpu, struct arena *arena, enum block_kind kind, int64_t bytes) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (!stall_begin()) return;
    pthread_mutex_lock(&mutex);
    char *start = arena->start ? NULL : allocate(gpu, kind, bytes);
    tables_lock();
    if (start) arena->start = start, arena->bytes = bytes;
    tables_unlock();
    pthread_mutex_unlock(&mutex);
    stall_end();
}

/* The first gap that fits. */
static bool place(struct gpu_block *block, struct arena *arena) {
    struct list *after = arena->blocks.next;
    for (block->start = arena->start; after != &arena->blocks; after = after->next) {
        const struct gpu_block *taken = CONTAINER_OF(after, struct gpu_block, in_arena);
        if (taken->start - block->start >= block->bytes) break;
        block->start = taken->start + taken->bytes;
    }
    if (block->start - arena->start + block->bytes > arena->bytes) return false;
    list_append(after, &block->in_arena);
    return true;
}

static struct gpu_block *carve(struct gpu *gpu, struct arena *arena, enum block_kind kind,
                               int64_t bytes) {
    struct gpu_block *block = malloc(sizeof *block);
    if (!block) return NULL;
    *block = (struct gpu_block){.gpu = gpu, .kind = kind, .bytes = round_up(bytes, SMALLEST_BLOCK)};
    tables_lock();
    bool is_placed = place(block, arena);
    tables_unlock();
    if (is_placed) return block;
    free(block);
    return NULL;
}

void blocks_set_aside(struct gpu *gpu) {
    open_arena(gpu, &gpu->reserve, BLOCK_PINNED, RESERVE_BYTES);
}

/* Past the reserve, nothing is left but to hope that the driver does not stall. */
struct gpu_block *block_take_needed(struct gpu *gpu, int64_t bytes) {
    return block_take(gpu, BLOCK_PINNED, bytes) ?: carve(gpu, &gpu->reserve, BLOCK_PINNED, bytes)
                                                ?: create(gpu, BLOCK_PINNED, bytes);
}

struct gpu_block *block_take_from_outbox(struct gpu *gpu, int64_t bytes) {
    if (bytes > OUTBOX_BYTES) return NULL;
    open_arena(gpu, &gpu->outbox, BLOCK_DEVICE, OUTBOX_BYTES);
    return carve(gpu, &gpu->outbox, BLOCK_DEVICE, bytes);
}

void block_give_back(struct gpu_block *block) {
    if (!block) return;
    tables_lock();
    if (block->in_arena.next) {
        list_remove(&block->in_arena);
        free(block);
    } else {
        block->next = block->gpu->spare_blocks;
        block->gpu->spare_blocks = block;
    }
    tables_unlock();
}

void block_discard(struct gpu_block *block) {
    struct gpu *gpu = block && gpu_of(block->start) == block->gpu ? block->gpu : NULL;
    block_give_back(block);
    if (gpu) free_spares_above(gpu, SPARE_LIMIT); /* else the context may be gone */
}
