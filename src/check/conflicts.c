#include "check/conflicts.h"

#include "check/findings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct logged_access {
    struct run run;
    const struct call_site *site; /* in a message, NULL if the site itself follows */
    int32_t origin, kind;
};

static void append(struct access_log *log, struct logged_access access) {
    log->all = check_grow(log->all, log->count, sizeof access);
    log->all[log->count++] = access;
}

/* A loop often goes on from where it was, or updates one counter. */
static bool extends(struct logged_access *last, struct logged_access next) {
    if (last->site != next.site || last->kind != next.kind) return false;
    if (last->run.end == next.run.start)
        last->run.end = next.run.end;
    else if (next.kind == ACCESS_PUT || memcmp(&last->run, &next.run, sizeof next.run) != 0)
        return false;
    return true;
}

void access_log_add(struct access_log *log, enum access_kind kind, const struct buffer *remote,
                    int64_t bytes, const struct call_site *site) {
    if (log->count >= MOST_RUNS || !check_wants(CHECK_CONFLICTS)) return;
    struct runs runs = runs_of(remote, bytes);
    for (int64_t i = 0; i < runs.count; i++) {
        struct logged_access access = {runs.all[i], site, job.rank, kind};
        if (!log->count || !extends(&log->all[log->count - 1], access)) append(log, access);
    }
    free(runs.all);
}

static bool updates(int kind) {
    return kind == ACCESS_ACCUMULATE || kind == ACCESS_FETCH_AND_UPDATE;
}

/* Accumulates are atomic with one another. */
static bool conflict(int one, int other) {
    return one == ACCESS_PUT || other == ACCESS_PUT || (one == ACCESS_GET && updates(other)) ||
           (other == ACCESS_GET && updates(one));
}

static struct finding_call call_of(const struct logged_access *access, int target) {
    static const char *const verbs[] = {"writes", "updates", "reads", "reads", "updates"};
    return finding_call(access->origin, access->site,
                        "%s bytes %" PRIuPTR " to %" PRIuPTR " of the window's rank %d",
                        verbs[access->kind], access->run.start, access->run.end - 1, target);
}

static COLD void report(const struct logged_access *one, const struct logged_access *other,
                        int target) {
    struct finding_call first = call_of(one, target), second = call_of(other, target);
    finding_report(CHECK_CONFLICTS, &first, &second,
                   "one-sided accesses conflict, with no synchronization between them");
}

static int compare_starts(const void *left, const void *right) {
    const struct logged_access *one = left, *other = right;
    if (one->run.start != other->run.start) return one->run.start < other->run.start ? -1 : 1;
    return one->origin != other->origin ? one->origin - other->origin
                                        : one->site->number - other->site->number;
}

static void find_conflicts(struct access_log *log, int target) {
    qsort(log->all, (size_t)log->count, sizeof *log->all, compare_starts);
    const struct logged_access *furthest[ACCESS_KIND_COUNT] = {0};
    for (const struct logged_access *at = log->all; at < log->all + log->count; at++) {
        for (int kind = 0; kind < ACCESS_KIND_COUNT; kind++)
            if (furthest[kind] && furthest[kind]->run.end > at->run.start &&
                conflict(kind, at->kind))
                report(furthest[kind], at, target);
        if (!furthest[at->kind] || at->run.end > furthest[at->kind]->run.end)
            furthest[at->kind] = at;
    }
}

/* A program may flush locally after each of many writes, so only a short log keeps them. */
void access_log_close(struct access_log *log, int target, bool only_reads) {
    enum { MOST_KEPT = 64 };
    if (log->count > 1) find_conflicts(log, target);
    struct access_log kept = {0};
    for (int64_t i = 0; only_reads && log->count <= MOST_KEPT && i < log->count; i++)
        if (log->all[i].kind < ACCESS_GET) append(&kept, log->all[i]);
    free(log->all);
    *log = kept;
}

static int compare_sites(const void *left, const void *right) {
    const struct logged_access *one = left, *other = right;
    return one->site->number - other->site->number;
}

static bool has_new_site(const struct access_log *log, int64_t index) {
    return index == 0 || log->all[index].site != log->all[index - 1].site;
}

void *access_log_pack(struct access_log *log, int64_t *bytes) {
    if (log->count) qsort(log->all, (size_t)log->count, sizeof *log->all, compare_sites);
    *bytes = log->count * (int64_t)sizeof *log->all;
    for (int64_t i = 0; i < log->count; i++)
        if (has_new_site(log, i)) *bytes += (int64_t)sizeof(struct call_site);
    char *message = check_allocate((size_t)*bytes), *at = message;
    for (int64_t i = 0; i < log->count; i++) {
        struct logged_access access = log->all[i];
        if (has_new_site(log, i)) access.site = NULL;
        at = mempcpy(at, &access, sizeof access);
        if (!access.site) at = mempcpy(at, log->all[i].site, sizeof(struct call_site));
    }
    free(log->all);
    *log = (struct access_log){0};
    return message;
}

void access_log_unpack(struct access_log *log, const void *message, int64_t bytes) {
    const struct call_site *site = NULL;
    for (const char *at = message; at < (const char *)message + bytes;) {
        struct logged_access access = *(const struct logged_access *)at;
        at += sizeof access;
        if (!access.site) {
            site = (const struct call_site *)at;
            at += sizeof *site;
        }
        access.site = site;
        append(log, access);
    }
}
