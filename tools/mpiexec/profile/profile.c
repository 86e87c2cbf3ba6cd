#include "mpiexec/profile/profile.h"

#include "base/clock.h"
#include "mpiexec/agents/rounds.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/fail.h"
#include "mpiexec/profile/json.h"
#include "mpiexec/profile/profile_text.h"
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
static struct bytes *processes; /* by rank; a rank's script may run several */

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

void profile_note_command(char *const *words) { command = words; }

static void keep(const struct launch *launch, int rank, const char *text, size_t length) {
    if (!processes) processes = must_allocate((size_t)launch->plan.rank_count, sizeof *processes);
    if (processes[rank].length) bytes_add(&processes[rank], ",\n", 2);
    bytes_add(&processes[rank], text, length);
}

static char *read_record(const struct launch *launch, int rank, int file, int64_t offset) {
    struct profile_origin origin = {rank, launch->plan.rank_count, tree_own_host(),
                                    clock_nanoseconds()};
    char host[HOST_NAME_MAX + 1] = "";
    if (!origin.host) gethostname(host, sizeof host - 1);
    if (!origin.host) origin.host = host;
    int64_t bytes = profile_record_bytes(origin.rank_count);
    struct profile_record *record =
        must_exist(aligned_alloc(LINE_PAIR, (size_t)round_up(bytes, LINE_PAIR)));
    bool is_read = pread(file, record, (size_t)bytes, offset) == bytes;
    char *text = is_read ? profile_text_of(record, origin) : NULL;
    free(record);
    return text;
}

void profile_collect(struct launch *launch, int rank) {
    if (!launch->plan.is_profiled) return;
    const struct round *round = rounds_current(launch, rank);
    int64_t offset = atomic_exchange(&round->memory->ranks[rank].profile, 0);
    char *text = offset ? read_record(launch, rank, round->memory_file, offset) : NULL;
    if (!text) return;
    struct bytes bytes = {text, .length = strlen(text)};
    if (tree_is_root())
        keep(launch, rank, bytes.data, bytes.length);
    else
        tree_send_up(message_with(launch_message(launch, MESSAGE_PROFILE, rank, 0), bytes));
    free(text);
}

/* No agent writes these two characters, with which a text could break out of the page's data. */
bool profile_take(const struct launch *launch, const struct message *message) {
    if (!launch->plan.is_profiled || memchr(message->payload, '<', message->length) ||
        memchr(message->payload, '\0', message->length))
        return false;
    keep(launch, message->rank, message->payload, message->length);
    return true;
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
    for (int i = 0; i < paths.count; i++)
        write_file(paths.entries[i], launch->plan.rank_count, exit_code);
    if (paths.count && !processes)
        warnx("%s is an empty profile, because no rank started MPI", paths.entries[0]);
    else if (paths.count && verdict_is_fatal())
        warnx("%s has the profile up to the job's end", paths.entries[0]);
}
