/* Data representations whose conversions are written in Fortran. */
#include "callbacks.h"

#include "exported.h"
#include "handles.h"
#include "services.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

/* Only their addresses mean anything. */
static void no_conversion(void) {}
ALIAS(mpi_conversion_fn_null_, no_conversion);
ALIAS(mpi_conversion_fn_null_c_, no_conversion);

struct representation {
    struct representation *earlier;
    callback_function *on_read, *on_write, *on_extent;
    MPI_Aint state;
    bool is_large;
};

/* No call removes a representation, so they stay until the process ends. */
static _Atomic(struct representation *) latest;

static int convert(const struct representation *own, callback_function *function, void *user_buffer,
                   MPI_Datatype datatype, MPI_Count count, void *file_buffer, MPI_Offset position) {
    typedef void procedure(void *, int *, void *, void *, MPI_Offset *, MPI_Aint *, int *);
    int type = handle_to_fortran(datatype), small_count = (int)count, error = MPI_SUCCESS;
    MPI_Aint state = own->state;
    ((procedure *)function)(user_buffer, &type, own->is_large ? (void *)&count : &small_count,
                            file_buffer, &position, &state, &error);
    return error;
}

static int read_large(void *user_buffer, MPI_Datatype datatype, MPI_Count count, void *file_buffer,
                      MPI_Offset position, void *closure) {
    const struct representation *own = closure;
    return convert(own, own->on_read, user_buffer, datatype, count, file_buffer, position);
}

static int write_large(void *user_buffer, MPI_Datatype datatype, MPI_Count count, void *file_buffer,
                       MPI_Offset position, void *closure) {
    const struct representation *own = closure;
    return convert(own, own->on_write, user_buffer, datatype, count, file_buffer, position);
}

static int read_small(void *user_buffer, MPI_Datatype datatype, int count, void *file_buffer,
                      MPI_Offset position, void *closure) {
    return read_large(user_buffer, datatype, count, file_buffer, position, closure);
}

static int write_small(void *user_buffer, MPI_Datatype datatype, int count, void *file_buffer,
                       MPI_Offset position, void *closure) {
    return write_large(user_buffer, datatype, count, file_buffer, position, closure);
}

static int find_extent(MPI_Datatype datatype, MPI_Aint *extent, void *closure) {
    const struct representation *own = closure;
    int type = handle_to_fortran(datatype), error = MPI_SUCCESS;
    MPI_Aint state = own->state;
    ((void (*)(int *, MPI_Aint *, MPI_Aint *, int *))own->on_extent)(&type, extent, &state, &error);
    return error;
}

/* A program that is not position-independent has its own address for each name. */
static bool converts(callback_function *function) {
    return function != no_conversion && function != mpi_conversion_fn_null_ &&
           function != mpi_conversion_fn_null_c_;
}

static int register_copy(const char *name, struct representation given) {
    struct representation *own = malloc(sizeof *own);
    if (!own)
        return code_from_standard(tutti_private_raise("MPI_Register_datarep", NULL, MPI_ERR_NO_MEM,
                                                      "out of memory for a data representation"));
    *own = given;
    bool reads = converts(own->on_read), writes = converts(own->on_write);
    int error = own->is_large
                    ? C_CALL(MPI_Register_datarep_c)(name, reads ? read_large : NULL,
                                                     writes ? write_large : NULL, find_extent, own)
                    : C_CALL(MPI_Register_datarep)(name, reads ? read_small : NULL,
                                                   writes ? write_small : NULL, find_extent, own);
    if (error)
        free(own);
    else
        own->earlier = atomic_exchange(&latest, own);
    return error;
}

int fortran_register_datarep(const char *name, callback_function *on_read,
                             callback_function *on_write, callback_function *on_extent,
                             MPI_Aint state) {
    return register_copy(name,
                         (struct representation){NULL, on_read, on_write, on_extent, state, false});
}

int fortran_register_datarep_c(const char *name, callback_function *on_read,
                               callback_function *on_write, callback_function *on_extent,
                               MPI_Aint state) {
    return register_copy(name,
                         (struct representation){NULL, on_read, on_write, on_extent, state, true});
}
