#include "p2p/recall.h"

#include "transport/fabric/fabric.h"

#include <stdlib.h>

struct recall {
    struct task task;
    struct peer *peer; /* which lasts for as long as the ticket does */
    uint64_t ticket;
};

static bool is_unanswered(const struct recall *recall) {
    const struct request *send = ticket_request(recall->ticket);
    return send && send->stage == SEND_OFFERED;
}

static bool has_exited(struct link *link) {
    if (link->wire) wire_await_handling(link);
    const struct guest *guest = guest_of(link->rank);
    return (guest ? guest_stage(guest) : link->peer->stage) == STAGE_EXITED;
}

/* A receiver that matched the offer has replied before it ended: into its ring, which is read after
 * its end has been seen, or by a packet that this process has confirmed. */
static bool check(struct task *task) {
    struct recall *recall = CONTAINER_OF(task, struct recall, task);
    struct peer *peer = recall->peer;
    if (is_unanswered(recall) && !has_exited(&peer->link)) {
        lane_schedule(peer->lane, task);
        return false;
    }
    if (is_unanswered(recall)) {
        port_poll_thoroughly(peer->link.port); /* which finds the ring, if it is new */
        deliver_all_published(peer);
    }
    struct cell answer = {.kind = PACKET_RECALLED, .extra[EXTRA_SEND_TICKET] = recall->ticket};
    if (is_unanswered(recall)) push_handle_reply(peer, &answer);
    free(recall);
    return true;
}

void recall_watch(struct peer *peer, const struct request *send) {
    struct recall *recall = malloc(sizeof *recall);
    if (!recall) protocol_out_of_memory("cancelling a send");
    *recall = (struct recall){.peer = peer, .ticket = send->ticket};
    task_init(&recall->task, check);
    lane_schedule(peer->lane, &recall->task);
}
