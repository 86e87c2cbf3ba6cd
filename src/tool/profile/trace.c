#include "tool/profile/trace.h"

#include "base/clock.h"

static struct trace_event *events;
static int64_t capacity;

void trace_open(struct trace_event *room, int64_t count) {
    events = room;
    capacity = count;
}

struct trace_event *trace_reserve(void) {
    if (count_get(&profile_record->event_count) > capacity || !capacity) return NULL;
    int64_t index = count_add(&profile_record->event_count, 1);
    return index < capacity ? &events[index] : NULL;
}

/* A loop of tests would fill the trace at once, so those that fail in a row make one event. */
void trace_call(int64_t now) {
    enum { LONGEST_GAP = 10 * MICROSECOND };
    static THREAD_LOCAL struct trace_event *polling;
    if (!capacity) return;
    const struct profile_call *call = &profile_current;
    if (polling && call->has_failed_test &&
        call->began - (polling->time + polling->length) < LONGEST_GAP) {
        polling->length = now - polling->time;
        return;
    }
    struct trace_event *event = trace_reserve();
    polling = call->has_failed_test ? event : NULL;
    if (event)
        *event = (struct trace_event){call->began, now - call->began,
                                      .site = profile_site_number(call->site), profile_thread,
                                      TRACE_CALL};
}

static bool is_of_job(process_t process) { return process >= 0 && process < job.size; }

/* A call's sends are dated at its start, each after the other. */
struct trace_event *trace_send(const struct comm *comm, process_t to, int tag, int64_t bytes) {
    struct trace_event *event = profile_current.row && is_of_job(to) ? trace_reserve() : NULL;
    if (event)
        *event = (struct trace_event){profile_current.began + ++profile_current.send_count,
                                      bytes,
                                      comm->context,
                                      (int32_t)to,
                                      tag,
                                      .thread = profile_thread,
                                      TRACE_SEND};
    return event;
}

void trace_cancel(struct trace_event *send) {
    if (send) send->kind = TRACE_NOTHING;
}

void trace_receive(struct trace_event *reserved, const struct comm *comm, process_t from, int tag,
                   int64_t bytes) {
    if (reserved && is_of_job(from))
        *reserved = (struct trace_event){clock_nanoseconds(), bytes, comm->context,
                                         (int32_t)from,       tag,   .thread = profile_thread ?: 1,
                                         TRACE_RECEIVE};
}
