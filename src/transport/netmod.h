/* What a network must do. A netmod (network module) is a table of operations on reliable,
 * unordered datagrams, and each that is opened is an object with no state outside itself.
 * network/ builds links on this, and makes no two calls on one object at once.
 *
 * Operations give 0, -EAGAIN to be called again later, or another negative number for `explain`. */
#pragma once

#include "job/process/address.h"

enum netmod_capability {
    NETMOD_GETS = 1,
    NETMOD_PUTS = 2,          /* and one completes only once its data has arrived, */
    NETMOD_PUTS_MAY_LAG = 4,  /* or with this, once a get after it has completed */
    NETMOD_REGISTERS_ALL = 8, /* local buffers need a region too */
    NETMOD_ON_SOCKETS = 16,   /* so each poll is a system call */
    NETMOD_ON_TCP = 32,       /* a name is a sockaddr at which the kernel accepts connections */
    NETMOD_GETS_ALONE = 64,   /* the peer's adapter serves them, and regions are cheap to remake */
    NETMOD_IS_CONNECTIONLESS = 128, /* a first send needs nothing of the peer */
    NETMOD_REACHES_GPUS = 256,      /* through a region */
};

/* A tagged send goes to the tagged receive that has its tag, whichever is posted first. */
enum netmod_verb {
    NETMOD_SEND,
    NETMOD_RECEIVE,
    NETMOD_SEND_TAGGED,
    NETMOD_RECEIVE_TAGGED,
    NETMOD_GET,
    NETMOD_PUT,
};

/* What a region is for, as bits: one for each verb, and these for what peers do. */
enum { NETMOD_FOR_GETS = 1 << (NETMOD_PUT + 1), NETMOD_FOR_PUTS = NETMOD_FOR_GETS << 1 };

struct netmod_memory {
    void *start;
    int64_t bytes;
    int gpu; /* the CUDA device's number plus one, or 0 for the host's memory */
};

/* By which a peer reaches a region. */
struct remote_key {
    uint64_t first_address;
    bool is_valid;
    char bytes[119]; /* the netmod's; UCX takes nine for each adapter */
};

struct netmod_operation {
    void *scratch[8]; /* the netmod's, until the operation completes */
    enum netmod_verb verb;
    void *start;
    int64_t bytes;
    void *region;         /* that holds the buffer; NULL if none is needed */
    uint64_t destination; /* not for receives */
    uint64_t tag;
    uint64_t remote_address; /* for a get or put, like the key */
    const struct remote_key *key;
};

struct netmod_completion {
    struct netmod_operation *operation; /* NULL for a failure of none in particular */
    int64_t result;                     /* the bytes of a receive, or 0; negative for a failure */
};

/* The first member of each implementation's object. */
struct netmod {
    const struct netmod_ops *ops;
    unsigned capabilities;
    int64_t inject_limit, transfer_limit; /* in bytes; the second holds at least a packet */
    int64_t receive_limit;                /* how many may be posted, tagged or not */
    int wait_descriptor;                  /* readable when there is news; -1 if there is none */
    char description[200];                /* such as "libfabric's tcp provider on eth0" */
    const char *reason;                   /* why it was chosen, as a clause */
    struct network_address *address;      /* with its provider and name; `close` frees it */
};

struct netmod_ops {
    /* Between these two nothing is posted or completes, and regions are removed. */
    void (*stop)(struct netmod *netmod);
    void (*close)(struct netmod *netmod);
    const char *(*explain)(int result);

    /* A name may have zeros added to its end. */
    int (*add_address)(struct netmod *netmod, const char *name, size_t length,
                       uint64_t *destination);
    void (*remove_address)(struct netmod *netmod, uint64_t destination);

    /* A short send that needs no region, and has no completion. */
    int (*inject)(struct netmod *netmod, uint64_t destination, const void *start, int64_t bytes);
    int (*post)(struct netmod *netmod, struct netmod_operation *operation);
    /* Advances all operations, and gives the number that have ended. */
    int (*poll)(struct netmod *netmod, struct netmod_completion *completions, int capacity);
    /* Gives 0 if it is safe to sleep on the descriptor, and -EAGAIN if there is news. */
    int (*prepare_to_sleep)(struct netmod *netmod);

    /* `key` is filled in if peers are among the users. */
    int (*add_region)(struct netmod *netmod, struct netmod_memory memory, unsigned uses,
                      void **region, struct remote_key *key);
    void (*remove_region)(struct netmod *netmod, void *region);
};

/* Opens the network that suits this host and the settings. These give MPI's errors. */
int netmod_open(int64_t packet_bytes, struct netmod **netmod);
int netmod_open_fabric(int64_t packet_bytes, struct netmod **netmod);
int netmod_open_ucx(int64_t packet_bytes, struct netmod **netmod);

/* Whether it uses sockets for want of anything better, on a host with an RDMA adapter. */
bool netmod_is_fallback(const struct netmod *netmod);

/* Whether the name of some RDMA adapter matches. */
bool host_has_adapter(const char *pattern);
