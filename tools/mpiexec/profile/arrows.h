/* Finding each send's receive in a trace, and setting the hosts' clocks by them. */
#pragma once

#include "mpiexec/profile/timeline.h"

struct arrow {
    struct arrow_end {
        const struct timeline *timeline;
        const struct trace_event *event;
    } send, receive;
};

/* A new array. A message of which one end is not in the trace gets no arrow. */
struct arrow *arrows_find(const struct timeline *timelines, int timeline_count, int *count);

/* Gives each host one epoch. Starting from the hosts' times of day, it delays those at which a
 * message would arrive before it was sent. Clocks that drift apart may leave some such. */
void arrows_set_clocks(struct timeline *timelines, int timeline_count, const struct arrow *arrows,
                       int count);

static inline int64_t arrow_end_time(struct arrow_end end) {
    return end.timeline->epoch + end.event->time;
}
