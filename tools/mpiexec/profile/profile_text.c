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

static void write_unfinished(FILE *file, const struct profile_record *record, int64_t now) {
    struct list_writer list = begin_list(file, ",\n \"unfinished\": ");
    for (int i = 0; i < PROFILE_THREADS; i++) {
        const struct profile_thread *thread = &record->threads[i];
        if (!thread->site) continue;
        add_element(&list, "{\"nanoseconds\": %" PRId64, time_between(thread->since, now));
        json_write_member(file, "call",
                          record_row_of(record, &record->sites[thread->site - 1])->procedure);
        fputc('}', file);
    }
    fputc(']', file);
}

static void write_site(FILE *file, const struct profile_record *record,
                       const struct profile_site *site) {
    const struct profile_site *origin = record_origin_of(record, site);
    const struct profile_row *subject = record_row_of(record, origin);
    json_write_member(file, "call", record_row_of(record, site)->procedure);
    json_write_member(file, "at", record_place_of(record, site));
    json_write_member(file, "on", subject->name);
    json_write_member(file, "started_by", site->origin ? subject->procedure : "");
    json_write_member(file, "started_at", site->origin ? record_place_of(record, origin) : "");
    fprintf(file,
            ", \"size\": %d, \"nanoseconds\": %" PRId64 ", \"waiting\": %" PRId64
            ", \"longest\": %" PRId64 ", \"bytes\": %" PRId64 "}",
            subject->size, site->time, site->waiting, site->longest, site->bytes);
}

static void write_sites(FILE *file, const struct profile_record *record) {
    struct list_writer list = begin_list(file, ",\n \"sites\": ");
    for (int i = 0; i < record->site_count; i++) {
        if (!record->sites[i].count) continue;
        add_element(&list, "\n  {\"count\": %" PRId64, record->sites[i].count);
        write_site(file, record, &record->sites[i]);
    }
    fputc(']', file);
}

static void write_usage(FILE *file, const struct profile_usage *usage) {
    fprintf(file,
            ",\n \"cpu\": {\"running\": %" PRId64 ", \"queued\": %" PRId64
            ", \"computing\": %" PRId64 ", \"blocked\": %" PRId64 "}",
            usage->running, usage->queued, usage->computing, usage->blocked);
}

static void write_losses(FILE *file, const struct summary *summary) {
    fprintf(file,
            ",\n \"losses\": {\"late_senders\": %" PRId64 ", \"late_arrivals\": %" PRId64
            ", \"small_messages\": %" PRId64 "}",
            summary->losses[LOSS_LATE_SENDER], summary->losses[LOSS_LATE_ARRIVAL],
            summary->losses[LOSS_SMALL_MESSAGES]);
}

static void write_calls(FILE *file, const struct profile_record *record) {
    struct list_writer list = begin_list(file, ",\n \"calls\": ");
    for (int i = 0; i < record->row_count; i++) {
        const struct profile_row *row = &record->rows[i];
        if (!row->count) continue;
        add_element(&list, "\n  {\"count\": %" PRId64, row->count);
        json_write_member(file, "call", row->procedure);
        json_write_member(file, "on", row->name);
        fprintf(file,
                ", \"size\": %d, \"nanoseconds\": %" PRId64 ", \"longest\": %" PRId64
                ", \"bytes\": %" PRId64 "}",
                row->size, row->time, row->longest, row->bytes);
    }
    fputc(']', file);
}

static void write_algorithms(FILE *file, const struct profile_record *record) {
    struct list_writer list = begin_list(file, ",\n \"algorithms\": ");
    for (int i = 0; i < record->algorithm_count; i++) {
        const struct profile_algorithm *use = &record->algorithms[i];
        if (!use->count) continue;
        add_element(&list, "\n  {\"count\": %" PRId64, use->count);
        json_write_member(file, "collective", use->collective);
        json_write_member(file, "algorithm", use->name);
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

char *profile_text_of(const struct profile_record *record, const struct profile_origin *origin,
                      const struct summary *summary) {
    char *text = NULL;
    size_t length;
    FILE *file = must_exist(open_memstream(&text, &length));
    fprintf(file, "{\"rank\": %d", origin->rank);
    json_write_member(file, "host", origin->host);
    json_write_member(file, "program", record->program);
    fprintf(file, ", \"finalized\": %s, \"nanoseconds\": %" PRId64,
            record->ended ? "true" : "false",
            time_between(record->began, record->ended ?: origin->now));
    write_unfinished(file, record, origin->now);
    write_usage(file, &record->usage);
    write_losses(file, summary);
    write_calls(file, record);
    write_sites(file, record);
    write_algorithms(file, record);
    write_sizes(file, ",\n \"collective_sizes\": ", record->collective_sizes);
    for (enum flow flow = 0; flow < FLOW_COUNT; flow++)
        write_flow(file, record, flow, origin->rank_count);
    write_waits(file, record, origin->rank_count);
    fputc('}', file);
    return must_exist(ferror(file) | fclose(file) ? NULL : text);
}
