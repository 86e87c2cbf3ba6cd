/* Naming processes to a netmod. A process with several networks has a name for each, and its lanes
 * take them in turn. */
#include "base/error.h"
#include "transport/network/packet.h"

#include <stdlib.h>

struct destination {
    struct list link;
    struct hash_node node;
    uint64_t number; /* the netmod's */
};

static uint64_t key_of(process_t process, int name_index) {
    return (uint64_t)process * LANE_COUNT + (uint64_t)name_index;
}

static struct destination *find(const struct network *network, uint64_t key) {
    struct hash_node *node = hash_find(&network->destination_index, key);
    return node ? CONTAINER_OF(node, struct destination, node) : NULL;
}

static void drop(struct network *network, struct destination *destination) {
    hash_remove(&network->destination_index, &destination->node);
    list_remove(&destination->link);
    free(destination);
}

/* Different providers may well connect, and then lose messages. */
int network_check_address(struct port *port, const struct network_address *address) {
    if (!port->endpoint) return error_new(MPI_ERR_OTHER, "the network has failed to open");
    const char *theirs = (const char *)address + offsetof(struct network_address, provider);
    const char *own = port->endpoint->network->netmod->address->provider;
    if (!strcmp(theirs, own)) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "it uses %s and we use %s; do both load the same libfabric?",
                     theirs, own);
}

/* A launcher takes one question at a time, whichever network it is for. */
int network_look_up(int rank, const struct network_address **address) {
    static struct lock asking;
    int error = MPI_SUCCESS;
    if (!process_address(rank)->length) {
        lock_acquire(&asking);
        error = job_fetch_address(rank);
        lock_release(&asking);
    }
    *address = process_address(rank);
    return error;
}

static int add(struct port *port, int rank, int name_index, struct destination **added) {
    struct network *network = port->endpoint->network;
    const struct network_address *address = process_address(rank);
    int error = network_check_address(port, address);
    if (error) return network_error(network, "cannot reach", rank, error_message(error));
    struct destination *destination = malloc(sizeof *destination);
    if (!destination) return error_no_memory("a connection to another host");
    size_t length = address_name_length(address);
    if (network->netmod->ops->add_address(network->netmod, address->name + name_index * length,
                                          length, &destination->number)) {
        free(destination);
        return network_error(network, "cannot reach", rank,
                             "its address is of another kind of network");
    }
    destination->node.key = key_of(rank, name_index);
    hash_insert(&network->destination_index, &destination->node);
    list_append(&network->destinations, &destination->link);
    *added = destination;
    return MPI_SUCCESS;
}

int network_destination_of(struct port *port, int rank, uint64_t *destination) {
    const struct network_address *address;
    *destination = DESTINATION_UNKNOWN;
    int error = network_look_up(rank, &address);
    if (error || !address->length) return error;
    int name_index = port->lane % (address->further_names + 1);
    struct destination *known = find(port->endpoint->network, key_of(rank, name_index));
    if (!known) error = add(port, rank, name_index, &known);
    if (known) *destination = known->number;
    return error;
}

static void forget(struct network *network, process_t process) {
    network_lock(network);
    for (int name_index = 0; name_index < LANE_COUNT; name_index++) {
        struct destination *known = find(network, key_of(process, name_index));
        if (!known) continue;
        network->netmod->ops->remove_address(network->netmod, known->number);
        drop(network, known);
    }
    network_unlock(network);
}

void network_forget_address(struct port *port, process_t process) {
    if (!port->endpoint) return;
    struct network *network = port->endpoint->network;
    do forget(network, process);
    while ((network = network->next) != port->endpoint->network);
}

void network_drop_destinations(struct network *network) {
    LIST_FOR_EACH (link, &network->destinations)
        drop(network, CONTAINER_OF(link, struct destination, link));
}
