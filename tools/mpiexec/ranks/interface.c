#include "mpiexec/ranks/interface.h"

#include "mpiexec/fail.h"
#include "mpiexec/verdict.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>

static bool is_same(const struct sockaddr *one, const struct sockaddr *other) {
    if (!one || one->sa_family != other->sa_family) return false;
    if (one->sa_family == AF_INET)
        return ((const struct sockaddr_in *)one)->sin_addr.s_addr ==
               ((const struct sockaddr_in *)other)->sin_addr.s_addr;
    return !memcmp(&((const struct sockaddr_in6 *)one)->sin6_addr,
                   &((const struct sockaddr_in6 *)other)->sin6_addr, sizeof(struct in6_addr));
}

static const char *find_owner(const struct ifaddrs *interface, const struct addrinfo *addresses) {
    for (; interface; interface = interface->ifa_next)
        for (const struct addrinfo *address = addresses; address; address = address->ai_next)
            if (is_same(interface->ifa_addr, address->ai_addr)) return interface->ifa_name;
    return NULL;
}

char *interface_entry(const char *name) {
    struct ifaddrs *interfaces;
    struct addrinfo *addresses = NULL;
    must(getifaddrs(&interfaces), "list the network interfaces");
    const char *found = if_nametoindex(name) ? name : NULL;
    if (!found && !getaddrinfo(name, NULL, NULL, &addresses))
        found = find_owner(interfaces, addresses);
    char *entry = found ? must_format("TUTTI_INTERFACE=%s", found) : NULL;
    if (!found)
        verdict_record(VERDICT_FATAL, EXIT_USAGE, "ifhn=%s is no interface or address of this host",
                       name);
    if (addresses) freeaddrinfo(addresses);
    freeifaddrs(interfaces);
    return entry;
}
