#include "base/error.h"
#include "base/list.h"
#include "network/double/double.h"
#include "transport/frame.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { TRANSFER_LIMIT = 100000, INJECT_LIMIT = 200, NAME_BYTES = 3000, MOST_PEERS = 64 };
enum { ANSWER = NETMOD_PUT + 1 }; /* to a get or put */

struct region {
    struct extent extent;
    int64_t pinned;
};

struct name {
    socklen_t length;
    struct sockaddr_un socket;
};

struct datagram {
    struct list link;
    struct name peer;
    struct netmod_operation *ends; /* if it is sent, and only waits to complete this */
    int64_t carried;
    /* What travels: the sender's operation and where that is, and then the data. */
    struct netmod_operation operation, *origin;
    const struct region *region;
    char data[];
};

enum { HEAD_BYTES = sizeof(struct datagram) - offsetof(struct datagram, operation) };

struct endpoint {
    struct netmod netmod;
    int socket, peer_count;
    uint64_t chance;
    struct list outgoing, arrived;
    struct list receives; /* linked through their scratch */
    struct name peers[MOST_PEERS];
};

static struct endpoint *endpoint_of(struct netmod *netmod) { return (struct endpoint *)netmod; }

/* There is room for what a short frame has left off. */
static struct datagram *queue(struct endpoint *self, struct name peer,
                              struct netmod_operation operation, int64_t carried) {
    EXPECT(operation.bytes <= TRANSFER_LIMIT);
    struct datagram *datagram =
        allocate(1, sizeof *datagram + sizeof(struct frame) + (size_t)carried);
    *datagram = (struct datagram){.peer = peer, .carried = carried, .operation = operation};
    if (carried) memcpy(datagram->data, operation.start, (size_t)carried);
    list_append(&self->outgoing, &datagram->link);
    return datagram;
}

static int transmit(const struct endpoint *self, const struct datagram *datagram) {
    ssize_t sent =
        sendto(self->socket, &datagram->operation, HEAD_BYTES + (size_t)datagram->carried, 0,
               (const struct sockaddr *)&datagram->peer.socket, datagram->peer.length);
    return sent < 0 ? -errno : 0;
}

static void discard(struct datagram *datagram) {
    list_remove(&datagram->link);
    free(datagram);
}

/* Nothing may wait here for a later poll, which a process that leaves MPI would never make. */
static int post(struct netmod *netmod, struct netmod_operation *operation) {
    struct endpoint *self = endpoint_of(netmod);
    enum netmod_verb verb = operation->verb;
    if (random_between(&self->chance, 0, 7) == 0) return -EAGAIN;
    if (verb == NETMOD_RECEIVE || verb == NETMOD_RECEIVE_TAGGED) {
        list_append(&self->receives, (struct list *)operation->scratch);
        return 0;
    }
    struct name peer = self->peers[operation->destination];
    struct datagram *datagram =
        queue(self, peer, *operation, verb == NETMOD_GET ? 0 : operation->bytes);
    datagram->origin = operation;
    if (verb >= NETMOD_GET) memcpy(&datagram->region, operation->key->bytes, sizeof(void *));
    if (verb == NETMOD_SEND) {
        _Alignas(8) char forgery[FORGERY_LIMIT];
        int64_t bytes = meddle_with(datagram->data, forgery);
        if (double_acts_as("damage"))
            datagram->carried = max64(datagram->carried, sizeof(struct frame));
        if (bytes >= 0)
            queue(self, peer, (struct netmod_operation){.start = forgery, .bytes = bytes}, bytes);
    }
    int result = transmit(self, datagram);
    if (result || verb >= NETMOD_GET)
        discard(datagram);
    else
        datagram->ends = operation;
    return result;
}

static int inject(struct netmod *netmod, uint64_t destination, const void *start, int64_t bytes) {
    EXPECT(bytes <= INJECT_LIMIT);
    struct netmod_operation operation = {
        .verb = NETMOD_SEND, (void *)start, bytes, .destination = destination};
    struct endpoint *self = endpoint_of(netmod);
    int result = post(netmod, &operation);
    LIST_FOR_EACH (link, &self->outgoing) {
        struct datagram *datagram = (struct datagram *)link;
        if (datagram->ends == &operation) discard(datagram);
    }
    return result;
}

/* Each joins the list at either end. */
static void take_in(struct endpoint *self) {
    for (ssize_t size; (size = recv(self->socket, NULL, 0, MSG_PEEK | MSG_TRUNC)) >= 0;) {
        struct datagram *datagram = allocate(1, sizeof *datagram + (size_t)size);
        datagram->peer.length = sizeof datagram->peer.socket;
        datagram->carried =
            recvfrom(self->socket, &datagram->operation, (size_t)size, 0,
                     (struct sockaddr *)&datagram->peer.socket, &datagram->peer.length) -
            HEAD_BYTES;
        list_append(random_between(&self->chance, 0, 1) ? &self->arrived : self->arrived.next,
                    &datagram->link);
    }
}

/* A region is its own key. */
static void serve(struct endpoint *self, const struct datagram *access) {
    const struct extent *region = &access->region->extent;
    int64_t offset = (int64_t)access->operation.remote_address, bytes = access->operation.bytes;
    EXPECT(offset >= 0 && offset + bytes <= region->bytes);
    char *memory = (char *)region->offset + offset;
    memcpy(memory, access->data, (size_t)access->carried);
    struct netmod_operation answer = {.verb = (enum netmod_verb)ANSWER, memory, bytes};
    queue(self, access->peer, answer, bytes - access->carried)->origin = access->origin;
}

static struct netmod_operation *match(struct endpoint *self, const struct netmod_operation *sent) {
    LIST_FOR_EACH (link, &self->receives) {
        struct netmod_operation *receive = (struct netmod_operation *)link;
        if (receive->verb != sent->verb + 1 || receive->tag != sent->tag) continue;
        list_remove(link);
        return receive;
    }
    return NULL;
}

static int poll_all(struct netmod *netmod, struct netmod_completion *completions, int capacity) {
    struct endpoint *self = endpoint_of(netmod);
    int count = 0;
    take_in(self);
    LIST_FOR_EACH (link, &self->arrived) {
        struct datagram *datagram = (struct datagram *)link;
        int verb = datagram->operation.verb;
        if (count == capacity) break;
        if (verb == NETMOD_GET || verb == NETMOD_PUT) {
            serve(self, datagram);
        } else {
            struct netmod_operation *taker =
                verb == ANSWER ? datagram->origin : match(self, &datagram->operation);
            if (!taker) continue;
            EXPECT(datagram->carried <= taker->bytes);
            memcpy(taker->start, datagram->data, (size_t)datagram->carried);
            completions[count++] =
                (struct netmod_completion){taker, verb == ANSWER ? 0 : datagram->carried};
        }
        discard(datagram);
    }
    LIST_FOR_EACH (link, &self->outgoing) {
        struct datagram *datagram = (struct datagram *)link;
        if (datagram->ends ? count == capacity : transmit(self, datagram) == -EAGAIN) continue;
        if (datagram->ends) completions[count++] = (struct netmod_completion){datagram->ends, 0};
        discard(datagram);
    }
    return count;
}

static int prepare_to_sleep(struct netmod *netmod) {
    const struct endpoint *self = endpoint_of(netmod);
    return list_is_empty(&self->outgoing) && list_is_empty(&self->arrived) ? 0 : -EAGAIN;
}

static int add_address(struct netmod *netmod, const char *name, size_t length,
                       uint64_t *destination) {
    struct endpoint *self = endpoint_of(netmod);
    EXPECT(length == NAME_BYTES && self->peer_count < MOST_PEERS);
    *destination = (uint64_t)self->peer_count++;
    memcpy(&self->peers[*destination], name + NAME_BYTES - sizeof(struct name),
           sizeof(struct name));
    return 0;
}

static void remove_address(struct netmod *netmod, uint64_t destination) {
    endpoint_of(netmod)->peers[destination] = (struct name){0};
}

/* Only loans are for gets alone. One may be of any size. */
static void count_pinned(int64_t change) {
    static _Atomic int64_t pinned;
    struct rlimit limit;
    int64_t total = atomic_fetch_add(&pinned, change) + change;
    EXPECT(!getrlimit(RLIMIT_MEMLOCK, &limit));
    EXPECT(change <= 0 || total == change || (rlim_t)total <= limit.rlim_cur);
}

static int add_region(struct netmod *netmod, struct netmod_memory memory, unsigned uses,
                      void **region, struct remote_key *key) {
    EXPECT(netmod->capabilities & NETMOD_GETS && uses & NETMOD_FOR_GETS);
    struct region *made = *region = allocate(1, sizeof *made);
    *made = (struct region){{(intptr_t)memory.start, memory.bytes},
                            uses == NETMOD_FOR_GETS ? memory.bytes : 0};
    count_pinned(made->pinned);
    *key = (struct remote_key){.is_valid = true};
    memcpy(key->bytes, region, sizeof *region);
    return 0;
}

static void remove_region(struct netmod *netmod, void *region) {
    EXPECT(netmod->capabilities & NETMOD_GETS);
    count_pinned(-((struct region *)region)->pinned);
    free(region);
}

static const char *explain(int result) { return strerror(-result); }

static void stop(struct netmod *netmod) { close(endpoint_of(netmod)->socket); }

static void close_endpoint(struct netmod *netmod) {
    LIST_FOR_EACH (link, &endpoint_of(netmod)->outgoing) free(link);
    LIST_FOR_EACH (link, &endpoint_of(netmod)->arrived) free(link);
    free(netmod->address);
    free(netmod);
}

int netmod_open(int64_t packet_bytes, struct netmod **netmod) {
    static const struct netmod_ops ops = {
        stop, close_endpoint, explain,          add_address, remove_address, inject,
        post, poll_all,       prepare_to_sleep, add_region,  remove_region};
    struct endpoint *self = allocate(1, sizeof *self);
    struct name own = {sizeof own.socket, {.sun_family = AF_UNIX}};
    self->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    EXPECT(packet_bytes <= TRANSFER_LIMIT);
    EXPECT(
        !bind(self->socket, (struct sockaddr *)&own.socket, sizeof(sa_family_t))); /* to any name */
    EXPECT(!getsockname(self->socket, (struct sockaddr *)&own.socket, &own.length));
    struct network_address *address = allocate(1, sizeof *address + NAME_BYTES);
    *address = (struct network_address){.provider = "the test double", .length = NAME_BYTES};
    memcpy(address->name + NAME_BYTES - sizeof own, &own, sizeof own);
    bool is_plain = double_acts_as("plain");
    unsigned kind =
        double_acts_as("rdma") ? NETMOD_GETS_ALONE | NETMOD_IS_CONNECTIONLESS : NETMOD_ON_SOCKETS;
    self->netmod =
        (struct netmod){&ops,
                        is_plain ? 0 : NETMOD_GETS | NETMOD_PUTS | NETMOD_PUTS_MAY_LAG | kind,
                        INJECT_LIMIT,
                        TRANSFER_LIMIT,
                        64,
                        is_plain ? -1 : self->socket,
                        "the test double",
                        "it is the double",
                        address};
    self->chance = random_seed();
    list_init(&self->outgoing);
    list_init(&self->arrived);
    list_init(&self->receives);
    *netmod = &self->netmod;
    return MPI_SUCCESS;
}
