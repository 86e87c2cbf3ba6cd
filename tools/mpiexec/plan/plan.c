#include "mpiexec/plan/plan.h"

#include "job/foreign/layout.h"
#include "mpiexec/fail.h"
#include "mpiexec/pmi/process_mapping.h"

#include <string.h>

void words_add(struct words *words, const char *word) {
    if ((words->count & (words->count - 1)) == 0)
        words->entries =
            must_exist(reallocarray(words->entries, 2 * (size_t)words->count + 2, sizeof(char *)));
    words->entries[words->count++] = (char *)word;
    words->entries[words->count] = NULL;
}

int plan_app_of(const struct plan *plan, int rank) {
    int app = 0;
    while (rank >= plan->apps[app].rank_count) rank -= plan->apps[app++].rank_count;
    return app;
}

static void encode_words(struct words words, struct bytes *bytes) {
    bytes_add_number(bytes, words.count);
    for (int i = 0; i < words.count; i++) bytes_add_text(bytes, words.entries[i]);
}

static struct words decode_words(struct reader *reader, int least) {
    struct words words = {0};
    int count = reader_number(reader, least, INT32_MAX);
    while (words.count < count && !reader->has_failed) words_add(&words, reader_text(reader));
    return words;
}

/* NULL is written as an empty text. */
static const char *decode_optional(struct reader *reader) {
    const char *text = reader_text(reader);
    return *text ? text : NULL;
}

static void encode_policy(const struct policy *policy, struct bytes *bytes) {
    int32_t numbers[] = {
        (int32_t)policy->map.level,  policy->map.count,         (int32_t)policy->bind.level,
        policy->bind.count,          policy->per_part,          policy->part_count,
        policy->cpus_per_rank,       policy->counts_threads,    policy->binds_nothing,
        policy->binds_if_supported,  (int32_t)policy->overload, (int32_t)policy->ranking,
        (int32_t)policy->rank_level, (int32_t)policy->list_use};
    bytes_add(bytes, numbers, sizeof numbers);
    bytes_add_text(bytes, policy->list ?: "");
}

static struct part_run decode_run(struct reader *reader) {
    enum level level = (enum level)reader_number(reader, 0, LEVEL_COUNT - 1);
    return (struct part_run){level, reader_number(reader, 0, MOST_RANKS)};
}

static struct policy decode_policy(struct reader *reader) {
    struct policy policy = {.map = decode_run(reader)};
    policy.bind = decode_run(reader);
    policy.per_part = reader_number(reader, 0, MOST_RANKS);
    policy.part_count = reader_number(reader, 0, MOST_RANKS);
    policy.cpus_per_rank = reader_number(reader, 0, MOST_RANKS);
    policy.counts_threads = reader_number(reader, 0, 1);
    policy.binds_nothing = reader_number(reader, 0, 1);
    policy.binds_if_supported = reader_number(reader, 0, 1);
    policy.overload = (enum overload)reader_number(reader, 0, OVERLOAD_FORBIDDEN);
    policy.ranking = (enum ranking)reader_number(reader, 0, RANKING_CYCLE);
    policy.rank_level = (enum level)reader_number(reader, 0, LEVEL_COUNT - 1);
    policy.list_use = (enum list_use)reader_number(reader, 0, LIST_OF_KERNEL);
    policy.list = reader_text(reader);
    return policy;
}

/* As runs of hosts, since every agent gets this, and under a batch system all from the root. */
static char *spell_agents(const struct plan *plan) {
    size_t capacity = sizeof ",(1048576,1048576,1048576)" * ((size_t)plan->rank_count + 1);
    char *text = must_allocate(capacity, 1);
    process_mapping_write(plan->agent_of, plan->rank_count, text, capacity);
    return text;
}

static void decode_agents(struct reader *reader, struct plan *plan) {
    const char *text = reader_text(reader);
    uint64_t *agents = must_allocate((size_t)plan->rank_count, sizeof *agents);
    plan->agent_of = must_allocate((size_t)plan->rank_count, sizeof *plan->agent_of);
    reader->has_failed |= !layout_parse_mapping(text, plan->rank_count, agents);
    for (int rank = 0; rank < plan->rank_count; rank++)
        plan->agent_of[rank] = (int32_t)min64((int64_t)agents[rank], MOST_RANKS);
    free(agents);
    /* Any other spelling is damaged, or names an agent past the limit. */
    char *again = spell_agents(plan);
    reader->has_failed |= strcmp(again, text) != 0;
    free(again);
}

void plan_encode(const struct plan *plan, struct bytes *bytes) {
    bytes_add_number(bytes, plan->app_count);
    for (const struct app *app = plan->apps; app < plan->apps + plan->app_count; app++) {
        encode_words(app->arguments, bytes);
        encode_words(app->variables, bytes);
        bytes_add_text(bytes, app->directory ?: "");
        bytes_add_text(bytes, app->search ?: "");
        bytes_add_number(bytes, app->rank_count);
    }
    bytes_add_number(bytes, plan->universe_size);
    encode_words(plan->variables, bytes);
    encode_policy(&plan->policy, bytes);
    encode_words(plan->lists, bytes);
    bytes_add_number(bytes, plan->reader);
    bytes_add_number(bytes, plan->reports_seats);
    bytes_add_number(bytes, plan->is_held);
    bytes_add_number(bytes, plan->merges_output);
    bytes_add_number(bytes, plan->survives_deaths);
    bytes_add_number(bytes, plan->is_profiled);
    bytes_add_number(bytes, plan->trace_capacity);
    bytes_add(bytes, &plan->key, sizeof plan->key);
    bytes_add(bytes, plan->secret, sizeof plan->secret);
    char *agents = spell_agents(plan);
    bytes_add_text(bytes, agents);
    free(agents);
    encode_words(plan->inherited, bytes);
    bytes_add_text(bytes, plan->directory);
    bytes_add_number(bytes, plan->file_mask);
}

static void decode_apps(struct reader *reader, struct plan *plan) {
    plan->app_count = reader_number(reader, 1, (int32_t)min64((int64_t)reader->left, MOST_RANKS));
    plan->apps = must_allocate((size_t)plan->app_count, sizeof *plan->apps);
    for (struct app *app = plan->apps; app < plan->apps + plan->app_count; app++) {
        app->arguments = decode_words(reader, 1);
        app->variables = decode_words(reader, 0);
        app->directory = decode_optional(reader);
        app->search = decode_optional(reader);
        app->rank_count = reader_number(reader, 1, MOST_RANKS - plan->rank_count);
        plan->rank_count += app->rank_count;
    }
}

static void decode_bytes(struct reader *reader, void *result, size_t length) {
    const void *bytes = reader_bytes(reader, length);
    if (bytes) memcpy(result, bytes, length);
}

struct plan plan_decode(struct reader *reader) {
    struct plan plan = {0};
    decode_apps(reader, &plan);
    plan.universe_size = reader_number(reader, 0, INT32_MAX);
    plan.variables = decode_words(reader, 0);
    plan.policy = decode_policy(reader);
    plan.lists = decode_words(reader, 0);
    reader->has_failed |= plan.lists.count && plan.lists.count != plan.rank_count;
    plan.reader = reader_number(reader, -1, plan.rank_count - 1);
    plan.reports_seats = reader_number(reader, 0, 1);
    plan.is_held = reader_number(reader, 0, 1);
    plan.merges_output = reader_number(reader, 0, 1);
    plan.survives_deaths = reader_number(reader, 0, 1);
    plan.is_profiled = reader_number(reader, 0, 1);
    plan.trace_capacity = reader_number(reader, 0, INT32_MAX);
    decode_bytes(reader, &plan.key, sizeof plan.key);
    decode_bytes(reader, plan.secret, sizeof plan.secret);
    decode_agents(reader, &plan);
    plan.inherited = decode_words(reader, 0);
    plan.directory = reader_text(reader);
    plan.file_mask = reader_number(reader, 0, 0777);
    return plan;
}

void plan_free(struct plan *plan) {
    for (int i = 0; i < plan->app_count; i++) {
        free(plan->apps[i].arguments.entries);
        free(plan->apps[i].variables.entries);
    }
    free(plan->apps);
    free(plan->variables.entries);
    free(plan->lists.entries);
    free(plan->agent_of);
    free(plan->inherited.entries);
}
