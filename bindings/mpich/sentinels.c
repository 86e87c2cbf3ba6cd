#include "mpich/sentinels.h"

#include "api/arguments.h"
#include "base/symbols.h"

#include <dlfcn.h>

_Atomic(const struct sentinel_copies *) sentinel_copies;
EXPORTED extern __typeof__(sentinel_copies) exported_copies __asm__(SENTINEL_COPIES_SYMBOL)
    __attribute__((alias("sentinel_copies")));

NOINLINE bool sentinel_has_copy_at(enum sentinel sentinel, const void *address) {
    const struct sentinel_copies *of = &sentinel_copies[sentinel];
    for (int i = of->count; address && i--;)
        if (of->list[i].address == (uintptr_t)address) return true;
    return false;
}

NOINLINE void *sentinel_buffer_among_copies(const void *buffer) {
    if (sentinel_has_copy_at(SENTINEL_IN_PLACE, buffer)) return MPI_IN_PLACE;
    if (sentinel_has_copy_at(SENTINEL_BOTTOM, buffer)) return MPI_BOTTOM;
    if (sentinel_has_copy_at(SENTINEL_BUFFER_AUTOMATIC, buffer)) return MPI_BUFFER_AUTOMATIC;
    return (void *)buffer;
}

/* RTLD_NEXT does not see a library that was loaded later, so the caller's object comes first. */
void sentinels_initialize_for(const void *caller) {
    static const char name[] = "mpirinitf_";
    Dl_info info;
    struct link_map *map = NULL;
    dladdr1(caller, &info, (void **)&map, RTLD_DL_LINKMAP);
    void *hidden = map ? symbol_in((struct loaded_object){map->l_addr, map->l_ld}, name) : NULL;
    if (!hidden) hidden = dlsym(RTLD_NEXT, name);
    if (hidden) ((void (*)(void))hidden)();
}
