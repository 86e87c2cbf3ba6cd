/* Whatever the hosts' clocks say, a trace's arrows point forwards and are about as long as they
 * were. Clocks that are right stay as they are. */
#include "mpiexec/profile/arrows.h"
#include "support/expect.h"

enum { HOSTS = 5, RANKS = 2 * HOSTS, MESSAGES = 2000, LEAST_LATENCY = 1000 };

static char hosts[HOSTS][2] = {"a", "b", "c", "d", "e"};
static struct trace_event events[RANKS][MESSAGES];

static void add(struct timeline *timeline, struct trace_event event) {
    timeline->events[timeline->event_count++] = event;
}

/* A message's length is its true latency. */
static void talk(struct timeline *timelines, const int64_t *boots, uint64_t *state) {
    for (int64_t i = 0, now = 0; i < MESSAGES; i++, now += 5000) {
        int from = random_between(state, 0, RANKS - 1);
        int to = (from + random_between(state, 1, RANKS - 1)) % RANKS;
        int64_t latency = random_between(state, LEAST_LATENCY, 2 * LEAST_LATENCY);
        add(&timelines[from], (struct trace_event){now - boots[from % HOSTS], latency, .peer = to,
                                                   .kind = TRACE_SEND});
        add(&timelines[to], (struct trace_event){now + latency - boots[to % HOSTS], latency,
                                                 .peer = from, .kind = TRACE_RECEIVE});
    }
}

static void check(int greatest_error, int64_t tolerance, uint64_t *state) {
    int64_t boots[HOSTS];
    for (int i = 0; i < HOSTS; i++) boots[i] = -random_between(state, 0, 1 << 30);
    struct timeline timelines[RANKS];
    for (int rank = 0; rank < RANKS; rank++)
        timelines[rank] = (struct timeline){
            rank, .host = hosts[rank % HOSTS], .events = events[rank],
            .epoch = boots[rank % HOSTS] + random_between(state, -greatest_error, greatest_error)};
    talk(timelines, boots, state);
    int count;
    struct arrow *arrows = arrows_find(timelines, RANKS, &count);
    EXPECT_EQUAL(count, MESSAGES);
    arrows_set_clocks(timelines, RANKS, arrows, count);
    for (const struct arrow *arrow = arrows; arrow < arrows + count; arrow++) {
        int64_t length = arrow_end_time(arrow->receive) - arrow_end_time(arrow->send);
        EXPECT_EQUAL(arrow->send.event->length, arrow->receive.event->length);
        EXPECT(length > 0 && llabs(length - arrow->send.event->length) <= tolerance);
    }
    free(arrows);
}

int main(void) {
    uint64_t state = random_seed();
    check(0, 0, &state);
    for (int i = 0; i < 20; i++) check(1 << 29, (int64_t)2 * LEAST_LATENCY, &state);
    return 0;
}
