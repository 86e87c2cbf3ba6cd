#include "transport/netmod.h"

#include "base/settings.h"

#include <glob.h>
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
