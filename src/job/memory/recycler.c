#include "job/memory/recycler.h"

#include "base/lock.h"
#include "job/job.h"
#include "job/memory/node_memory.h"

#include <string.h>

enum { BYTES_PER_RANK = 32 * MIB, BYTES_FOR_ALL = 256 * MIB /* small teams take more for each */ };
enum { IDLE_LIMIT = 32, KEPT_MAPPINGS = 6, UNIT = 4 * KIB, SIZE_BITS = 24 };

/* The table lock guards the mappings, and the pointer to the host's section. */
static struct mapping kept[KEPT_MAPPINGS];
static struct pool {
    _Atomic int64_t bytes;            /* of all blocks, the idle ones too */
    _Atomic int64_t idle[IDLE_LIMIT]; /* an offset above a size, both in units; or 0 */
} * pool;

static bool open_pool(void) {
    tables_lock();
    bool is_open =
        pool || !region_map_section(&node_memory->recycler_section, sizeof *pool, (void **)&pool);
    tables_unlock();
    return is_open;
}

static struct extent extent_of(int64_t entry) {
    return (struct extent){(entry >> SIZE_BITS) * UNIT, entry % (1 << SIZE_BITS) * UNIT};
}

static void release(struct extent block) {
    if (!block.bytes) return;
    region_release(block.offset, block.bytes);
    pool->bytes -= block.bytes;
}

static int64_t take_idle(int64_t bytes) {
    for (int i = 0; i < IDLE_LIMIT; i++) {
        int64_t entry = pool->idle[i];
        if (extent_of(entry).bytes == bytes &&
            atomic_compare_exchange_strong(&pool->idle[i], &entry, 0))
            return extent_of(entry).offset;
    }
    return 0;
}

void recycler_give_back(int64_t offset, int64_t bytes) {
    int64_t entry = offset / UNIT << SIZE_BITS | divide_up(bytes, UNIT);
    for (int i = 0; i < IDLE_LIMIT; i++)
        if (atomic_compare_exchange_strong(&pool->idle[i], &(int64_t){0}, entry)) return;
    release(extent_of(atomic_exchange(&pool->idle[offset / UNIT % IDLE_LIMIT], entry)));
}

/* Messages cannot do without shared memory, so this leaves them most of what limits allow. */
static int64_t take_new(int64_t bytes) {
    int64_t limit = min64(BYTES_FOR_ALL + (int64_t)job.local_count * BYTES_PER_RANK,
                          node_memory_allowance() / 4),
            offset = 0;
    for (int i = 0; i < IDLE_LIMIT && pool->bytes + bytes > limit; i++)
        release(extent_of(atomic_exchange(&pool->idle[i], 0)));
    if (atomic_fetch_add(&pool->bytes, bytes) + bytes > limit ||
        region_reserve_for_huge_pages(bytes, &offset))
        pool->bytes -= bytes;
    return offset;
}

/* A mapping stays good whatever becomes of the range. */
void *recycler_map(int64_t offset, int64_t bytes) {
    struct mapping mapping = {NULL, offset, bytes};
    if (!open_pool()) return NULL;
    tables_lock();
    for (struct mapping *old = kept; old < kept + KEPT_MAPPINGS && !mapping.start; old++)
        if (old->start && old->offset == offset && old->bytes == bytes)
            mapping.start = old->start, old->start = NULL;
    tables_unlock();
    if (!mapping.start)
        region_map_own(node_memory_file, (struct extent){offset, bytes}, (struct extent){0},
                       &mapping);
    return mapping.start;
}

void recycler_unmap(struct mapping mapping) {
    tables_lock();
    struct mapping *place = kept;
    while (place->start && place < kept + KEPT_MAPPINGS - 1) place++;
    region_unmap(place);
    memmove(kept + 1, kept, (size_t)(place - kept) * sizeof *kept);
    *kept = mapping;
    tables_unlock();
}

int64_t recycler_take(int64_t bytes, int64_t cleared) {
    if (!open_pool()) return 0;
    struct extent block = {.bytes = round_up(bytes, UNIT)};
    int64_t idle = take_idle(block.bytes);
    block.offset = idle ?: take_new(block.bytes);
    char *start = block.offset ? recycler_map(block.offset, bytes) : NULL;
    if (!start && block.offset) release(block);
    if (!start) return 0;
    if (idle) memset(start, 0, (size_t)cleared);
    recycler_unmap((struct mapping){start, block.offset, bytes});
    return block.offset;
}
