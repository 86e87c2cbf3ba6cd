#include "handles.h"

#include "base/basics.h"

#include <stdlib.h>
#include <string.h>

int handles_reserve(struct handles *handles, int64_t count) {
    if (count <= 0) return MPI_SUCCESS;
    if ((size_t)count <= ARRAY_LENGTH(handles->room))
        memset(handles->room, 0, (size_t)count * sizeof(void *));
    else if (!(handles->values = calloc((size_t)count, sizeof(void *))))
        return MPI_ERR_NO_MEM;
    handles->count = count;
    return MPI_SUCCESS;
}

int handles_from_fortran(struct handles *handles, const int *values, int64_t count,
                         void *(*from_fortran)(int)) {
    int error = handles_reserve(handles, count);
    for (int64_t i = 0; i < handles->count; i++) handles->values[i] = from_fortran(values[i]);
    return error;
}

void handles_to_fortran(struct handles *handles, int *values) {
    for (int64_t i = 0; i < handles->count; i++)
        if (handles->values[i]) handle_update(&values[i], handles->values[i]);
    handles_free(handles);
}

void handles_free(struct handles *handles) {
    if (handles->values != handles->room) free(handles->values);
}
