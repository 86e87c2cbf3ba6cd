#include "job/desertion.h"

#include "base/clock.h"
#include "base/lock.h"
#include "job/bulletin.h"
#include "job/doorbell.h"
#include "job/guest.h"
#include "job/survey.h"

#include <stdio.h>
#include <unistd.h>

enum { GUEST_WATCHING_INTERVAL = 200 * MILLISECOND, TRAVELLING_TIME = SECOND };

bool desertion_allows_threads;
_Atomic bool desertion_has_lost_guest;
THREAD_LOCAL bool desertion_is_imminent;

struct helpers {
    bool has_hope, has_dead_guest;
    bool is_guessed; /* they may include processes outside the communicator */
    int missing;     /* a finished one; one that left abruptly, if there is any */
};

static bool is_asleep(const struct node_rank *rank) { return rank->doorbell & DOORBELL_ASLEEP; }

/* At any thread level, the library's own threads make the calls that are enqueued on streams. */
static bool threads_may_call(void) {
    return (desertion_allows_threads || survey_outside_hopes) && threads_active();
}

/* Any message would have rung a sleeper's doorbell, so a finalizing sleeper has said its last. */
static bool has_finished(const struct node_rank *rank) {
    return rank->stage >= STAGE_EXITED || (rank->stage == STAGE_FINALIZING && is_asleep(rank));
}

static bool is_connected(const struct guest *guest) { return guest && guest->comm_count > 0; }

void desertion_watch_guests(void) {
    static int64_t next_look;
    if (!guest_span) return;
    int64_t now = clock_nanoseconds();
    tables_lock();
    if (now >= next_look) {
        next_look = now + GUEST_WATCHING_INTERVAL;
        bool has_lost = false;
        for (int i = 0; i < guest_span; i++) {
            if (!is_connected(guests[i])) continue;
            guest_look(guests[i]);
            has_lost |= guest_stage(guests[i]) == STAGE_GONE;
        }
        desertion_has_lost_guest = has_lost;
    }
    tables_unlock();
}

bool desertion_was_abrupt(int process) {
    const struct guest *guest = guest_of(process);
    return (guest ? guest_stage(guest) : node_memory->ranks[process].stage) == STAGE_GONE;
}

/* A job dies as a whole, and on another machine only some of its processes are watched. */
static process_t witness_for(const struct guest *guest) {
    process_t witness = guest->process;
    if (!desertion_has_lost_guest || guest_is_near(guest) || has_finished(guest->shown))
        return witness;
    tables_lock();
    for (int i = 0; i < guest_span; i++)
        if (is_connected(guests[i]) && guests[i]->colony->job_key == guest->colony->job_key &&
            guest_stage(guests[i]) == STAGE_GONE)
            witness = guests[i]->process;
    tables_unlock();
    return witness;
}

static void add_one(struct helpers *helpers, process_t process) {
    if (guest_of(process)) process = witness_for(guest_of(process));
    const struct guest *guest = guest_of(process);
    if (process == job.rank ||
        !(has_finished(process_shown(process)) || (guest && guest->has_exited))) {
        helpers->has_hope = true;
    } else if (!helpers->has_dead_guest) {
        bool is_abrupt = desertion_was_abrupt((int)process);
        if (is_abrupt || helpers->missing == DESERTER_NONE) helpers->missing = (int)process;
        helpers->has_dead_guest = guest && is_abrupt;
    }
}

void helpers_add(struct helpers *helpers, process_t process) {
    if (process != PROCESS_UNKNOWN) return add_one(helpers, process);
    helpers->is_guessed = true;
    for (int rank = 0; rank < job.size; rank++)
        if (rank != job.rank) add_one(helpers, rank);
    tables_lock();
    for (int i = 0; i < guest_span; i++)
        if (is_connected(guests[i])) add_one(helpers, guests[i]->process);
    tables_unlock();
}

static struct helpers helpers_for(struct need need) {
    struct helpers helpers = {.missing = DESERTER_NONE};
    if (!node_memory->finished && !node_memory->departed && !guest_span) return helpers;
    if (need.process == PROCESS_UNKNOWN && need.list)
        need.list(need.subject, &helpers);
    else
        helpers_add(&helpers, need.process);
    return helpers;
}

/* A connected job that has failed takes with it those that listen to it. */
static bool is_hopeless(struct helpers helpers) {
    return helpers.missing != DESERTER_NONE && (!helpers.has_hope || helpers.has_dead_guest);
}

int desertion_find_for(struct need need, bool is_cancellable) {
    struct helpers helpers = helpers_for(need);
    if (!is_hopeless(helpers) || bulletin_is_outstanding() || process_is_dead(need.process))
        return DESERTER_NONE;
    if (desertion_was_abrupt(helpers.missing)) return helpers.missing;
    /* Another thread could yet cancel the wait, or send to a wildcard. */
    bool has_way_out = threads_may_call() && (is_cancellable || need.process == PROCESS_UNKNOWN);
    return has_way_out ? DESERTER_NONE : helpers.missing;
}

/* Only a rank of another host may have some on their way: a guest's end is seen behind them. */
bool desertion_is_final(int process, int64_t since) {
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
void desertion_note_failed_test(struct need need) {
    static THREAD_LOCAL int gone; /* how many were, since when */
    static THREAD_LOCAL int64_t since;
    struct helpers helpers = helpers_for(need);
    int missing = helpers.missing;
    if (missing == DESERTER_NONE || !desertion_was_abrupt(missing) ||
        (missing < job.size && node_memory->survives_deaths))
        return;
    if (helpers.is_guessed && !helpers.has_dead_guest) return;
    if (!is_hopeless(helpers)) return warn_of(missing);
    /* The look that failed may have come before the rank's last words, but the next cannot. */
    if (!desertion_is_imminent || gone != node_memory->gone) {
        desertion_is_imminent = true;
        gone = node_memory->gone;
        since = clock_nanoseconds();
    } else if (desertion_is_final(missing, since)) {
        job_abort_abandoned(missing);
    }
}
