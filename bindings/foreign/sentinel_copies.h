/* Each loaded object's own Fortran sentinels. tools/redirect/sentinels.h tells how they are found.
 */
#pragma once

#include "../../tools/redirect/sentinels.h"
#include "base/basics.h"

#include <stdatomic.h>

/* NULL in a process without Fortran. */
extern _Atomic(const struct sentinel_copies *) sentinel_copies
    __attribute__((visibility("hidden")));

bool sentinel_has_copy_at(enum sentinel sentinel, const void *address);

static inline bool sentinel_is(enum sentinel sentinel, const void *address) {
    return unlikely(sentinel_copies) && sentinel_has_copy_at(sentinel, address);
}
