/* Packets as they cross the network, and the state of the wires that carry them.
 *
 * Providers need not keep messages in order, so the receiver sorts a wire's packets by their cells'
 * numbers. Each packet also tells how many of the peer's have been handled, and a sender stays at
 * most a ring's length ahead of that. */
#pragma once

#include "transport/fabric/endpoint.h"

enum packet_flag {
    FLAG_REFUSES_EAGER = 1, /* as in struct node_rank */
    FLAG_NEWS_ONLY = 2,     /* the packet has no cell, and no number */
    FLAG_WANTS_NEWS = 4,    /* the cell is empty, and is to be answered at once */
    FLAG_GREETING = 8,      /* news that is to be answered at once */
    FLAG_FAREWELL = 16,     /* to a guest: the sender has ended */
    FLAG_RESTING = 32,      /* as in struct node_rank */
    FLAG_PARTING = 64,      /* see parting.c; its receiver may have ended in good order */
};

/* A packet with no cell has this count in its place. A greeting's chunk is its sender's address. */
enum { EXTRA_BULKS_RECEIVED };

struct frame {
    uint64_t secret[2]; /* of the receiver's job */
    uint64_t job_key;   /* of the sender's */
    int32_t rank;
    uint32_t handled;
    uint32_t lane, flags;
    struct cell cell;
};

struct packet {
    struct operation operation;
    struct fid_mr *region;
    struct wire *wire; /* of one that is being sent */
    int64_t length;    /* of the frame and chunk */
    _Alignas(CACHE_LINE) char padding[LINE_PAIR - sizeof(struct frame)]; /* aligns the chunk */
    struct frame frame;
    char chunk[WIRE_CHUNK_BYTES];
};

/* The lane's lock guards this, but for the fields that the endpoint's does. */
struct wire {
    struct link *link;
    struct guest *guest; /* NULL if the peer is of this job */
    uint32_t checks_stuck;
    enum { PARTING_NOT, PARTING_BEGUN, PARTING_ASKED } parting; /* from a guest */
    struct list in_harbor, in_refused;
    fi_addr_t address; /* FI_ADDR_NOTAVAIL until it is needed, and has come */
    bool awaits_address, is_connected, has_heard;
    bool peer_rests, knows_of_rest;   /* the latter is what the peer was last told */
    uint64_t packets_out, packets_in; /* but for greetings, which may be lost */
    int greetings;
    int64_t connecting_since, next_greeting, next_probe;
    struct packet *claimed; /* holds the chunk of the cell that is being filled */
    uint32_t handled;       /* by the peer, as far as is known */
    uint32_t told;          /* the same, as the peer knows it of us */
    uint32_t flushed;       /* the number of the cell that asked for news */
    uint32_t bulks_sent, bulks_handled, bulks_received, bulks_told; /* as for cells */
    struct {
        int64_t began, next; /* 0 unless it waits for a confirmation */
        uint64_t packets_in; /* when it last asked */
    } asking;
    bool is_confirming;
    struct list early; /* packets that overtook others, sorted */
    int sending;       /* the endpoint's: packets that the provider has not finished with */
};

struct harbor {
    struct port *port;
    struct list wires, guest_wires;
    int64_t next_check;  /* of the latter */
    struct list refused; /* wires whose peers were told to send nothing eagerly */
    /* The endpoint's: operations that have completed, for the lane to finish. */
    struct list arrivals, finished_bulks;
    struct ring in, out;
};

extern struct harbor *harbors[LANE_COUNT];

/* packet.c: the pool. These need the endpoint's lock. */
struct packet *packet_take(void); /* ends the job if memory runs out */
void packet_give_back(struct packet *packet);
void packet_free_pool(void);

/* wire.c */
void wire_tell(struct wire *wire, uint32_t flags); /* a packet with no cell */
static inline void wire_tell_news(struct wire *wire) { wire_tell(wire, 0); }
bool wire_find_address(struct wire *wire); /* false until it has come */
bool wire_ask_for_news(struct wire *wire); /* false while there is no room */
void wire_close_ports(void);

static inline bool wire_has_ended(const struct wire *wire) {
    return wire->link->peer->stage >= STAGE_EXITED;
}

/* guest_wire.c: call these in every poll, and for every packet. */
void guest_wires_check(struct harbor *harbor);
void guest_wire_take_flags(struct wire *wire, uint32_t flags);

/* lifeline.c, for the first lane: whether it has to look at the network, and what is to be done
 * when a look has found nothing. */
bool lifeline_is_broken(void);
void lifeline_check(void);

/* Holds a line to a rank that has just been heard, if lifeline_hold_later asked for that. */
void lifeline_offer(int rank);

/* bulk.c: calls its on_done, and frees it. */
void bulk_finish(struct operation *operation);

/* arrival.c: puts a completed operation in one of a harbor's lists, and has the lane polled. */
void harbor_add(struct harbor *harbor, struct list *list, struct operation *operation);

/* Makes the next polls look at the network, as an answer is likely. Needs the endpoint's lock. */
void harbor_expect_traffic(void);
