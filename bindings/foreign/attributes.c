/* Attributes, of which some predefined ones hold named integers. */
#include "foreign/translate.h"

static int attribute_to_foreign(int keyval, int value) {
    switch (keyval) {
    case FOREIGN_MPI_IO:
    case FOREIGN_MPI_HOST: return rank_to_foreign(value);
    case FOREIGN_MPI_WIN_CREATE_FLAVOR: return flavor_to_foreign(value);
    case FOREIGN_MPI_WIN_MODEL: return model_to_foreign(value);
    case FOREIGN_MPI_LASTUSEDCODE: return code_to_foreign(value);
    default: return value;
    }
}

/* The program may keep the pointer, so it must point to storage that lasts. */
void attribute_export(int keyval, void *value_address) {
    static const int small[] = {-2, -1, 0, 1, 2, 3, 4}, *const zero = &small[2];
    static int last_used_code;
    const int **value = value_address;
    switch (keyval) {
    case FOREIGN_MPI_IO:
    case FOREIGN_MPI_HOST:
    case FOREIGN_MPI_WIN_CREATE_FLAVOR:
    case FOREIGN_MPI_WIN_MODEL: *value = zero + attribute_to_foreign(keyval, **value); break;
    case FOREIGN_MPI_LASTUSEDCODE:
        tables_lock();
        if (last_used_code != code_to_foreign(**value)) last_used_code = code_to_foreign(**value);
        tables_unlock();
        *value = &last_used_code;
        break;
    default: break;
    }
}

int foreign_set_attr(enum attribute_owner kind, void *owner, int keyval, MPI_Aint value,
                     enum attribute_language language) {
    return result_to_foreign(
        tutti_private_set_attr(kind, owner, keyval_from_foreign(keyval), value, language));
}

int foreign_get_attr(enum attribute_owner kind, void *owner, int keyval, MPI_Aint *value, int *flag,
                     enum attribute_language language) {
    int error =
        tutti_private_get_attr(kind, owner, keyval_from_foreign(keyval), value, flag, language);
    if (error || !*flag) return result_to_foreign(error);
    if (language == ATTRIBUTE_C)
        attribute_export(keyval, value);
    else if (*value == (int)*value)
        *value = attribute_to_foreign(keyval, (int)*value);
    return MPI_SUCCESS;
}
