/* Handles, and arrays of them, between Fortran and C. */
#pragma once

#include "c_abi.h"

#define handle_from_fortran(type, value) FROM_FORTRAN(type)(value)

/* What a callback gets for one of the standard ABI's handles. */
static inline int handle_for_callback(void *handle) {
    return handle_to_fortran(handle_from_standard(handle));
}

/* An unchanged handle may be a constant in read-only memory. */
static inline void handle_update(int *value, void *handle) {
    int now = handle_to_fortran(handle);
    if (*value != now) *value = now;
}

/* An array of C handles. A short one needs no allocation. */
struct handles {
    void **values;
    int64_t count;
    void *room[64];
};

static inline void handles_start(struct handles *handles) {
    handles->values = handles->room;
    handles->count = 0;
}

/* A negative count gives none, and leaves the complaint to the C call. */
int handles_reserve(struct handles *handles, int64_t count);
int handles_from_fortran(struct handles *handles, const int *values, int64_t count,
                         void *(*from_fortran)(int));

/* Stores those that have been set, and frees the array. */
void handles_to_fortran(struct handles *handles, int *values);
void handles_free(struct handles *handles);
