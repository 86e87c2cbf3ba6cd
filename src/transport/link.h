/* Packets from one process to another, in order. A packet is a one-line cell, and a chunk for any
 * payload that does not fit the cell.
 *
 * The functions here read and write a pair's rings in shared memory. A link to another host has a
 * connection, and private rings that never hold more than the cell in hand; it does its work in the
 * slow paths, so it costs the others nothing. */
#pragma once

#include "base/copy.h"
#include "job/process/dynamic_process.h"
#include "job/wait/doorbell.h"

enum {
    CELL_HEADER_BYTES = 16,
    CELL_PAYLOAD_BYTES = 40,
    RING_CELLS = 256,
    CHUNK_BYTES = 16 * KIB,
    NETWORK_CHUNK_BYTES = 64 * KIB, /* each may cost a system call */
    /* Well over an L2 cache, so a chunk has left its last reader's before it is written again. */
    POOL_BYTES = 4 * MIB,
    CHUNK_STRIDE = CHUNK_BYTES + KIB, /* or in a huge page, short payloads would share cache sets */
    POOL_CHUNKS = POOL_BYTES / CHUNK_STRIDE,
    LINK_CHUNKS = POOL_CHUNKS / 2, /* the most that one receiver may hold */
    POLLED_LINKS = 8,
};

/* The protocol owns `kind`, `header` and, unless the payload is inline, `extra`. */
struct cell {
    _Atomic uint32_t number; /* the cell's place in the stream, from 1; written last */
    uint32_t kind : 8, bytes : 24;
    uint64_t header[CELL_HEADER_BYTES / 8];
    union {
        char payload[CELL_PAYLOAD_BYTES];
        struct {
            uint64_t extra[4];
            int64_t chunk; /* where the receiver has it, counted from this cell */
        };
    };
};

struct ring {
    /* The receiver writes these. The sender reads `consumed` only when it runs out of room. */
    _Alignas(LINE_PAIR) _Atomic uint32_t consumed;
    _Alignas(LINE_PAIR) _Atomic bool polled; /* if not, the sender must set its pending bit */
    _Alignas(LINE_PAIR) struct cell cells[RING_CELLS];
    /* Used only when stalled receivers hold the whole pool, so this pair can still advance. */
    _Alignas(LINE_PAIR) char spare_chunk[CHUNK_BYTES];
};

struct chunk {
    struct chunk *next;
    struct link *holder;
    uint32_t cell_number; /* free again once the receiver has consumed this cell */
    char *start;
    int64_t place; /* where the receiver has it, counted from the ring */
};

struct chunk_queue {
    struct chunk *first, *last;
    int count;
};

/* The bytes of data, without headers, that one transport has moved for a port. */
struct traffic {
    uint64_t sent, fetched;
};

/* This process's end of the two rings between it and one other. */
struct link {
    struct ring *out, *in; /* `in` is silent_ring until the peer has sent something */
    uint32_t sent, room_until, received;
    uint32_t received_when_checked; /* to tell whether a polled link has fallen silent */
    int rank, lane;
    const struct process *process;
    struct node_rank *peer; /* what that shows */
    struct port *port;
    struct connection *connection; /* NULL if the peer is on this host */
    struct traffic *traffic;       /* the port's, for this link's transport */
    struct chunk_queue held;
    struct chunk spare;
    struct copy_chooser chooser;
    bool is_pid_checked, is_cma_denied;
    struct mapping out_mapping, in_mapping;
    /* See shm/inbox.c. */
    bool is_quiet, has_quiet_chunk; /* the second is of the packet in hand */
    uint32_t stretch_start, sent_before_stretch;
};

/* A lane's access to the other processes. */
struct port {
    int lane, polled_count;
    uint32_t polls, pending_seen;
    struct node_rank *self;
    _Atomic uint64_t *pending_bits;
    struct link *polled[POLLED_LINKS];
    struct list dynamics;      /* the seats of those on this machine */
    struct endpoint *endpoint; /* what its connections share; NULL while the network is closed */
    /* The protocol's: finds or makes the link to a rank, consumes a link's cells, and checks a cell
     * from the network before that. */
    struct link *(*link_to)(struct port *port, int rank);
    void (*deliver)(struct link *link);
    bool (*is_valid)(struct link *link, const struct cell *cell, bool has_chunk);
    struct traffic shm_traffic, network_traffic;
    void *section;                     /* see shm/section.c; NULL until it is needed */
    struct ring *quiet_in, *quiet_out; /* NULL if the section has no inboxes */
    uint32_t quiet_packets;
    struct extent pool; /* its offset is 0 until the first ring is opened */
    bool is_pool_touched, uses_whole_pool;
    struct chunk_queue free_chunks;
    struct chunk chunks[POOL_CHUNKS];
};

extern struct ring silent_ring;

void port_init(struct port *port, int lane);
void port_mark_lane_used(struct node_rank *rank, int lane);
int link_init(struct link *link, struct port *port, int rank);

/* For a link to a dynamic process that has ended. */
void link_close(struct link *link);

/* From its next packet on, a quiet link has a ring. */
void link_leave_inbox(struct link *link);

COLD bool link_find_room(struct link *link);
void *link_take_chunk(struct link *link, struct cell *cell, int64_t bytes);
void link_announce(struct link *link, struct cell *cell);

static inline bool link_peer_refuses_eager(const struct link *link) {
    return atomic_load_explicit(&link->peer->refuses_eager[link->lane], memory_order_relaxed);
}

static inline int64_t link_chunk_bytes(const struct link *link) {
    return link->connection ? NETWORK_CHUNK_BYTES : CHUNK_BYTES;
}

/* The next cell to fill, or NULL if the ring is full. Nothing happens until link_publish. */
static inline struct cell *link_claim(struct link *link) {
    if (unlikely(link->sent == link->room_until) && !link_find_room(link)) return NULL;
    return &link->out->cells[link->sent % RING_CELLS];
}

/* Where to put the payload of the cell just claimed; NULL if no chunk is free. Once a chunk is
 * taken the cell must be published. */
static inline void *link_claim_payload(struct link *link, struct cell *cell, int64_t bytes) {
    return bytes <= CELL_PAYLOAD_BYTES ? cell->payload : link_take_chunk(link, cell, bytes);
}

/* Takes the lines of a coming packet early. Not the very next cell, which the receiver polls. */
static inline void link_prepare_next(const struct link *link, int64_t bytes) {
    enum { AHEAD = 2 };
    if (link->room_until - link->sent > AHEAD)
        cpu_prefetch_for_write(&link->out->cells[(link->sent + AHEAD) % RING_CELLS]);
    const struct chunk_queue *next = &link->port->free_chunks;
    if (bytes > CELL_PAYLOAD_BYTES && next->count) copy_prepare_target(next->first->start, bytes);
}

static inline void link_publish(struct link *link, struct cell *cell, int kind, int64_t bytes) {
    cell->kind = (uint32_t)kind;
    cell->bytes = (uint32_t)bytes;
    /* Release: whoever sees the number sees the cell and its chunk. */
    atomic_store_explicit(&cell->number, ++link->sent, memory_order_release);
    if (unlikely(!atomic_load_explicit(&link->out->polled, memory_order_relaxed)))
        link_announce(link, cell);
    doorbell_ring(link->peer);
    link->traffic->sent += (uint64_t)bytes;
    link_prepare_next(link, bytes);
}

/* The next cell from the peer, or NULL. */
static inline const struct cell *link_peek(const struct link *link) {
    const struct cell *cell = &link->in->cells[link->received % RING_CELLS];
    uint32_t number = atomic_load_explicit(&cell->number, memory_order_acquire);
    return number == link->received + 1 ? cell : NULL;
}

/* Once cells are found waiting one after another, more probably follow. */
static inline void link_prefetch_burst(const struct link *link) {
    enum { AHEAD = 4 };
    __builtin_prefetch(&link->in->cells[(link->received + AHEAD) % RING_CELLS]);
}

static inline const void *link_payload(const struct cell *cell) {
    return cell->bytes <= CELL_PAYLOAD_BYTES ? cell->payload : address_add(cell, cell->chunk);
}

static inline void link_consume(struct link *link) {
    /* Release: our reads of the cell and its chunk come before the sender's next writes. */
    atomic_store_explicit(&link->in->consumed, ++link->received, memory_order_release);
    doorbell_ring(link->peer);
}

/* Calls `deliver` for each link with a cell waiting, and returns whether anything moved. The cost
 * does not depend on the number of ranks. A thorough poll looks everywhere instead. */
bool port_poll(struct port *port);
bool port_poll_thoroughly(struct port *port);
