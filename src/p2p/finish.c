/* The end of communication. Freed and buffered sends, and freed receives, may still be in flight
 * when MPI_Finalize is called, and another rank may yet cancel a send. So every rank goes on
 * answering until all have finished. */
#include "core/progress.h"
#include "p2p/protocol.h"
#include "transport/network.h"

/* A process for which a message is still queued here, or PROCESS_UNKNOWN. */
static process_t find_unserved_peer(void) {
    for (const struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++)
        LIST_FOR_EACH (link, &lane->known_peers) {
            const struct peer *peer = CONTAINER_OF(link, struct peer, in_lane);
            if (peer->link.rank < job.size && !list_is_empty(&peer->sends) &&
                !list_is_empty(&lane->tasks))
                return peer->link.rank;
        }
    return PROCESS_UNKNOWN;
}

static void show_all_envelopes(void) {
    struct waiter waiter = waiter_for("room for its last messages");
    for (process_t peer; (peer = find_unserved_peer()) != PROCESS_UNKNOWN;)
        progress_or_pause(&waiter, peer);
    waiter_reset(&waiter);
}

static void serve_while(bool (*is_needed)(void), process_t awaited) {
    struct waiter waiter = waiter_for("the other ranks to finish");
    while (is_needed()) progress_or_pause(&waiter, awaited);
    waiter_reset(&waiter);
}

static bool has_resumed;

static struct node_rank *local_rank(int index) {
    return &node_memory->ranks[node_memory_locals(node_memory)[index]];
}

/* A rank that resumes still counts as finished, so that it holds up no other's first finish. One
 * that is killed may leave the count wrong. */
static bool some_rank_runs(void) {
    bool trusts_count = !node_memory->deaths;
    for (int i = 0; (has_resumed || !trusts_count) && i < job.local_count; i++)
        if (has_resumed ? local_rank(i)->stage == STAGE_RUNNING : !local_rank(i)->has_finished)
            return true;
    return trusts_count && node_memory->finished < job.local_count;
}

static bool some_rank_lingers(void) {
    for (int i = 0; node_memory->lingering > 0 && i < job.local_count; i++)
        if (local_rank(i)->is_lingering && local_rank(i)->stage < STAGE_EXITED) return true;
    return false;
}

static void set_lingering(bool lingers) {
    job.self->is_lingering = lingers;
    node_memory->lingering += lingers ? 1 : -1;
}

static bool some_receive_streams(void) {
    for (const struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++)
        if (lane->rendezvous_count) return true;
    return false;
}

static void finish_streams(void) {
    serve_while(some_receive_streams, PROCESS_UNKNOWN);
    set_lingering(false);
    node_memory_wake_all(node_memory);
}

/* Other launchers' fences would wait for ever for a rank that has ended at rest. The other hosts
 * have all that such a rank sent, so it can do without them. */
static bool finishes_with_other_hosts(void) {
    return job.host_count > 1 && !(job_is_foreign() && job.self->is_resting);
}

void p2p_finish(void) {
    bool spans_hosts = finishes_with_other_hosts();
    show_all_envelopes();
    if (spans_hosts) hosts_flush();
    bool lingers = some_receive_streams();
    for (const struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++)
        lingers |= !posted_is_empty(&lane->posted);
    if (lingers) set_lingering(true);
    node_memory_set_stage(node_memory, job.rank, STAGE_FINALIZING);
    if (has_resumed || node_memory->deaths) node_memory_wake_all(node_memory);
    if (spans_hosts) hosts_fence();
    serve_while(some_rank_runs, job.rank);
    /* Every envelope is in the rings by now, so a receive that these do not match never will. */
    while (progress_thoroughly()) continue;
    if (lingers) finish_streams();
    serve_while(some_rank_lingers, job.rank);
    if (spans_hosts) hosts_leave();
}

void p2p_resume(void) {
    has_resumed = true;
    job.self->stage = STAGE_RUNNING;
}

void p2p_close(void) {
    if (lanes->port.endpoint) network_close(&lanes->port);
}
