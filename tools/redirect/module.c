/* An audit module (see rtld-audit(7)) that makes the loader take Tutti's libraries for those of
 * other MPIs. LD_LIBRARY_PATH would lose to a program's DT_RPATH, and LD_PRELOAD would put Tutti
 * ahead of profiling tools. It uses no libc, which would be loaded a second time just for it. */
#include "redirect.h"
#include "sentinels.h"

#include <link.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>

static const char mpich_abi[] = "libmpi.so.12", standard_abi[] = "libmpi_abi.so.1";

/* Programs that open plain libmpi.so, as mpi4py does, then ask it which ABI it has. */
static const char *const mpich_names[] = {mpich_abi,   "libmpich.so.12", "libmpi.so.0",
                                          "libmpi.so", "libmpich.so",    NULL};
static const char *const standard_names[] = {standard_abi, "libmpi_abi.so", NULL};

static const char *const open_mpi_stems[] = {"libmpi.so.20",
                                             "libmpi.so.40",
                                             "libmpi_mpifh.so",
                                             "libmpi_usempi",
                                             "libmpi_cxx.so",
                                             "libopen-pal.so",
                                             NULL};

/* The loader prints this as the name of the library that it cannot find, or gives it to dlerror. */
static const char refusal[] =
    "this program was built for Open MPI's own ABI, which Tutti cannot run. Rebuild it with "
    "Tutti's mpicc, or get a build of it for MPICH. To load Open MPI anyway, set "
    "TUTTI_REDIRECT=off. Open MPI's library";

static char mpich_path[PATH_MAX], standard_path[PATH_MAX];

/* What follows `stem` at the start of `text`, or NULL. */
static const char *after(const char *text, const char *stem) {
    while (*stem && *stem == *text) stem++, text++;
    return *stem ? NULL : text;
}

static bool is_listed(const char *name, const char *const *list, bool is_whole) {
    for (; *list; list++) {
        const char *rest = after(name, *list);
        if (rest && !(is_whole && *rest)) return true;
    }
    return false;
}

static void join(char *path, const char *folder, const char *folder_end, const char *name) {
    while (folder < folder_end) *path++ = *folder++;
    while ((*path++ = *name++)) continue;
}

/* The libraries lie beside this module, whose own path is among those in LD_AUDIT. */
static void find_libraries(const char *modules) {
    for (const char *start = modules, *at = modules; *at; at++) {
        const char *rest = after(at, "/" REDIRECT_MODULE);
        if (*at == ':') start = at + 1;
        if (!rest || (*rest && *rest != ':') || rest - start >= PATH_MAX) continue;
        join(mpich_path, start, at + 1, mpich_abi);
        join(standard_path, start, at + 1, standard_abi);
    }
}

__attribute__((constructor)) static void read_environment(int argc, char **argv, char **entries) {
    for (; *entries; entries++) {
        const char *modules = after(*entries, "LD_AUDIT=");
        if (modules) find_libraries(modules);
    }
}

unsigned la_version(unsigned version) {
    if (!*mpich_path) return 0; /* declines */
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    if (flag != LA_SER_ORIG) return (char *)name;
    const char *file = name;
    for (const char *at = name; *at; at++)
        if (*at == '/') file = at + 1;
    if (is_listed(file, mpich_names, true)) return mpich_path;
    if (is_listed(file, standard_names, true)) return standard_path;
    return (char *)(is_listed(file, open_mpi_stems, false) ? refusal : name);
}

/* The object is mapped, but none of its code has run. */
unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie) {
    *cookie = (uintptr_t)map;
    if (lmid == LM_ID_BASE) sentinels_add(map);
    return 0;
}

unsigned la_objclose(uintptr_t *cookie) {
    sentinels_remove((const struct link_map *)*cookie);
    return 0;
}
