/* The TUTTI_* environment variables. settings.c holds their names, defaults and meanings. */
#pragma once

#include "base/basics.h"

enum { PROGRESS_THREAD_OFF, PROGRESS_THREAD_ON, PROGRESS_THREAD_AUTO };

enum check_level { CHECK_OFF, CHECK_ON, CHECK_STRICT };

extern struct settings {
    int64_t eager_limit;
    int64_t unexpected_limit;
    int64_t buffers_sends, ends_deadlocks, reports_leftovers;
    int64_t check; /* an enum check_level */
    const char *check_skip;
    int64_t progress_thread;
    int64_t vector; /* an enum vector_level, as an upper bound */
    const char *pretend_hosts;
    const char *collectives, *tuning;
    int64_t reduce_by_rank, split_tree_ranks;
    int64_t stall_time, join_timeout, connect_timeout;
    const char *names;
    int64_t has_watcher;
    int64_t redirect, shared_heap;
    int64_t cuda, cuda_mappings;
    const char *memory_kinds;
    const char *provider, *interface;
} settings;

/* What a setting is about: a category of MPI_T, and a heading of `tutti info` and the docs. */
enum topic {
    TOPIC_GENERAL,
    TOPIC_MESSAGES,
    TOPIC_NETWORK,
    TOPIC_COLLECTIVES,
    TOPIC_FILES,
    TOPIC_LAUNCHING,
    TOPIC_COMPILING,
    TOPIC_IDENTITY, /* what mpiexec tells each rank */
    TOPIC_COUNT
};

extern const struct topic_text { const char *name, *title, *summary; } topics[TOPIC_COUNT];

/* A setting is a size, one of `choices` (stored as its position), or `text`. One with no place for
 * its value is read elsewhere, from the environment. */
struct setting {
    const char *name, *preset; /* the default, or "" */
    enum topic topic;
    bool may_differ; /* between the ranks of a job */
    bool may_change; /* while MPI runs; only for a size */
    bool is_seconds; /* `number` is a time, not a size */
    int64_t *number;
    const char *const *choices;
    const char **text;
    const char *meaning;
    const char *page; /* of docs/, if one says more */
};

extern const struct setting settings_table[];
extern const int settings_count;

/* Gives each setting the value that its text spells. One that cannot be used is an error. */
int settings_load(void);

/* What setting_override was given, or else the environment's text, or else the preset. */
const char *setting_text(const struct setting *setting);

/* The size or position that `text` spells; 0 for a setting that is neither. */
int setting_parse(const struct setting *setting, const char *text, int64_t *number);

/* Checks `text`, and keeps a copy for settings_load to prefer. Needs the table lock. */
int setting_override(const struct setting *setting, const char *text);

/* Whether settings_load has succeeded. The table lock guards this. */
extern bool settings_are_loaded;

/* TUTTI_CUDA, also before the settings are loaded. */
bool settings_allow_cuda(void);

/* The name of a variable that asks for a profile or a trace, or NULL. */
const char *settings_profile_wish(void);

/* Warns of each TUTTI_* variable that is no setting, and names the nearest one that is. */
void settings_report_unknown(void);

/* The fewest insertions, deletions and replacements that turn `typed` into a short name. */
int settings_edit_distance(const char *typed, int typed_length, const char *name);

/* Reads a size such as "4096", "64K" or "1.5 GiB". */
bool settings_parse_bytes(const char *text, int64_t *bytes);
