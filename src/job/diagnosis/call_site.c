#include "job/diagnosis/call_site.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fnmatch.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FRAMES = 48 };

/* The name without the profiling interface's P, or NULL if it is no MPI procedure's. */
static const char *procedure_name(const char *symbol) {
    if (!symbol) return NULL;
    if (*symbol == 'P' || *symbol == 'p') symbol++;
    return !strncasecmp(symbol, "MPI_", 4) || !strncasecmp(symbol, "MPIX_", 5) ? symbol : NULL;
}

/* Language bindings and profiling tools lie between the program and the entry point. */
static bool is_part_of_mpi(const Dl_info *frame) {
    return procedure_name(frame->dli_sname) || !fnmatch("*/libmpi*.so*", frame->dli_fname, 0) ||
           !fnmatch("*/libtutti*.so*", frame->dli_fname, 0);
}

void call_site_find(struct call_site *site) {
    *site = (struct call_site){0};
    void *returns[MOST_FRAMES];
    for (int i = 0, count = backtrace(returns, MOST_FRAMES); i < count; i++) {
        const char *instruction = (const char *)returns[i] - 1;
        Dl_info frame;
        struct link_map *map;
        if (!dladdr1(instruction, &frame, (void **)&map, RTLD_DL_LINKMAP)) return;
        if (!*site->call && procedure_name(frame.dli_sname))
            snprintf(site->call, sizeof site->call, "%s", procedure_name(frame.dli_sname));
        /* The first frame is ours, or a sanitizer's. */
        if (i == 0 || is_part_of_mpi(&frame)) continue;
        site->address = (uintptr_t)instruction - map->l_addr;
        if (*map->l_name || readlink("/proc/self/exe", site->file, sizeof site->file - 1) < 0)
            snprintf(site->file, sizeof site->file, "%s", frame.dli_fname);
        return;
    }
}
