/* The pool of packets. Each size grows in slabs, which are registered once. */
#include "transport/network/packet.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>

enum { SLAB_BYTES = 256 * KIB };

static const int64_t chunk_sizes[PACKET_SIZES] = {256, 2 * KIB, CHUNK_BYTES, NETWORK_CHUNK_BYTES};

_Static_assert(offsetof(struct packet, chunk) ==
                   offsetof(struct packet, frame) + sizeof(struct frame),
               "a frame and its chunk are one message");

struct slab {
    _Alignas(CACHE_LINE) struct slab *next;
    void *region;
};

static int size_class_for(int64_t chunk_bytes) {
    int size_class = 0;
    while (chunk_sizes[size_class] < chunk_bytes) size_class++;
    return size_class;
}

static int64_t size_of_class(int size_class) {
    return (int64_t)sizeof(struct packet) + chunk_sizes[size_class];
}

int64_t packet_size(const struct packet *packet) { return size_of_class(packet->size_class); }

static COLD void add_slab(struct network *network, int size_class) {
    int64_t size = size_of_class(size_class), count = divide_up(SLAB_BYTES, size);
    int64_t bytes = (int64_t)sizeof(struct slab) + count * size;
    struct slab *slab = aligned_alloc(CACHE_LINE, (size_t)bytes);
    unsigned uses =
        1 << NETMOD_SEND | 1 << NETMOD_RECEIVE | network_can(network, NETMOD_GETS) << NETMOD_GET;
    int result = slab ? network_register(network, (struct netmod_memory){slab, bytes, 0}, uses,
                                         &slab->region)
                      : -ENOMEM;
    if (result)
        job_fail(error_new(MPI_ERR_NO_MEM, "cannot get network buffers (see `ulimit -l`): %s",
                           network->netmod->ops->explain(result)));
    slab->next = network->slabs;
    network->slabs = slab;
    for (int64_t i = 0; i < count; i++) {
        struct packet *packet = address_add(slab + 1, i * size);
        packet->region = slab->region;
        packet->size_class = size_class;
        packet_give_back(network, packet);
    }
}

/* The last one given back is the likeliest to be in the cache. */
struct packet *packet_take(struct network *network, int64_t chunk_bytes) {
    int size_class = size_class_for(chunk_bytes);
    if (list_is_empty(&network->unused_packets[size_class])) add_slab(network, size_class);
    struct list *last = network->unused_packets[size_class].previous;
    list_remove(last);
    return CONTAINER_OF(last, struct packet, operation.link);
}

void packet_give_back(struct network *network, struct packet *packet) {
    list_append(&network->unused_packets[packet->size_class], &packet->operation.link);
}

struct packet *packet_shrink(struct network *network, struct packet *packet) {
    int64_t chunk_bytes = packet->length - (int64_t)sizeof packet->frame;
    if (size_class_for(chunk_bytes) == packet->size_class) return packet;
    struct packet *smaller = packet_take(network, chunk_bytes);
    smaller->length = packet->length;
    smaller->frame = packet->frame;
    memcpy(smaller->chunk, packet->chunk, (size_t)chunk_bytes);
    packet_give_back(network, packet);
    return smaller;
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
