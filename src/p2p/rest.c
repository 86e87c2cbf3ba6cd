#include "p2p/rest.h"

#include "base/clock.h"
#include "core/progress.h"
#include "p2p/protocol.h"
#include "transport/network.h"

/* How long a peer that reads nothing, or has ended, can hold up a confirmation. It does not need it
 * then, or will ask again. */
enum { CONFIRMING_TIME = 200 * MILLISECOND };

static bool confirm(struct lane *lane, void *unused __attribute__((unused))) {
    if (!lane->port.endpoint) return true;
    connection_confirm(&lane->port);
    return connection_has_confirmed(&lane->port);
}

static bool seek_confirmation(struct lane *lane, void *unused __attribute__((unused))) {
    return !lane->port.endpoint || connection_seek_confirmation(&lane->port);
}

void rest_release_peers(void) {
    struct waiter waiter = {0};
    int64_t deadline = clock_nanoseconds() + CONFIRMING_TIME;
    while (!lanes_visit(confirm, NULL) && clock_nanoseconds() < deadline)
        progress_or_pause(&waiter, job.rank);
    waiter_reset(&waiter);
}

/* A reply belongs to no request, and may still wait for room when its request is complete. */
static bool is_owed_replies(const struct peer *peer) {
    if (list_is_empty(&peer->notices) && list_is_empty(&peer->delayed)) return false;
    return process_stage(peer->link.rank) < STAGE_EXITED;
}

static bool has_replied(struct lane *lane, void *unused __attribute__((unused))) {
    if (list_is_empty(&lane->tasks)) return true;
    LIST_FOR_EACH (link, &lane->known_peers)
        if (is_owed_replies(CONTAINER_OF(link, struct peer, in_lane))) return false;
    return true;
}

/* What is in a ring outlives its sender. The mark comes before the questions, which carry it, since
 * a peer's answer may find this process gone. */
void rest_begin(void) {
    struct waiter waiter = waiter_for("room for its last replies");
    while (!lanes_visit(has_replied, NULL)) progress_or_pause(&waiter, job.rank);
    waiter_reset(&waiter);
    job.self->is_resting = true;
    waiter = (struct waiter){0};
    while (!lanes_visit(seek_confirmation, NULL)) progress_or_pause(&waiter, job.rank);
    waiter_reset(&waiter);
    rest_release_peers();
    job_rest();
}

void rest_end(void) { job.self->is_resting = false; }
