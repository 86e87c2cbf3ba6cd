/* Callbacks may call MPI on the same object, so no list position is trusted across one. The table
 * lock guards lists and keys, and is let go for each callback. */
#include "base/attribute.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

struct keyval {
    struct object object;
    enum handle_kind owner_kind;
    bool is_freed;
    callback_function *on_copy, *on_delete;
    void *extra_state;
    const struct caller *caller;
};

struct value {
    enum attribute_language language; /* that set it */
    int integer;                      /* the low part of `number`, for C to point at */
    MPI_Aint number;
};

struct attribute {
    struct hash_node node; /* by the key's handle */
    struct attribute *earlier, *later;
    struct keyval *key; /* retained */
    struct value value;
    bool is_being_deleted;
};

static int keyval_number(const struct keyval *key) { return handle_to_int(key->object.handle); }

static void keyval_destroy(struct object *object) {
    caller_release(((struct keyval *)object)->caller);
    handle_free(object->handle);
    free(object);
}

int keyval_create(enum handle_kind owner_kind, callback_function *on_copy,
                  callback_function *on_delete, void *extra_state, int *number) {
    struct keyval *key = malloc(sizeof *key);
    if (!key) return error_no_memory("an attribute key");
    *key = (struct keyval){.owner_kind = owner_kind,
                           .on_copy = on_copy,
                           .on_delete = on_delete,
                           .extra_state = extra_state,
                           .caller = &c_caller};
    object_init(&key->object, keyval_destroy);
    int error = handle_allocate(HANDLE_KEYVAL, key, &key->object.handle);
    if (error)
        free(key);
    else
        *number = keyval_number(key);
    return error;
}

void keyval_set_caller(struct keyval *key, const struct caller *caller) { key->caller = caller; }

static const char *plural_of(enum handle_kind kind) {
    return kind == HANDLE_COMM ? "communicators" : kind == HANDLE_WINDOW ? "windows" : "datatypes";
}

int keyval_find(const char *argument, int number, enum handle_kind owner_kind,
                struct keyval **key) {
    if (number >= MPI_TAG_UB && number <= MPI_UNIVERSE_SIZE)
        return error_new(MPI_ERR_KEYVAL,
                         "%s is a predefined key, which can only be read from a communicator",
                         argument);
    if (number >= MPI_WIN_BASE && number <= MPI_WIN_MODEL)
        return error_new(MPI_ERR_KEYVAL,
                         "%s is a predefined key, which can only be read from a window", argument);
    handle_t handle = handle_from_int(number);
    struct keyval *found = handle_lookup(handle, HANDLE_KEYVAL);
    if (!found) return error_known_nonzero(handle_refuse(argument, handle, HANDLE_KEYVAL));
    if (found->owner_kind != owner_kind)
        return error_new(MPI_ERR_KEYVAL, "%s is a key for %s, not for %s", argument,
                         plural_of(found->owner_kind), plural_of(owner_kind));
    *key = found;
    return MPI_SUCCESS;
}

void keyval_free(struct keyval *key) {
    if (key->is_freed) return;
    key->is_freed = true;
    object_release(key);
}

static struct value value_in(enum attribute_language language, MPI_Aint number) {
    if (language == ATTRIBUTE_FORTRAN_INTEGER) number = (int)number;
    return (struct value){language, (int)number, number};
}

static MPI_Aint value_seen_by(enum attribute_language reader, const struct value *value) {
    if (reader == ATTRIBUTE_FORTRAN_INTEGER) return value->integer;
    if (reader != ATTRIBUTE_C || value->language == ATTRIBUTE_C) return value->number;
    return value->language == ATTRIBUTE_FORTRAN_INTEGER ? (MPI_Aint)&value->integer
                                                        : (MPI_Aint)&value->number;
}

static struct attribute_call describe_call(const struct keyval *key, callback_function *function,
                                           handle_t owner, MPI_Aint value,
                                           enum attribute_language set_in) {
    return (struct attribute_call){key->caller, function,         (void *)owner, keyval_number(key),
                                   value,       key->extra_state, set_in};
}

static int call_copy(const struct keyval *key, handle_t owner, MPI_Aint seen, struct value *copy,
                     int *is_copied) {
    if (!key->on_copy || key->on_copy == (callback_function *)MPI_COMM_DUP_FN) {
        *is_copied = key->on_copy != NULL;
        return MPI_SUCCESS;
    }
    struct attribute_call call = describe_call(key, key->on_copy, owner, seen, copy->language);
    MPI_Aint number = 0;
    int error = key->caller->copy_attribute(&call, &number, is_copied);
    enum attribute_language language = key->caller->language;
    *copy = value_in(language == ATTRIBUTE_AS_SET ? copy->language : language, number);
    return error;
}

static int call_delete(const struct attribute *attribute, handle_t owner) {
    const struct keyval *key = attribute->key;
    if (!key->on_delete) return MPI_SUCCESS;
    struct attribute_call call = describe_call(
        key, key->on_delete, owner, value_seen_by(key->caller->language, &attribute->value),
        attribute->value.language);
    return key->caller->delete_attribute(&call);
}

static struct attribute *find(const struct attributes *attributes, const struct keyval *key) {
    return (struct attribute *)hash_find(&attributes->by_key, key->object.handle);
}

__attribute__((nonnull(1))) static struct attribute *attribute_new(struct keyval *key,
                                                                   struct value value) {
    struct attribute *attribute = malloc(sizeof *attribute);
    if (attribute)
        *attribute = (struct attribute){
            .node.key = key->object.handle, .key = object_retain(key), .value = value};
    return attribute;
}

static void attribute_free(struct attribute *attribute) {
    object_release(attribute->key);
    free(attribute);
}

/* One that is being deleted may still be there for the same key, and is hidden. */
static void attach(struct attributes *attributes, struct attribute *attribute) {
    struct attribute *hidden = find(attributes, attribute->key);
    if (hidden) hash_remove(&attributes->by_key, &hidden->node);
    hash_insert(&attributes->by_key, &attribute->node);
    attribute->later = NULL;
    attribute->earlier = attributes->latest;
    if (attribute->earlier) attribute->earlier->later = attribute;
    attributes->latest = attribute;
}

static struct attribute *detach(struct attributes *attributes, struct attribute *attribute) {
    hash_remove(&attributes->by_key, &attribute->node);
    if (attribute->earlier) attribute->earlier->later = attribute->later;
    *(attribute->later ? &attribute->later->earlier : &attributes->latest) = attribute->earlier;
    return attribute;
}

/* The callback can still read the attribute, which stays if the callback fails. */
static int delete_one(struct attributes *attributes, struct object *owner,
                      struct attribute *attribute) {
    if (!attribute || attribute->is_being_deleted) return MPI_SUCCESS;
    attribute->is_being_deleted = true;
    tables_unlock();
    int error = call_delete(attribute, owner->handle);
    tables_lock();
    attribute->is_being_deleted = false;
    if (!error) attribute_free(detach(attributes, attribute));
    return error;
}

bool attributes_get(const struct attributes *attributes, const struct keyval *key, void *value,
                    enum attribute_language language) {
    const struct attribute *attribute = find(attributes, key);
    if (attribute)
        memcpy(value, &(MPI_Aint){value_seen_by(language, &attribute->value)}, sizeof(MPI_Aint));
    return attribute != NULL;
}

static int replace(struct attributes *attributes, struct object *owner, struct keyval *key,
                   struct value value) {
    if (key->is_freed) return error_new(MPI_ERR_KEYVAL, "the key has been freed");
    struct attribute *attribute = attribute_new(key, value);
    if (!attribute) return error_no_memory("an attribute");
    int error = MPI_SUCCESS;
    /* Another thread may set the key while a delete callback runs. */
    for (struct attribute *old; !error && (old = find(attributes, key)) && !old->is_being_deleted;)
        error = delete_one(attributes, owner, old);
    if (error)
        attribute_free(attribute);
    else
        attach(attributes, attribute);
    return error;
}

int attributes_set(struct attributes *attributes, struct object *owner, struct keyval *key,
                   MPI_Aint value, enum attribute_language language) {
    tables_lock();
    int error = replace(attributes, owner, key, value_in(language, value));
    tables_unlock();
    return error;
}

int attributes_delete(struct attributes *attributes, struct object *owner, struct keyval *key) {
    tables_lock();
    int error = delete_one(attributes, owner, find(attributes, key));
    tables_unlock();
    return error;
}

/* Fills `blanks` with an attribute for each key of `from`, in the opposite order. */
static int list_keys(struct attributes *blanks, const struct attributes *from) {
    for (struct attribute *attribute = from->latest; attribute; attribute = attribute->earlier) {
        if (find(blanks, attribute->key)) continue;
        struct attribute *blank = attribute_new(attribute->key, attribute->value);
        if (!blank) return error_no_memory("an attribute");
        attach(blanks, blank);
    }
    return MPI_SUCCESS;
}

int attributes_copy(struct attributes *to, const struct attributes *from, struct object *owner) {
    struct attributes blanks = {0};
    tables_lock();
    int error = list_keys(&blanks, from);
    tables_unlock();
    while (blanks.latest) {
        struct attribute *copy = detach(&blanks, blanks.latest);
        MPI_Aint seen = 0;
        int is_copied = false;
        tables_lock();
        bool is_set = attributes_get(from, copy->key, &seen, copy->key->caller->language);
        if (is_set) copy->value = find(from, copy->key)->value;
        tables_unlock();
        if (!error && is_set)
            error = call_copy(copy->key, owner->handle, seen, &copy->value, &is_copied);
        if (!error && is_copied)
            attach(to, copy);
        else
            attribute_free(copy);
    }
    return error;
}

static int check_none_is_being_deleted(const struct attributes *attributes) {
    for (struct attribute *attribute = attributes->latest; attribute;
         attribute = attribute->earlier)
        if (attribute->is_being_deleted)
            return error_new(MPI_ERR_OTHER, "an attribute's delete callback cannot free the object "
                                            "that holds the attribute");
    return MPI_SUCCESS;
}

int attributes_clear(struct attributes *attributes, struct object *owner) {
    tables_lock();
    int error = check_none_is_being_deleted(attributes);
    while (!error && attributes->latest && !attributes->latest->is_being_deleted)
        error = delete_one(attributes, owner, attributes->latest);
    tables_unlock();
    return error;
}

void attributes_abandon(struct attributes *attributes, struct object *owner,
                        enum handle_kind kind) {
    bool is_published = attributes->latest && !object_publish(object_retain(owner), kind);
    while (attributes->latest) {
        struct attribute *attribute = detach(attributes, attributes->latest);
        if (is_published) call_delete(attribute, owner->handle);
        attribute_free(attribute);
    }
    if (is_published) object_withdraw(owner);
}
