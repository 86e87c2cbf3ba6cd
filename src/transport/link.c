/* The slow paths of links and ports, where the two transports part. */
#include "transport/network.h"
#include "transport/shm/shm.h"

struct ring silent_ring;

void port_init(struct port *port, int lane) {
    port->lane = lane;
    list_init(&port->dynamics);
    port->self = job.self;
    struct shm_rank *own = shm_rank_of(process_record(job.rank));
    own->job_address = (uintptr_t)&job;
    port->pending_bits = &own->lanes[lane].bits;
}

void port_mark_lane_used(struct node_rank *rank, int lane) {
    if (lane > 0 && !(rank->further_lanes & 1U << lane)) rank->further_lanes |= 1U << lane;
}

int link_init(struct link *link, struct port *port, int rank) {
    bool is_near = process_is_local(rank);
    *link = (struct link){.in = &silent_ring,
                          .rank = rank,
                          .lane = port->lane,
                          .process = process_record(rank),
                          .peer = process_shown(rank),
                          .port = port,
                          .traffic = is_near ? &port->shm_traffic : &port->network_traffic};
    return is_near ? 0 : connection_attach(link);
}

void link_close(struct link *link) {
    if (link->connection) return connection_detach(link);
    shm_close_input(link);
    shm_close_output(link);
}

void link_leave_inbox(struct link *link) {
    if (!link->connection && (!link->out || link->is_quiet)) shm_open_ring(link);
}

bool link_find_room(struct link *link) {
    return link->connection ? connection_find_room(link) : shm_find_room(link);
}

void *link_take_chunk(struct link *link, struct cell *cell, int64_t bytes) {
    return unlikely(link->connection) ? connection_take_chunk(link, bytes)
                                      : shm_take_chunk(link, cell, bytes);
}

NOINLINE void link_announce(struct link *link, struct cell *cell) {
    if (link->connection)
        connection_send(link, cell);
    else
        shm_announce(link, cell);
}

bool port_poll(struct port *port) {
    bool moved = shm_poll(port);
    if (unlikely(port->endpoint)) moved |= connection_poll(port, false);
    return moved;
}

bool port_poll_thoroughly(struct port *port) {
    bool moved = shm_poll_thoroughly(port);
    if (port->endpoint) moved |= connection_poll(port, true);
    return moved;
}
