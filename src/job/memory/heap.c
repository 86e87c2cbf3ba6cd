#include "job/memory/heap.h"

#include "base/lock.h"
#include "job/job.h"
#include "job/memory/fork.h"
#include "job/memory/node_memory.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A larger block has a segment of its own. Free pages go back to the system with their segment. */
enum { SEGMENT_BYTES = 16 * MIB, LEAST_BLOCKS_PER_SEGMENT = 4 };

struct segment {
    struct list link;
    struct mapping mapping;
    struct heritable heritable;
    int block_count;
    struct extents extents[]; /* if it is for several blocks */
};

struct block {
    struct mapping mapping; /* first, so that a mapping can stand for a block in a search */
    struct segment *segment;
};

/* The table lock guards these. The segments are those for several blocks, the newest first. */
static struct list segments = {&segments, &segments};
static void *blocks, *listed; /* search trees */
static _Atomic bool is_used;

/* Mappings that overlap are equal, so any address within a block finds it. */
static int compare(const void *left, const void *right) {
    const struct mapping *a = left, *b = right;
    return ((uintptr_t)a->start >= (uintptr_t)b->start + (uintptr_t)b->bytes) -
           ((uintptr_t)b->start >= (uintptr_t)a->start + (uintptr_t)a->bytes);
}

static struct block *find(const void *address) {
    struct block **found = tfind(&(struct mapping){(char *)address, .bytes = 1}, &blocks, compare);
    return found ? *found : NULL;
}

static struct segment *segment_create(int64_t bytes, int64_t alignment, bool is_for_several) {
    struct segment *segment = malloc(sizeof *segment + is_for_several * sizeof(struct extents));
    if (!segment || region_create(bytes, alignment, &segment->mapping)) {
        free(segment);
        return NULL;
    }
    segment->block_count = 0;
    list_init(&segment->link);
    fork_watch(&segment->heritable, segment->mapping, INHERIT_COPY);
    if (!is_for_several) return segment;
    segment->extents->count = 0;
    extents_give(segment->extents, (struct extent){0, bytes});
    list_append(segments.next, &segment->link);
    return segment;
}

static void segment_destroy(struct segment *segment) {
    bool is_shared = fork_is_watched(&segment->heritable);
    fork_unwatch(&segment->heritable);
    list_remove(&segment->link);
    region_unmap(&segment->mapping);
    if (is_shared) region_release(segment->mapping.offset, segment->mapping.bytes);
    free(segment);
}

static struct segment *find_room(int64_t bytes, int64_t alignment, int64_t *place) {
    int64_t share = min64(SEGMENT_BYTES, node_memory_allowance() / 8 / job.local_count & -MIB);
    *place = 0;
    if (bytes > share / LEAST_BLOCKS_PER_SEGMENT || alignment > getpagesize())
        return segment_create(bytes, alignment, false);
    LIST_FOR_EACH (link, &segments) {
        struct segment *segment = CONTAINER_OF(link, struct segment, link);
        if ((*place = extents_take(segment->extents, bytes)) >= 0) return segment;
    }
    struct segment *segment = segment_create(share, 1, true);
    if (segment) *place = extents_take(segment->extents, bytes);
    return segment;
}

/* The newest segment stays when it is empty, or a loop could make and end one each time round. */
static void give_back(struct block *block) {
    struct segment *segment = block->segment;
    int64_t place = block->mapping.start - segment->mapping.start;
    if (!list_is_empty(&segment->link))
        extents_give(segment->extents, (struct extent){place, block->mapping.bytes});
    if (--segment->block_count == 0 && &segment->link != segments.next) segment_destroy(segment);
    free(block);
}

static void *allocate(int64_t bytes, int64_t alignment) {
    int64_t place;
    struct block *block = malloc(sizeof *block);
    struct segment *segment = block ? find_room(bytes, alignment, &place) : NULL;
    if (!segment) {
        free(block);
        return NULL;
    }
    segment->block_count++;
    const struct mapping *whole = &segment->mapping;
    *block = (struct block){{whole->start + place, whole->offset + place, bytes}, segment};
    if (tsearch(block, &blocks, compare)) return block->mapping.start;
    give_back(block);
    return NULL;
}

void *heap_allocate(int64_t bytes, int64_t alignment) {
    fork_register_handlers();
    is_used = true;
    tables_lock();
    void *start = allocate(round_up(bytes, getpagesize()), alignment);
    tables_unlock();
    return start;
}

struct mapping heap_find(const void *address) {
    tables_lock();
    const struct block *block = find(address);
    struct mapping found = block ? block->mapping : (struct mapping){0};
    if (block && !fork_is_watched(&block->segment->heritable)) found.offset = 0;
    tables_unlock();
    return found;
}

void heap_free(void *start) {
    tables_lock();
    struct block *block = find(start);
    tdelete(block, &blocks, compare);
    give_back(block);
    tables_unlock();
}

/* Without the memory for that, it is only slower. */
void heap_list(const struct mapping *mapping) {
    is_used = true;
    tables_lock();
    tsearch(mapping, &listed, compare);
    tables_unlock();
}

void heap_unlist(const struct mapping *mapping) {
    tables_lock();
    tdelete(mapping, &listed, compare);
    tables_unlock();
}

int64_t heap_offset_of(const void *start, int64_t bytes) {
    if (!is_used) return 0;
    tables_lock();
    struct mapping **found = tfind(&(struct mapping){(char *)start, .bytes = 1}, &listed, compare);
    struct mapping block = found ? **found : heap_find(start);
    tables_unlock();
    int64_t skip = block.offset ? (const char *)start - block.start : 0;
    return block.offset && bytes <= block.bytes - skip ? block.offset + skip : 0;
}

static void *allocate_for_malloc(size_t bytes, size_t alignment, bool is_zeroed) {
    int saved_errno = errno;
    bool could_fit = bytes < INT64_MAX / 4 && alignment <= HUGE_PAGE_BYTES &&
                     (bytes < SEGMENT_BYTES || region_could_fit((int64_t)bytes));
    void *start = could_fit ? heap_allocate((int64_t)bytes, (int64_t)alignment) : NULL;
    errno = saved_errno;
    if (!start || !is_zeroed) return start;
    tables_lock();
    bool is_fresh = list_is_empty(&find(start)->segment->link);
    tables_unlock();
    return is_fresh ? start : memset(start, 0, bytes);
}

static size_t size_for_malloc(void *block) { return (size_t)heap_find(block).bytes; }

static void free_for_malloc(void *block) {
    int saved_errno = errno;
    heap_free(block);
    errno = saved_errno;
}

void heap_serve_malloc(void) {
    fork_register_handlers();
    if (!malloc_hooks) return;
    malloc_hooks->release = free_for_malloc;
    malloc_hooks->size_of = size_for_malloc;
    malloc_hooks->allocate = allocate_for_malloc;
}
