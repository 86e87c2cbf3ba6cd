/* Where the loaded objects keep the Fortran sentinels of a foreign ABI. A Fortran library knows
 * one address for each, and passes any other on as data. But RTLD_LOCAL, RTLD_DEEPBIND and
 * -Bsymbolic leave several, and only the audit module hears of every object in time. */
#pragma once

#include <link.h>

enum sentinel {
    SENTINEL_BOTTOM,
    SENTINEL_IN_PLACE,
    SENTINEL_BUFFER_AUTOMATIC,
    SENTINEL_STATUS_IGNORE,
    SENTINEL_ERRCODES_IGNORE,
    SENTINEL_UNWEIGHTED,
    SENTINEL_WEIGHTS_EMPTY,
    SENTINEL_NO_ARGUMENTS,
    SENTINEL_COUNT,
};

/* Readers take no lock: an entry never moves, and a free one has the address 0. */
struct sentinel_copies {
    _Atomic int count;
    struct sentinel_copy {
        _Atomic uintptr_t address;
        const struct link_map *owner;
    } list[1 << 14];
};

/* Such an ABI's library has a pointer of this name. Once another object has sentinels too, the
 * module points it at the copies of each. */
#define SENTINEL_COPIES_SYMBOL "MPIR_Tutti_sentinel_copies"

#pragma GCC visibility push(hidden)
void sentinels_add(const struct link_map *map);
void sentinels_remove(const struct link_map *map);
#pragma GCC visibility pop
