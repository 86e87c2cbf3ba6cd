#include "core/info.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct info info_environment;

__attribute__((constructor)) static void define_environment(void) {
    object_define(&info_environment.object, HANDLE_INFO, MPI_INFO_ENV);
}

static void entry_free(struct info_entry entry) {
    free(entry.key);
    free(entry.value);
}

static void info_destroy(struct object *object) {
    struct info *info = (struct info *)object;
    for (int i = 0; i < info->count; i++) entry_free(info->entries[i]);
    free(info->entries);
    free(info);
}

int info_create(struct info **info) {
    struct info *made = calloc(1, sizeof *made);
    if (!made) return error_no_memory("an info object");
    object_init(&made->object, info_destroy);
    *info = made;
    return MPI_SUCCESS;
}

int info_finish(struct info *info, int error, struct info **result) {
    if (error)
        object_release(info);
    else
        *result = info;
    return error;
}

int info_free(struct info *info) {
    if (info == &info_environment)
        return error_new(MPI_ERR_INFO, "MPI_INFO_ENV is predefined and cannot be freed");
    object_withdraw(&info->object);
    return MPI_SUCCESS;
}

static bool make_room(struct info *info) {
    if (info->count < info->capacity) return true;
    int capacity = 2 * info->capacity + 4;
    struct info_entry *grown = reallocarray(info->entries, (size_t)capacity, sizeof *grown);
    if (!grown) return false;
    info->entries = grown;
    info->capacity = capacity;
    return true;
}

/* Replaces the entry at `index`, or appends one if that is the count. */
static int store(struct info *info, int index, const char *key, const char *value) {
    struct info_entry entry = {strdup(key), strdup(value)};
    if (!entry.key || !entry.value || !make_room(info)) {
        entry_free(entry);
        return error_no_memory("an info entry");
    }
    if (index < info->count)
        entry_free(info->entries[index]);
    else
        info->count++;
    info->entries[index] = entry;
    return MPI_SUCCESS;
}

int info_duplicate(const struct info *info, struct info **copy) {
    struct info *made = NULL;
    int error = info_create(&made);
    for (int i = 0; !error && i < info->count; i++)
        error = store(made, made->count, info->entries[i].key, info->entries[i].value);
    return info_finish(made, error, copy);
}

/* The count, if the key is absent. */
static int index_of(const struct info *info, const char *key) {
    int index = 0;
    while (index < info->count && strcmp(info->entries[index].key, key) != 0) index++;
    return index;
}

int info_check_key(const char *key) {
    if (!key) return error_new(MPI_ERR_INFO_KEY, "key is NULL");
    if (*key && strlen(key) < MPI_MAX_INFO_KEY) return MPI_SUCCESS;
    return error_new(MPI_ERR_INFO_KEY, "key has %zu characters, but must have 1 to %d", strlen(key),
                     MPI_MAX_INFO_KEY - 1);
}

int info_set(struct info *info, const char *key, const char *value) {
    if (!value) return error_new(MPI_ERR_INFO_VALUE, "value is NULL");
    if (strlen(value) > MPI_MAX_INFO_VAL)
        return error_new(MPI_ERR_INFO_VALUE, "value has %zu characters, but may have at most %d",
                         strlen(value), MPI_MAX_INFO_VAL);
    return store(info, index_of(info, key), key, value);
}

int info_set_integer(struct info *info, const char *key, int64_t value) {
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    return info_set(info, key, text);
}

int info_set_boolean(struct info *info, const char *key, bool value) {
    return info_set(info, key, value ? "true" : "false");
}

int info_delete(struct info *info, const char *key) {
    int index = index_of(info, key);
    if (index == info->count) return error_new(MPI_ERR_INFO_NOKEY, "info has no key \"%s\"", key);
    struct info_entry *entry = &info->entries[index];
    entry_free(*entry);
    memmove(entry, entry + 1, (size_t)(--info->count - index) * sizeof *entry);
    return MPI_SUCCESS;
}

const char *info_get(const struct info *info, const char *key) {
    if (!info) return NULL;
    int index = index_of(info, key);
    return index < info->count ? info->entries[index].value : NULL;
}

bool info_get_boolean(const struct info *info, const char *key, bool *value) {
    char word[sizeof "false"], excess;
    if (sscanf(info_get(info, key) ?: "", " %5s %c", word, &excess) != 1) return false;
    *value = strcmp(word, "true") == 0;
    return *value || strcmp(word, "false") == 0;
}

int info_read(const struct info *info, const char *key, char *value, int64_t capacity) {
    const char *found = info_get(info, key);
    return found ? snprintf(value, (size_t)min64(capacity, MPI_MAX_INFO_VAL + 1), "%s", found) : -1;
}

int info_read_key(const struct info *info, int index, char key[]) {
    if (index < 0 || index >= info->count)
        return error_new(MPI_ERR_ARG, "n is %d, but info has %d keys", index, info->count);
    snprintf(key, MPI_MAX_INFO_KEY, "%s", info->entries[index].key);
    return MPI_SUCCESS;
}
