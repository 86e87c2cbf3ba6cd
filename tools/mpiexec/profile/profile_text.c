#include "mpiexec/profile/profile_text.h"

#include "mpiexec/fail.h"
#include "mpiexec/profile/json.h"

#include <inttypes.h>
#include <stdarg.h>

struct list_writer {
    FILE *file;
    bool has_elements;
};

static struct list_writer begin_list(FILE *file, const char *before) {
    fprintf(file, "%s[", before);
    return (struct list_writer){file, false};
}

static PRINTF_LIKE(2) void add_element(struct list_writer *list, const char *format, ...) {
    if (list->has_elements) fputc(',', list->file);
    list->has_elements = true;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(list->file, format, arguments);
    va_end(arguments);
}

static void write_text(FILE *file, const char *key, char *text, size_t capacity) {
    text[capacity - 1] = '\0';
    fprintf(file, ", \"%s\": ", key);
    json_write_text(file, text);
}

static int64_t time_between(int64_t from, int64_t to) {
    return from > 0 && from < to ? to - from : 0;
}

/* Counts the calls that never returned, up to now. */
static void write_unfinished(FILE *file, struct profile_record *record, int64_t now) {
    struct list_writer list = begin_list(file, ",\n \"unfinished\": ");
    for (int i = 0; !record->ended && i < PROFILE_THREADS; i++) {
        const struct profile_thread *thread = &record->threads[i];
        if (thread->row < 1 || thread->row > PROFILE_ROWS) continue;
        struct profile_row *row = &record->rows[thread->row - 1];
        int64_t time = time_between(thread->since, now);
        row->count++;
        row->time += time;
        row->longest = max64(row->longest, time);
        add_element(&list, "{\"nanoseconds\": %" PRId64, time);
        write_text(file, "call", row->procedure, sizeof row->procedure);
        fputc('}', file);
    }
    fputc(']', file);
}

static void write_calls(FILE *file, struct profile_record *record) {
    struct list_writer list = begin_list(file, ",\n \"calls\": ");
    for (int i = 0; i < min64(record->row_count, PROFILE_ROWS); i++) {
        struct profile_row *row = &record->rows[i];
        if (!row->count) continue;
        add_element(&list, "\n  {\"count\": %" PRId64, row->count);
        write_text(file, "call", row->procedure, sizeof row->procedure);
        write_text(file, "on", row->name, sizeof row->name);
        fprintf(file,
                ", \"size\": %d, \"nanoseconds\": %" PRId64 ", \"longest\": %" PRId64
                ", \"bytes\": %" PRId64 "}",
                row->size, row->time, row->longest, row->bytes);
    }
    fputc(']', file);
}

static void write_algorithms(FILE *file, struct profile_record *record) {
    struct list_writer list = begin_list(file, ",\n \"algorithms\": ");
    for (int i = 0; i < min64(record->algorithm_count, PROFILE_ALGORITHMS); i++) {
        struct profile_algorithm *use = &record->algorithms[i];
        if (!use->count) continue;
        add_element(&list, "\n  {\"count\": %" PRId64, use->count);
        write_text(file, "collective", use->collective, sizeof use->collective);
        write_text(file, "algorithm", use->name, sizeof use->name);
        fprintf(file,
                ", \"hierarchical\": %s, \"least_bytes\": %" PRId64 ", \"most_bytes\": %" PRId64
                "}",
                use->is_hierarchical ? "true" : "false", use->least_bytes, use->most_bytes);
    }
    fputc(']', file);
}

static void write_sizes(FILE *file, const char *before, const profile_count *counts) {
    struct list_writer list = begin_list(file, before);
    for (int bits = 0; bits < PROFILE_SIZE_CLASSES; bits++)
        if (counts[bits])
            add_element(&list, "[%" PRIu64 ",%" PRId64 "]", (UINT64_C(1) << bits) / 2,
                        counts[bits]);
    fputc(']', file);
}

static int name_peer(int peer, int rank_count) { return peer < rank_count ? peer : -1; }

static void write_flow(FILE *file, const struct profile_record *record, enum flow flow,
                       int rank_count) {
    static const char *const keys[FLOW_COUNT] = {"messages", "one_sided", "collective_messages"};
    fprintf(file, ",\n \"%s\": {", keys[flow]);
    write_sizes(file, "\"sizes\": ", record->sizes[flow]);
    struct list_writer list = begin_list(file, ", \"peers\": ");
    for (int i = 0; i <= rank_count; i++)
        if (record->peers[i].flows[flow].count)
            add_element(&list, "[%d,%" PRId64 ",%" PRId64 "]", name_peer(i, rank_count),
                        record->peers[i].flows[flow].count, record->peers[i].flows[flow].bytes);
    fputs("]}", file);
}

static void write_waits(FILE *file, const struct profile_record *record, int rank_count) {
    struct list_writer list = begin_list(file, ",\n \"waits\": ");
    for (int i = 0; i <= rank_count; i++)
        if (record->peers[i].awaited_time)
            add_element(&list, "[%d,%" PRId64 "]", name_peer(i, rank_count),
                        record->peers[i].awaited_time);
    fputc(']', file);
}

char *profile_text_of(struct profile_record *record, struct profile_origin origin) {
    char *text = NULL;
    size_t length;
    FILE *file = must_exist(open_memstream(&text, &length));
    fprintf(file, "{\"rank\": %d, \"host\": ", origin.rank);
    json_write_text(file, origin.host);
    write_text(file, "program", record->program, sizeof record->program);
    fprintf(file, ", \"finalized\": %s, \"nanoseconds\": %" PRId64,
            record->ended ? "true" : "false",
            time_between(record->began, record->ended ?: origin.now));
    write_unfinished(file, record, origin.now);
    write_calls(file, record);
    write_algorithms(file, record);
    write_sizes(file, ",\n \"collective_sizes\": ", record->collective_sizes);
    for (enum flow flow = 0; flow < FLOW_COUNT; flow++)
        write_flow(file, record, flow, origin.rank_count);
    write_waits(file, record, origin.rank_count);
    fputc('}', file);
    return must_exist(ferror(file) | fclose(file) ? NULL : text);
}
