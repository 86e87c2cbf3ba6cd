#include "transport/fabric/fabric.h"

#include <fnmatch.h>
#include <string.h>

enum { ON_TCP = NETMOD_ON_SOCKETS | NETMOD_ON_TCP, AT_ONCE = NETMOD_IS_CONNECTIONLESS };

/* The first match counts. libfabric's own order puts psm2 before opx, and psm3 before tcp even
 * where it runs on sockets. Those two and opx serve gets in software, and efa caches no region of
 * ours. */
static const struct provider providers[] = {
    {"@(shm|sm2)", 0, 0, NULL},
    {"cxi", AT_ONCE | NETMOD_GETS_ALONE, 9, "it is Slingshot's own"},
    {"efa", AT_ONCE | PROVIDER_CACHES, 9, "it is the Elastic Fabric Adapter's own"},
    {"opx", AT_ONCE, 9, "it is Omni-Path's own"},
    {"psm2", AT_ONCE | PROVIDER_IS_DEAF, 8, "it runs on Omni-Path, and opx is not offered"},
    /* Its completions tell only that the peer's adapter has the data. */
    {"verbs;ofi_rxm", NETMOD_PUTS_MAY_LAG | NETMOD_GETS_ALONE, 7, "it has RDMA connections"},
    {"psm3", AT_ONCE | PROVIDER_IS_DEAF, 6,
     "it runs on the RDMA adapter, and verbs offers no connections"},
    {"verbs;ofi_rxd", 0, 4,
     "verbs offers only datagrams; its connections need an IP address on the adapter"},
    {"@(tcp|net)", ON_TCP, 3, "no RDMA provider is offered"},
    /* Layers on TCP are slower than its own datagrams, and take far more memory. */
    {"@(@(tcp|net);*|sockets)", ON_TCP, 2, "no RDMA provider is offered"},
    {"udp;*", NETMOD_ON_SOCKETS, 1, "neither RDMA nor TCP is offered"},
    {"*", 0, 5, "it is not known to use sockets"},
};

struct provider provider_of(const struct fi_info *offer) {
    static const struct provider psm3_on_sockets = {"psm3",
                                                    AT_ONCE | PROVIDER_IS_DEAF | NETMOD_ON_SOCKETS,
                                                    1, "neither RDMA nor TCP is offered"};
    const char *name = offer->fabric_attr->prov_name;
    if (!strcmp(name, "psm3") && !host_has_adapter("*")) return psm3_on_sockets;
    const struct provider *provider = providers;
    while (fnmatch(provider->pattern, name, FNM_EXTMATCH)) provider++;
    return *provider;
}
