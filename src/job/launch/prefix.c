#include "job/launch/prefix.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The library is in the prefix's lib, or in a folder below that. */
bool prefix_find_mpiexec(char path[PATH_MAX]) {
    Dl_info library;
    char folder[PATH_MAX];
    if (!dladdr(prefix_find_mpiexec, &library) || !realpath(library.dli_fname, folder))
        return false;
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (snprintf(path, PATH_MAX, "%s/bin/tutti", folder) < PATH_MAX && !access(path, X_OK) &&
            snprintf(path, PATH_MAX, "%s/bin/mpiexec", folder) < PATH_MAX)
            return true;
    }
    return false;
}
