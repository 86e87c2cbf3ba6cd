/* Calls each procedure that its arguments name, and prints those that say they are unsupported. */
#include "support/check.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_UNSUPPORTED = 200 };

/* Every parameter in MPI is an integer or a pointer, and none has more than this many. */
typedef int procedure(long, long, long, long, long, long, long, long, long, long, long, long, long);

/* In a child, since a procedure that exists may do anything when all its arguments are 0. */
static int is_unsupported(procedure *call) {
    pid_t child = fork();
    if (child == 0) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        test_start();
        errors_return();
        alarm(2);
        int class = MPI_SUCCESS, code = call(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
        MPI_Error_class(code, &class);
        _exit(class == MPI_ERR_UNSUPPORTED_OPERATION ? EXIT_UNSUPPORTED : 0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) && WEXITSTATUS(status) == EXIT_UNSUPPORTED;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (is_unsupported(dlsym(RTLD_DEFAULT, argv[i]))) dprintf(STDOUT_FILENO, "%s\n", argv[i]);
    return 0;
}
