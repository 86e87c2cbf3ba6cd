#include "mpiexec/profile/trace.h"

#include "base/clock.h"
#include "mpiexec/fail.h"
#include "mpiexec/profile/trace_text.h"
#include "mpiexec/replace.h"

#include <fnmatch.h>
#include <string.h>

enum { USUAL_MEBIBYTES = 128, MOST_MEBIBYTES = 512 }; /* a rank's events must fit one message */

static const char *path;
static int64_t limit = (int64_t)USUAL_MEBIBYTES * MIB;
static bool has_own_limit;
static struct bytes timelines;
static int *rounds; /* by rank */

/* The ending is required, so that a forgotten name does not cost the program that follows it. */
void trace_set_file(const char *option, const char *given) {
    if (fnmatch("*.json", given, FNM_CASEFOLD) != 0)
        errx(EXIT_USAGE, "%s is \"%s\", but must name a file that ends in .json", option, given);
    replace_check(given);
    path = given;
}

void trace_set_limit(const char *option, const char *mebibytes) {
    char *end;
    long number = strtol(mebibytes, &end, 10);
    if (*end || number < 1 || number > MOST_MEBIBYTES)
        errx(EXIT_USAGE, "%s is \"%s\", but must be a number of MiB from 1 to %d", option,
             mebibytes, MOST_MEBIBYTES);
    limit = number * MIB;
    has_own_limit = true;
}

void trace_read_environment(void) {
    const char *file = getenv("TUTTI_TRACE"), *mebibytes = getenv("TUTTI_TRACE_LIMIT");
    if (!path && file && *file) trace_set_file("TUTTI_TRACE", file);
    if (path && !has_own_limit && mebibytes && *mebibytes)
        trace_set_limit("TUTTI_TRACE_LIMIT", mebibytes);
}

void trace_refuse_same_file(const char *profile_path) {
    if (path && !strcmp(path, profile_path))
        errx(EXIT_USAGE, "the profile and the trace both name %s", path);
}

int trace_capacity_for(int rank_count) {
    return path ? (int)max64(1, trace_events_within(limit / rank_count)) : 0;
}

bool trace_take(struct reader *reader, int rank, int rank_count) {
    if (!rounds) rounds = must_allocate((size_t)rank_count, sizeof *rounds);
    struct timeline timeline = timeline_decode(reader, rank_count);
    timeline.rank = rank;
    timeline.round = rounds[rank]++;
    if (reader->has_failed)
        timeline_free(&timeline);
    else
        bytes_add(&timelines, &timeline, sizeof timeline);
    return !reader->has_failed;
}

void trace_write_file(void) {
    if (!path) return;
    int count = (int)(timelines.length / sizeof(struct timeline));
    struct timeline none = {0};
    struct trace_text trace =
        trace_text_of(count ? (struct timeline *)timelines.data : &none, count, limit);
    replace_file(path, trace.text);
    free(trace.text);
    if (!count) warnx("%s is an empty trace, because no rank started MPI", path);
    if (trace.covered >= 0)
        warnx("%s is complete only for the first %.3g s; --trace-limit or TUTTI_TRACE_LIMIT gives "
              "it more room",
              path, (double)trace.covered / SECOND);
}
