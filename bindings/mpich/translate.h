/* The functions behind spec/mpich/translations.txt. To import is to translate an argument to the
 * standard ABI. An output is first marked as unwritten (to expect it), and the program gets only
 * what the call then wrote (to export it). */
#pragma once

#include "callers.h"
#include "core/status.h"
#include "mpich/abi.h"
#include "mpich/sentinels.h"
#include "tool/registration.h"

#include <limits.h>

enum { UNWRITTEN = INT_MIN };

int code_from_mpich(int code);
int code_to_mpich(int code);

static inline int result_to_mpich(int code) { return unlikely(code) ? code_to_mpich(code) : 0; }

static inline int raise_to_mpich(const char *call, int error) {
    return code_to_mpich(error_raise(call, NULL, error));
}

/* A set of MPI_MODE_ bits. */
int modes_from_mpich(int modes);
int modes_to_mpich(int modes);

MPI_Offset displacement_from_mpich(MPI_Offset displacement);

static inline void *buffer_from_mpich(const void *buffer) {
    if ((intptr_t)buffer == MPICH_MPI_IN_PLACE) return MPI_IN_PLACE;
    if ((intptr_t)buffer == MPICH_MPI_BUFFER_AUTOMATIC) return MPI_BUFFER_AUTOMATIC;
    return sentinel_buffer(buffer);
}

void buffer_export(void *buffer_address);
void string_export(const char *text, char *string, size_t size);

/* The values of some predefined attributes are named integers. */
int attribute_to_mpich(int keyval, int value);
void attribute_export(int keyval, void *value_address);

/* So are some of a datatype's arguments. */
void contents_export(int datatype, int *integers);

void *event_object_import(int event_index, const int *object, MPI_Comm *native);

/* The lengths of arrays. They are 0 for a bad handle, which the entry point then reports. */
int peer_count(int comm);
int neighbor_count(int comm, bool is_outgoing);
int64_t member_count(int datatype);

/* MPI_UNDEFINED for a bad handle. */
int rank_in(int comm);

/* Statuses. */

static inline bool status_is_ignored(const struct mpich_status *status) {
    return (uintptr_t)status <= MPICH_MPI_STATUS_IGNORE ||
           sentinel_is(SENTINEL_STATUS_IGNORE, status);
}

static inline MPI_Status *status_import_count(const struct mpich_status *status,
                                              MPI_Status *native) {
    if (status_is_ignored(status)) return MPI_STATUS_IGNORE;
    uint32_t high = status->count_high_and_cancelled;
    status_set_bytes(native, (int64_t)(high >> 1) << 32 | status->count_low);
    status_set_cancelled(native, high & 1);
    return native;
}

static inline MPI_Status *status_expect(const struct mpich_status *status, MPI_Status *native) {
    if (status_is_ignored(status)) return MPI_STATUS_IGNORE;
    *native = (MPI_Status){UNWRITTEN, UNWRITTEN, UNWRITTEN, {-1, -1, UNWRITTEN}};
    return native;
}

void status_export(const MPI_Status *native, struct mpich_status *status);

/* For a call that writes its statuses after it has returned. */
MPI_Status *status_expect_later(struct mpich_status *status);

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

static inline int handles_import(struct scratch *scratch, const int *handles, int64_t length,
                                 void *(*from_mpich)(int)) {
    int error = scratch_take(scratch, handles, length, sizeof(void *));
    void **natives = scratch->items;
    for (int64_t i = 0; i < scratch->length; i++) natives[i] = from_mpich(handles[i]);
    return error;
}

int handles_expect(struct scratch *scratch, const int *handles, int64_t length);
void handles_export(struct scratch *scratch, int *handles);
void requests_export(struct scratch *scratch, int *requests);

int values_import(struct scratch *scratch, const int *values, int64_t length,
                  int (*from_mpich)(int));
int values_expect(struct scratch *scratch, const int *values, int64_t length);
void values_export(struct scratch *scratch, int *values, int (*to_mpich)(int));

int statuses_expect(struct scratch *scratch, const struct mpich_status *statuses, int64_t length);
void statuses_export(struct scratch *scratch, struct mpich_status *statuses);

/* Callbacks. */

extern const struct caller mpich_caller;

/* MPICH's MPI_COMM_DUP_FN and its like. */
EXPORTED int MPIR_Dup_fn(int owner, int keyval, void *extra_state, void *value, void *copy,
                         int *is_copied);
