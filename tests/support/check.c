#include "support/check.h"

#include <string.h>

int world_rank, world_size;

void test_start(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &world_rank);
    MPI_Comm_size(WORLD, &world_size);
}

int test_finish(void) { return MPI_Finalize(); }

void errors_return(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

void expect_error(int code, int class, const char *words, const char *file, int line) {
    char message[MPI_MAX_ERROR_STRING];
    int actual, length;
    MPI_Error_class(code, &actual);
    MPI_Error_string(code, message, &length);
    if (actual != class || !strstr(message, words))
        FAIL("at %s:%d, expected class %d with \"%s\", but got class %d: %s", file, line, class,
             words, actual, message);
}
