#include "mpiexec/profile/arrows.h"

#include "mpiexec/fail.h"

#include <string.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int sender_of(const struct arrow_end *end) {
    return end->event->kind == TRACE_SEND ? end->timeline->rank : end->event->peer;
}

static int receiver_of(const struct arrow_end *end) {
    return end->event->kind == TRACE_SEND ? end->event->peer : end->timeline->rank;
}

static int compare_envelopes(const struct arrow_end *a, const struct arrow_end *b) {
    return COMPARE(a->timeline->round, b->timeline->round)
               ?: COMPARE(sender_of(a), sender_of(b))
               ?: COMPARE(receiver_of(a), receiver_of(b))
               ?: COMPARE(a->event->context, b->event->context)
               ?: COMPARE(a->event->tag, b->event->tag);
}

/* The ends of one kind and envelope are all of one timeline. */
static int compare_ends(const void *left, const void *right) {
    const struct arrow_end *a = left, *b = right;
    return compare_envelopes(a, b) ?: COMPARE(a->event, b->event);
}

/* A new array. */
static struct arrow_end *sorted_ends(const struct timeline *timelines, int timeline_count, int kind,
                                     int *count) {
    struct bytes ends = {0};
    *count = 0;
    for (const struct timeline *at = timelines; at < timelines + timeline_count; at++)
        for (int i = 0; i < at->event_count; i++) {
            if (at->events[i].kind != kind) continue;
            bytes_add(&ends, &(struct arrow_end){at, &at->events[i]}, sizeof(struct arrow_end));
            ++*count;
        }
    if (ends.data) qsort(ends.data, (size_t)*count, sizeof(struct arrow_end), compare_ends);
    return (struct arrow_end *)ends.data;
}

struct arrow *arrows_find(const struct timeline *timelines, int timeline_count, int *count) {
    int send_count, receive_count;
    struct arrow_end *sends = sorted_ends(timelines, timeline_count, TRACE_SEND, &send_count);
    struct arrow_end *receives =
        sorted_ends(timelines, timeline_count, TRACE_RECEIVE, &receive_count);
    struct arrow *arrows = must_allocate((size_t)send_count + 1, sizeof *arrows);
    *count = 0;
    for (int send = 0, receive = 0; send < send_count && receive < receive_count;) {
        int order = compare_envelopes(&sends[send], &receives[receive]);
        if (!order) arrows[(*count)++] = (struct arrow){sends[send], receives[receive]};
        send += order <= 0;
        receive += order >= 0;
    }
    free(sends);
    free(receives);
    return arrows;
}

static int compare_hosts(const void *left, const void *right) {
    const struct timeline *const *a = left, *const *b = right;
    return strcmp((*a)->host, (*b)->host) ?: COMPARE(*a, *b);
}

/* A new array, which gives for each timeline the first of its host. */
static struct timeline **find_leaders(struct timeline *timelines, int count) {
    struct timeline **sorted = must_allocate((size_t)count + 1, sizeof(struct timeline *));
    struct timeline **leaders = must_allocate((size_t)count + 1, sizeof(struct timeline *));
    for (int i = 0; i < count; i++) sorted[i] = &timelines[i];
    qsort(sorted, (size_t)count, sizeof(struct timeline *), compare_hosts);
    for (int i = 0, first = 0; i < count; i++) {
        if (strcmp(sorted[i]->host, sorted[first]->host) != 0) first = i;
        leaders[sorted[i] - timelines] = sorted[first];
    }
    free(sorted);
    return leaders;
}

/* The Bellman-Ford algorithm, with a limit for when there is no solution. */
void arrows_set_clocks(struct timeline *timelines, int timeline_count, const struct arrow *arrows,
                       int count) {
    enum { MOST_ROUNDS = 64 };
    struct timeline **leaders = find_leaders(timelines, timeline_count);
    bool has_moved = true;
    for (int round = 0; has_moved && round < MOST_ROUNDS; round++) {
        has_moved = false;
        for (const struct arrow *arrow = arrows; arrow < arrows + count; arrow++) {
            struct timeline *from = leaders[arrow->send.timeline - timelines];
            struct timeline *to = leaders[arrow->receive.timeline - timelines];
            int64_t least =
                from->epoch + (arrow->send.event->time - arrow->receive.event->time) + 1;
            if (from == to || to->epoch >= least) continue;
            to->epoch = least;
            has_moved = true;
        }
    }
    for (int i = 0; i < timeline_count; i++) timelines[i].epoch = leaders[i]->epoch;
    free(leaders);
}
