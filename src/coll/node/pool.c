/* The host's bounded supply of team blocks. A block that its team has left keeps its pages for the
 * next team of that size, and its members keep it mapped, since touching fresh pages costs more
 * than many small collectives. */
#include "coll/node/slots.h"

#include <string.h>

enum { BYTES_PER_RANK = 32 * MIB, BYTES_FOR_ALL = 128 * MIB /* small teams take more for each */ };
enum { IDLE_LIMIT = 32, KEPT_MAPPINGS = 4, SIZE_LIMIT = 4 * KIB };

/* The table lock guards the mappings, and the pointer to the host's section. */
static struct mapping kept[KEPT_MAPPINGS];
static struct pool {
    _Atomic int64_t bytes;            /* of all blocks, the idle ones too */
    _Atomic int64_t idle[IDLE_LIMIT]; /* an offset, plus the team's size less 1; or 0 */
} * pool;

_Static_assert(BANK_BYTES / CACHE_LINE <= SIZE_LIMIT, "the largest size fits below an offset");

static int64_t block_bytes(int size) {
    return team_banks_offset(size) + size * team_member_bytes(size);
}

static bool open_pool(void) {
    tables_lock();
    bool is_open =
        pool || !region_map_section(&node_memory->team_section, sizeof *pool, (void **)&pool);
    tables_unlock();
    return is_open;
}

static void release(int64_t offset, int size) {
    region_release(offset, block_bytes(size));
    pool->bytes -= block_bytes(size);
}

static void release_idle(int64_t entry) {
    if (entry) release(entry - entry % SIZE_LIMIT, (int)(entry % SIZE_LIMIT) + 1);
}

static int64_t take_idle(int size) {
    for (int i = 0; i < IDLE_LIMIT; i++) {
        int64_t entry = pool->idle[i];
        if (entry && entry % SIZE_LIMIT == size - 1 &&
            atomic_compare_exchange_strong(&pool->idle[i], &entry, 0))
            return entry - (size - 1);
    }
    return 0;
}

static void make_idle(int64_t offset, int size) {
    for (int i = 0; i < IDLE_LIMIT; i++)
        if (atomic_compare_exchange_strong(&pool->idle[i], &(int64_t){0}, offset + size - 1))
            return;
    release_idle(atomic_exchange(&pool->idle[offset / SIZE_LIMIT % IDLE_LIMIT], offset + size - 1));
}

/* Messages cannot do without shared memory, so teams leave them most of what limits allow. */
static int64_t take_new(int size) {
    int64_t limit = min64(BYTES_FOR_ALL + (int64_t)job.local_count * BYTES_PER_RANK,
                          node_memory_allowance() / 4);
    int64_t bytes = block_bytes(size), offset = 0;
    for (int i = 0; i < IDLE_LIMIT && pool->bytes + bytes > limit; i++)
        release_idle(atomic_exchange(&pool->idle[i], 0));
    if ((pool->bytes += bytes) > limit || region_reserve(bytes, &offset)) pool->bytes -= bytes;
    return offset;
}

/* A mapping stays good whatever becomes of the range. */
struct team_block *team_block_map(int64_t slots, int size) {
    struct mapping mapping = {NULL, slots, block_bytes(size)};
    if (!open_pool()) return NULL;
    tables_lock();
    for (struct mapping *old = kept; old < kept + KEPT_MAPPINGS && !mapping.start; old++)
        if (old->start && old->offset == slots && old->bytes == mapping.bytes)
            mapping.start = old->start, old->start = NULL;
    tables_unlock();
    if (!mapping.start)
        region_map_own(node_memory_file, (struct extent){slots, mapping.bytes}, (struct extent){0},
                       &mapping);
    return (struct team_block *)mapping.start;
}

static void unmap(struct team_block *block, int64_t slots, int size) {
    tables_lock();
    struct mapping *place = kept;
    while (place->start && place < kept + KEPT_MAPPINGS - 1) place++;
    region_unmap(place);
    memmove(kept + 1, kept, (size_t)(place - kept) * sizeof *kept);
    *kept = (struct mapping){(char *)block, slots, block_bytes(size)};
    tables_unlock();
}

int64_t team_reserve(int size) {
    if (!open_pool()) return 0;
    int64_t idle = take_idle(size), slots = idle ?: take_new(size);
    struct team_block *block = slots ? team_block_map(slots, size) : NULL;
    if (!block) {
        if (slots) release(slots, size);
        return 0;
    }
    if (idle) memset(block, 0, (size_t)team_banks_offset(size));
    block->users = size;
    unmap(block, slots, size);
    return slots;
}

void team_block_leave(struct team_block *block, int64_t slots, int size) {
    if (--block->users == 0) make_idle(slots, size);
    unmap(block, slots, size);
}

/* A block that this member cannot map stays in use. */
void team_decline(int64_t slots, int size) {
    struct team_block *block = team_block_map(slots, size);
    if (block) team_block_leave(block, slots, size);
}
