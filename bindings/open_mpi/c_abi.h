/* Open MPI's ABI as the C library beneath the Fortran bindings. See fortran/standard/c_abi.h. */
#pragma once

#include "foreign/translate.h"

#define C_CALL(name) foreign_##name

/* The procedures that are not generated. */
#define DECLARE(name) __typeof__(name) foreign_##name
DECLARE(MPI_Comm_split_type);
DECLARE(MPI_Get_version);
DECLARE(MPI_Grequest_start);
DECLARE(MPI_Register_datarep);
DECLARE(MPI_Register_datarep_c);
DECLARE(MPI_Status_f082f);
DECLARE(MPI_Status_f2f08);

typedef void *converter(int handle);
converter foreign_MPI_Comm_f2c, foreign_MPI_Errhandler_f2c, foreign_MPI_File_f2c,
    foreign_MPI_Group_f2c, foreign_MPI_Info_f2c, foreign_MPI_Message_f2c, foreign_MPI_Op_f2c,
    foreign_MPI_Request_f2c, foreign_MPI_Session_f2c, foreign_MPI_Type_f2c, foreign_MPI_Win_f2c;
int foreign_MPI_Comm_c2f(void *handle);

#define foreign_MPI_Datatype_f2c foreign_MPI_Type_f2c
#define FROM_FORTRAN(type) foreign_##type##_f2c
#define handle_to_fortran foreign_MPI_Comm_c2f

#define handle_to_standard handle_from_object
#define handle_from_standard handle_to_foreign
#define code_to_standard code_from_foreign
#define code_from_standard code_to_foreign
#define c_set_attr foreign_set_attr
#define c_get_attr foreign_get_attr
