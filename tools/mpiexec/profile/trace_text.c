#include "mpiexec/profile/trace_text.h"

#include "mpiexec/fail.h"
#include "mpiexec/profile/arrows.h"
#include "mpiexec/profile/json.h"

#include <inttypes.h>
#include <string.h>

/* The most bytes that each part takes with the longest numbers, but for its label or host. */
enum { FILE_BYTES = 128, TIMELINE_BYTES = 320, CALL_BYTES = 96, MESSAGE_BYTES = 288 };

struct writer {
    FILE *file;
    int64_t start;
};

static int64_t bytes_for(const struct timeline *timeline, const struct trace_event *event) {
    return event->kind == TRACE_CALL ? CALL_BYTES + (int64_t)strlen(timeline->labels[event->site])
                                     : MESSAGE_BYTES;
}

/* A character may need six bytes. */
static int64_t bytes_for_heading(const struct timeline *timeline) {
    return TIMELINE_BYTES + 6 * (int64_t)strlen(timeline->host);
}

static void cut_to(struct timeline *timeline, int64_t room) {
    room -= bytes_for_heading(timeline);
    int64_t last = timeline->began;
    int kept = 0;
    for (; kept < timeline->event_count; kept++) {
        const struct trace_event *event = &timeline->events[kept];
        if ((room -= bytes_for(timeline, event)) < 0) break;
        if (event->kind == TRACE_CALL) last = max64(last, event->time + event->length);
    }
    timeline->is_cut |= kept < timeline->event_count;
    timeline->event_count = kept;
    if (timeline->is_cut) timeline->ended = last;
}

/* The format counts in microseconds. */
static void write_time(FILE *file, const char *key, int64_t time) {
    fprintf(file, "\"%s\":%" PRId64 ".%03d,", key, time / 1000, (int)(time % 1000));
}

static void begin_event(const struct writer *writer, char phase, const struct timeline *timeline,
                        const struct trace_event *event) {
    fprintf(writer->file, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,", phase, timeline->rank,
            event->thread);
    write_time(writer->file, "ts", timeline->epoch + event->time - writer->start);
}

/* A message's end is an instant within its call, so that an arrow starts and ends just there. */
static void write_event(const struct writer *writer, const struct timeline *timeline,
                        const struct trace_event *event) {
    begin_event(writer, 'X', timeline, event);
    if (event->kind == TRACE_CALL) {
        write_time(writer->file, "dur", event->length);
        fprintf(writer->file, "%s}", timeline->labels[event->site]);
        return;
    }
    fprintf(writer->file,
            "\"dur\":0,\"name\":\"%s %d\",\"args\":{\"tag\":%d,\"bytes\":%" PRId64 "}}",
            event->kind == TRACE_SEND ? "to" : "from", event->peer, event->tag, event->length);
}

static void write_timeline(const struct writer *writer, const struct timeline *timeline) {
    char *name = must_format("rank %d on %s", timeline->rank, timeline->host);
    fprintf(writer->file, "{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":",
            timeline->rank);
    json_write_text(writer->file, name);
    fputs("}}", writer->file);
    free(name);
    for (int i = 0; i < timeline->event_count; i++)
        write_event(writer, timeline, &timeline->events[i]);
    if (!timeline->is_cut) return;
    begin_event(writer, 'i', timeline, &(struct trace_event){timeline->ended, .thread = 1});
    fputs("\"s\":\"p\",\"name\":\"the trace is full\"}", writer->file);
}

static void write_arrow(const struct writer *writer, const struct arrow *arrow, int number) {
    if (arrow_end_time(arrow->receive) <= arrow_end_time(arrow->send)) return;
    begin_event(writer, 's', arrow->send.timeline, arrow->send.event);
    fprintf(writer->file, "\"id\":%d,\"cat\":\"mpi\",\"name\":\"message\"}", number);
    begin_event(writer, 'f', arrow->receive.timeline, arrow->receive.event);
    fprintf(writer->file, "\"id\":%d,\"cat\":\"mpi\",\"name\":\"message\",\"bp\":\"e\"}", number);
}

struct trace_text trace_text_of(struct timeline *timelines, int count, int64_t limit) {
    int64_t share = (limit - FILE_BYTES) / max64(1, count), covered_until = INT64_MAX;
    for (int i = 0; i < count; i++) cut_to(&timelines[i], share);
    int arrow_count;
    struct arrow *arrows = arrows_find(timelines, count, &arrow_count);
    arrows_set_clocks(timelines, count, arrows, arrow_count);
    char *text = NULL;
    size_t length;
    struct writer writer = {must_exist(open_memstream(&text, &length)), INT64_MAX};
    for (const struct timeline *at = timelines; at < timelines + count; at++) {
        writer.start = min64(writer.start, at->epoch + at->began);
        if (at->is_cut) covered_until = min64(covered_until, at->epoch + at->ended);
    }
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", writer.file);
    for (int i = 0, written = 0; i < count; i++) {
        if (bytes_for_heading(&timelines[i]) > share) continue;
        fputs(written++ ? ",\n" : "\n", writer.file);
        write_timeline(&writer, &timelines[i]);
    }
    for (int i = 0; i < arrow_count; i++) write_arrow(&writer, &arrows[i], i + 1);
    fputs("]}\n", writer.file);
    free(arrows);
    text = must_exist(ferror(writer.file) | fclose(writer.file) ? NULL : text);
    return (struct trace_text){text, covered_until < INT64_MAX ? covered_until - writer.start : -1};
}
