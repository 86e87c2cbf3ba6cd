#include "mpiexec/profile/record_copy.h"

#include "mpiexec/diagnosis/source_lines.h"
#include "mpiexec/fail.h"

#include <sys/mman.h>
#include <unistd.h>

static bool read_part(struct profile_record *record, const struct profile_origin *origin,
                      void *part, size_t bytes) {
    int64_t offset = origin->offset + ((char *)part - (char *)record);
    return pread(origin->file, part, bytes, offset) == (ssize_t)bytes;
}

static size_t limit(_Atomic int32_t *count, int capacity) {
    *count = (int32_t)max64(0, min64(*count, capacity));
    return (size_t)*count;
}

/* Most of each table is unused, and costs nothing as long as it stays untouched. */
#define READ_TABLE(table, count)                                                                   \
    read_part(record, origin, record->table,                                                       \
              limit(&record->count, ARRAY_LENGTH(record->table)) * sizeof *record->table)

static bool read_parts(struct profile_record *record, const struct profile_origin *origin) {
    return read_part(record, origin, record, offsetof(struct profile_record, rows)) &&
           READ_TABLE(rows, row_count) && READ_TABLE(sites, site_count) &&
           READ_TABLE(places, place_count) && READ_TABLE(algorithms, algorithm_count) &&
           read_part(record, origin, record->peers,
                     ((size_t)origin->rank_count + 1) * sizeof *record->peers);
}

#define END_TEXT(text) ((text)[sizeof(text) - 1] = '\0')

static void end_texts(struct profile_record *record) {
    END_TEXT(record->program);
    for (int i = 0; i < record->row_count; i++) {
        END_TEXT(record->rows[i].procedure);
        END_TEXT(record->rows[i].name);
    }
    for (int i = 0; i < record->algorithm_count; i++) {
        END_TEXT(record->algorithms[i].collective);
        END_TEXT(record->algorithms[i].name);
    }
}

static int32_t number_within(int32_t number, int32_t count) {
    return number > 0 && number <= count ? number : 0;
}

static void check_sites(struct profile_record *record) {
    for (int i = 0; i < record->site_count; i++) {
        struct profile_site *site = &record->sites[i];
        if (!number_within(site->row, record->row_count)) *site = (struct profile_site){.row = 1};
        site->place = number_within(site->place, record->place_count);
        site->origin = number_within(site->origin, record->site_count);
    }
}

static void count_unfinished(struct profile_record *record, int64_t now) {
    for (struct profile_thread *thread = record->threads;
         thread < record->threads + PROFILE_THREADS; thread++) {
        thread->site = record->ended ? 0 : number_within(thread->site, record->site_count);
        if (!thread->site) continue;
        struct profile_site *site = &record->sites[thread->site - 1];
        struct profile_row *row = &record->rows[site->row - 1];
        int64_t time = time_between(thread->since, now);
        row->count++;
        row->time += time;
        row->longest = max64(row->longest, time);
        site->count++;
        site->time += time;
        site->longest = max64(site->longest, time);
    }
}

struct profile_record *record_copy(const struct profile_origin *origin) {
    struct profile_record *record =
        mmap(NULL, (size_t)profile_record_bytes(origin->rank_count), PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (record == MAP_FAILED) fail_to("read a rank's profile");
    if (!read_parts(record, origin)) {
        record_free(record, origin);
        return NULL;
    }
    end_texts(record);
    check_sites(record);
    count_unfinished(record, origin->now);
    return record;
}

void record_free(struct profile_record *record, const struct profile_origin *origin) {
    munmap(record, (size_t)profile_record_bytes(origin->rank_count));
}

const char *record_place_of(const struct profile_record *record, const struct profile_site *site) {
    return site->place ? source_line_of(&record->places[site->place - 1]) : "";
}
