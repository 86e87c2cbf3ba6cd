/* A trace, in the JSON of the trace-event format that Perfetto opens. */
#pragma once

#include "mpiexec/profile/timeline.h"

/* How many events are worth recording for a file of so many bytes. */
static inline int64_t trace_events_within(int64_t bytes) { return bytes / 128; }

struct trace_text {
    char *text;      /* new */
    int64_t covered; /* the time for which it has all ranks' events, or -1 if it has every event */
};

/* The text has at most `limit` bytes, of which each timeline may use the same share. This cuts off
 * the timelines that need more, and sets their clocks. */
struct trace_text trace_text_of(struct timeline *timelines, int count, int64_t limit);
