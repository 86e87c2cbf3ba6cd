/* Opening and closing a process's networks. */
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
                     process_address(rank)->host_name, process_address(job.rank)->host_name,
                     network->netmod->description, cause);
}

int link_error(const char *what, const struct link *link, const char *cause) {
    return network_error(link->connection->network, what, link->rank, cause);
}

static void release(struct network *network) {
    doorbell_stop_watching(&network->source);
    packet_close_pool(network);
    network_drop_destinations(network);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        if (network->endpoints[lane]) network->endpoints[lane]->port->endpoint = NULL;
        free(network->endpoints[lane]);
    }
    free(network);
}

static int open_one(struct network **opened) {
    struct network *network = calloc(1, sizeof *network);
    if (!network) return error_no_memory("the network");
    list_init(&network->backlog);
    list_init(&network->destinations);
    for (int i = 0; i < PACKET_SIZES; i++) list_init(&network->unused_packets[i]);
    if (getrandom(&network->next_tag, sizeof network->next_tag, 0) < 0)
        network->next_tag = node_memory->secret[0];
    struct saved_signals signals;
    signals_save_and_block(&signals);
    int error = netmod_open(sizeof(struct frame) + NETWORK_CHUNK_BYTES, &network->netmod);
    signals_restore(&signals);
    if (error) release(network);
    if (!error) *opened = network;
    return error;
}

/* Further ones only make threads faster, so a process does without those that it cannot have. */
static int open_further(struct network *networks[], int wanted) {
    size_t longest = networks[0]->netmod->address->length;
    int count = 1;
    for (; count < wanted && !open_one(&networks[count]); count++) {
        longest = (size_t)max64((int64_t)longest, networks[count]->netmod->address->length);
        if (sizeof(struct network_address) + (count + 1) * longest <= ADDRESS_LIMIT) continue;
        release(networks[count]);
        break;
    }
    return count;
}

static int store_address(struct network *networks[], int count, const char *host_name) {
    int64_t longest = 0;
    for (int i = 0; i < count; i++) longest = max64(longest, networks[i]->netmod->address->length);
    struct network_address *own = calloc(1, sizeof *own + (size_t)(count * longest));
    if (!own) return error_no_memory("the network");
    *own = *networks[0]->netmod->address;
    memcpy(own->host_name, host_name, sizeof own->host_name);
    own->is_in_world = job.is_in_world;
    own->further_names = (uint8_t)(count - 1);
    own->length = (uint32_t)(count * longest);
    for (int i = 0; i < count; i++) {
        const struct network_address *part = networks[i]->netmod->address;
        memcpy(own->name + i * longest, part->name, part->length);
    }
    int error = address_store(node_memory, node_memory_file, job.rank, own, address_size(own));
    free(own);
    return error;
}

static int watch(struct network *network) {
    network->source = (struct doorbell_source){.descriptor = network->netmod->wait_descriptor,
                                               queue_prepare_sleep};
    return doorbell_watch(&network->source);
}

static void mention_fallback(const struct netmod *netmod, const char *host_name) {
    if (job.rank == 0 && netmod_is_fallback(netmod))
        dprintf(STDERR_FILENO,
                "tutti: host %s has an RDMA adapter, but the job uses %s, since %s; set "
                "TUTTI_PROVIDER to hide this line\n",
                host_name, netmod->description, netmod->reason);
}

int network_open(int wanted, struct network *by_lane[LANE_COUNT]) {
    char context[100] = "host ", *host_name = context + strlen(context);
    gethostname(host_name, sizeof(struct network_address){0}.host_name - 1);
    int error = open_one(by_lane), count = error ? 0 : open_further(by_lane, wanted);
    if (!error) error = store_address(by_lane, count, host_name);
    for (int i = 0; !error && i < count; i++) error = watch(by_lane[i]);
    if (error) {
        while (count) release(by_lane[--count]);
        error_add_context(error, context);
        return error;
    }
    mention_fallback(by_lane[0]->netmod, host_name);
    for (int i = 0; i < count; i++) by_lane[i]->next = by_lane[(i + 1) % count];
    for (int lane = count; lane < LANE_COUNT; lane++) by_lane[lane] = by_lane[lane % count];
    return MPI_SUCCESS;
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
    struct network *first = port->endpoint->network;
    for (struct network *other; (other = first->next) != first; release(other))
        first->next = other->next;
    release(first);
}

bool link_network_can(const struct link *link, enum netmod_capability capability) {
    return link->connection && network_can(link->connection->network, capability);
}
