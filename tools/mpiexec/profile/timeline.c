#include "mpiexec/profile/timeline.h"

#include "mpiexec/fail.h"
#include "mpiexec/profile/json.h"

#include <string.h>
#include <unistd.h>

struct heading {
    int64_t epoch, began, ended, is_cut;
};

static void add_label(const struct profile_record *record, const struct profile_site *site,
                      struct bytes *bytes) {
    const struct profile_site *origin = record_origin_of(record, site);
    const struct profile_row *subject = record_row_of(record, origin);
    char *text = NULL;
    size_t length;
    FILE *file = must_exist(open_memstream(&text, &length));
    fputs("\"name\":", file);
    json_write_text(file, record_row_of(record, site)->procedure);
    fputs(",\"args\":{\"at\":", file);
    json_write_text(file, record_place_of(record, site));
    if (*subject->name) json_write_member(file, "on", subject->name);
    if (site->origin) json_write_member(file, "started_at", record_place_of(record, origin));
    fputc('}', file);
    bytes_add_text(bytes, must_exist(ferror(file) | fclose(file) ? NULL : text));
    free(text);
}

/* With those of the calls that never returned. Returns their number. */
static int read_events(const struct profile_record *record, const struct profile_origin *origin,
                       int stored, struct trace_event *events) {
    ssize_t bytes = pread(origin->file, events, (size_t)stored * sizeof *events,
                          origin->offset + profile_record_bytes(origin->rank_count));
    int count = (int)(max64(0, bytes) / (int64_t)sizeof *events);
    for (int i = 0; i < PROFILE_THREADS; i++) {
        const struct profile_thread *thread = &record->threads[i];
        if (thread->site)
            events[count++] =
                (struct trace_event){thread->since, time_between(thread->since, origin->now),
                                     .site = thread->site, i + 1, TRACE_CALL};
    }
    return count;
}

void timeline_encode(const struct profile_record *record, const struct profile_origin *origin,
                     int capacity, struct bytes *bytes) {
    struct heading heading = {record->epoch, record->began, record->ended ?: origin->now,
                              record->event_count > capacity};
    bytes_add(bytes, &heading, sizeof heading);
    bytes_add_text(bytes, origin->host);
    bytes_add_number(bytes, record->site_count);
    for (int i = 0; i < record->site_count; i++) add_label(record, &record->sites[i], bytes);
    int stored = (int)max64(0, min64(record->event_count, capacity));
    struct trace_event *events = must_allocate((size_t)stored + PROFILE_THREADS, sizeof *events);
    int count = read_events(record, origin, stored, events);
    bytes_add_number(bytes, count);
    bytes_add(bytes, events, (size_t)count * sizeof *events);
    free(events);
}

static bool makes_sense(const struct trace_event *event, const struct timeline *timeline,
                        int rank_count) {
    if (event->time < timeline->began || event->time > timeline->ended || event->length < 0)
        return false;
    if (event->kind == TRACE_CALL)
        return event->site > 0 && event->site <= timeline->label_count &&
               event->length <= timeline->ended - event->time;
    return (event->kind == TRACE_SEND || event->kind == TRACE_RECEIVE) && event->peer >= 0 &&
           event->peer < rank_count;
}

static void decode_events(struct reader *reader, struct timeline *timeline, int rank_count) {
    int count = reader_number(reader, 0, INT32_MAX);
    const char *data = reader_bytes(reader, (size_t)count * sizeof *timeline->events);
    if (!data) return;
    timeline->events = must_allocate((size_t)count + 1, sizeof *timeline->events);
    for (int i = 0; i < count; i++) {
        struct trace_event *event = &timeline->events[timeline->event_count];
        memcpy(event, data + (size_t)i * sizeof *event, sizeof *event);
        timeline->event_count += makes_sense(event, timeline, rank_count);
    }
}

struct timeline timeline_decode(struct reader *reader, int rank_count) {
    struct heading heading = {0};
    const void *data = reader_bytes(reader, sizeof heading);
    if (data) memcpy(&heading, data, sizeof heading);
    struct timeline timeline = {.host = must_format("%s", reader_text(reader)),
                                .epoch = heading.epoch,
                                .began = max64(0, heading.began),
                                .ended = max64(max64(0, heading.began), heading.ended),
                                .is_cut = heading.is_cut};
    timeline.label_count = reader_number(reader, 0, PROFILE_SITES);
    timeline.labels = must_allocate((size_t)timeline.label_count + 1, sizeof *timeline.labels);
    for (int i = 1; i <= timeline.label_count; i++)
        timeline.labels[i] = must_format("%s", reader_text(reader));
    decode_events(reader, &timeline, rank_count);
    return timeline;
}

void timeline_free(struct timeline *timeline) {
    for (int i = 1; i <= timeline->label_count; i++) free(timeline->labels[i]);
    free(timeline->labels);
    free(timeline->events);
    free(timeline->host);
}
