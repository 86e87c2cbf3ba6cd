/* Opening a network, and naming processes and memory to its netmod. */
#include "base/error.h"
#include "base/signals.h"
#include "transport/network/packet.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

int network_error(const struct network *network, const char *what, int rank, const char *cause) {
    return error_new(MPI_ERR_OTHER,
                     "%s rank %d%s on host %.60s from host %.60s, with %s: %s (TUTTI_INTERFACE and "
                     "TUTTI_PROVIDER choose the network)",
                     what, (int)process_identity(rank).rank,
                     dynamic_process_of(rank) ? " of another job" : "",
                     process_address(rank)->host_name, network->netmod->address->host_name,
                     network->netmod->description, cause);
}

int link_error(const char *what, const struct link *link, const char *cause) {
    return network_error(link->connection->network, what, link->rank, cause);
}

static int open_netmod(struct network *network, const char *host_name) {
    struct saved_signals signals;
    signals_save_and_block(&signals);
    int error = netmod_open(sizeof(struct frame) + NETWORK_CHUNK_BYTES, &network->netmod);
    signals_restore(&signals);
    if (error) return error;
    struct network_address *own = network->netmod->address;
    memcpy(own->host_name, host_name, sizeof own->host_name);
    own->is_in_world = job.is_in_world;
    if (job.rank == 0 && netmod_is_fallback(network->netmod))
        dprintf(STDERR_FILENO,
                "tutti: host %s has an RDMA adapter, but the job uses %s, since %s; set "
                "TUTTI_PROVIDER to hide this line\n",
                host_name, network->netmod->description, network->netmod->reason);
    network->source = (struct doorbell_source){.descriptor = network->netmod->wait_descriptor,
                                               queue_prepare_sleep};
    return address_store(node_memory, node_memory_file, job.rank, own, address_size(own))
               ?: doorbell_watch(&network->source);
}

static void release(struct network *network) {
    doorbell_stop_watching(&network->source);
    packet_close_pool(network);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        if (network->endpoints[lane]) network->endpoints[lane]->port->endpoint = NULL;
        free(network->endpoints[lane]);
    }
    free(network);
}

int network_open(struct network **opened) {
    size_t process_count = (size_t)job.size + DYNAMIC_PROCESS_LIMIT;
    struct network *network = calloc(1, sizeof *network + process_count * sizeof(uint64_t));
    if (!network) return error_no_memory("the network");
    list_init(&network->backlog);
    list_init(&network->unused_packets);
    if (getrandom(&network->next_tag, sizeof network->next_tag, 0) < 0)
        network->next_tag = node_memory->secret[0];
    char context[100] = "host ", *host_name = context + strlen(context);
    gethostname(host_name, sizeof network->netmod->address->host_name - 1);
    int error = open_netmod(network, host_name);
    if (error) error_add_context(error, context), release(network);
    if (!error) *opened = network;
    return error;
}

int network_add_port(struct network *network, struct port *port) {
    struct endpoint *endpoint = aligned_alloc(_Alignof(struct endpoint), sizeof *endpoint);
    if (!endpoint) return error_no_memory("the network");
    memset(endpoint, 0, offsetof(struct endpoint, in.spare_chunk));
    endpoint->out.polled = false;
    endpoint->port = port;
    endpoint->network = network;
    list_init(&endpoint->connections);
    list_init(&endpoint->dynamic_connections);
    list_init(&endpoint->refused);
    list_init(&endpoint->arrivals);
    list_init(&endpoint->finished_zcopies);
    network->endpoints[port->lane] = port->endpoint = endpoint;
    return MPI_SUCCESS;
}

void network_close(struct port *port) {
    keepalive_drop();
    release(port->endpoint->network);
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

static int look_up(int rank, const struct network_address **address) {
    int error = process_address(rank)->length ? MPI_SUCCESS : job_fetch_address(rank);
    *address = process_address(rank);
    return error;
}

int network_look_up(struct port *port, int rank, const struct network_address **address) {
    network_lock(port->endpoint->network);
    int error = look_up(rank, address);
    network_unlock(port->endpoint->network);
    return error;
}

int network_destination_of(struct port *port, int rank, uint64_t *destination) {
    struct network *network = port->endpoint->network;
    const struct network_address *address;
    *destination = network->destinations[rank] - 1;
    int error = *destination == DESTINATION_UNKNOWN ? look_up(rank, &address) : MPI_SUCCESS;
    if (error || *destination != DESTINATION_UNKNOWN || !address->length) return error;
    if ((error = network_check_address(port, address)))
        return network_error(network, "cannot reach", rank, error_message(error));
    if (network->netmod->ops->add_address(network->netmod, address, destination))
        return network_error(network, "cannot reach", rank,
                             "its address is of another kind of network");
    network->destinations[rank] = *destination + 1;
    return MPI_SUCCESS;
}

void network_forget_address(struct port *port, process_t process) {
    if (!port->endpoint) return;
    struct network *network = port->endpoint->network;
    network_lock(network);
    uint64_t *known = &network->destinations[process];
    if (*known) network->netmod->ops->remove_address(network->netmod, *known - 1);
    *known = 0;
    network_unlock(network);
}

int network_register(struct network *network, void *start, int64_t bytes, unsigned uses,
                     void **region) {
    *region = NULL;
    if (!network_can(network, NETMOD_REGISTERS_ALL)) return 0;
    return network->netmod->ops->add_region(network->netmod, start, bytes, uses, region,
                                            &(struct remote_key){0});
}

void network_deregister(struct network *network, void *region) {
    if (region) network->netmod->ops->remove_region(network->netmod, region);
}
