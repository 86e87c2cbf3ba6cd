#include "base/settings.h"

#include "base/error.h"
#include "base/lock.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct settings settings;
bool settings_are_loaded;

static const char prefix[] = "TUTTI_";

const struct topic_text topics[TOPIC_COUNT] = {
    [TOPIC_GENERAL] = {"general", "General", "What the whole library uses."},
    [TOPIC_MESSAGES] = {"messages", "Messages", "Sending, receiving and matching."},
    [TOPIC_NETWORK] = {"network", "The network", "Messages between hosts."},
    [TOPIC_COLLECTIVES] = {"collectives", "Collectives", "Which algorithms run."},
    [TOPIC_FILES] = {"files", "Files", "Reading and writing with MPI-IO."},
    [TOPIC_LAUNCHING] = {"launching", "Launching", "Starting and joining a job."},
    [TOPIC_COMPILING] = {"compiling", "The compiler wrappers", "What the wrappers run."},
    [TOPIC_IDENTITY] = {"identity", "Set by mpiexec",
                        "Scripts may read these, and should not change them."},
};

/* MPI_T and `tutti info` list these rows, and `make settings` writes docs/settings.md from them. */
const struct setting settings_table[] = {
    {"TUTTI_PROGRESS_THREAD", "auto", TOPIC_GENERAL, .number = &settings.progress_thread,
     .choices = (const char *const[]){"off", "on", "auto", NULL}, .may_differ = true,
     .page = "one-sided.md#between-hosts",
     .meaning = "`on` starts a thread that finishes nonblocking and one-sided operations while the "
                "program makes no MPI calls. It sleeps when idle. User-defined reduction "
                "operations may run on it. `auto` starts one only for windows that span hosts, "
                "and runs none of the program's code on it. `off` starts none."},
    {"TUTTI_DEADLOCK", "end", TOPIC_GENERAL, .number = &settings.ends_deadlocks,
     .choices = (const char *const[]){"wait", "end", NULL}, .may_differ = true, .page = "hangs.md",
     .meaning =
         "`end` ends a job in which no rank can proceed, with a report. `wait` lets it hang."},
    {"TUTTI_STALL_TIME", "60", TOPIC_GENERAL, .number = &settings.stall_time, .is_seconds = true,
     .may_differ = true, .page = "hangs.md#jobs-that-only-poll",
     .meaning =
         "After how many seconds, in which all ranks have only polled or waited and no message "
         "has moved, their status is printed once. 0 means never."},
    {"TUTTI_LEFTOVERS", "report", TOPIC_GENERAL, .number = &settings.reports_leftovers,
     .choices = (const char *const[]){"ignore", "report", NULL}, .may_differ = true,
     .page = "mismatches.md#leftovers",
     .meaning = "`report` prints one line if any rank finalizes with unreceived messages or "
                "pending requests. `ignore` does not."},
    {"TUTTI_CHECK", "off", TOPIC_GENERAL, .number = &settings.check,
     .choices = (const char *const[]){"off", "on", "strict", NULL}, .page = "checking.md",
     .meaning = "`on` looks for mistakes in the program's use of MPI, as `mpiexec --check` does. "
                "`strict` adds those that seldom do harm."},
    {"TUTTI_CHECK_SKIP", "", TOPIC_GENERAL, .text = &settings.check_skip, .page = "checking.md",
     .meaning = "The checks to leave out, separated by commas: `types`, `buffers`, `conflicts`, "
                "`buffering`, `leaks` or `bounds`."},
    {"TUTTI_VECTOR", "best", TOPIC_GENERAL, .number = &settings.vector,
     .choices = (const char *const[]){"portable", "avx2", "avx512", "best", NULL},
     .may_differ = true,
     .meaning = "The widest vector instructions to use: `portable`, `avx2`, `avx512` or `best`. "
                "Those that the CPU lacks are never used."},
    {"TUTTI_CUDA", "on", TOPIC_GENERAL, .number = &settings.cuda,
     .choices = (const char *const[]){"off", "on", NULL}, .page = "gpu.md",
     .meaning = "`off` says that no buffer is in GPU memory. A program that has loaded the CUDA "
                "driver then saves a look-up of each buffer."},
    {"TUTTI_CUDA_MAPPINGS", "0", TOPIC_GENERAL, .number = &settings.cuda_mappings,
     .may_differ = true, .page = "gpu.md#on-one-host",
     .meaning = "How many of other ranks' GPU allocations a rank keeps mapped after use. "
                "That saves a copy, but suits only programs that do not free what they have sent."},
    {"TUTTI_MEMORY_KINDS", "", TOPIC_GENERAL, .text = &settings.memory_kinds, .may_differ = true,
     .page = "gpu.md#asking-for-support",
     .meaning = "Requests kinds of memory, such as `cuda:device`, as the info key "
                "`mpi_memory_alloc_kinds` does. That only changes what the key reports."},
    {"TUTTI_PRETEND_HOSTS", "0", TOPIC_GENERAL, .text = &settings.pretend_hosts,
     .meaning = "For tests: a host number for each rank, repeated over the job, such as `0,0,1,1`. "
                "Collectives, windows and communicator splits act as if the ranks ran on those "
                "hosts."},

    {"TUTTI_EAGER_LIMIT", "128K", TOPIC_MESSAGES, .number = &settings.eager_limit,
     .may_differ = true, .may_change = true,
     .meaning = "The largest message that is sent without waiting for its receive."},
    {"TUTTI_SEND_BUFFERING", "on", TOPIC_MESSAGES, .number = &settings.buffers_sends,
     .choices = (const char *const[]){"off", "on", NULL}, .may_differ = true,
     .page = "hangs.md#programs-that-depend-on-buffering",
     .meaning =
         "`off` makes every standard send wait for its receive, even an empty one, so that a "
         "program which depends on buffering shows its deadlock."},
    {"TUTTI_UNEXPECTED_LIMIT", "64M", TOPIC_MESSAGES, .number = &settings.unexpected_limit,
     .may_differ = true, .page = "architecture.md#threads",
     .meaning = "How much data a rank keeps for receives that it has not posted yet. Past this, "
                "sends to it wait for their receives. Under `MPI_THREAD_MULTIPLE` each of up to 8 "
                "lanes has this much."},

    {"TUTTI_PROVIDER", "", TOPIC_NETWORK, .text = &settings.provider, .page = "network.md",
     .meaning =
         "`ucx`, or a libfabric provider such as `tcp`, `verbs` or `efa`. Without this, Tutti "
         "picks the one that suits the host."},
    {"TUTTI_INTERFACE", "", TOPIC_NETWORK, .text = &settings.interface, .may_differ = true,
     .page = "network.md",
     .meaning = "The network interface or device, such as `eth1`, `mlx5_0` or the pattern `ib*`. "
                "Without this, it is libfabric's first choice other than loopback and the bridges "
                "of containers."},

    {"TUTTI_TUNING", "", TOPIC_COLLECTIVES, .text = &settings.tuning,
     .page = "collectives.md#selection-tables",
     .meaning = "A file of rules that choose collective algorithms. They come before the built-in "
                "ones."},
    {"TUTTI_COLLECTIVES", "", TOPIC_COLLECTIVES, .text = &settings.collectives,
     .page = "collectives.md#selection-tables",
     .meaning = "Rules that choose collective algorithms, separated by `;`, such as `allreduce "
                "bytes>=64K: halving radix=4`. They come before those of `TUTTI_TUNING`."},
    {"TUTTI_REDUCE_ORDER", "host", TOPIC_COLLECTIVES, .number = &settings.reduce_by_rank,
     .choices = (const char *const[]){"host", "rank", NULL}, .page = "collectives.md#same-bits",
     .meaning = "`rank` makes floating-point reductions give the same bits wherever the ranks run. "
                "`host` sums within each host first, which is faster across hosts."},
    {"TUTTI_SPLIT_TREE_RANKS", "2048", TOPIC_COLLECTIVES, .number = &settings.split_tree_ranks,
     .page = "scaling.md#splits",
     .meaning = "A communicator of at least this many ranks is split through a tree. A smaller one "
                "gathers all colors and keys on every rank, which takes fewer steps."},

    {"TUTTI_RSH", "", TOPIC_LAUNCHING, .page = "clusters.md#how-hosts-are-reached",
     .meaning =
         "The command by which `mpiexec` reaches other hosts, such as `ssh -p 2222`. Without "
         "it, that is the batch system's own command in its jobs, and `ssh` elsewhere."},
    {"TUTTI_LAUNCH_FANOUT", "32", TOPIC_LAUNCHING, .page = "clusters.md#how-hosts-are-reached",
     .meaning = "How many hosts `mpiexec` reaches itself, outside batch systems. Each of them "
                "reaches as many more."},
    {"TUTTI_LAUNCH_TIMEOUT", "30", TOPIC_LAUNCHING, .page = "clusters.md#faults",
     .meaning = "The seconds within which a host must answer when a job starts."},
    {"TUTTI_HOST_TIMEOUT", "10", TOPIC_LAUNCHING, .page = "clusters.md#faults",
     .meaning = "The seconds of silence after which a host counts as lost, and the job is ended."},
    {"TUTTI_CONNECT_TIMEOUT", "180", TOPIC_LAUNCHING, .number = &settings.connect_timeout,
     .is_seconds = true, .may_differ = true, .page = "processes.md#ports",
     .meaning =
         "How many seconds `MPI_Comm_connect` waits for the server to accept. 0 means for ever."},
    {"TUTTI_NAMES", "", TOPIC_LAUNCHING, .text = &settings.names, .may_differ = true,
     .page = "processes.md#published-names",
     .meaning = "The folder in which `MPI_Publish_name` keeps names. Without this, it is "
                "`~/.cache/tutti/names`."},
    {"TUTTI_JOIN_TIMEOUT", "300", TOPIC_LAUNCHING, .number = &settings.join_timeout,
     .is_seconds = true, .may_differ = true, .page = "launchers.md",
     .meaning = "Under `srun` or another MPI's launcher, how many seconds `MPI_Init` waits for the "
                "other tasks. 0 means for ever."},
    {"TUTTI_WATCHER", "on", TOPIC_LAUNCHING, .number = &settings.has_watcher,
     .choices = (const char *const[]){"off", "on", NULL}, .may_differ = true,
     .page = "launchers.md#the-watcher",
     .meaning = "Under `srun` or another MPI's launcher, `on` starts a process on each host that "
                "reports deadlocks and answers `tutti status`."},
    {"TUTTI_PROFILE", "", TOPIC_LAUNCHING, .page = "profiling.md#under-other-launchers",
     .meaning = "A file for a profile of the job, as `--profile` names one, under any launcher."},
    {"TUTTI_TRACE", "", TOPIC_LAUNCHING, .page = "profiling.md#under-other-launchers",
     .meaning = "A file for a timeline of the job, as `--trace` names one, under any launcher."},
    {"TUTTI_TRACE_LIMIT", "128", TOPIC_LAUNCHING, .page = "profiling.md#timelines",
     .meaning = "The most MiB that a timeline may take, from 1 to 512."},
    {"TUTTI_SHARED_HEAP", "off", TOPIC_LAUNCHING, .number = &settings.shared_heap,
     .choices = (const char *const[]){"off", "on", NULL}, .may_differ = true, .page = "running.md",
     .meaning = "`on` puts the large `malloc` blocks of the programs that `mpiexec` and `tutti "
                "run` start in shared memory, so that long messages take one copy."},
    {"TUTTI_REDIRECT", "on", TOPIC_LAUNCHING, .number = &settings.redirect,
     .choices = (const char *const[]){"off", "on", NULL}, .may_differ = true, .page = "binaries.md",
     .meaning = "`on` makes the programs that `mpiexec` and `tutti run` start load Tutti in place "
                "of the MPI library that they were linked against."},

    {"TUTTI_CC", "cc", TOPIC_COMPILING,
     .meaning = "The command that `mpicc` runs, such as `clang` or `ccache gcc`."},
    {"TUTTI_CXX", "c++", TOPIC_COMPILING, .meaning = "The command that `mpicxx` runs."},
    {"TUTTI_FC", "gfortran", TOPIC_COMPILING, .meaning = "The command that `mpifort` runs."},

    {"TUTTI_RANK", "", TOPIC_IDENTITY, .meaning = "The process's rank in `MPI_COMM_WORLD`."},
    {"TUTTI_SIZE", "", TOPIC_IDENTITY, .meaning = "The number of ranks."},
    {"TUTTI_LOCAL_RANK", "", TOPIC_IDENTITY, .page = "running.md#variables",
     .meaning = "Its number among the ranks of its host, from 0."},
    {"TUTTI_LOCAL_SIZE", "", TOPIC_IDENTITY, .meaning = "The number of ranks on its host."},
    {"TUTTI_PARENT", "", TOPIC_IDENTITY, .meaning = "In a spawned job, the port of its parents."},
    {"TUTTI_SPAWNED_APP", "", TOPIC_IDENTITY,
     .meaning = "In a spawned job, its `MPI_APPNUM`, universe size and initial error handler."},
    {"TUTTI_JOB", "", TOPIC_IDENTITY, .meaning = "The name by which `MPI_Init` finds `mpiexec`."},
};

const int settings_count = ARRAY_LENGTH(settings_table);

static char *overrides[ARRAY_LENGTH(settings_table)];

static const char *skip_spaces(const char *text) {
    while (isspace((unsigned char)*text)) text++;
    return text;
}

/* Whether `text` is `word`, but for case and surrounding spaces. */
static bool is_word(const char *text, const char *word) {
    text = skip_spaces(text);
    return !strncasecmp(text, word, strlen(word)) && !*skip_spaces(text + strlen(word));
}

bool settings_parse_bytes(const char *text, int64_t *bytes) {
    static const char *const units[][3] = {
        {"", "B", "bytes"}, {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}};
    char *unit;
    double number = strtod(text, &unit);
    if (unit == text) return false;
    for (size_t power = 0; power < ARRAY_LENGTH(units); power++) {
        for (size_t i = 0; i < ARRAY_LENGTH(*units); i++)
            if (is_word(unit, units[power][i]) && number >= 0 && number < 0x1p62) {
                *bytes = (int64_t)number;
                return true;
            }
        number *= KIB;
    }
    return false;
}

static int parse_choice(const struct setting *setting, const char *value, int64_t *number) {
    char allowed[128] = "";
    for (int i = 0; setting->choices[i]; i++) {
        if (is_word(value, setting->choices[i])) {
            *number = i;
            return MPI_SUCCESS;
        }
        size_t used = strlen(allowed);
        snprintf(allowed + used, sizeof allowed - used, "%s%s", i ? ", " : "", setting->choices[i]);
    }
    return error_new(MPI_ERR_ARG, "%s is \"%s\", but must be one of: %s", setting->name, value,
                     allowed);
}

static int parse_seconds(const struct setting *setting, const char *value, int64_t *number) {
    char *unit;
    *number = strtol(value, &unit, 10);
    if (unit != value && *number >= 0 && *number <= INT32_MAX &&
        (is_word(unit, "") || is_word(unit, "s")))
        return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "%s is \"%s\", but must be a whole number of seconds",
                     setting->name, value);
}

int setting_parse(const struct setting *setting, const char *text, int64_t *number) {
    *number = 0;
    if (setting->choices) return parse_choice(setting, text, number);
    if (setting->is_seconds) return parse_seconds(setting, text, number);
    if (setting->number && !settings_parse_bytes(text, number))
        return error_new(MPI_ERR_ARG, "%s is \"%s\", but must be a size such as 4096, 64K or 2G",
                         setting->name, text);
    return MPI_SUCCESS;
}

static const char *or_preset(const struct setting *setting, const char *text) {
    return text && *skip_spaces(text) ? text : setting->preset;
}

const char *setting_text(const struct setting *setting) {
    return or_preset(setting, overrides[setting - settings_table] ?: getenv(setting->name));
}

int setting_override(const struct setting *setting, const char *text) {
    int64_t number;
    int error = setting_parse(setting, or_preset(setting, text), &number);
    if (error) return error;
    char *copy = strdup(text), **kept = &overrides[setting - settings_table];
    if (!copy) return error_no_memory("a setting");
    free(*kept);
    *kept = copy;
    return MPI_SUCCESS;
}

static int load(const struct setting *setting) {
    const char *text = setting_text(setting);
    int64_t number;
    int error = setting_parse(setting, text, &number);
    if (!error && setting->number) *setting->number = number;
    if (!error && setting->text) *setting->text = text;
    return error;
}

int settings_load(void) {
    int error = MPI_SUCCESS;
    tables_lock();
    for (int i = 0; !error && i < settings_count; i++) error = load(&settings_table[i]);
    if (!settings.buffers_sends) settings.eager_limit = -1;
    settings_are_loaded = !error;
    tables_unlock();
    return error;
}

bool settings_allow_cuda(void) {
    const struct setting *setting = settings_table;
    while (setting->number != &settings.cuda) setting++;
    int64_t is_on;
    tables_lock();
    if (settings_are_loaded || setting_parse(setting, setting_text(setting), &is_on))
        is_on = settings.cuda;
    tables_unlock();
    return is_on;
}

const char *settings_profile_wish(void) {
    if (*(getenv("TUTTI_PROFILE") ?: "")) return "TUTTI_PROFILE";
    return *(getenv("TUTTI_TRACE") ?: "") ? "TUTTI_TRACE" : NULL;
}

int settings_edit_distance(const char *typed, int typed_length, const char *name) {
    int row[64] = {0}, length = (int)strnlen(name, ARRAY_LENGTH(row) - 1);
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 1; i <= typed_length; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int replaced = diagonal + (typed[i - 1] != name[j - 1]);
            diagonal = row[j];
            row[j] = (int)min64(replaced, min64(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static void report_if_unknown(const char *typed, int length) {
    const char *nearest = NULL;
    int least = INT32_MAX;
    for (int i = 0; i < settings_count; i++) {
        int distance = settings_edit_distance(typed, length, settings_table[i].name);
        if (distance >= least) continue;
        least = distance;
        nearest = settings_table[i].name;
    }
    if (least == 0) return;
    bool is_close = least <= (length - (int)strlen(prefix) + 1) / 2;
    fprintf(stderr, "tutti: %.*s is not a setting and has no effect%s%s%s\n", length, typed,
            is_close ? "; did you mean " : "", is_close ? nearest : "", is_close ? "?" : "");
}

void settings_report_unknown(void) {
    for (char **entry = environ; entry && *entry; entry++)
        if (!strncasecmp(*entry, prefix, strlen(prefix)))
            report_if_unknown(*entry, (int)strcspn(*entry, "="));
}
