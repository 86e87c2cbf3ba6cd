#include "foreign/sentinel_copies.h"

#include "api/arguments.h"

_Atomic(const struct sentinel_copies *) sentinel_copies;
EXPORTED extern __typeof__(sentinel_copies) exported_copies __asm__(SENTINEL_COPIES_SYMBOL)
    __attribute__((alias("sentinel_copies")));

NOINLINE bool sentinel_has_copy_at(enum sentinel sentinel, const void *address) {
    const struct sentinel_copies *of = &sentinel_copies[sentinel];
    for (int i = of->count; address && i--;)
        if (of->list[i].address == (uintptr_t)address) return true;
    return false;
}
