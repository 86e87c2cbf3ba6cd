#include "mpiexec/diagnosis/report.h"

#include "mpiexec/diagnosis/rank_list.h"
#include "mpiexec/fail.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MOST_GROUPS = 8, MOST_VARIANTS = 4, MOST_CYCLE_STEPS = 8 };

/* Some snapshots, in the order of their ranks. */
struct crowd {
    struct rank_snapshot *first;
    int count;
};

typedef bool likeness(const struct rank_snapshot *one, const struct rank_snapshot *other);

/* Moves those that are like the first to the front, and splits them off. */
static struct crowd take_alike(struct crowd *crowd, likeness *is_like) {
    struct rank_snapshot *others = must_allocate((size_t)crowd->count, sizeof *others);
    struct crowd alike = {crowd->first, 1};
    int other_count = 0;
    for (const struct rank_snapshot *next = crowd->first + 1; next < crowd->first + crowd->count;
         next++)
        *(is_like(alike.first, next) ? &alike.first[alike.count++] : &others[other_count++]) =
            *next;
    *crowd = (struct crowd){alike.first + alike.count, other_count};
    memcpy(crowd->first, others, (size_t)other_count * sizeof *others);
    free(others);
    return alike;
}

static bool differs_only_in_digits(const char *one, const char *other) {
    for (;; one++, other++) {
        while (isdigit((unsigned char)*one)) one++;
        while (isdigit((unsigned char)*other)) other++;
        if (*one != *other || !*one) return *one == *other;
    }
}

static bool is_at_same_place(const struct rank_snapshot *one, const struct rank_snapshot *other) {
    return one->activity == other->activity && !strcmp(one->call, other->call) &&
           !strcmp(one->place, other->place);
}

static bool is_similar(const struct rank_snapshot *one, const struct rank_snapshot *other) {
    return is_at_same_place(one, other) && differs_only_in_digits(one->text, other->text) &&
           differs_only_in_digits(one->notes, other->notes);
}

static bool is_same(const struct rank_snapshot *one, const struct rank_snapshot *other) {
    return !strcmp(one->text, other->text) && !strcmp(one->notes, other->notes);
}

static bool is_as_full(const struct rank_snapshot *one, const struct rank_snapshot *other) {
    return one->is_full == other->is_full;
}

static void print_ranks(FILE *out, struct crowd crowd) {
    int *ranks = must_allocate((size_t)crowd.count, sizeof *ranks);
    for (int i = 0; i < crowd.count; i++) ranks[i] = crowd.first[i].rank;
    rank_list_print(out, ranks, crowd.count);
    free(ranks);
}

/* Prints the least and the greatest of one field, divided by `unit`, which is 1 or 10. */
static void print_span(FILE *out, struct crowd crowd, size_t field, int unit) {
    int64_t least = INT32_MAX, most = 0;
    for (int i = 0; i < crowd.count; i++) {
        int value = *(const int *)address_add(&crowd.first[i], (int64_t)field);
        least = min64(least, max64(value, 0));
        most = max64(most, value);
    }
    fprintf(out, "%.*f", unit / 10, (double)least / unit);
    if (most != least) fprintf(out, "-%.*f", unit / 10, (double)most / unit);
}

static void print_time_and_queues(FILE *out, struct crowd crowd) {
    if (crowd.first->activity == ACTIVITY_WAITING && crowd.first->tenths_waited != UNKNOWN) {
        fputs("; for ", out);
        print_span(out, crowd, offsetof(struct rank_snapshot, tenths_waited), 10);
        fputs(" s", out);
    }
    if (crowd.first->posted == UNKNOWN) return;
    fputs("; queues: ", out);
    print_span(out, crowd, offsetof(struct rank_snapshot, posted), 1);
    fputs(" posted, ", out);
    print_span(out, crowd, offsetof(struct rank_snapshot, unexpected), 1);
    fputs(" unexpected", out);
}

static void print_line(FILE *out, struct crowd crowd, const char *text, enum report_style style) {
    fputs("    ", out);
    print_ranks(out, crowd);
    if (*text) fprintf(out, ": %s", text);
    if (style != REPORT_DEADLOCK) print_time_and_queues(out, crowd);
    fputc('\n', out);
}

static void print_variant(FILE *out, struct crowd crowd, enum report_style style) {
    print_line(out, crowd, crowd.first->text, style);
    for (const char *note = crowd.first->notes; *note; note += *note == '\n') {
        int length = (int)strcspn(note, "\n");
        fprintf(out, "      %.*s\n", length, note);
        note += length;
    }
}

static void print_heading(FILE *out, const struct rank_snapshot *snapshot) {
    static const char *const names[ACTIVITY_COUNT] = {
        [ACTIVITY_WAITING] = "in an MPI call",
        [ACTIVITY_RUNNING] = "computing, or in calls that do not wait",
        [ACTIVITY_STOPPED] = "stopped by a signal or a debugger",
        [ACTIVITY_UNJOINED] = "before MPI_Init",
        [ACTIVITY_FINALIZED] = "after the end of MPI",
        [ACTIVITY_ENDED] = "ended",
    };
    bool is_stopped_in_call = snapshot->activity == ACTIVITY_STOPPED && *snapshot->call;
    fprintf(out, "  %s%s%s%s\n", is_stopped_in_call ? "stopped in " : "",
            *snapshot->call ? snapshot->call : names[snapshot->activity],
            *snapshot->place ? " at " : "", snapshot->place);
}

static void print_group(FILE *out, struct crowd group, enum report_style style) {
    print_heading(out, group.first);
    for (int shown = 1; group.count; shown++) {
        if (shown == MOST_VARIANTS && group.count > 1) {
            struct crowd rest = group;
            bool has_others = false;
            for (int i = 1; i < rest.count; i++) has_others |= !is_same(rest.first, &rest.first[i]);
            if (has_others) return print_line(out, rest, "the same, with other numbers", style);
        }
        print_variant(out, take_alike(&group, is_same), style);
    }
}

static void print_groups(FILE *out, struct crowd crowd, enum report_style style) {
    for (int shown = 0; crowd.count && shown < MOST_GROUPS; shown++)
        print_group(out, take_alike(&crowd, is_similar), style);
    if (!crowd.count) return;
    fputs("  elsewhere\n    ", out);
    print_ranks(out, crowd);
    fputc('\n', out);
}

static void print_each(FILE *out, struct crowd crowd) {
    for (struct rank_snapshot *next = crowd.first; next < crowd.first + crowd.count; next++) {
        if (next == crowd.first || !is_at_same_place(next - 1, next)) print_heading(out, next);
        print_variant(out, (struct crowd){next, 1}, REPORT_EACH_RANK);
    }
}

/* A rank on a cycle, or UNKNOWN. */
static int find_cycle(const int *awaited, int rank_count) {
    int *walk_of = must_allocate((size_t)rank_count, sizeof *walk_of), found = UNKNOWN;
    for (int start = 0; start < rank_count && found == UNKNOWN; start++) {
        int rank = start;
        for (; rank != UNKNOWN && !walk_of[rank]; rank = awaited[rank]) walk_of[rank] = start + 1;
        if (rank != UNKNOWN && walk_of[rank] == start + 1) found = rank;
    }
    free(walk_of);
    return found;
}

static void print_cycle(FILE *out, struct crowd crowd, int rank_count) {
    int *awaited = must_allocate((size_t)rank_count, sizeof *awaited), length = 0;
    for (int rank = 0; rank < rank_count; rank++) awaited[rank] = UNKNOWN;
    for (int i = 0; i < crowd.count; i++)
        if (crowd.first[i].awaited != UNKNOWN)
            awaited[crowd.first[i].rank] = crowd.first[i].awaited;
    int start = find_cycle(awaited, rank_count);
    if (start != UNKNOWN) {
        fputs("  cycle: rank", out);
        for (int rank = start; !length || rank != start; rank = awaited[rank])
            if (++length <= MOST_CYCLE_STEPS) fprintf(out, " %d ->", rank);
        if (length > MOST_CYCLE_STEPS) fprintf(out, " (%d more) ->", length - MOST_CYCLE_STEPS);
        fprintf(out, " %d\n", start);
    }
    free(awaited);
}

static int compare_ranks(const void *one, const void *other) {
    return ((const struct rank_snapshot *)one)->rank - ((const struct rank_snapshot *)other)->rank;
}

static void print_full_ranks(FILE *out, struct crowd crowd) {
    qsort(crowd.first, (size_t)crowd.count, sizeof *crowd.first, compare_ranks);
    while (crowd.count) {
        struct crowd alike = take_alike(&crowd, is_as_full);
        if (!alike.first->is_full) continue;
        fputs("  sends to ", out);
        print_ranks(out, alike);
        fputs(" are not buffered: unexpected data has reached TUTTI_UNEXPECTED_LIMIT\n", out);
    }
}

char *report_make(struct bytes snapshots, int rank_count, enum report_style style) {
    struct bytes decoded = {0};
    for (struct reader reader = {snapshots.data, snapshots.length, false}; reader.left;) {
        struct rank_snapshot snapshot = snapshot_decode(&reader, rank_count);
        bytes_add(&decoded, &snapshot, sizeof snapshot);
    }
    if (!decoded.data) return must_format("  no host has answered\n");
    struct crowd crowd = {(void *)decoded.data, (int)(decoded.length / sizeof *crowd.first)};
    qsort(crowd.first, (size_t)crowd.count, sizeof *crowd.first, compare_ranks);
    char *text = NULL;
    size_t length;
    FILE *out = must_exist(open_memstream(&text, &length));
    if (style == REPORT_EACH_RANK)
        print_each(out, crowd);
    else
        print_groups(out, crowd, style);
    if (style == REPORT_DEADLOCK) print_cycle(out, crowd, rank_count);
    print_full_ranks(out, crowd);
    fclose(out);
    bytes_free(&decoded);
    return must_exist(text);
}
