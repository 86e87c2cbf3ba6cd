#include "foreign/translate.h"

struct predefined_object objects_by_address[OBJECT_SLOTS];
void *objects_by_handle[HANDLE_PREDEFINED_LIMIT];

/* Of two objects for one handle, the program gets the first. */
__attribute__((constructor)) static void index_objects(void) {
    for (const struct predefined_object *object = predefined_objects; object->address; object++) {
        void **address = &objects_by_handle[(uintptr_t)object->handle];
        *object_slot(object->address) = *object;
        *address = *address ?: object->address;
    }
}

#define CONVERSIONS(owner, family)                                                                 \
    PROCEDURE(int, MPI_##owner##_c2f, void *handle) {                                              \
        void *native = handle_from_object(handle);                                                 \
        return native ? handle_to_integer(native) : -1;                                            \
    }                                                                                              \
    PROCEDURE(void *, MPI_##owner##_f2c, int handle) {                                             \
        void *native = family##_from_integer(handle);                                              \
        return native ? handle_to_foreign(native) : NULL;                                          \
    }

CONVERSIONS(Comm, comm)
CONVERSIONS(Errhandler, errhandler)
CONVERSIONS(File, file)
CONVERSIONS(Group, group)
CONVERSIONS(Info, info)
CONVERSIONS(Message, message)
CONVERSIONS(Op, op)
CONVERSIONS(Request, request)
CONVERSIONS(Session, session)
CONVERSIONS(Type, datatype)
CONVERSIONS(Win, win)
