/* Loading libfabric takes a fifth of a second, so only jobs that need it do. */
#include "base/error.h"
#include "transport/fabric/fabric.h"

#include <dlfcn.h>
#include <signal.h>

struct libfabric libfabric;

/* Some providers' libraries take over signals such as SIGSEGV and SIGINT as they load. */
static void *load_keeping_signals(const char *name) {
    struct sigaction actions[NSIG];
    bool is_known[NSIG];
    for (int i = 1; i < NSIG; i++) is_known[i] = !sigaction(i, NULL, &actions[i]);
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    for (int i = 1; i < NSIG; i++)
        if (is_known[i]) sigaction(i, &actions[i], NULL);
    return library;
}

int libfabric_load(void) {
    void *library = load_keeping_signals("libfabric.so.1");
    if (library && (libfabric.getinfo = dlsym(library, "fi_getinfo")) &&
        (libfabric.dupinfo = dlsym(library, "fi_dupinfo")) &&
        (libfabric.freeinfo = dlsym(library, "fi_freeinfo")) &&
        (libfabric.fabric = dlsym(library, "fi_fabric")) &&
        (libfabric.strerror = dlsym(library, "fi_strerror")))
        return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER,
                     "talking to other hosts needs libfabric, which does not load: %s", dlerror());
}
