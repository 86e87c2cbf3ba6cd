/* Registering memory with a netmod. The providers that need this cache it themselves, and know when
 * the program has unmapped a buffer. */
#include "transport/network/packet.h"

#include <errno.h>
#include <sys/resource.h>

/* Past this, or half of `ulimit -l`, sends do without a loan. That leaves regions and pinned memory
 * for the packets that they then need. */
enum { MOST_LOANS = 4096 };

static _Atomic int64_t lent_bytes; /* on all networks */

static int add_region(struct network *network, struct netmod_memory memory, unsigned uses,
                      struct exposure *exposure) {
    int result = network->netmod->ops->add_region(network->netmod, memory, uses, &exposure->region,
                                                  &exposure->key);
    if (result) *exposure = (struct exposure){0};
    network->region_count += !result;
    return result;
}

int network_register(struct network *network, struct netmod_memory memory, unsigned uses,
                     void **region) {
    *region = NULL;
    if (!network_can(network, NETMOD_REGISTERS_ALL) && !memory.gpu) return 0;
    struct exposure exposure;
    int result = add_region(network, memory, uses, &exposure);
    *region = exposure.region;
    return result;
}

void network_deregister(struct network *network, void *region) {
    if (!region) return;
    network->netmod->ops->remove_region(network->netmod, region);
    network->region_count--;
}

static bool may_pin(int64_t bytes) {
    static _Atomic rlim_t allowance;
    struct rlimit limit;
    if (!allowance && !getrlimit(RLIMIT_MEMLOCK, &limit)) allowance = limit.rlim_cur / 2;
    return !lent_bytes || (rlim_t)(lent_bytes + bytes) <= allowance;
}

bool zcopy_lend(struct link *link, struct netmod_memory memory, struct exposure *loan) {
    struct network *network = link->connection->network;
    *loan = (struct exposure){0};
    bool pins = !memory.gpu && (network_can(network, NETMOD_GETS_ALONE) ||
                                network_can(network, NETMOD_REGISTERS_ALL));
    if (!zcopy_is_allowed() || (pins && !may_pin(memory.bytes))) return false;
    network_lock(network);
    int result = network->region_count >= MOST_LOANS ? -ENOMEM
                 : network_can(network, NETMOD_GETS_ALONE)
                     ? add_region(network, memory, NETMOD_FOR_GETS, loan)
                     : network_register(network, memory, 1 << NETMOD_SEND_TAGGED, &loan->region);
    network_unlock(network);
    if (pins && loan->region) lent_bytes += loan->lent_bytes = memory.bytes;
    return !result;
}

struct exposure zcopy_expose(struct port *port, void *start, int64_t bytes) {
    struct exposure exposure = {0};
    struct network *network = port->endpoint ? port->endpoint->network : NULL;
    if (!network || !network_can(network, NETMOD_GETS) || !bytes || !zcopy_is_allowed())
        return exposure;
    network_lock(network);
    add_region(network, (struct netmod_memory){start, bytes, 0}, NETMOD_FOR_GETS | NETMOD_FOR_PUTS,
               &exposure);
    network_unlock(network);
    return exposure;
}

void zcopy_conceal(struct port *port, const struct exposure *exposure) {
    if (!exposure->region || !port->endpoint) return;
    lent_bytes -= exposure->lent_bytes;
    network_lock(port->endpoint->network);
    network_deregister(port->endpoint->network, exposure->region);
    network_unlock(port->endpoint->network);
}
