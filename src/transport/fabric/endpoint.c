#include "transport/fabric/endpoint.h"

#include "base/error.h"
#include "transport/fabric/packet.h"

#include <errno.h>
#include <fcntl.h>
#include <rdma/fi_cm.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

struct endpoint endpoint;

static char description[200];
static uint64_t next_number;
static fi_addr_t *entered; /* by rank: its place in the address vector plus one, or 0 */

const char *fabric_description(void) { return description; }

int fabric_error(const char *what, int rank, const char *cause) {
    return error_new(MPI_ERR_OTHER,
                     "%s rank %d%s on host %.60s from host %.60s, with %s: %s (TUTTI_INTERFACE and "
                     "TUTTI_PROVIDER choose the network)",
                     what, (int)process_identity(rank).rank,
                     guest_of(rank) ? " of another job" : "", process_address(rank)->host_name,
                     process_address(job.rank)->host_name, description, cause);
}

static int open_completions(void) {
    struct fi_cq_attr wanted = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
    if (!fi_cq_open(endpoint.domain, &wanted, &endpoint.completions, NULL)) {
        fi_control(&endpoint.completions->fid, FI_GETWAIT, &endpoint.wait_descriptor);
        return 0;
    }
    wanted.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(endpoint.domain, &wanted, &endpoint.completions, NULL);
}

/* Returns 0 or a libfabric error. */
static int open_objects(struct network_address *own) {
    struct fi_info *info = endpoint.info;
    struct fi_av_attr vector = {.type = FI_AV_TABLE};
    size_t length = sizeof own->name;
    int result = libfabric.fabric(info->fabric_attr, &endpoint.fabric, NULL);
    if (!result) result = fi_domain(endpoint.fabric, info, &endpoint.domain, NULL);
    if (!result) result = fi_av_open(endpoint.domain, &vector, &endpoint.addresses, NULL);
    if (!result) result = open_completions();
    if (!result) result = fi_endpoint(endpoint.domain, info, &endpoint.ep, NULL);
    if (!result) result = fi_ep_bind(endpoint.ep, &endpoint.addresses->fid, 0);
    if (!result) result = fi_ep_bind(endpoint.ep, &endpoint.completions->fid, FI_SEND | FI_RECV);
    if (!result) result = fi_enable(endpoint.ep);
    if (!result) result = fi_getname(&endpoint.ep->fid, own->name, &length);
    if (!result) __atomic_store_n(&own->length, (uint8_t)length, __ATOMIC_RELEASE);
    return result;
}

/* Some providers give a vague error for this, after closing the one or two that they did get. */
static bool descriptors_are_used_up(void) {
    int pairs[2][2], count = 0;
    while (count < 2 && !pipe2(pairs[count], O_CLOEXEC)) count++;
    bool are_used_up = count < 2 && errno == EMFILE;
    while (count--) close(pairs[count][0]), close(pairs[count][1]);
    return are_used_up;
}

static int open_endpoint(struct network_address *own) {
    int error = libfabric_load();
    if (!error) error = provider_choose(&endpoint.info);
    if (error) return error;
    snprintf(description, sizeof description, "libfabric's %s provider on %s",
             endpoint.info->fabric_attr->prov_name, endpoint.info->domain_attr->name);
    snprintf(own->provider, sizeof own->provider, "%.20s (protocol %u)",
             endpoint.info->fabric_attr->prov_name, endpoint.info->ep_attr->protocol_version % 100);
    if (!(entered = calloc((size_t)job.size, sizeof *entered)))
        return error_no_memory("the table of addresses");
    if (getrandom(&next_number, sizeof next_number, 0) < 0) next_number = node_memory->secret[0];
    endpoint.wait_descriptor = -1;
    endpoint.confirms_delivery = provider_confirms_delivery(endpoint.info);
    int result = open_objects(own);
    if (result && descriptors_are_used_up()) result = -FI_EMFILE;
    if (result)
        return error_new(MPI_ERR_OTHER, "cannot open %s: %s", description,
                         libfabric.strerror(-result));
    return doorbell_watch(endpoint.wait_descriptor, queue_prepare_sleep);
}

int fabric_open(void) {
    struct network_address *own = &node_memory_addresses(node_memory)[job.rank];
    gethostname(own->host_name, sizeof own->host_name - 1);
    own->is_in_world = job.is_in_world;
    int error = open_endpoint(own);
    if (!error) return error;
    char context[100];
    snprintf(context, sizeof context, "host %s", own->host_name);
    error_add_context(error, context);
    return error;
}

void fabric_close(void) {
    lifeline_drop();
    doorbell_stop_watching();
    fi_close(&endpoint.ep->fid);
    packet_free_pool();
    fi_close(&endpoint.completions->fid);
    fi_close(&endpoint.addresses->fid);
    fi_close(&endpoint.domain->fid);
    fi_close(&endpoint.fabric->fid);
    libfabric.freeinfo(endpoint.info);
    free(entered);
    endpoint.ep = NULL;
    wire_close_ports();
}

/* Different providers may well connect, and then lose messages. */
static int refuse_provider(int rank, const struct network_address *theirs,
                           const struct network_address *own) {
    char cause[160];
    snprintf(cause, sizeof cause, "it uses %.39s and we use %s; do both load the same libfabric?",
             theirs->provider, own->provider);
    return fabric_error("cannot reach", rank, cause);
}

int endpoint_address_of(int rank, fi_addr_t *address) {
    uint64_t *place = guest_of(rank) ? &guest_of(rank)->network_place : &entered[rank];
    if (!*place) {
        const struct network_address *known;
        int error = job_address_of(rank, &known);
        if (error) return error;
        *address = FI_ADDR_NOTAVAIL;
        if (!known) return MPI_SUCCESS;
        const struct network_address *own = &node_memory_addresses(node_memory)[job.rank];
        if (memcmp(known->provider, own->provider, sizeof own->provider) != 0)
            return refuse_provider(rank, known, own);
        if (known->length != own->length ||
            fi_av_insert(endpoint.addresses, known->name, 1, address, 0, NULL) != 1)
            return fabric_error("cannot reach", rank, "its address is of another kind of network");
        *place = *address + 1;
    }
    *address = *place - 1;
    return MPI_SUCCESS;
}

int fabric_address_of(int rank, const struct network_address **address) {
    endpoint_lock();
    int error = job_address_of(rank, address);
    endpoint_unlock();
    return error;
}

uint64_t endpoint_draw_numbers(uint64_t count) { return (next_number += count) - count; }

int endpoint_register(void *start, int64_t bytes, uint64_t access, struct fid_mr **region) {
    *region = NULL;
    if (!(access & (FI_REMOTE_READ | FI_REMOTE_WRITE)) && !endpoint_has_mode(FI_MR_LOCAL)) return 0;
    size_t key_bytes = endpoint.info->domain_attr->mr_key_size;
    uint64_t key = endpoint_draw_numbers(1);
    if (key_bytes && key_bytes < sizeof key) key %= (uint64_t)1 << 8 * key_bytes;
    struct fid_mr *made;
    int result = fi_mr_reg(endpoint.domain, start, (size_t)bytes, access, 0, key, 0, &made, NULL);
    if (result) return result;
    if (endpoint_has_mode(FI_MR_ENDPOINT)) {
        result = fi_mr_bind(made, &endpoint.ep->fid, 0);
        if (!result) result = fi_mr_enable(made);
    }
    if (result)
        fi_close(&made->fid);
    else
        *region = made;
    return result;
}
