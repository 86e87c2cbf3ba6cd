/* Handing a team's runs to UCC in order, and polling it. */
#include "coll/offload/context.h"

#include "base/clock.h"
#include "base/error.h"
#include "coll/offload/parcel.h"
#include "coll/state.h"
#include "core/failure.h"
#include "core/liveness/liveness.h"
#include "job/wait/doorbell.h"

#include <stdlib.h>

/* A collective may end here while UCC still has its last bytes to send, and no deadlock probe sees
 * UCC's messages. So a rank goes on polling, and counts as one that may yet be woken, until nothing
 * has happened for this long, and for a microsecond more for each byte. */
static const int64_t quiet_time = 5L * SECOND;

enum {
    SHORTEST_NAP = 50 * MICROSECOND,
    LONGEST_NAP = MILLISECOND, /* while UCC holds a parcel */
    IDLE_POLLING_INTERVAL = 50 * MICROSECOND,
};

static struct poller {
    struct task task;
    struct list teams;
    int64_t next_idle_poll;
} pollers[LANE_COUNT];

/* Under the context's mutex. Sleepers read the first two without. */
static _Atomic int64_t last_event;
static _Atomic bool has_parcels;
static int64_t last_poll, recent_bytes;
static bool is_lively;

static struct poller *poller_of(const struct offload_team *team) {
    return &pollers[team->comm->lane - lanes];
}

static void note_event(int parcels, int64_t bytes) {
    has_parcels = (offload_context.parcel_count += parcels) > 0;
    last_event = last_poll = clock_nanoseconds();
    recent_bytes = max64(recent_bytes, bytes);
    if (!is_lively) outside_wake_sources++;
    is_lively = true;
}

/* Time in which this rank did not poll proves nothing. */
static void note_poll(int64_t now) {
    if (now - last_poll > SECOND) last_event = now;
    last_poll = now;
    bool is_quiet = now - last_event > quiet_time + recent_bytes * MICROSECOND;
    if (!is_lively || (offload_context.library && !is_quiet)) return;
    outside_wake_sources--;
    is_lively = false;
    recent_bytes = 0;
}

static void end_run(struct team_run *run, int error) {
    list_remove(&run->link);
    run->error = error;
    run->on_complete(run);
}

/* The other members' runs can no longer be paired with this one's. */
static void give_up(struct offload_team *team, struct parcel *parcel, int error) {
    team->is_given_up = true;
    list_remove(&parcel->link);
    list_append(&team->lost, &parcel->link);
    end_run(parcel->run, error);
}

static int post(struct offload_team *team, struct team_run *run) {
    if (team->is_given_up || !offload_context.library)
        return error_new(MPI_ERR_OTHER, "UCC has failed in an earlier collective");
    struct parcel *parcel = parcel_pack(run, team->me, team->size);
    if (!parcel) return error_no_memory("an offloaded collective");
    int error = offload_context.library->post(team->handle, &parcel->call, &parcel->request);
    note_event(1, parcel->bytes);
    list_remove(&run->link);
    list_append(&team->posted, &parcel->link);
    if (error) give_up(team, parcel, error);
    return MPI_SUCCESS;
}

/* These two return whether a run has ended. `failure` is the communicator's. */
static bool post_started(struct offload_team *team, int failure) {
    bool has_ended = false;
    LIST_FOR_EACH (link, &team->queued) {
        struct team_run *run = CONTAINER_OF(link, struct team_run, link);
        if (!run->started) break;
        int error = failure ? failure : post(team, run);
        if (!error) continue;
        team->is_given_up = has_ended = true;
        end_run(run, error);
    }
    return has_ended;
}

static bool collect_ended(struct offload_team *team, int failure) {
    bool has_ended = false;
    LIST_FOR_EACH (link, &team->posted) {
        struct parcel *parcel = CONTAINER_OF(link, struct parcel, link);
        int error = offload_context.library->test(parcel->request);
        if (error == LIBRARY_PENDING && !failure) continue;
        has_ended = true;
        if (error) {
            give_up(team, parcel, failure ? failure : error);
            continue;
        }
        note_event(-1, parcel->bytes);
        list_remove(link);
        end_run(parcel->run, parcel_unpack(parcel));
        free(parcel);
    }
    return has_ended;
}

static bool advance(struct offload_team *team) {
    int failure = failure_check_together(team->comm, PROCESS_UNKNOWN);
    pthread_mutex_lock(&offload_context.mutex);
    bool has_ended = post_started(team, failure);
    has_ended |= collect_ended(team, failure);
    pthread_mutex_unlock(&offload_context.mutex);
    if (list_is_empty(&team->posted)) list_remove(&team->link);
    return has_ended;
}

static bool poll_library(struct task *task) {
    struct poller *poller = CONTAINER_OF(task, struct poller, task);
    int64_t now = clock_nanoseconds();
    bool goes_on = true, has_ended = false;
    if (!list_is_empty(&poller->teams) || now >= poller->next_idle_poll) {
        poller->next_idle_poll = now + IDLE_POLLING_INTERVAL;
        pthread_mutex_lock(&offload_context.mutex);
        if (offload_context.library) offload_context.library->progress();
        note_poll(now);
        goes_on = is_lively;
        pthread_mutex_unlock(&offload_context.mutex);
    }
    LIST_FOR_EACH (link, &poller->teams) {
        has_ended |= advance(CONTAINER_OF(link, struct offload_team, link));
        goes_on = true;
    }
    if (goes_on) lane_schedule(&lanes[poller - pollers], task);
    return has_ended;
}

static void wake_poller(struct offload_team *team) {
    struct poller *poller = poller_of(team);
    if (list_is_empty(&team->link)) list_append(&poller->teams, &team->link);
    lane_schedule(team->comm->lane, &poller->task);
}

static bool is_later(int64_t tag, int64_t other) {
    return tag != other && (uint64_t)(tag - other) % COLL_TAG_RANGE < COLL_TAG_RANGE / 2;
}

void offload_queue(struct offload_team *team, struct team_run *run, int tag) {
    run->started = false;
    run->position = tag;
    struct list *next = &team->queued;
    while (next->previous != &team->queued &&
           is_later(CONTAINER_OF(next->previous, struct team_run, link)->position, tag))
        next = next->previous;
    list_append(next, &run->link);
}

void offload_start(struct offload_team *team, struct team_run *run) {
    run->started = true;
    wake_poller(team);
    advance(team);
}

void offload_withdraw(struct offload_team *team, struct team_run *run) {
    list_remove(&run->link);
    wake_poller(team);
}

/* The longer that nothing has happened, the less a late look costs. */
static int64_t longest_sleep(struct doorbell_source *unused __attribute__((unused))) {
    int64_t nap = max64((clock_nanoseconds() - last_event) / 16, SHORTEST_NAP);
    return has_parcels ? min64(nap, LONGEST_NAP) : nap;
}

static struct doorbell_source source = {.descriptor = -1, .prepare = longest_sleep};

int offload_begin_polling(void) {
    for (struct poller *poller = pollers; poller < pollers + LANE_COUNT; poller++) {
        task_init(&poller->task, poll_library);
        list_init(&poller->teams);
    }
    return doorbell_watch(&source);
}

void offload_keep_alert(void) { last_event = clock_nanoseconds(); }

void offload_end_polling(void) { doorbell_stop_watching(&source); }
