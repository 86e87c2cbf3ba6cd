#include "mpiexec/profile/profile.h"

#include "base/clock.h"
#include "mpiexec/agents/rounds.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/fail.h"
#include "mpiexec/placement/cpus.h"
#include "mpiexec/profile/findings.h"
#include "mpiexec/profile/json.h"
#include "mpiexec/profile/profile_text.h"
#include "mpiexec/profile/timeline.h"
#include "mpiexec/profile/trace.h"
#include "mpiexec/replace.h"
#include "mpiexec/verdict.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1 };

/* profile.html, as the build has turned it into numbers. */
static const unsigned char page[] = {
#include "profile_page.inc"
    0};
static const char page_mark[] = "@PROFILE@";

static struct words paths;
static char *const *command;
static struct bytes *processes;   /* by rank; a rank's script may run several */
static struct summary *summaries; /* likewise */
static struct profile_findings findings;

static bool is_named(const char *path, const char *pattern) {
    return !fnmatch(pattern, path, FNM_CASEFOLD);
}

/* The ending is required, so that a forgotten name does not cost the program that follows it. */
void profile_add_file(const char *option, const char *path) {
    if (!is_named(path, "*.html") && !is_named(path, "*.htm") && !is_named(path, "*.json"))
        errx(EXIT_USAGE, "%s is \"%s\", but must name a file that ends in .html or .json", option,
             path);
    replace_check(path);
    words_add(&paths, path);
}

void profile_read_environment(void) {
    const char *path = getenv("TUTTI_PROFILE");
    if (!paths.count && path && *path) profile_add_file("TUTTI_PROFILE", path);
    trace_read_environment();
}

void profile_conclude_options(struct plan *plan) {
    plan->trace_capacity = trace_capacity_for(plan->rank_count);
    plan->is_profiled = paths.count || plan->trace_capacity;
    for (int i = 0; i < paths.count; i++) trace_refuse_same_file(paths.entries[i]);
}

void profile_note_command(char *const *words) { command = words; }

static void keep(const struct launch *launch, int rank, struct summary summary, const char *text) {
    size_t rank_count = (size_t)launch->plan.rank_count;
    if (!processes) processes = must_allocate(rank_count, sizeof *processes);
    if (!summaries) summaries = must_allocate(rank_count, sizeof *summaries);
    if (processes[rank].length) bytes_add(&processes[rank], ",\n", 2);
    bytes_add(&processes[rank], text, strlen(text));
    summary_add(&summaries[rank], summary);
}

/* No agent writes the character with which a text could break out of the page's data. */
bool profile_take(const struct launch *launch, const struct message *message) {
    struct reader reader = reader_of(message);
    struct summary summary;
    const void *data = reader_bytes(&reader, sizeof summary);
    const char *text = reader_text(&reader);
    if (!launch->plan.is_profiled || reader.has_failed || strchr(text, '<')) return false;
    memcpy(&summary, data, sizeof summary);
    if (summary.rank != message->rank || !(summary.cores > 0)) return false;
    keep(launch, message->rank, summary, text);
    return !launch->plan.trace_capacity ||
           trace_take(&reader, message->rank, launch->plan.rank_count);
}

static void encode(const struct launch *launch, const struct profile_origin *origin,
                   struct bytes *bytes) {
    struct profile_record *record = record_copy(origin);
    if (!record) return;
    struct summary summary = summary_of(record, origin);
    bytes_add(bytes, &summary, sizeof summary);
    char *text = profile_text_of(record, origin, &summary);
    bytes_add_text(bytes, text);
    free(text);
    if (launch->plan.trace_capacity)
        timeline_encode(record, origin, launch->plan.trace_capacity, bytes);
    record_free(record, origin);
}

void profile_collect(struct launch *launch, int rank) {
    if (!launch->plan.is_profiled) return;
    const struct round *round = rounds_current(launch, rank);
    int64_t offset = atomic_exchange(&round->memory->ranks[rank].profile, 0);
    if (!offset) return;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct profile_origin origin = {rank,
                                    launch->plan.rank_count,
                                    tree_own_host() ?: host,
                                    cpus_capacity(),
                                    clock_nanoseconds(),
                                    round->memory_file,
                                    offset};
    struct bytes bytes = {0};
    encode(launch, &origin, &bytes);
    struct message message = message_with(launch_message(launch, MESSAGE_PROFILE, rank, 0), bytes);
    if (bytes.length && tree_is_root())
        profile_take(launch, &message);
    else if (bytes.length)
        tree_send_up(message);
    bytes_free(&bytes);
}

/* Moves those of the ranks that have one to the front, and returns their number. */
static int gather_summaries(int rank_count) {
    int count = 0;
    for (int rank = 0; summaries && rank < rank_count; rank++)
        if (summaries[rank].time > 0) summaries[count++] = summaries[rank];
    return count;
}

static void write_json(FILE *file, int rank_count, int exit_code) {
    fprintf(file, "{\"format\": \"tutti-profile\", \"version\": %d, \"tutti\": \"%s\",\n",
            FORMAT_VERSION, TUTTI_VERSION);
    for (char *const *word = command; *word; word++) {
        fputs(word == command ? "\"command\": [" : ", ", file);
        json_write_text(file, *word);
    }
    fprintf(file, "],\n\"ranks\": %d, \"exit_code\": %d, \"verdict\": ", rank_count, exit_code);
    char *verdict = verdict_text();
    json_write_text(file, verdict);
    free(verdict);
    fputs(",\n\"findings\": ", file);
    findings_write_json(file, &findings);
    fputs(",\n\"processes\": [", file);
    for (int rank = 0, written = 0; processes && rank < rank_count; rank++) {
        if (!processes[rank].length) continue;
        fputs(written++ ? ",\n" : "\n", file);
        fwrite(processes[rank].data, 1, processes[rank].length, file);
    }
    fputs("]}\n", file);
}

static void write_file(const char *path, int rank_count, int exit_code) {
    char *text = NULL;
    size_t length;
    FILE *file = must_exist(open_memstream(&text, &length));
    const char *start = (const char *)page, *mark = strstr(start, page_mark);
    bool is_page = !is_named(path, "*.json");
    if (is_page) fwrite(start, 1, (size_t)(mark - start), file);
    write_json(file, rank_count, exit_code);
    if (is_page) fputs(mark + strlen(page_mark), file);
    replace_file(path, must_exist(ferror(file) | fclose(file) ? NULL : text));
    free(text);
}

void profile_write_files(const struct launch *launch, int exit_code) {
    int count = gather_summaries(launch->plan.rank_count);
    findings = findings_judge(summaries, count);
    if (launch->is_adopted && launch->plan.is_profiled && count < launch->plan.rank_count)
        warnx("only %d of %d ranks' figures have reached rank 0's watcher", count,
              launch->plan.rank_count);
    for (int i = 0; i < paths.count; i++)
        write_file(paths.entries[i], launch->plan.rank_count, exit_code);
    if (paths.count && !processes)
        warnx("%s is an empty profile, because no rank started MPI", paths.entries[0]);
    else if (paths.count && verdict_is_fatal())
        warnx("%s has the profile up to the job's end", paths.entries[0]);
    trace_write_file();
}
