/* What the binary interface says about itself. Fortran's types are fixed: their sizes are those of
 * the predefined datatypes, and .TRUE. is 1. */
#pragma once

#include "core/info.h"

int abi_describe(struct info **info);
int abi_describe_fortran(struct info **info);
int abi_fortran_booleans(int size, void *true_value, void *false_value);

/* The answer to a program that tries to set Fortran's properties. */
int abi_refuse_fortran_change(void);
