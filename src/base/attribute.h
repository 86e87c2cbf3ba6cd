/* Attribute keys, and the values that programs cache on communicators, datatypes and windows.
 * keyval_free and attributes_get need the table lock; the others must be called without it. */
#pragma once

#include "base/caller.h"
#include "base/hash_table.h"
#include "base/object.h"

struct attribute;
struct keyval;

struct attributes {
    struct attribute *latest;
    struct hash_table by_key;
};

int keyval_create(enum handle_kind owner_kind, callback_function *on_copy,
                  callback_function *on_delete, void *extra_state, int *number);
void keyval_set_caller(struct keyval *key, const struct caller *caller);

/* Finds a key that keyval_create made for this kind of object. `argument` is for messages. */
int keyval_find(const char *argument, int number, enum handle_kind owner_kind, struct keyval **key);

/* While attributes still use the key, its number stays good for reading and deleting them, and for
 * freeing it again, as a delete callback that frees its own key does. */
void keyval_free(struct keyval *key);

/* `value` is the address of a pointer or of an MPI_Aint. */
bool attributes_get(const struct attributes *attributes, const struct keyval *key, void *value,
                    enum attribute_language language);
int attributes_set(struct attributes *attributes, struct object *owner, struct keyval *key,
                   MPI_Aint value, enum attribute_language language);
int attributes_delete(struct attributes *attributes, struct object *owner, struct keyval *key);

/* Runs the copy callbacks, as the dup calls do. `owner` is the object that holds `from`. After a
 * failure `to` keeps the copies already made, for attributes_abandon. */
int attributes_copy(struct attributes *to, const struct attributes *from, struct object *owner);

/* Runs the delete callbacks, latest first. Stops at the first that fails. */
int attributes_clear(struct attributes *attributes, struct object *owner);

/* Deletes the attributes of an object that the program will never get, whatever the callbacks
 * answer. They see the object under a temporary handle. */
void attributes_abandon(struct attributes *attributes, struct object *owner, enum handle_kind kind);
