/* The C library beneath the Fortran bindings, whose constants are Fortran's too. Here it has the
 * standard ABI, and bindings/open_mpi/ has a header like this one for Open MPI's. */
#pragma once

#include "callers.h"

#define C_CALL(name) P##name
#define HAS_LARGE_COUNTS

/* Fortran's handles are C's in their integer form, which Tutti makes alike for every type. */
static inline void *any_handle_from_fortran(int value) { return PMPI_Comm_fromint(value); }
#define FROM_FORTRAN(type) any_handle_from_fortran
static inline int handle_to_fortran(void *handle) { return PMPI_Comm_toint(handle); }

/* callers.h and services.h have the standard ABI's values. */
static inline void *handle_to_standard(void *handle) { return handle; }
static inline void *handle_from_standard(void *handle) { return handle; }
static inline int code_to_standard(int code) { return code; }
static inline int code_from_standard(int code) { return code; }

#define c_set_attr tutti_private_set_attr
#define c_get_attr tutti_private_get_attr
