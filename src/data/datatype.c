#include "data/datatype.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

int datatype_set_name(struct datatype *type, const char *name) {
    size_t length = strnlen(name, MPI_MAX_OBJECT_NAME - 1);
    while (length > 0 && name[length - 1] == ' ') length--;
    char *copy = strndup(name, length);
    if (!copy) return error_no_memory("a datatype's name");
    free(type->given_name);
    type->given_name = copy;
    return MPI_SUCCESS;
}

void datatype_get_name(const struct datatype *type, char *name, int *length) {
    *length = (int)(stpcpy(name, type->given_name ?: type->standard_name ?: "") - name);
}

int datatype_free(struct datatype *type) {
    if (object_is_predefined(&type->object))
        return error_new(MPI_ERR_TYPE, "datatype is %s, and predefined types cannot be freed",
                         datatype_label(type));
    /* MPI_Type_get_contents hands out the same object again; its attributes go with the last. */
    bool is_last = type->object.publications == 1;
    int error = is_last ? attributes_clear(&type->attributes, &type->object) : MPI_SUCCESS;
    if (!error) object_withdraw(&type->object);
    return error;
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
        free(type->recipe);
        free(type->given_name);
        free(type);
    }
}
