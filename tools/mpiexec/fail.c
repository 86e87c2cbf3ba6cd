#include "mpiexec/fail.h"

#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void fail_to(const char *action) {
    int error = error_new(MPI_ERR_OTHER, "cannot %s: %s", action, strerror(errno));
    errx(EXIT_FAILURE, "%s", error_message(error));
}

char *must_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must_exist(length < 0 ? NULL : text);
}
