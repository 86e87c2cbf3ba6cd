#include "data/datatype.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

void datatype_get_name(const struct datatype *type, char *name, int *length) {
    *length = (int)(stpcpy(name, type->given_name ?: type->standard_name ?: "") - name);
}

int datatype_free(struct datatype *type) {
    if (object_is_predefined(&type->object))
        return error_new(MPI_ERR_TYPE, "datatype is %s, and predefined types cannot be freed",
                         datatype_label(type));
    /* MPI_Type_get_contents hands out the same object again; its attributes go with the last. */
    tables_lock();
    bool is_last = type->object.publications - type->loans == 1;
    if (!is_last) object_withdraw(&type->object);
    tables_unlock();
    if (!is_last) return MPI_SUCCESS;
    int error = attributes_clear(&type->attributes, &type->object);
    if (error) return error;
    object_release(type->device_type);
    type->device_type = NULL;
    object_withdraw(&type->object);
    return MPI_SUCCESS;
}

int datatype_lend(struct datatype *type) {
    if (object_is_predefined(&type->object)) return MPI_SUCCESS;
    tables_lock();
    int error = object_publish(object_retain(type), HANDLE_DATATYPE);
    if (!error) type->loans++;
    tables_unlock();
    return error;
}

void datatype_take_back(struct datatype *type) {
    if (object_is_predefined(&type->object)) return;
    tables_lock();
    type->loans--;
    object_withdraw(&type->object);
    tables_unlock();
}

/* A chain of types can be of any length, so this keeps a list rather than recurse. */
void datatype_destroy(struct object *object) {
    for (struct datatype *type = (struct datatype *)object, *next; type; type = next) {
        next = type->next;
        for (int64_t i = 0; i < type->member_count; i++) {
            struct datatype *member = type->members[i].type;
            if (object_is_predefined(&member->object) || object_add_references(&member->object, -1))
                continue;
            member->next = next;
            next = member;
        }
        layout_release(&type->layout);
        layout_release(&type->periodic);
        free(type->contents);
        free(type->given_name);
        free(type);
    }
}
