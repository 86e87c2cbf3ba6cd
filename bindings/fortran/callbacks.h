/* The calls that store a Fortran procedure or attribute. C would misread their arguments, so tools
 * in C do not see them. Each has the name of its MPI call. */
#pragma once

#include "base/caller.h"

/* attributes.c */
int fortran_keyval_create(callback_function *on_copy, callback_function *on_delete, int *keyval,
                          int state);
int fortran_attr_put(MPI_Comm comm, int keyval, int value);
int fortran_attr_get(MPI_Comm comm, int keyval, int *value, int *flag);

typedef int keyval_creator(callback_function *on_copy, callback_function *on_delete, int *keyval,
                           MPI_Aint state);
typedef int attribute_setter(void *owner, int keyval, MPI_Aint value);
typedef int attribute_getter(void *owner, int keyval, MPI_Aint *value, int *flag);
keyval_creator fortran_comm_create_keyval, fortran_type_create_keyval, fortran_win_create_keyval;
attribute_setter fortran_comm_set_attr, fortran_type_set_attr, fortran_win_set_attr;
attribute_getter fortran_comm_get_attr, fortran_type_get_attr, fortran_win_get_attr;

/* callbacks.c */
typedef int errhandler_creator(callback_function *function, MPI_Errhandler *errhandler);
errhandler_creator fortran_comm_create_errhandler, fortran_file_create_errhandler,
    fortran_session_create_errhandler, fortran_win_create_errhandler, fortran_errhandler_create;

typedef int op_creator(callback_function *function, int commute, MPI_Op *op);
op_creator fortran_op_create, fortran_op_create_c;

int fortran_grequest_start(callback_function *on_query, callback_function *on_free,
                           callback_function *on_cancel, MPI_Aint state, MPI_Request *request);

/* representations.c */
typedef int representation_registrar(const char *name, callback_function *on_read,
                                     callback_function *on_write, callback_function *on_extent,
                                     MPI_Aint state);
representation_registrar fortran_register_datarep, fortran_register_datarep_c;
