/* Setting up the protocol's state for a lane and for each peer. */
#include "base/error.h"
#include "base/sparse.h"
#include "core/liveness/failure_notices.h"
#include "p2p/protocol.h"

#include <stdlib.h>

static struct link *link_to(struct port *port, int rank) {
    return &peer_of(CONTAINER_OF(port, struct lane, port), rank)->link;
}

static uint64_t count_packets(const struct lane *lane) {
    uint64_t count = 0;
    LIST_FOR_EACH (link, &lane->known_peers) {
        const struct peer *peer = CONTAINER_OF(link, struct peer, in_lane);
        count += peer->link.sent + peer->link.received;
    }
    return count;
}

int p2p_init(void) {
    size_t count = (size_t)job.size + DYNAMIC_PROCESS_LIMIT;
    struct peer **peers = sparse_allocate(count * LANE_COUNT * sizeof(struct peer *));
    if (!peers) return error_no_memory("the table of peers");
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++, peers += count) {
        lane->peers = peers;
        list_init(&lane->known_peers);
        lane->port.link_to = link_to;
        lane->port.deliver = deliver_cells;
        lane->port.is_valid = cell_is_valid;
        lane->discard_revoked = interrupt_unexpected_messages;
        lane->count_packets = count_packets;
    }
    return job.host_count > 1 ? hosts_join() : MPI_SUCCESS;
}

struct peer *peer_create(struct lane *lane, process_t process) {
    struct peer *peer = calloc(1, sizeof *peer);
    if (!peer) job_fail(error_no_memory("a connection to another rank"));
    int error = link_init(&peer->link, &lane->port, (int)process);
    job_require(error);
    peer->lane = lane;
    list_init(&peer->sends);
    list_init(&peer->streams);
    list_init(&peer->notices);
    list_init(&peer->cma_readable);
    list_init(&peer->cancelling);
    task_init(&peer->cancel_watcher, cancel_watch_receiver);
    list_init(&peer->delayed);
    task_init_answering(&peer->delayed_pusher, active_push_delayed);
    task_init_answering(&peer->pusher, push_waiting);
    task_init(&peer->cma_task, cma_if_stalled);
    list_append(&lane->known_peers, &peer->in_lane);
    return lane->peers[process] = peer;
}

void peer_destroy(struct peer *peer) {
    deliver_discard_unexpected(peer);
    LIST_FOR_EACH (link, &peer->notices) free(CONTAINER_OF(link, struct notice, link));
    task_cancel(&peer->delayed_pusher);
    task_cancel(&peer->pusher);
    task_cancel(&peer->cma_task);
    task_cancel(&peer->cancel_watcher);
    link_close(&peer->link);
    peer->lane->peers[peer->link.rank] = NULL;
    list_remove(&peer->in_lane);
    free(peer->choosers);
    free(peer);
}

/* A handle would not do: a persistent request keeps its handle from one message to the next. */
uint64_t request_id_issue(struct request *request) {
    uint64_t serial = ++request->comm->lane->ids_issued;
    return request->id = serial << 32 | (uint32_t)request->handle;
}

struct request *request_with_id(uint64_t id) {
    struct request *request = handle_slot(id)->object;
    return request->id == id ? request : NULL;
}
