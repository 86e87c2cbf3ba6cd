/* The first member of every reference-counted MPI object. An object outlives its handle for as
 * long as pending operations or other objects refer to it. */
#pragma once

#include "base/handle.h"
#include "base/lock.h"

struct object {
    handle_t handle;      /* the latest handle; 0 before the first, stale once withdrawn */
    int32_t references;   /* each publication holds one */
    int32_t publications; /* how often the program has been given the handle and not freed it */
    void (*destroy)(struct object *object); /* NULL for a predefined object */
};

/* The caller holds the first reference. */
static inline void object_init(struct object *object, void (*destroy)(struct object *)) {
    *object = (struct object){.references = 1, .destroy = destroy};
}

static inline bool object_is_predefined(const struct object *object) { return !object->destroy; }

static inline int32_t object_add_references(struct object *object, int32_t change) {
    if (threads_active()) return __atomic_add_fetch(&object->references, change, __ATOMIC_ACQ_REL);
    return object->references += change;
}

/* Both take a pointer to any struct that begins with a struct object, or NULL. */
static inline void *object_retain(void *pointer) {
    struct object *object = pointer;
    if (object && object->destroy) object_add_references(object, 1);
    return pointer;
}

static inline void object_release(void *pointer) {
    struct object *object = pointer;
    if (object && object->destroy && object_add_references(object, -1) == 0)
        object->destroy(object);
}

/* Makes `object` the predefined object behind an ABI constant such as MPI_INT. */
void object_define(struct object *object, enum handle_kind kind, const void *constant);

/* Hands the caller's reference to the program, as object->handle. Releases it on failure. */
int object_publish(struct object *object, enum handle_kind kind);

/* Sets a communicator's, window's or datatype's name, under the table lock. The room for it is
 * allocated once, so a pointer to it lasts as long as the object. */
int object_set_name(char **name, const char *text);

/* The program frees its handle: undoes one object_publish. */
void object_withdraw(struct object *object);
