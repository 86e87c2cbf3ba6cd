#include "p2p/rest.h"

#include "base/clock.h"
#include "core/progress.h"
#include "p2p/protocol.h"
#include "transport/fabric/fabric.h"

/* How long a peer that reads nothing, or has ended, can hold up a confirmation. It does not need it
 * then, or will ask again. */
enum { CONFIRMING_TIME = 200 * MILLISECOND };

/* Calls `step` on each lane's network port, and tells whether all gave true. */
static bool step_ports(bool (*step)(struct port *)) {
    bool is_done = true;
    uint32_t used = lanes_held.used; /* or this thread would go on polling every lane */
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) {
        lane_lock(lane);
        if (lane->port.harbor) is_done &= step(&lane->port);
        lane_unlock_unchanged(lane);
    }
    lanes_held.used = used;
    return is_done;
}

static bool confirm(struct port *port) {
    wire_confirm(port);
    return wire_has_confirmed(port);
}

void rest_release_peers(void) {
    struct waiter waiter = {0};
    int64_t deadline = clock_nanoseconds() + CONFIRMING_TIME;
    while (!step_ports(confirm) && clock_nanoseconds() < deadline)
        progress_or_pause(&waiter, job.rank);
    waiter_reset(&waiter);
}

/* A reply belongs to no request, and may still wait for room when its request is complete. */
static bool is_owed_replies(const struct peer *peer) {
    if (!peer || (list_is_empty(&peer->notices) && list_is_empty(&peer->delayed))) return false;
    const struct guest *guest = guest_of(peer->link.rank);
    return (guest ? guest_stage(guest) : peer->link.peer->stage) < STAGE_EXITED;
}

static bool owes_replies(void) {
    bool owes = false;
    uint32_t used = lanes_held.used;
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) {
        lane_lock(lane);
        for (int i = 0; !list_is_empty(&lane->tasks) && i < job.size + guest_span; i++)
            owes |= is_owed_replies(lane->peers[i]);
        lane_unlock_unchanged(lane);
    }
    lanes_held.used = used;
    return owes;
}

/* What is in a ring outlives its sender. The mark comes before the questions, which carry it, since
 * a peer's answer may find this process gone. */
void rest_begin(void) {
    struct waiter waiter = waiter_for("room for its last replies");
    while (owes_replies()) progress_or_pause(&waiter, job.rank);
    waiter_reset(&waiter);
    lanes->port.self->is_resting = true;
    waiter = (struct waiter){0};
    while (!step_ports(wire_seek_confirmation)) progress_or_pause(&waiter, job.rank);
    waiter_reset(&waiter);
    rest_release_peers();
    job_rest();
}

void rest_end(void) { lanes->port.self->is_resting = false; }
