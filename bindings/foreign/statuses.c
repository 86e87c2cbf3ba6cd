/* The conversions of statuses between languages. */
#include "foreign/translate.h"

/* A status has the same layout in every language. */
static int copy_status(const char *call, const struct foreign_status *from,
                       struct foreign_status *to) {
    if (status_is_ignored(from) || status_is_ignored(to))
        return raise_to_foreign(call,
                                error_new(MPI_ERR_ARG, "a status is NULL or MPI_STATUS_IGNORE"));
    *to = *from;
    return MPI_SUCCESS;
}

#define STATUS_CONVERSION(name)                                                                    \
    PROCEDURE(int, name, const void *from, void *to) { return copy_status(#name, from, to); }

STATUS_CONVERSION(MPI_Status_c2f)
STATUS_CONVERSION(MPI_Status_c2f08)
STATUS_CONVERSION(MPI_Status_f082c)
STATUS_CONVERSION(MPI_Status_f082f)
STATUS_CONVERSION(MPI_Status_f2c)
STATUS_CONVERSION(MPI_Status_f2f08)
