#include "base/object.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

void object_define(struct object *object, enum handle_kind kind, const void *constant) {
    *object = (struct object){.handle = (handle_t)constant};
    handle_define(object->handle, kind, object);
}

int object_publish(struct object *object, enum handle_kind kind) {
    if (object_is_predefined(object)) return MPI_SUCCESS;
    tables_lock();
    int error = object->publications ? MPI_SUCCESS : handle_allocate(kind, object, &object->handle);
    if (!error) object->publications++;
    tables_unlock();
    if (error) object_release(object);
    return error;
}

int object_set_name(char **name, const char *text) {
    if (!*name) *name = malloc(MPI_MAX_OBJECT_NAME);
    if (!*name) return error_no_memory("a name");
    size_t length = strnlen(text, MPI_MAX_OBJECT_NAME - 1);
    while (length > 0 && text[length - 1] == ' ') length--;
    *(char *)mempcpy(*name, text, length) = '\0';
    return MPI_SUCCESS;
}

void object_withdraw(struct object *object) {
    if (object_is_predefined(object)) return;
    tables_lock();
    if (--object->publications == 0) handle_free(object->handle);
    tables_unlock();
    object_release(object);
}
