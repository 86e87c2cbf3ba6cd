/* A netmod, and the operations that are posted to it. One lock guards all of this. It is taken
 * after a lane's, and nothing that is called with it held may take a lane's. */
#pragma once

#include "base/hash_table.h"
#include "base/lock.h"
#include "transport/network.h"

#define DESTINATION_UNKNOWN UINT64_MAX

enum { PACKET_SIZES = 4 };

struct network {
    struct lock lock;
    struct netmod *netmod;
    struct network *next; /* of this process, in a ring */
    struct doorbell_source source;
    struct endpoint *endpoints[LANE_COUNT];

    struct list backlog; /* of operations that found the netmod busy */
    bool was_busy;

    struct slab *slabs;
    struct list unused_packets[PACKET_SIZES];
    int64_t sending; /* the sum of its connections' */
    int region_count;

    int posted_receives;
    bool has_traffic; /* or expects some, so the next polls look at the netmod */
    int64_t last_traffic, last_look;
    const struct endpoint *polling_endpoint;

    int zcopies_in_flight;
    uint64_t next_tag; /* from a start that no other process can guess */

    struct list destinations; /* see destination.c */
    struct hash_table destination_index;
};

static inline void network_lock(struct network *network) {
    if (threads_active()) lock_acquire(&network->lock);
}

static inline void network_unlock(struct network *network) { lock_release(&network->lock); }

static inline bool network_can(const struct network *network, enum netmod_capability capability) {
    return network->netmod->capabilities & capability;
}

/* destination.c. Gives DESTINATION_UNKNOWN until the process's address has come. */
int network_destination_of(struct port *port, int rank, uint64_t *destination);
void network_drop_destinations(struct network *network); /* of one that is closed */

/* open.c */
COLD int network_error(const struct network *network, const char *what, int rank,
                       const char *cause);

/* region.c. These give and take NULL where the netmod needs no region, and give its result. */
int network_register(struct network *network, struct netmod_memory memory, unsigned uses,
                     void **region);
void network_deregister(struct network *network, void *region);

/* queue.c */
struct operation {
    struct netmod_operation posted;
    struct list link;
    int rank; /* -1 if unknown, and then a failure only completes it, with -1 bytes */
    void (*complete)(struct network *network, struct operation *operation, int64_t bytes_received);
    bool is_expendable; /* it completes even if its rank has ended */
    bool may_fail;      /* and its failure says nothing about that rank */
};

/* Posts the operation. If the netmod is busy, returns false and tries again in each poll. */
bool queue_post(struct network *network, struct operation *operation);

/* Judges the result of a call that the caller will repeat, and returns whether it succeeded. */
bool queue_accepts(struct network *network, int result, int rank);

/* Completes what has finished, and returns whether anything did. */
bool queue_poll(struct network *network);

/* Takes the lock itself. */
int64_t queue_prepare_sleep(struct doorbell_source *source);

/* For a process that has ended, and is not known to have failed. */
COLD void queue_note_exit(int rank);

/* Gives the launcher time to tell that the rank has exited, and returns whether it has. */
COLD bool queue_awaits_death(int rank);

/* Ends the job, unless that rank turns out to have exited, which others will explain. A dynamic
 * process only counts as gone from then on. */
COLD void queue_fail(const struct network *network, int rank, const char *cause);
