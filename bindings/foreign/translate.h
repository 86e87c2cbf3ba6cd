/* The functions behind spec/foreign/translations.txt, compiled once for each ABI. To import is to
 * translate an argument to the standard ABI. An output is first marked as unwritten (to expect it),
 * and the program gets only what the call then wrote (to export it). */
#pragma once

#include "abi.h" /* of bindings/mpich/ or bindings/open_mpi/ */
#include "callers.h"
#include "core/status.h"
#include "tool/registration.h"

#include <limits.h>

enum { UNWRITTEN = INT_MIN };

/* The standard ABI has no such handle. C++ programs set it to get exceptions. */
#define MPIR_ERRORS_THROW_EXCEPTIONS ((MPI_Errhandler)0x3fb)

/* Each ABI defines these three. */
int code_from_foreign(int code);
int code_to_foreign(int code);
void *copier_from_foreign(void *function); /* gives MPI_COMM_DUP_FN for the ABI's own */

/* For an integer that is no predefined handle of the ABI. The standard ABI's are not valid. */
static inline void *handle_from_other_integer(int value) {
    return (unsigned)value < HANDLE_PREDEFINED_LIMIT ? NULL : (void *)handle_from_int(value);
}

static inline int result_to_foreign(int code) { return unlikely(code) ? code_to_foreign(code) : 0; }

static inline int raise_to_foreign(const char *call, int error) {
    return code_to_foreign(error_raise(call, NULL, error));
}

/* A set of MPI_MODE_ bits. */
int bits_translate(int bits, int (*translate)(int));
int access_mode_to_foreign(int mode);

MPI_Offset displacement_from_foreign(MPI_Offset displacement);

/* Cuts what does not fit, and gives the length. */
int string_export(const char *text, char *string, size_t size);

/* The values of some predefined attributes are named integers. */
void attribute_export(int keyval, void *value_address);

/* So are some of a datatype's arguments. */
void contents_export(foreign_handle datatype, int *integers);

/* The lengths of arrays. They are 0 for a bad handle, which the entry point then reports. */
int peer_count(foreign_handle comm);
int neighbor_count(foreign_handle comm, bool is_outgoing);
int64_t member_count(foreign_handle datatype);

/* MPI_UNDEFINED for a bad handle. */
int rank_in(foreign_handle comm);

/* Statuses. */

static inline MPI_Status *status_import_count(const struct foreign_status *status,
                                              MPI_Status *native) {
    if (status_is_ignored(status)) return MPI_STATUS_IGNORE;
    status_set_bytes(native, foreign_status_bytes(status));
    status_set_cancelled(native, foreign_status_is_cancelled(status));
    return native;
}

static inline MPI_Status *status_expect(const struct foreign_status *status, MPI_Status *native) {
    if (status_is_ignored(status)) return MPI_STATUS_IGNORE;
    *native = (MPI_Status){UNWRITTEN, UNWRITTEN, UNWRITTEN, {-1, -1, UNWRITTEN}};
    return native;
}

void status_export(const MPI_Status *native, struct foreign_status *status);

/* For a call that writes its statuses after it has returned. */
MPI_Status *status_expect_later(struct foreign_status *status);

/* Arrays. Whether or not its preparation failed, a scratch array is then exported or freed. */

struct scratch {
    void *items; /* NULL if the program's array is */
    int64_t length;
    _Alignas(void *) char room[2 * KIB];
};

static inline int scratch_take(struct scratch *scratch, bool is_wanted, int64_t length,
                               size_t item_bytes) {
    length = is_wanted ? max64(length, 0) : 0;
    if (likely((uint64_t)length <= sizeof scratch->room / item_bytes))
        scratch->items = is_wanted ? scratch->room : NULL;
    else
        scratch->items = reallocarray(NULL, (size_t)length, item_bytes);
    scratch->length = scratch->items ? length : 0;
    return scratch->length == length ? MPI_SUCCESS : error_no_memory("an array argument");
}

static inline void scratch_free(struct scratch *scratch) {
    if (unlikely(scratch->items != scratch->room)) free(scratch->items);
}

static inline int handles_import(struct scratch *scratch, const foreign_handle *handles,
                                 int64_t length, void *(*from_foreign)(foreign_handle)) {
    int error = scratch_take(scratch, handles, length, sizeof(void *));
    void **natives = scratch->items;
    for (int64_t i = 0; i < scratch->length; i++) natives[i] = from_foreign(handles[i]);
    return error;
}

int handles_expect(struct scratch *scratch, const void *handles, int64_t length);
void handles_export(struct scratch *scratch, foreign_handle *handles);
void requests_export(struct scratch *scratch, foreign_handle *requests);

int values_import(struct scratch *scratch, const int *values, int64_t length,
                  int (*from_foreign)(int));
int values_expect(struct scratch *scratch, const int *values, int64_t length);
void values_export(struct scratch *scratch, int *values, int (*to_foreign)(int));

int statuses_expect(struct scratch *scratch, const struct foreign_status *statuses, int64_t length);
void statuses_export(struct scratch *scratch, struct foreign_status *statuses);

/* Callbacks. */

extern const struct caller foreign_caller;

/* Makes a generalized request call its functions as Fortran's. */
void generalized_set_fortran(MPI_Request request);

/* MPI_Comm_set_attr, MPI_Comm_get_attr and their like, for a value in any language. */
int foreign_set_attr(enum attribute_owner kind, void *owner, int keyval, MPI_Aint value,
                     enum attribute_language language);
int foreign_get_attr(enum attribute_owner kind, void *owner, int keyval, MPI_Aint *value, int *flag,
                     enum attribute_language language);
