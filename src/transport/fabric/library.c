/* Loading libfabric takes a fifth of a second, so only jobs that need it do. */
#include "base/error.h"
#include "transport/fabric/fabric.h"

#include <dlfcn.h>

struct libfabric libfabric;

int libfabric_load(void) {
    void *library = dlopen("libfabric.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (library && (libfabric.version = dlsym(library, "fi_version")) &&
        (libfabric.getinfo = dlsym(library, "fi_getinfo")) &&
        (libfabric.dupinfo = dlsym(library, "fi_dupinfo")) &&
        (libfabric.freeinfo = dlsym(library, "fi_freeinfo")) &&
        (libfabric.fabric = dlsym(library, "fi_fabric")) &&
        (libfabric.strerror = dlsym(library, "fi_strerror")))
        return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER,
                     "talking to other hosts needs libfabric, which does not load: %s", dlerror());
}
