/* An audit module (see rtld-audit(7)) that makes the loader take Tutti's libraries for those of
 * other MPIs. LD_LIBRARY_PATH would lose to a program's DT_RPATH, and LD_PRELOAD would put Tutti
 * ahead of profiling tools. It uses no libc, which would be loaded a second time just for it. */
#include "imports.h"
#include "redirect.h"
#include "sentinels.h"
#include "text.h"

#include <link.h>
#include <linux/limits.h>
#include <stdbool.h>

static const char *const mpich_names[] = {"libmpi.so.12", "libmpich.so.12", "libmpi.so.0",
                                          "libmpich.so", NULL};
static const char *const open_mpi_names[] = {"libmpi.so.40", "libmpi_mpifh.so.40",
                                             "libmpi_usempi_ignore_tkr.so.40",
                                             "libmpi_usempif08.so.40", NULL};
static const char *const standard_names[] = {"libmpi_abi.so.1", "libmpi_abi.so", NULL};

enum { MPICH, OPEN_MPI, STANDARD, ABI_COUNT };

static struct abi {
    const char *title, *file, *const *names;
    char path[PATH_MAX];
    const struct link_map *map; /* NULL unless its library is loaded */
} abis[ABI_COUNT] = {
    [MPICH] = {"MPICH's ABI", "libmpi.so.12", .names = mpich_names},
    [OPEN_MPI] = {"Open MPI's ABI", "open_mpi/libmpi.so.40", .names = open_mpi_names},
    [STANDARD] = {"the standard ABI", "libmpi_abi.so.1", .names = standard_names},
};

/* Libraries of Open MPI 2, and the mpi module of compilers that cannot ignore a buffer's type. */
static const char *const refused_names[] = {"libmpi.so.20", "libmpi_mpifh.so.20",
                                            "libmpi_usempi.so.40", NULL};

/* The loader prints a refusal as the name of the library that it cannot find, or gives it to
 * dlerror. */
static const char old_open_mpi[] =
    "this program was built for a kind of Open MPI that Tutti cannot run. Rebuild it with Tutti's "
    "mpicc, or for Open MPI 4.1 or 5.0 with gfortran. To load Open MPI anyway, set "
    "TUTTI_REDIRECT=off. Open MPI's library";

static const char *refuse_mixture(const struct abi *loaded, const struct abi *wanted) {
    static char text[256];
    join(text, sizeof text,
         (const char *[]){
             "this process mixes ", loaded->title, " with ", wanted->title,
             ". Build the program and all its libraries for one MPI. The second library", NULL});
    return text;
}

static bool is_same(const char *a, const char *b) { return after(a, b) && after(b, a); }

static bool is_listed(const char *name, const char *const *list) {
    while (*list && !is_same(name, *list)) list++;
    return *list;
}

/* Programs that open plain libmpi.so, as mpi4py does, then ask it which ABI it has. */
static const struct abi *abi_named(const char *file) {
    if (is_same(file, "libmpi.so")) return &abis[abis[OPEN_MPI].map ? OPEN_MPI : MPICH];
    for (const struct abi *abi = abis; abi < abis + ABI_COUNT; abi++)
        if (is_listed(file, abi->names)) return abi;
    return NULL;
}

/* The libraries lie beside this module, whose own path is among those in LD_AUDIT. */
static void find_libraries(const char *modules) {
    for (const char *start = modules, *at = modules; *at; at++) {
        const char *rest = after(at, "/" REDIRECT_MODULE);
        if (*at == ':') start = at + 1;
        if (!rest || (*rest && *rest != ':') || rest - start >= PATH_MAX) continue;
        for (struct abi *abi = abis; abi < abis + ABI_COUNT; abi++) {
            size_t used = join(abi->path, (size_t)(at - start) + 2, (const char *[]){start, NULL});
            join(abi->path + used, PATH_MAX - used, (const char *[]){abi->file, NULL});
        }
    }
}

__attribute__((constructor)) static void read_environment(int argc, char **argv, char **entries) {
    for (; *entries; entries++) {
        const char *modules = after(*entries, "LD_AUDIT=");
        if (modules) find_libraries(modules);
    }
}

unsigned la_version(unsigned version) {
    if (!*abis->path) return 0; /* declines */
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    if (flag != LA_SER_ORIG) return (char *)name;
    const char *file = name;
    for (const char *at = name; *at; at++)
        if (*at == '/') file = at + 1;
    const struct abi *wanted = abi_named(file);
    if (!wanted) return (char *)(is_listed(file, refused_names) ? old_open_mpi : name);
    for (const struct abi *abi = abis; abi < abis + ABI_COUNT; abi++)
        if (abi->map && abi != wanted) return (char *)refuse_mixture(abi, wanted);
    return (char *)wanted->path;
}

/* The object is mapped, but none of its code has run. */
unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie) {
    *cookie = (uintptr_t)map;
    if (lmid != LM_ID_BASE) return 0;
    sentinels_add(map);
    for (struct abi *abi = abis; abi < abis + ABI_COUNT; abi++)
        if (is_same(map->l_name, abi->path)) abi->map = map;
    if (abis[OPEN_MPI].map) imports_check(map, abis[OPEN_MPI].map);
    return 0;
}

unsigned la_objclose(uintptr_t *cookie) {
    const struct link_map *map = (const struct link_map *)*cookie;
    sentinels_remove(map);
    for (struct abi *abi = abis; abi < abis + ABI_COUNT; abi++)
        if (abi->map == map) abi->map = NULL;
    return 0;
}
