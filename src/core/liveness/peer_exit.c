#include "core/liveness/peer_exit.h"

#include "base/clock.h"
#include "base/lock.h"
#include "core/liveness/deadlock_probe.h"
#include "core/liveness/liveness.h"
#include "core/request.h"
#include "job/diagnosis/failure_broadcast.h"
#include "job/process/dynamic_process.h"
#include "job/wait/doorbell.h"

#include <stdio.h>
#include <unistd.h>

enum { DYNAMIC_WATCHING_INTERVAL = 200 * MILLISECOND, TRAVELLING_TIME = SECOND };

bool peer_exit_allows_threads;
_Atomic bool peer_exit_has_lost_dynamic;
THREAD_LOCAL bool peer_exit_is_imminent;

struct helpers {
    bool has_hope, has_dead_dynamic;
    bool is_guessed; /* they may include processes outside the communicator */
    int missing;     /* a finished one; one that left abruptly, if there is any */
};

static bool is_asleep(const struct node_rank *rank) { return rank->doorbell & DOORBELL_ASLEEP; }

/* At any thread level, the library's own threads make the calls that are enqueued on streams. */
static bool threads_may_call(void) {
    return (peer_exit_allows_threads || outside_wake_sources) && threads_active();
}

/* Any message would have rung a sleeper's doorbell, so a finalizing sleeper has said its last. */
static bool has_finished(const struct node_rank *rank) {
    return rank->stage >= STAGE_EXITED || (rank->stage == STAGE_FINALIZING && is_asleep(rank));
}

static bool is_connected(const struct dynamic_process *dynamic) {
    return dynamic && dynamic->comm_count > 0;
}

void peer_exit_watch_dynamics(void) {
    static int64_t next_look;
    if (!dynamic_span) return;
    int64_t now = clock_nanoseconds();
    tables_lock();
    if (now >= next_look) {
        next_look = now + DYNAMIC_WATCHING_INTERVAL;
        bool has_lost = false;
        for (int i = 0; i < dynamic_span; i++) {
            if (!is_connected(dynamic_process_at(i))) continue;
            dynamic_look(dynamic_process_at(i));
            has_lost |= process_stage(dynamic_process_at(i)->process.number) == STAGE_GONE;
        }
        peer_exit_has_lost_dynamic = has_lost;
    }
    tables_unlock();
}

static bool peer_exit_was_abrupt(int process) { return process_stage(process) == STAGE_GONE; }

/* A job dies as a whole, and on another machine only some of its processes are watched. */
static process_t witness_for(const struct dynamic_process *dynamic) {
    process_t witness = dynamic->process.number;
    if (!peer_exit_has_lost_dynamic || dynamic_is_near(dynamic) ||
        has_finished(dynamic->process.shown))
        return witness;
    tables_lock();
    for (int i = 0; i < dynamic_span; i++)
        if (is_connected(dynamic_process_at(i)) &&
            dynamic_process_at(i)->record.identity.job_key == dynamic->record.identity.job_key &&
            process_stage(dynamic_process_at(i)->process.number) == STAGE_GONE)
            witness = dynamic_process_at(i)->process.number;
    tables_unlock();
    return witness;
}

static void add_one(struct helpers *helpers, process_t process) {
    if (dynamic_process_of(process)) process = witness_for(dynamic_process_of(process));
    const struct dynamic_process *dynamic = dynamic_process_of(process);
    if (process == job.rank ||
        !(has_finished(process_shown(process)) || (dynamic && dynamic->process.has_exited))) {
        helpers->has_hope = true;
    } else if (!helpers->has_dead_dynamic) {
        bool is_abrupt = peer_exit_was_abrupt((int)process);
        if (is_abrupt || helpers->missing == NO_PEER_EXIT) helpers->missing = (int)process;
        helpers->has_dead_dynamic = dynamic && is_abrupt;
    }
}

/* Until some rank is gone, one that may yet help settles the matter, and a large job has many. */
static bool is_settled(const struct helpers *helpers) {
    return helpers->has_hope && !ranks_are_gone() && !dynamic_span;
}

void helpers_add(struct helpers *helpers, process_t process) {
    if (process != PROCESS_UNKNOWN) return add_one(helpers, process);
    helpers->is_guessed = true;
    for (int rank = 0; rank < job.size && !is_settled(helpers); rank++)
        if (rank != job.rank) add_one(helpers, rank);
    tables_lock();
    for (int i = 0; i < dynamic_span; i++)
        if (is_connected(dynamic_process_at(i)))
            add_one(helpers, dynamic_process_at(i)->process.number);
    tables_unlock();
}

void helpers_add_senders(struct helpers *helpers, const struct comm *comm) {
    for (int rank = 0; rank < comm->peers->size && !is_settled(helpers); rank++) {
        process_t process = group_process(comm->peers, rank);
        if (process != job.rank) helpers_add(helpers, process);
    }
}

/* Only receives can stall. The library's own may come from outside their communicator. */
static bool is_programs_receive(const struct request *request) {
    return request->type->stall && request->queued.envelope.context == request->comm->context;
}

/* A request that another thread has just completed ends the wait, as this process's own doing. */
void helpers_of_request(const void *subject, struct helpers *helpers) {
    const struct request *request = subject;
    struct request_glance now = request_glance(request);
    if (now.state == REQUEST_INACTIVE) return;
    if (now.state == REQUEST_COMPLETE)
        helpers_add(helpers, job.rank);
    else if (now.peer == PROCESS_UNKNOWN && is_programs_receive(request))
        helpers_add_senders(helpers, request->comm);
    else
        helpers_add(helpers, now.peer);
}

static struct helpers helpers_for(struct need need) {
    struct helpers helpers = {.missing = NO_PEER_EXIT};
    if (!node_memory->finished && !node_memory->departed && !dynamic_span) return helpers;
    if (need.process == PROCESS_UNKNOWN && need.list)
        need.list(need.subject, &helpers);
    else
        helpers_add(&helpers, need.process);
    return helpers;
}

/* A connected job that has failed takes with it those that listen to it. */
static bool is_hopeless(struct helpers helpers) {
    return helpers.missing != NO_PEER_EXIT && (!helpers.has_hope || helpers.has_dead_dynamic);
}

int peer_exit_find_for(struct need need, bool is_cancellable) {
    struct helpers helpers = helpers_for(need);
    if (!is_hopeless(helpers) || notice_is_outstanding() || process_is_dead(need.process))
        return NO_PEER_EXIT;
    if (peer_exit_was_abrupt(helpers.missing)) return helpers.missing;
    /* Another thread could yet cancel the wait, or send to a wildcard. */
    bool has_way_out = threads_may_call() && (is_cancellable || need.process == PROCESS_UNKNOWN);
    return has_way_out ? NO_PEER_EXIT : helpers.missing;
}

/* Only a rank of another host may have some on their way: a dynamic process's end is seen behind
 * them. */
bool peer_exit_is_final(int process, int64_t since) {
    return process >= job.size || node_memory_has_rank(node_memory, process) ||
           clock_nanoseconds() - since > TRAVELLING_TIME;
}

/* Nothing tells whether the test is for that rank's message or another's. */
static void warn_of(int missing) {
    if (atomic_exchange(&node_memory->has_warned_of_gone, true)) return;
    dprintf(STDERR_FILENO,
            "tutti: rank %d tests for a message from any of several ranks, of which rank %d has "
            "exited without calling MPI_Finalize\n",
            job.rank, missing);
}

/* A program may give up on what it tests for, so a test is no wait, however often it fails. But no
 * correct program has a communicator with a member that left without finalizing. */
void peer_exit_note_failed_test(struct need need) {
    static THREAD_LOCAL int gone; /* how many were, since when */
    static THREAD_LOCAL int64_t since;
    struct helpers helpers = helpers_for(need);
    int missing = helpers.missing;
    if (missing == NO_PEER_EXIT || !peer_exit_was_abrupt(missing) ||
        (missing < job.size && job.survives_deaths))
        return;
    if (helpers.is_guessed && !helpers.has_dead_dynamic) return;
    if (!is_hopeless(helpers)) return warn_of(missing);
    /* The look that failed may have come before the rank's last words, but the next cannot. */
    if (!peer_exit_is_imminent || gone != node_memory->gone) {
        peer_exit_is_imminent = true;
        gone = node_memory->gone;
        since = clock_nanoseconds();
    } else if (peer_exit_is_final(missing, since)) {
        probe_end_abandoned((struct wait_state){0}, missing);
    }
}
