#include "base/error.h"
#include "base/interface.h"
#include "base/settings.h"
#include "device/driver.h"
#include "transport/fabric/fabric.h"

#include <rdma/fi_errno.h>
#include <stdio.h>
#include <string.h>

/* With an interface older than 1.18, EFA leaves RDMA off on its older devices. */
static int ask(const struct fi_info *hints, struct fi_info **offers) {
    uint32_t version =
        (uint32_t)min64(max64(libfabric.version(), FI_VERSION(1, 11)), FI_VERSION(1, 18));
    return libfabric.getinfo(version, NULL, NULL, 0, hints, offers);
}

/* Packets are numbered, so no ordering is asked for. Nor is a size, which opx would make its limit.
 */
static int ask_for_offers(uint64_t further_capabilities, struct fi_info **offers) {
    struct fi_info *hints = libfabric.dupinfo(NULL);
    if (!hints) return -FI_ENOMEM;
    hints->caps = FI_MSG | FI_TAGGED | further_capabilities;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    int result = *settings.provider && !(hints->fabric_attr->prov_name = strdup(settings.provider))
                     ? -FI_ENOMEM
                     : ask(hints, offers);
    libfabric.freeinfo(hints);
    return result;
}

/* Interfaces that seldom lead to other hosts come last, and IPv6 after IPv4. */
static int merit_of(const struct fi_info *offer, int64_t packet_bytes,
                    const struct ifaddrs *interfaces) {
    int merit = provider_of(offer).merit;
    if (!merit || offer->ep_attr->max_msg_size < (size_t)packet_bytes ||
        !adapter_fits_interface(offer, interfaces))
        return 0;
    return 100 * interface_reach(offer->domain_attr->name) + 2 * merit +
           (offer->addr_format != FI_SOCKADDR_IN6);
}

static bool has_domain(const struct fi_info *const offers[], int count, const char *name) {
    while (count && strcmp(offers[count - 1]->domain_attr->name, name) != 0) count--;
    return count;
}

/* Within a provider, libfabric lists the fastest interfaces first, and each in several variants. */
static const struct fi_info *best_of(const struct fi_info *offers, int64_t packet_bytes) {
    struct ifaddrs *interfaces = NULL;
    getifaddrs(&interfaces);
    const struct fi_info *best[ADAPTER_LIMIT];
    int highest = 0, count = 0;
    for (const struct fi_info *offer = offers; offer; offer = offer->next) {
        int merit = merit_of(offer, packet_bytes, interfaces);
        if (merit > highest) {
            *best = offer, count = 1, highest = merit;
        } else if (count && count < ADAPTER_LIMIT && merit == highest &&
                   !has_domain(best, count, offer->domain_attr->name) &&
                   adapters_are_alike(*best, offer, interfaces)) {
            best[count++] = offer;
        }
    }
    freeifaddrs(interfaces);
    return count ? best[adapter_choose(best, count)] : NULL;
}

/* Asks for the same offer on other terms, and keeps the old one if they are refused. */
static void renegotiate(struct fi_info **chosen, uint64_t further_capabilities, int further_modes,
                        int dropped_modes) {
    struct fi_info *hints = libfabric.dupinfo(*chosen), *offers;
    if (!hints) return;
    hints->caps |= further_capabilities;
    hints->tx_attr->caps |= further_capabilities;
    hints->rx_attr->caps |= further_capabilities;
    hints->tx_attr->inject_size = 0;
    hints->domain_attr->mr_mode = (hints->domain_attr->mr_mode | further_modes) & ~dropped_modes;
    if (!ask(hints, &offers)) {
        libfabric.freeinfo(*chosen);
        *chosen = offers;
    }
    libfabric.freeinfo(hints);
}

/* Reaching GPUs may slow a provider's other messages, and over sockets it gains nothing. */
static void settle_terms(struct fi_info **chosen) {
    unsigned traits = provider_of(*chosen).traits;
    if (!(traits & NETMOD_ON_SOCKETS) && driver_could_be_loaded())
        renegotiate(chosen, FI_HMEM, FI_MR_HMEM, 0);
    if (traits & PROVIDER_CACHES) renegotiate(chosen, 0, 0, FI_MR_LOCAL);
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
    int result = ask_for_offers(FI_RMA, &offers);
    if (result == -FI_ENODATA) result = ask_for_offers(0, &offers);
    if (result)
        return error_new(MPI_ERR_OTHER,
                         "libfabric has no provider of reliable datagrams (%s); TUTTI_PROVIDER is "
                         "\"%.100s\", FI_PROVIDER may exclude some, and `fi_info -l` lists them",
                         libfabric.strerror(-result), settings.provider);
    const struct fi_info *best = best_of(offers, packet_bytes);
    int error = best ? MPI_SUCCESS : refuse_interface(offers);
    if (best && !(*chosen = libfabric.dupinfo(best))) error = error_no_memory("the network");
    if (!error) settle_terms(chosen);
    libfabric.freeinfo(offers);
    return error;
}

static bool confirms_delivery(const struct fi_info *chosen) {
    struct fi_info *hints = libfabric.dupinfo(chosen), *offers = NULL;
    if (!hints) return false;
    hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
    bool does = !ask(hints, &offers);
    libfabric.freeinfo(offers);
    libfabric.freeinfo(hints);
    return does;
}

unsigned provider_capabilities(const struct fi_info *chosen) {
    bool has_rma = chosen->caps & FI_RMA;
    return (has_rma ? NETMOD_GETS : 0) | (has_rma && confirms_delivery(chosen) ? NETMOD_PUTS : 0) |
           (chosen->domain_attr->mr_mode & FI_MR_LOCAL ? NETMOD_REGISTERS_ALL : 0) |
           (chosen->caps & FI_HMEM ? NETMOD_REACHES_GPUS : 0) |
           (provider_of(chosen).traits &
            ~(PROVIDER_IS_DEAF | PROVIDER_CACHES | (has_rma ? 0 : NETMOD_GETS_ALONE)));
}
