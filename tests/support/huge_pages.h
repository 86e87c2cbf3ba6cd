/* Page faults would take most of the time of a test that fills gigabytes. */
#pragma once

#include <stdint.h>
#include <sys/mman.h>

static inline void prefer_huge_pages(void *memory, size_t bytes) {
    const size_t page = 2 << 20;
    size_t skipped = -(uintptr_t)memory % page;
    if (bytes > 16 * page) madvise((char *)memory + skipped, bytes - page, MADV_HUGEPAGE);
}
