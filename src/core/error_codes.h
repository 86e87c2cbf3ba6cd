/* What error codes mean to the program: the library's own, and those that the program adds.
 * Everything here needs the table lock. */
#pragma once

#include "base/error.h"

/* -1 if the number is no error code. */
int error_code_class(int code);

/* `code` must be an error code. Returns the length of the text. */
int error_code_describe(int code, char text[MPI_MAX_ERROR_STRING]);

int error_class_add(int *class);
int error_class_remove(int class);
int error_code_add(int class, int *code);
int error_code_remove(int code);
int error_string_add(int code, const char *string);
int error_string_remove(int code);

/* The value of MPI_LASTUSEDCODE. */
extern int error_last_used_class;
