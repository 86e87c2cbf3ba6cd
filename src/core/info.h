/* Info objects: pairs of strings, kept in the order in which their keys were first set. */
#pragma once

#include "base/object.h"

struct info {
    struct object object;
    int count, capacity;
    struct info_entry {
        char *key, *value;
    } * entries;
};

/* MPI_INFO_ENV. */
extern struct info info_environment;

int info_create(struct info **info);
int info_duplicate(const struct info *info, struct info **copy);
int info_free(struct info *info);

/* Ends the making of an info object: gives it to `result`, or releases it after an error. */
int info_finish(struct info *info, int error, struct info **result);

int info_check_key(const char *key);
int info_set(struct info *info, const char *key, const char *value);
int info_set_integer(struct info *info, const char *key, int64_t value);
int info_set_boolean(struct info *info, const char *key, bool value);
int info_delete(struct info *info, const char *key);

/* These take NULL for an empty object. An absent key gives NULL or false. */
const char *info_get(const struct info *info, const char *key);
bool info_get_boolean(const struct info *info, const char *key, bool *value);

/* Copies as much of the value as fits `capacity` bytes, terminator included. Returns the value's
 * whole length, or -1 if the key is absent. */
int info_read(const struct info *info, const char *key, char *value, int64_t capacity);

int info_read_key(const struct info *info, int index, char key[]);
