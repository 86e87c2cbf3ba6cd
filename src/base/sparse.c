#include "base/sparse.h"

#include "base/basics.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A smaller table is not worth the system calls. The leak checker finds pointers only in memory
 * from malloc. */
#ifdef __SANITIZE_ADDRESS__
static const size_t mapped_minimum = SIZE_MAX;
#else
static const size_t mapped_minimum = 64L * KIB;
#endif

/* calloc would not do: it clears memory that it reuses, and one store may get it a huge page. */
void *sparse_allocate(size_t bytes) {
    if (bytes < mapped_minimum) return calloc(1, bytes);
    void *table = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (table == MAP_FAILED) return NULL;
    madvise(table, bytes, MADV_NOHUGEPAGE);
    return table;
}

void sparse_free(void *table, size_t bytes) {
    if (bytes < mapped_minimum)
        free(table);
    else if (table)
        munmap(table, bytes);
}
