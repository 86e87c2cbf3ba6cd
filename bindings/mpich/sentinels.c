#include "mpich/sentinels.h"

#include "base/symbols.h"

#include <dlfcn.h>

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
