#include "core/liveness/failure_notices.h"

#include "base/clock.h"
#include "core/failure.h"
#include "core/request.h"

enum {
    /* The dead rank may have done its part in a collective that slower ranks have yet to finish. So
     * until a death has settled, only those that wait for that very rank fail. */
    SETTLING_TIME = 100 * MILLISECOND,
    ROUNDS_PER_SWEEP = 64,
};

static struct list expected = {&expected, &expected}; /* under the table lock */

/* It guards what follows, and is taken before any lane's. */
static struct lock attending;
static int64_t settling_at, rounds_until_sweep;
static uint32_t events_swept;

void notices_expect(struct decision *decision, uint64_t context) {
    *decision = (struct decision){.notice.context = context};
    tables_lock();
    list_append(&expected, &decision->link);
    tables_unlock();
}

void notices_stop_expecting(struct decision *decision) {
    tables_lock();
    list_remove(&decision->link);
    tables_unlock();
}

static void take_decision(const struct failure_notice *notice) {
    tables_lock();
    LIST_FOR_EACH (link, &expected) {
        struct decision *decision = CONTAINER_OF(link, struct decision, link);
        if (decision->notice.context != notice->context) continue;
        decision->notice = *notice;
        decision->deaths = notice_reader.deaths;
        decision->is_made = true;
    }
    tables_unlock();
}

void notices_take(const struct failure_notice *notice) {
    if (notice->kind == NOTICE_DECISION) return take_decision(notice);
    failure_note_revocation(notice->context);
    job.self->further_lanes |= LANES_HAVE_NOTICES;
}

/* Each poll takes at least one packet from every ring that has any. */
static void take_last_words(struct lane *lane) {
    lane_lock(lane);
    for (int polls = 0; polls <= RING_CELLS; polls++)
        if (port_poll(&lane->port) + port_poll_thoroughly(&lane->port) == 0) break;
    lane_unlock(lane);
}

static void take_death(void) {
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) take_last_words(lane);
    notice_reader.deaths++;
    failure_events++;
    settling_at = clock_nanoseconds() + SETTLING_TIME;
}

static bool read_log(void) {
    int64_t before = notice_reader.read;
    for (struct failure_notice notice; notice_peek(&notice); notice_reader.read++)
        if (notice.kind == NOTICE_DEATH)
            take_death();
        else
            notices_take(&notice);
    return notice_reader.read != before;
}

static void settle_deaths(void) {
    int deaths = notice_reader.deaths;
    if (notice_reader.settled_deaths == deaths || clock_nanoseconds() < settling_at) return;
    notice_reader.settled_deaths = deaths;
    failure_events++;
}

/* A larger pool is swept less often, so that a round's share of the cost stays the same. */
static bool sweep(struct lane *lane, bool is_after_event, bool is_idle) {
    bool moved = is_after_event;
    lane_lock(lane);
    /* Ranks that hear of a revocation late may go on sending until this one refuses. */
    if (is_after_event || (is_idle && lane->port.self->refuses_eager[lane->port.lane]))
        lane->discard_revoked(lane);
    for (struct request_block *block = lane->request_blocks; block; block = block->next) {
        for (struct request *at = block->requests; at < block->requests + HANDLE_RUN; at++)
            if (at->state == REQUEST_ACTIVE && at->type->interrupt)
                moved |= at->type->interrupt(at);
        rounds_until_sweep += HANDLE_RUN;
    }
    (moved ? lane_unlock : lane_unlock_unchanged)(lane);
    return moved;
}

static bool sweep_if_due(bool thoroughly) {
    uint32_t events = failure_events;
    bool is_after_event = events != events_swept, moved = false;
    if (!is_after_event && !thoroughly && --rounds_until_sweep > 0) return false;
    events_swept = events;
    rounds_until_sweep = ROUNDS_PER_SWEEP;
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++)
        moved |= sweep(lane, is_after_event, thoroughly);
    return moved;
}

bool notices_attend(bool thoroughly) {
    struct node_rank *self = job.self;
    if (thoroughly)
        lock_acquire_after_others(&attending);
    else if (!lock_try(&attending))
        return false;
    if (!failure_has_struck()) self->further_lanes &= ~LANES_HAVE_NOTICES;
    bool moved = read_log();
    if (failure_events) {
        if (!notices_need_attention()) self->further_lanes |= LANES_HAVE_NOTICES; /* now for good */
        settle_deaths();
        moved |= sweep_if_due(thoroughly);
    }
    lock_release(&attending);
    if (moved) doorbell_ring(self); /* for other threads */
    return moved;
}
