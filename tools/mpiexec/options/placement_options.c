/* The options that place ranks, in Open MPI's spelling and in Hydra's. */
#include "mpiexec/options/cursor.h"
#include "mpiexec/placement/cpu_list.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define PARTS "hwthread, core, l1cache, l2cache, l3cache, numa, socket, package"

static struct policy *const policy = &options.plan.policy;
static struct allocation *const allocation = &options.allocation;

/* LEVEL_COUNT if the word names none. */
static enum level level_named(const char *word) {
    static const char *const names[LEVEL_COUNT] = {
        "node host machine board", "socket package",      "numa", "l3cache l3 l3ucache",
        "l2cache l2 l2ucache",     "l1cache l1 l1dcache", "core", "hwthread"};
    enum level level = LEVEL_HOST;
    while (level < LEVEL_COUNT && !word_is(word, names[level])) level++;
    return level;
}

static char *take_copy(struct cursor *cursor, const char **value) {
    *value = cursor_take_value(cursor);
    return options_keep(must_format("%s", *value));
}

static void add_app_hosts(struct cursor *cursor) {
    allocation_add_list(cursor->hosts, cursor->option, cursor_take_value(cursor));
}

static void add_job_hosts(struct cursor *cursor) {
    allocation_add_list(&allocation->hosts, cursor->option, cursor_take_value(cursor));
}

static void add_host_file(struct cursor *cursor) {
    allocation_add_file(&allocation->hosts, cursor_take_value(cursor));
}

static void read_rank_file(struct cursor *cursor) {
    allocation_read_rank_file(allocation, cursor_take_value(cursor));
}

static void set_per_host(struct cursor *cursor) {
    allocation->mapping.per_host = cursor_parse_count(cursor, cursor_take_value(cursor), "ranks");
}

static void set_pattern(int count, enum level level) {
    policy->map = (struct part_run){level, 1};
    policy->per_part = level == LEVEL_HOST ? 0 : count;
    if (level == LEVEL_HOST) allocation->mapping.per_host = count;
}

static void set_per_package(struct cursor *cursor) {
    set_pattern(cursor_parse_count(cursor, cursor_take_value(cursor), "ranks"), LEVEL_PACKAGE);
}

static void set_cpus_per_rank(struct cursor *cursor) {
    policy->cpus_per_rank = cursor_parse_count(cursor, cursor_take_value(cursor), "CPUs");
}

static void use_cpu_list(const struct cursor *cursor, const char *list) {
    if (!cpu_list_is_valid(list)) cursor_refuse(cursor, list, "a list of cores such as 0-3,8");
    policy->list = list;
    if (policy->list_use != LIST_ORDERED) policy->list_use = LIST_CONFINES;
}

static void set_cpu_list(struct cursor *cursor) { use_cpu_list(cursor, cursor_take_value(cursor)); }

static void take_map_qualifier(const struct cursor *cursor, const char *word) {
    if (word_value(word, "pe"))
        policy->cpus_per_rank = cursor_parse_count(cursor, word_value(word, "pe"), "CPUs");
    else if (word_value(word, "pe-list"))
        use_cpu_list(cursor, word_value(word, "pe-list"));
    else if (word_value(word, "file"))
        allocation_read_rank_file(allocation, word_value(word, "file"));
    else if (isdigit((unsigned char)*word) && policy->map.count && !policy->per_part)
        policy->map.count = cursor_parse_count(cursor, word, "parts");
    else if (word_is(word, "ordered"))
        policy->list_use = LIST_ORDERED;
    else if (word_is(word, "span"))
        allocation->mapping.turn = TURN_OF_PARTS;
    else if (word_is(word, "oversubscribe"))
        policy->overload = OVERLOAD_ALLOWED;
    else if (word_is(word, "nooversubscribe"))
        allocation->keeps_to_slots = true;
    else if (word_is(word, "nolocal"))
        allocation->skips_this_host = true;
    else if (word_is(word, "hwtcpus corecpus"))
        policy->counts_threads = word_is(word, "hwtcpus");
    else if (!word_is(word, "inherit noinherit"))
        errx(EXIT_USAGE,
             "%s has \"%s\", which is none of its qualifiers: PE=N, PE-LIST=CORES, "
             "ORDERED, SPAN, HWTCPUS, CORECPUS, OVERSUBSCRIBE, NOOVERSUBSCRIBE, NOLOCAL",
             cursor->option, word);
}

/* Open MPI 4 has commas between qualifiers, where a list of cores has them between numbers. */
static void take_map_qualifiers(const struct cursor *cursor, char *rest) {
    for (char *comma = rest; comma && (comma = strchr(comma, ',')); comma++)
        if (isalpha((unsigned char)comma[1])) *comma = ':';
    while (rest) take_map_qualifier(cursor, strsep(&rest, ":"));
}

void placement_set_mapping(struct cursor *cursor) {
    const char *value;
    char *rest = take_copy(cursor, &value);
    if (word_value(value, "pe-list") || word_value(value, "pe"))
        return take_map_qualifiers(cursor, rest);
    const char *word = strsep(&rest, ":");
    bool is_pattern = word_is(word, "ppr") && rest;
    int count = is_pattern ? cursor_parse_count(cursor, strsep(&rest, ":"), "ranks") : 0;
    enum level level = level_named(is_pattern ? strsep(&rest, ":,") : word);
    if (is_pattern && level < LEVEL_COUNT) {
        set_pattern(count, level);
    } else if (level < LEVEL_COUNT || word_is(word, "slot seq sequential")) {
        policy->map = level < LEVEL_COUNT ? (struct part_run){level, 1} : (struct part_run){0};
        policy->per_part = 0;
        allocation->mapping.turn = word_is(word, "node host") ? 1 : TURN_AS_LISTED;
    } else if (!rest || (*word && !word_is(word, "rankfile"))) {
        cursor_refuse(cursor, value, "slot, node, PART or ppr:N:PART, with a PART of: " PARTS);
    }
    take_map_qualifiers(cursor, rest);
}

void placement_set_ranking(struct cursor *cursor) {
    const char *value;
    char *rest = take_copy(cursor, &value), *word = strsep(&rest, ":");
    enum level level = level_named(word);
    bool spans = word_is(word, "span") || word_is(rest, "span");
    bool fills = word_is(word, "fill") || word_is(rest, "fill");
    if ((level == LEVEL_COUNT && !word_is(word, "slot fill span")) ||
        (rest && !word_is(rest, "span fill")))
        cursor_refuse(cursor, value, "one of: slot, node, fill, span, " PARTS);
    bool is_part = level != LEVEL_COUNT && level != LEVEL_HOST;
    policy->ranking = fills ? RANKING_FILL : is_part || spans ? RANKING_CYCLE : RANKING_AS_MAPPED;
    policy->rank_level = is_part ? level : LEVEL_HOST;
    allocation->ranking_turn = spans ? TURN_OF_PARTS : level == LEVEL_HOST ? 1 : TURN_WHOLE_HOST;
}

static void take_bind_qualifier(const struct cursor *cursor, const char *word) {
    if (isdigit((unsigned char)*word) && policy->bind.count)
        policy->bind.count = cursor_parse_count(cursor, word, "parts");
    else if (word_is(word, "overload-allowed overload"))
        policy->overload = OVERLOAD_ALLOWED;
    else if (word_is(word, "no-overload"))
        policy->overload = OVERLOAD_FORBIDDEN;
    else if (word_is(word, "if-supported"))
        policy->binds_if_supported = true;
    else if (word_is(word, "ordered"))
        policy->list_use = LIST_ORDERED;
    else if (word_is(word, "report"))
        options.plan.reports_seats = true;
    else
        errx(EXIT_USAGE,
             "%s has \"%s\", which is neither a number nor one of its qualifiers: "
             "overload-allowed, no-overload, if-supported, report",
             cursor->option, word);
}

void placement_set_binding(struct cursor *cursor) {
    const char *value;
    char *rest = take_copy(cursor, &value), *word = strsep(&rest, ":");
    enum level level = level_named(word);
    policy->binds_nothing = word_is(word, "none");
    if (level < LEVEL_COUNT || policy->binds_nothing)
        policy->bind = level < LEVEL_COUNT ? (struct part_run){level, 1} : (struct part_run){0};
    else if (word_is(word, "user rr")) {
        policy->list_use = LIST_OF_KERNEL;
        policy->list = strsep(&rest, ":") ?: "";
        if (word_is(word, "user") && !cpu_list_of_kernel_is_valid(policy->list))
            cursor_refuse(cursor, value, "like user:0+2,1+3");
    } else if (!word_is(word, "cpu-list cpulist") && (*word || !rest)) {
        cursor_refuse(cursor, value, "one of: none, " PARTS);
    }
    while (rest) take_bind_qualifier(cursor, strsep(&rest, ":,"));
}

static void report_seats(struct cursor *cursor UNUSED) { options.plan.reports_seats = true; }
static void run_dry(struct cursor *cursor UNUSED) { options.is_dry_run = true; }

const struct option_kind placement_options[] = {
    {add_app_hosts, .names = {"host", "H"}},
    {add_job_hosts, .names = {"hosts", "hostlist"}},
    {add_host_file, .names = {"hostfile", "f", "machinefile", "default-hostfile"}},
    {read_rank_file, .names = {"rankfile", "rf"}},
    {set_per_host, .names = {"ppn", "N", "npernode", "perhost"}},
    {set_per_host, {"pernode"}, "1"},
    {set_per_package, .names = {"npersocket"}},
    {set_cpus_per_rank, .names = {"cpus-per-proc", "cpus-per-rank"}},
    {set_cpu_list, .names = {"cpu-set", "cpu-list"}},
    {placement_set_mapping, .names = {"map-by"}},
    {placement_set_mapping, {"bynode"}, "node"},
    {placement_set_mapping, {"byslot"}, "slot"},
    {placement_set_mapping, {"bycore"}, "core"},
    {placement_set_mapping, {"bysocket"}, "socket"},
    {placement_set_mapping, {"use-hwthread-cpus"}, ":hwtcpus"},
    {placement_set_mapping, {"oversubscribe"}, ":oversubscribe"},
    {placement_set_mapping, {"nooversubscribe"}, ":nooversubscribe"},
    {placement_set_mapping, {"nolocal", "skip-launch-node"}, ":nolocal"},
    {placement_set_ranking, .names = {"rank-by"}},
    {placement_set_binding, .names = {"bind-to"}},
    {placement_set_binding, {"bind-to-core"}, "core"},
    {placement_set_binding, {"bind-to-socket"}, "socket"},
    {placement_set_binding, {"bind-to-none"}, "none"},
    {report_seats,
     .names = {"report-bindings", "display-map", "display-devel-map", "print-rank-map"}},
    {run_dry, .names = {"dry-run", "do-not-launch"}},
    {0},
};

void placement_options_conclude(void) {
    if (policy->list_use == LIST_ORDERED && !policy->list)
        errx(EXIT_USAGE, "the qualifier ORDERED needs a list of cores, such as --cpu-list 0,2,5");
    if (policy->map.level == LEVEL_THREAD ||
        (policy->cpus_per_rank && policy->bind.level == LEVEL_THREAD))
        policy->counts_threads = true;
    if (policy->ranking == RANKING_CYCLE && policy->rank_level == LEVEL_HOST)
        policy->rank_level = policy->map.level ?: policy->bind.level;
}
