/* The pool of packets. It grows in slabs, each registered once. */
#include "transport/network/packet.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>

enum { SLAB_PACKETS = 16 };

_Static_assert(offsetof(struct packet, chunk) ==
                   offsetof(struct packet, frame) + sizeof(struct frame),
               "a frame and its chunk are one message");

struct slab {
    struct slab *next;
    void *region;
    struct packet packets[SLAB_PACKETS];
};

static COLD void add_slab(struct network *network) {
    struct slab *slab = aligned_alloc(_Alignof(struct slab), sizeof *slab);
    unsigned uses = 1 << NETMOD_SEND | 1 << NETMOD_RECEIVE |
                    network_can(network, NETMOD_PUTS_MAY_LAG) << NETMOD_GET;
    int result =
        slab ? network_register(network, slab, sizeof *slab, uses, &slab->region) : -ENOMEM;
    if (result)
        job_fail(error_new(MPI_ERR_NO_MEM, "cannot get network buffers (see `ulimit -l`): %s",
                           network->netmod->ops->explain(result)));
    slab->next = network->slabs;
    network->slabs = slab;
    for (int i = 0; i < SLAB_PACKETS; i++) {
        slab->packets[i].region = slab->region;
        packet_give_back(network, &slab->packets[i]);
    }
}

/* The last one given back is the likeliest to be in the cache. */
struct packet *packet_take(struct network *network) {
    if (list_is_empty(&network->unused_packets)) add_slab(network);
    struct list *last = network->unused_packets.previous;
    list_remove(last);
    return CONTAINER_OF(last, struct packet, operation.link);
}

void packet_give_back(struct network *network, struct packet *packet) {
    list_append(&network->unused_packets, &packet->operation.link);
}

void packet_close_pool(struct network *network) {
    if (!network->netmod) return;
    network->netmod->ops->stop(network->netmod);
    for (struct slab *slab; (slab = network->slabs); free(slab)) {
        network->slabs = slab->next;
        network_deregister(network, slab->region);
    }
    network->netmod->ops->close(network->netmod);
}
