#include "redirect.h"

#include "base/heap_blocks.h"
#include "base/settings.h"
#include "base/shared_heap.h"
#include "linkage.h"
#include "mpiexec/fail.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

/* NULL for a command that has been copied out of its prefix. */
static char *find_library(const char *name) {
    char *command = realpath("/proc/self/exe", NULL);
    char *path = command ? must_format("%s/../lib/%s", dirname(command), name) : NULL;
    char *module = path ? realpath(path, NULL) : NULL;
    free(path);
    free(command);
    return module;
}

/* A program that mpicc linked finds this prefix's library by itself. */
static bool is_wanted(const char *module, const char *program) {
    char *folder = must_format("%s", module);
    bool is_own =
        linkage_mentions(program, "libmpi_abi.so") && linkage_mentions(program, dirname(folder));
    free(folder);
    if (is_own || !strchr(module, ':')) return !is_own;
    warnx("programs built for another MPI will not load Tutti, as LD_AUDIT cannot hold the colon "
          "in %s",
          module);
    return false;
}

static char *append(char *entry, const char *module) {
    char *longer = entry ? must_format("%s:%s", entry, module) : must_format("LD_AUDIT=%s", module);
    free(entry);
    return longer;
}

/* An outer job's module is dropped, and the user's own are kept. */
static char *audit_entry(const char *own_module) {
    const char *inherited = getenv("LD_AUDIT");
    char *entry = NULL, *list = must_format("%s", inherited ?: "");
    for (char *rest = list, *module; (module = strsep(&rest, ":"));)
        if (*module && !strstr(module, "/" REDIRECT_MODULE)) entry = append(entry, module);
    free(list);
    if (own_module) entry = append(entry, own_module);
    return entry || !inherited ? entry : must_format("LD_AUDIT=");
}

static bool has_large_storage(const char *path) {
    return linkage_mentions(path, "libtsan.so") || linkage_mentions(path, "liblsan.so");
}

/* With any audit module, glibc sizes static thread-local storage before it has seen the libraries.
 * An allocator such as jemalloc needs a little more, and two sanitizers need far more. The room is
 * taken from every thread's stack, so only they get that much. */
static char *tunables_entry(const char *path, char *const *words) {
    static const char room[] = "glibc.rtld.optional_static_tls";
    const char *inherited = getenv("GLIBC_TUNABLES") ?: "";
    bool is_sanitized = has_large_storage(path);
    while (*++words) is_sanitized |= has_large_storage(*words); /* after a wrapper such as gdb */
    if (!is_sanitized && strstr(inherited, room))
        return must_format("GLIBC_TUNABLES=%s", inherited);
    return must_format("GLIBC_TUNABLES=%s%s%s=%d", inherited, *inherited ? ":" : "", room,
                       is_sanitized ? MIB : 4 * KIB);
}

/* With any audit module, the clean-up that Valgrind asks of glibc frees memory that is not from
 * malloc, and Valgrind would blame the program. Later options override this one. */
static char *valgrind_entry(void) {
    return must_format("VALGRIND_OPTS=--run-libc-freeres=no %s", getenv("VALGRIND_OPTS") ?: "");
}

/* Puts a library first in a list, which it replaces. Each passes on to the next allocator. */
static char *preload(char *list, const char *name, const char *loss) {
    if (strstr(list, name)) return list;
    char *library = find_library(name), *longer = list;
    if (library && !strpbrk(library, ": "))
        longer = must_format("%s %s", library, list);
    else
        warnx("%s: %s is missing, or has a colon or space in its path", loss, name);
    if (longer != list) free(list);
    free(library);
    return longer;
}

static char *preload_entry(void) {
    char *list = must_format("%s", getenv("LD_PRELOAD") ?: "");
    if (settings.shared_heap)
        list = preload(list, SHARED_HEAP_LIBRARY, "the heap will not be shared");
    if (settings.check)
        list = preload(list, HEAP_BLOCKS_LIBRARY, "heap blocks will not be checked");
    char *entry = must_format("LD_PRELOAD=%s", list);
    free(list);
    return entry;
}

/* The address sanitizer refuses to start behind any other library. */
static char *sanitizer_entry(void) {
    return must_format("ASAN_OPTIONS=verify_asan_link_order=0:%s", getenv("ASAN_OPTIONS") ?: "");
}

struct redirection redirect_command(const char *path, char *const *words) {
    char *module = settings.redirect ? find_library(REDIRECT_MODULE) : NULL;
    struct redirection redirection =
        module && is_wanted(module, path)
            ? (struct redirection){{audit_entry(module), tunables_entry(path, words),
                                    valgrind_entry()}}
            : (struct redirection){{audit_entry(NULL)}};
    free(module);
    char **end = redirection.entries;
    while (*end) end++;
    if (settings.shared_heap || settings.check) *end++ = preload_entry();
    if (settings.check) *end = sanitizer_entry();
    return redirection;
}
