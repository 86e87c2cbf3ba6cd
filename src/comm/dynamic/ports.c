#include "comm/dynamic/ports.h"

#include "base/interface.h"
#include "base/settings.h"
#include "core/liveness/liveness.h"

#include <errno.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static struct open_port *ports; /* the table lock guards this */

/* TUTTI_INTERFACE may name a device that has no IP address, so it only comes first. */
static int merit_of(const struct ifaddrs *entry) {
    int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if (!(entry->ifa_flags & IFF_UP) || (family != AF_INET && family != AF_INET6)) return 0;
    if (family == AF_INET6 &&
        IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)entry->ifa_addr)->sin6_addr))
        return 0;
    bool is_chosen = !fnmatch(settings.interface, entry->ifa_name, 0);
    return 8 * is_chosen + 2 * interface_reach(entry->ifa_name) + (family == AF_INET);
}

/* Leaves `host` alone if the machine has no address. */
static void find_own_address(char *host, socklen_t capacity) {
    struct ifaddrs *all;
    if (getifaddrs(&all)) return;
    const struct ifaddrs *best = NULL;
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
        if (merit_of(entry) > (best ? merit_of(best) : 0)) best = entry;
    if (best)
        getnameinfo(best->ifa_addr, sizeof(struct sockaddr_in6), host, capacity, NULL, 0,
                    NI_NUMERICHOST);
    freeifaddrs(all);
}

static int choose_address(const struct info *hints, struct socket_address *address) {
    char own[80] = "";
    const char *host = info_get(hints, "ip_address"), *port = info_get(hints, "ip_port") ?: "0";
    if (!host) find_own_address(own, sizeof own);
    if ((!host && !*own) || socket_address_read(host ?: own, port, address)) return MPI_SUCCESS;
    return error_new(MPI_ERR_INFO_VALUE,
                     "ip_address is \"%.80s\" and ip_port is \"%.20s\", but they must be a numeric "
                     "address and a port number",
                     host ?: own, port);
}

/* Also fills in the port number that the system chose. */
static int listen_at(struct socket_address *address, int *listener) {
    struct sockaddr *raw = (struct sockaddr *)&address->storage;
    *listener = socket(raw->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*listener >= 0 &&
        !setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) &&
        !bind(*listener, raw, address->length) && !listen(*listener, SOMAXCONN) &&
        !getsockname(*listener, raw, &address->length))
        return MPI_SUCCESS;
    return error_new(MPI_ERR_PORT, "cannot open a port: %s", strerror(errno));
}

static int start_listening(struct open_port *port, const struct info *hints, bool is_public) {
    struct port_name *name = &port->name;
    if (getrandom(name, offsetof(struct port_name, internet), 0) < 0)
        return error_new(MPI_ERR_PORT, "cannot draw a port's secret: %s", strerror(errno));
    struct socket_address local = port_name_local_address(name);
    int error = listen_at(&local, &port->listeners[LISTENER_LOCAL]);
    if (!error && is_public) error = choose_address(hints, &name->internet);
    if (!error && name->internet.length)
        error = listen_at(&name->internet, &port->listeners[LISTENER_INTERNET]);
    return error;
}

int ports_open(const struct info *hints, bool is_public, char *name) {
    struct open_port *port = malloc(sizeof *port);
    if (!port) return error_no_memory("a port");
    *port = (struct open_port){.listeners = {-1, -1}, .references = 1};
    int error = start_listening(port, hints, is_public);
    if (error) {
        ports_release(port);
        return error;
    }
    port_name_write(&port->name, name);
    tables_lock();
    port->next = ports;
    ports = port;
    outside_wake_sources++;
    tables_unlock();
    return MPI_SUCCESS;
}

/* A port that leaves the list hands the list's reference to the caller. */
static int take(const char *text, bool unlists, struct open_port **port) {
    struct port_name name;
    int error = port_name_read(text, &name);
    if (error) return error;
    tables_lock();
    struct open_port **place = &ports;
    while (*place && (*place)->name.number != name.number) place = &(*place)->next;
    struct open_port *found = *place;
    if (found && unlists) *place = found->next;
    if (found && !unlists) found->references++;
    tables_unlock();
    if (!found)
        return error_new(MPI_ERR_PORT, "this process has not opened the port, or has closed it");
    *port = found;
    return MPI_SUCCESS;
}

int ports_find(const char *name, struct open_port **port) { return take(name, false, port); }

int ports_close(const char *name) {
    struct open_port *port;
    int error = take(name, true, &port);
    if (error) return error;
    port->is_closed = true;
    outside_wake_sources--;
    ports_release(port);
    return MPI_SUCCESS;
}

void ports_release(struct open_port *port) {
    tables_lock();
    bool was_last = --port->references == 0;
    tables_unlock();
    if (!was_last) return;
    for (int i = 0; i < LISTENER_COUNT; i++)
        if (port->listeners[i] >= 0) close(port->listeners[i]);
    free(port);
}
