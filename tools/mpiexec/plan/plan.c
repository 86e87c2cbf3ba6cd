#include "mpiexec/plan/plan.h"

#include "mpiexec/fail.h"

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

void plan_encode(const struct plan *plan, struct bytes *bytes) {
    bytes_add_number(bytes, plan->app_count);
    for (const struct app *app = plan->apps; app < plan->apps + plan->app_count; app++) {
        encode_words(app->arguments, bytes);
        encode_words(app->variables, bytes);
        bytes_add_text(bytes, app->directory ? app->directory : "");
        bytes_add_number(bytes, app->rank_count);
    }
    bytes_add_number(bytes, plan->universe_size);
    encode_words(plan->variables, bytes);
    bytes_add_number(bytes, (int32_t)plan->binding);
    bytes_add_number(bytes, plan->merges_output);
    bytes_add_number(bytes, plan->survives_deaths);
    bytes_add_number(bytes, plan->is_profiled);
    bytes_add(bytes, &plan->key, sizeof plan->key);
    bytes_add(bytes, plan->secret, sizeof plan->secret);
    bytes_add(bytes, plan->agent_of, (size_t)plan->rank_count * sizeof *plan->agent_of);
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
        const char *directory = reader_text(reader);
        app->directory = *directory ? directory : NULL;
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
    plan.universe_size = reader_number(reader, plan.rank_count, INT32_MAX);
    plan.variables = decode_words(reader, 0);
    plan.binding = (enum binding)reader_number(reader, BIND_DEFAULT, BIND_PACKAGE);
    plan.merges_output = reader_number(reader, 0, 1);
    plan.survives_deaths = reader_number(reader, 0, 1);
    plan.is_profiled = reader_number(reader, 0, 1);
    decode_bytes(reader, &plan.key, sizeof plan.key);
    decode_bytes(reader, plan.secret, sizeof plan.secret);
    plan.agent_of = must_allocate((size_t)plan.rank_count, sizeof *plan.agent_of);
    for (int rank = 0; rank < plan.rank_count; rank++)
        plan.agent_of[rank] = reader_number(reader, 0, MOST_RANKS);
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
    free(plan->agent_of);
    free(plan->inherited.entries);
}
