/* Shared memory that comes and goes: ranges of the node memory's file, past its header. Any rank of
 * the host can map one once it knows the offset, and any may release it for reuse. */
#pragma once

#include "base/extents.h"

#include <stdatomic.h>
#include <sys/uio.h>

struct mapping {
    char *start; /* NULL if nothing is mapped */
    int64_t offset, bytes;
};

/* Whether the machine has that much memory at all. Pages are taken only when touched, so a larger
 * region would end the job later and not fail now. */
bool region_could_fit(int64_t bytes);

/* A range of zeros. */
int region_reserve(int64_t bytes, int64_t *offset);

/* The same, placed so that region_touch can give it huge pages. */
enum { HUGE_PAGE_BYTES = 2 * MIB };
int region_reserve_for_huge_pages(int64_t bytes, int64_t *offset);

/* Once nobody will write to the range again. Its pages go back to the system, unless they are held.
 */
void region_release(int64_t offset, int64_t bytes);

/* Maps any part of a range. If it begins on a page, `start` has the alignment, a power of two. */
int region_map(int64_t offset, int64_t bytes, int64_t alignment, struct mapping *mapping);
void region_unmap(const struct mapping *mapping);

/* Reserves and maps. */
int region_create(int64_t bytes, int64_t alignment, struct mapping *mapping);

/* Maps one range of this job's file or another's, and a second, which may be empty, on the pages
 * that follow. They are the library's own, so core dumps leave them out. */
int region_map_own(int file, struct extent first, struct extent second, struct mapping *mapping);

/* Maps a module's section, which lasts as long as the job. The first rank that wants it reserves
 * it, and puts its offset in the shared word. */
int region_map_section(_Atomic int64_t *offset, int64_t bytes, void **section);

/* Stores a record for as long as its job lasts, and puts its offset in the shared word. Loading
 * gives a copy to free, or NULL if that word is 0 or memory is short. */
struct node_header;
int region_store(struct node_header *memory, int file, struct iovec record, _Atomic int64_t *place);
void *region_load(int file, int64_t place);

/* The whole pages that it lies in. */
struct mapping region_pages(const struct mapping *mapping);

/* A private copy of whole pages, for munmap; NULL if memory is short. */
char *region_copy(const struct mapping *pages);

/* A descriptor that keeps a range from being released while any process has it open, or -1. */
int region_hold(const struct mapping *mapping);

/* Gives pages to memory that will soon be written all over, which is quicker than a fault for each.
 * Only a few ranks can afford to do so before they know that they will. */
enum { NODE_FEW_RANKS = 8 };
void region_touch(void *start, int64_t bytes);
/* The same for one who will read what another has touched. */
void region_touch_to_read(void *start, int64_t bytes);

/* For reading and writing other ranks' heap blocks and windows: where a range is in one mapping of
 * the whole file, which is never unmapped. NULL if limits leave no room for that. */
char *region_view(int64_t offset, int64_t bytes);
