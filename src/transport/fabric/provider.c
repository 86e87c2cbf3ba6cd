#include "base/error.h"
#include "base/interface.h"
#include "base/settings.h"
#include "transport/fabric/fabric.h"

#include <fnmatch.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <string.h>

enum { API_VERSION = FI_VERSION(1, 11) };

/* Packets are numbered, so no ordering is asked for. */
static int ask_for_offers(int64_t packet_bytes, uint64_t further_capabilities,
                          struct fi_info **offers) {
    struct fi_info *hints = libfabric.dupinfo(NULL);
    if (!hints) return -FI_ENOMEM;
    hints->caps = FI_MSG | FI_TAGGED | further_capabilities;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->ep_attr->max_msg_size = (size_t)packet_bytes;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    int result = *settings.provider && !(hints->fabric_attr->prov_name = strdup(settings.provider))
                     ? -FI_ENOMEM
                     : libfabric.getinfo(API_VERSION, NULL, NULL, 0, hints, offers);
    libfabric.freeinfo(hints);
    return result;
}

/* Interfaces that seldom lead to other hosts come last. Next, TCP's own datagrams are faster than
 * those layered on it, and take far less memory. IPv6 comes after IPv4. */
static int merit_of(const struct fi_info *offer) {
    const char *name = offer->domain_attr->name;
    if (!fnmatch("@(shm|sm2)", offer->fabric_attr->prov_name, FNM_EXTMATCH)) return 0;
    if (*settings.interface && fnmatch(settings.interface, name, 0)) return 0;
    int reach = interface_reach(name);
    bool is_slow =
        !fnmatch("@(@(tcp|net|udp);*|sockets)", offer->fabric_attr->prov_name, FNM_EXTMATCH);
    return 4 * reach + 2 * !is_slow + (offer->addr_format != FI_SOCKADDR_IN6);
}

/* libfabric lists the fastest providers and interfaces first. */
static const struct fi_info *best_of(const struct fi_info *offers) {
    const struct fi_info *best = NULL;
    for (const struct fi_info *offer = offers; offer; offer = offer->next)
        if (merit_of(offer) > (best ? merit_of(best) : 0)) best = offer;
    return best;
}

static int refuse_interface(const struct fi_info *offers) {
    char names[300] = " ";
    for (const struct fi_info *offer = offers; offer; offer = offer->next) {
        char word[80];
        snprintf(word, sizeof word, " %s ", offer->domain_attr->name);
        size_t used = strlen(names);
        if (!strstr(names, word)) snprintf(names + used, sizeof names - used, "%s", word + 1);
    }
    names[strlen(names) - 1] = '\0';
    return error_new(MPI_ERR_OTHER, "no network fits TUTTI_INTERFACE=%.100s; libfabric offers:%s",
                     settings.interface, names);
}

int provider_choose(int64_t packet_bytes, struct fi_info **chosen) {
    struct fi_info *offers;
    int result = ask_for_offers(packet_bytes, FI_RMA, &offers);
    if (result == -FI_ENODATA) result = ask_for_offers(packet_bytes, 0, &offers);
    if (result)
        return error_new(MPI_ERR_OTHER,
                         "libfabric has no provider of reliable datagrams (%s); TUTTI_PROVIDER is "
                         "\"%.100s\", FI_PROVIDER may exclude some, and `fi_info -l` lists them",
                         libfabric.strerror(-result), settings.provider);
    const struct fi_info *best = best_of(offers);
    int error = best ? MPI_SUCCESS : refuse_interface(offers);
    if (best && !(*chosen = libfabric.dupinfo(best))) error = error_no_memory("the network");
    libfabric.freeinfo(offers);
    return error;
}

static bool confirms_delivery(const struct fi_info *chosen) {
    struct fi_info *hints = libfabric.dupinfo(chosen), *offers = NULL;
    if (!hints) return false;
    hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
    bool does = !libfabric.getinfo(API_VERSION, NULL, NULL, 0, hints, &offers);
    libfabric.freeinfo(offers);
    libfabric.freeinfo(hints);
    return does;
}

unsigned provider_capabilities(const struct fi_info *chosen) {
    bool has_rma = chosen->caps & FI_RMA;
    bool uses_tcp =
        !fnmatch("@(tcp|net|sockets)?(;*)", chosen->fabric_attr->prov_name, FNM_EXTMATCH);
    return (has_rma ? NETMOD_GETS : 0) | (has_rma && confirms_delivery(chosen) ? NETMOD_PUTS : 0) |
           (chosen->domain_attr->mr_mode & FI_MR_LOCAL ? NETMOD_REGISTERS_ALL : 0) |
           (uses_tcp ? NETMOD_ON_TCP : 0);
}
