/* Packets as they cross the network, and the state of the connections that carry them.
 *
 * Providers need not keep messages in order, so the receiver sorts a connection's packets by their
 * cells' numbers. Each packet also tells how many of the peer's have been handled, and a sender
 * stays at most a ring's length ahead of that. */
#pragma once

#include "transport/frame.h"
#include "transport/network/queue.h"

struct packet {
    struct operation operation;
    void *region;
    struct connection *connection; /* of one that is being sent */
    int64_t length;                /* of the frame and chunk */
    int size_class;
    _Alignas(CACHE_LINE) char padding[LINE_PAIR - sizeof(struct frame)]; /* aligns the chunk */
    struct frame frame;
    char chunk[];
};

/* The lane's lock guards this, but for the fields that the network's does. */
struct connection {
    struct link *link;
    struct network *network;
    struct dynamic_process *dynamic; /* NULL if the peer is of this job */
    uint32_t checks_stuck;
    enum { PARTING_NOT, PARTING_BEGUN, PARTING_ASKED } parting; /* from a dynamic process */
    struct list in_endpoint, in_refused;
    uint64_t destination; /* DESTINATION_UNKNOWN until it is needed, and has come */
    bool awaits_address, is_connected, has_heard;
    bool peer_rests, knows_of_rest;   /* the latter is what the peer was last told */
    uint64_t packets_out, packets_in; /* but for greetings, which may be lost */
    int greetings;
    int64_t connecting_since, next_greeting, next_probe;
    struct packet *claimed; /* holds the chunk of the cell that is being filled */
    uint32_t handled;       /* by the peer, as far as is known */
    uint32_t told;          /* the same, as the peer knows it of us */
    uint32_t flushed;       /* the number of the cell that asked for credits */
    uint32_t zcopies_sent, zcopies_handled, zcopies_received, zcopies_told; /* as for cells */
    struct {
        int64_t began, next; /* 0 unless it waits for a confirmation */
        uint64_t packets_in; /* when it last asked */
    } asking;
    bool is_confirming;
    struct list out_of_order; /* packets that overtook others, sorted */
    int64_t
        sending; /* the network's: bytes of the packets that the provider has not finished with */
};

/* A port's share of a network. */
struct endpoint {
    struct port *port;
    struct network *network;
    struct list connections, dynamic_connections;
    int64_t next_check; /* of the latter */
    _Atomic uint32_t polls;
    struct list refused; /* connections whose peers were told to send nothing eagerly */
    /* The network's: operations that have completed, for the lane to finish. */
    struct list arrivals, finished_zcopies;
    struct ring in, out;
};

/* packet.c: the pool. These need the network's lock. */
struct packet *packet_take(struct network *network, int64_t chunk_bytes); /* or ends the job */
int64_t packet_size(const struct packet *packet);

/* Moves a packet that must wait into the smallest that holds it. */
struct packet *packet_shrink(struct network *network, struct packet *packet);
void packet_give_back(struct network *network, struct packet *packet);
void packet_close_pool(struct network *network); /* and the netmod */

/* connection.c. The first gives whether the provider took the packet at once. */
bool connection_tell(struct connection *connection, uint32_t flags); /* a packet with no cell */
static inline void connection_send_credits(struct connection *connection) {
    connection_tell(connection, 0);
}
bool connection_find_address(struct connection *connection);    /* false until it has come */
bool connection_ask_for_credits(struct connection *connection); /* false while there is no room */

static inline bool connection_has_ended(const struct connection *connection) {
    return connection->link->peer->stage >= STAGE_EXITED;
}

/* dynamic_connection.c: call these in every poll, and for every packet. */
void dynamic_connections_check(struct endpoint *endpoint);
void dynamic_connection_take_flags(struct connection *connection, uint32_t flags);

/* keepalive.c, for the first lane: whether it has to look at the network, and what is to be done
 * when a look has found nothing. */
bool keepalive_is_broken(void);
void keepalive_check(void);

/* Holds a line to a rank that has just been heard, if keepalive_hold_later asked for that. */
void keepalive_offer(const struct link *link);

/* zero_copy.c: calls its on_done, and frees it. */
void zcopy_finish(struct operation *operation);

/* arrival.c: puts a completed operation in one of an endpoint's lists, and has the lane polled. */
void endpoint_add(struct endpoint *endpoint, struct list *list, struct operation *operation);
