/* The CUDA runtime loads the driver at its first call, often after MPI_Init, so every call with a
 * buffer must notice that. The dynamic linker appends each new library to a list. Tutti keeps a
 * bookmark at the end of it, and watches the bookmark's link to its successor. Holding on to one of
 * the program's libraries would keep that from being unloaded, so the bookmark is an empty library
 * of glibc's that hardly any program uses. */
#include "device/driver.h"

#include "base/error.h"
#include "base/settings.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

struct cuda cuda;

static void *const always = &cuda, *const never;
void *const *_Atomic driver_sentry = &always;

static _Atomic bool is_bound;
static const char *missing_call;

/* Threads that come here together store the same values. No lock may be held around dlopen: a
 * library's constructor that calls MPI takes the two in the other order. */
static bool bind_calls(void) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!library) return false;
#define BIND(name, version, ...)                                                                   \
    __atomic_store_n(&cuda.name, dlsym(library, "cu" #name #version), __ATOMIC_RELAXED);           \
    if (!cuda.name) missing_call = "cu" #name #version;
    CUDA_CALLS(BIND)
    is_bound = true;
    return true;
}

/* Returns the word to watch. A thread that still reads the old bookmark's may see anything, so the
 * caller first turns threads away from it, and then makes sure that the driver is absent. */
static void *const *move_bookmark(void) {
    static void *bookmark;
    static bool is_stuck; /* the program has the library open too */
    if (is_stuck) return &always;
    if (bookmark) dlclose(bookmark);
    is_stuck = dlopen(LIBANL_SO, RTLD_LAZY | RTLD_NOLOAD);
    bookmark = dlopen(LIBANL_SO, RTLD_LAZY | RTLD_LOCAL);
    struct link_map *map;
    if (is_stuck || !bookmark || dlinfo(bookmark, RTLD_DI_LINKMAP, &map)) return &always;
    return (void *const *)&map->l_next;
}

static int read_load_count(struct dl_phdr_info *info, size_t size, void *count) {
    *(uint64_t *)count = info->dlpi_adds;
    return size > 0;
}

static uint64_t load_count(void) {
    uint64_t count = 0;
    dl_iterate_phdr(read_load_count, &count);
    return count;
}

static bool search(void) {
    static atomic_flag is_moving = ATOMIC_FLAG_INIT;
    static _Atomic uint64_t loads_searched;
    if (load_count() == loads_searched) return is_bound;
    if (atomic_flag_test_and_set(&is_moving)) return bind_calls();
    driver_sentry = &always;
    void *const *word = bind_calls() ? &always : move_bookmark();
    uint64_t loads = load_count();
    if (!is_bound && !bind_calls()) driver_sentry = word;
    loads_searched = loads;
    atomic_flag_clear(&is_moving);
    return is_bound;
}

bool driver_is_loaded(void) {
    if (!driver_may_be_loaded()) return false;
    if (settings.cuda) return is_bound || search();
    if (settings_are_loaded) driver_sentry = &never;
    return false;
}

/* The devices of a server, of Windows's subsystem for Linux, and of Tegra. */
bool driver_could_be_loaded(void) {
    return settings.cuda && (driver_is_loaded() || !access("/dev/nvidiactl", F_OK) ||
                             !access("/dev/dxg", F_OK) || !access("/dev/nvmap", F_OK));
}

int driver_check(void) {
    if (!missing_call) return MPI_SUCCESS;
    return error_new(MPI_ERR_UNSUPPORTED_OPERATION,
                     "the CUDA driver lacks %s; Tutti needs that of CUDA 12.1 or later",
                     missing_call);
}

int driver_error(CUresult result, const char *call) {
    if (!result) return MPI_SUCCESS;
    const char *name = NULL;
    cuda.GetErrorName(result, &name);
    return error_new(MPI_ERR_OTHER, "%s failed with CUDA error %u (%s)", call, result,
                     name ?: "unknown");
}
