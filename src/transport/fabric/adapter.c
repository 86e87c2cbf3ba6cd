/* Choosing among a host's network adapters. */
#include "base/kernel_text.h"
#include "base/settings.h"
#include "transport/fabric/fabric.h"

#include <fnmatch.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The host's part of an IPv4 or IPv6 address, and of a netmask. Empty for any other. */
static struct iovec ip_of(const struct sockaddr *address) {
    if (address && address->sa_family == AF_INET)
        return (struct iovec){&((struct sockaddr_in *)address)->sin_addr, sizeof(struct in_addr)};
    if (address && address->sa_family == AF_INET6)
        return (struct iovec){&((struct sockaddr_in6 *)address)->sin6_addr,
                              sizeof(struct in6_addr)};
    return (struct iovec){0};
}

static struct iovec ip_of_offer(const struct fi_info *offer) {
    bool is_ip = offer->addr_format >= FI_SOCKADDR && offer->addr_format <= FI_SOCKADDR_IN6;
    return ip_of(is_ip ? offer->src_addr : NULL);
}

static bool agree(struct iovec a, struct iovec b, const uint8_t *mask) {
    bool do_agree = a.iov_len && a.iov_len == b.iov_len;
    for (size_t i = 0; do_agree && i < a.iov_len; i++)
        do_agree =
            !((((uint8_t *)a.iov_base)[i] ^ ((uint8_t *)b.iov_base)[i]) & (mask ? mask[i] : 255));
    return do_agree;
}

static const struct ifaddrs *interface_of(const struct fi_info *offer, const struct ifaddrs *one) {
    while (one && !agree(ip_of(one->ifa_addr), ip_of_offer(offer), NULL)) one = one->ifa_next;
    return one;
}

bool adapter_fits_interface(const struct fi_info *offer, const struct ifaddrs *interfaces) {
    if (!*settings.interface || !fnmatch(settings.interface, offer->domain_attr->name, 0))
        return true;
    const struct ifaddrs *interface = interface_of(offer, interfaces);
    return interface && !fnmatch(settings.interface, interface->ifa_name, 0);
}

/* Another subnet may be another fabric. */
static bool share_subnet(const struct fi_info *first, const struct fi_info *other,
                         const struct ifaddrs *interfaces) {
    const struct ifaddrs *interface = interface_of(first, interfaces);
    return interface &&
           agree(ip_of_offer(first), ip_of_offer(other), ip_of(interface->ifa_netmask).iov_base);
}

bool adapters_are_alike(const struct fi_info *first, const struct fi_info *other,
                        const struct ifaddrs *interfaces) {
    const struct fi_link_attr *a = first->nic ? first->nic->link_attr : NULL,
                              *b = other->nic ? other->nic->link_attr : NULL;
    return a && b && !strcmp(first->fabric_attr->prov_name, other->fabric_attr->prov_name) &&
           !(provider_of(first).traits & NETMOD_ON_SOCKETS) &&
           first->addr_format == other->addr_format && a->state == b->state &&
           a->speed == b->speed && !strcmp(a->network_type ?: "", b->network_type ?: "") &&
           (!ip_of_offer(first).iov_len || share_subnet(first, other, interfaces));
}

/* Verbs gives only the device's name. Negative if it is not known. */
static long numa_node_of(const struct fid_nic *nic) {
    struct kernel_text text = {""};
    if (nic->bus_attr && nic->bus_attr->bus_type == FI_BUS_PCI) {
        struct fi_pci_attr pci = nic->bus_attr->attr.pci;
        kernel_text_read(&text, "/sys/bus/pci/devices/%04x:%02x:%02x.%x/numa_node", pci.domain_id,
                         pci.bus_id, pci.device_id, pci.function_id);
    } else if (nic->device_attr && nic->device_attr->name) {
        kernel_text_read(&text, "/sys/class/infiniband/%s/device/numa_node",
                         nic->device_attr->name);
    }
    return *text.bytes ? strtol(text.bytes, NULL, 10) : -1;
}

/* A node's file has its distance to each of the others. */
static int distance_between(unsigned own_node, long node) {
    struct kernel_text text;
    char *next = kernel_text_read(&text, "/sys/devices/system/node/node%u/distance", own_node);
    long distance = 0;
    for (; node >= 0; node--) distance = strtol(next, &next, 10);
    return (int)distance;
}

/* Ranks with the same nearest adapters count their turns in the same word. */
int adapter_take_turn(const int distances[], int count, _Atomic uint32_t turns[]) {
    int nearest[ADAPTER_LIMIT] = {0}, ties = 1;
    for (int i = 1; i < count; i++) {
        if (distances[i] < distances[*nearest]) ties = 0;
        if (!ties || distances[i] == distances[*nearest]) nearest[ties++] = i;
    }
    return nearest[turns ? turns[*nearest]++ % (uint32_t)ties : 0];
}

/* The launcher starts even an unbound rank on the CPU that is meant for it. */
int adapter_choose(const struct fi_info *const offers[], int count) {
    if (count == 1) return 0;
    unsigned own_node = 0;
    syscall(SYS_getcpu, NULL, &own_node, NULL);
    int distances[ADAPTER_LIMIT] = {0};
    for (int i = 0; i < count; i++)
        distances[i] = distance_between(own_node, numa_node_of(offers[i]->nic));
    return adapter_take_turn(distances, count, node_memory ? node_memory->adapter_turns : NULL);
}
