#include "transport/netmod.h"

#include "base/settings.h"

#include <dlfcn.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

bool host_has_adapter(const char *pattern) {
    char path[200];
    glob_t found;
    snprintf(path, sizeof path, "/sys/class/infiniband/%s", pattern);
    bool has_one = !glob(path, GLOB_NOSORT, NULL, &found);
    globfree(&found);
    return has_one;
}

/* Some networks' libraries take over signals such as SIGSEGV and SIGINT as they load. */
void *netmod_load_library(const char *name) {
    struct sigaction actions[NSIG];
    bool is_known[NSIG];
    for (int i = 1; i < NSIG; i++) is_known[i] = !sigaction(i, NULL, &actions[i]);
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    for (int i = 1; i < NSIG; i++)
        if (is_known[i]) sigaction(i, &actions[i], NULL);
    return library;
}

/* Weak, so that the tests can link the library with a network of their own. */
__attribute__((weak)) int netmod_open(int64_t packet_bytes, struct netmod **netmod) {
    if (!strcmp(settings.provider, "ucx")) return netmod_open_ucx(packet_bytes, netmod);
    if (!*settings.provider && host_has_adapter("mlx*") && !netmod_open_ucx(packet_bytes, netmod))
        return 0;
    return netmod_open_fabric(packet_bytes, netmod);
}

bool netmod_is_fallback(const struct netmod *netmod) {
    return netmod->capabilities & NETMOD_ON_SOCKETS && !*settings.provider &&
           !*settings.interface && host_has_adapter("*");
}
