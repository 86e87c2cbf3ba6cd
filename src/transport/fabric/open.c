#include "base/error.h"
#include "base/settings.h"
#include "transport/fabric/fabric.h"

#include <errno.h>
#include <fcntl.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int open_completions(struct fabric *self) {
    struct fi_cq_attr wanted = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
    if (!(provider_of(self->info).traits & PROVIDER_IS_DEAF) &&
        !fi_cq_open(self->domain, &wanted, &self->completions, NULL)) {
        fi_control(&self->completions->fid, FI_GETWAIT, &self->netmod.wait_descriptor);
        return 0;
    }
    wanted.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(self->domain, &wanted, &self->completions, NULL);
}

static int read_address(struct fabric *self) {
    size_t length = ADDRESS_LIMIT - sizeof(struct network_address);
    struct network_address *own = self->netmod.address = calloc(1, ADDRESS_LIMIT);
    if (!own) return -FI_ENOMEM;
    snprintf(own->provider, sizeof own->provider, "%.20s (protocol %u)",
             self->info->fabric_attr->prov_name, self->info->ep_attr->protocol_version % 100);
    int result = fi_getname(&self->ep->fid, own->name, &length);
    own->length = (uint32_t)length;
    return result;
}

static int open_objects(struct fabric *self) {
    struct fi_av_attr vector = {.type = FI_AV_TABLE};
    int result = libfabric.fabric(self->info->fabric_attr, &self->fabric, NULL);
    if (!result) result = fi_domain(self->fabric, self->info, &self->domain, NULL);
    if (!result) result = fi_av_open(self->domain, &vector, &self->addresses, NULL);
    if (!result) result = open_completions(self);
    if (!result) result = fi_endpoint(self->domain, self->info, &self->ep, NULL);
    if (!result) result = fi_ep_bind(self->ep, &self->addresses->fid, 0);
    if (!result) result = fi_ep_bind(self->ep, &self->completions->fid, FI_SEND | FI_RECV);
    if (!result) result = fi_enable(self->ep);
    return result ?: read_address(self);
}

/* Some providers give a vague error for this, after closing the one or two that they did get. */
static bool descriptors_are_used_up(void) {
    int pairs[2][2], count = 0;
    while (count < 2 && !pipe2(pairs[count], O_CLOEXEC)) count++;
    bool are_used_up = count < 2 && errno == EMFILE;
    while (count--) close(pairs[count][0]), close(pairs[count][1]);
    return are_used_up;
}

void fabric_close(struct netmod *netmod) {
    struct fabric *self = (struct fabric *)netmod;
    void *objects[] = {self->ep, self->completions, self->addresses, self->domain, self->fabric};
    for (size_t i = 0; i < ARRAY_LENGTH(objects); i++)
        if (objects[i]) fi_close(objects[i]);
    libfabric.freeinfo(self->info);
    free(netmod->address);
    free(self);
}

static int open_chosen(struct fabric *self) {
    const struct fi_info *info = self->info;
    size_t longest = info->ep_attr->max_msg_size;
    self->netmod = (struct netmod){&fabric_ops,
                                   provider_capabilities(info),
                                   (int64_t)info->tx_attr->inject_size,
                                   longest < 1024 * MIB ? (int64_t)longest : 1024 * MIB,
                                   (int64_t)info->rx_attr->size,
                                   .wait_descriptor = -1,
                                   .reason = *settings.provider ? "TUTTI_PROVIDER names it"
                                                                : provider_of(info).reason};
    snprintf(self->netmod.description, sizeof self->netmod.description,
             "libfabric's %s provider on %s", info->fabric_attr->prov_name,
             info->domain_attr->name);
    int result = open_objects(self);
    if (!result) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "cannot open %s: %s", self->netmod.description,
                     libfabric.strerror(descriptors_are_used_up() ? FI_EMFILE : -result));
}

int netmod_open_fabric(int64_t packet_bytes, struct netmod **netmod) {
    int error = libfabric_load();
    struct fabric *self = error ? NULL : calloc(1, sizeof *self);
    if (!self) return error ?: error_no_memory("the network");
    error = provider_choose(packet_bytes, &self->info) ?: open_chosen(self);
    if (error)
        fabric_close(&self->netmod);
    else
        *netmod = &self->netmod;
    return error;
}
