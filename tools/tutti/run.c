#include "base/settings.h"
#include "command.h"
#include "redirect/redirect.h"

#include <errno.h>
#include <unistd.h>

static const char help[] =
    "Usage: tutti run PROGRAM [argument...]\n"
    "Runs a program that was built for Open MPI, MPICH, Intel MPI or MVAPICH on Tutti's library.\n"
    "mpiexec does this by itself. Use it under other launchers: srun tutti run ./program\n";

void run(int argc, char **argv) {
    static const struct option known[] = {{"help", no_argument, NULL, 'h'}, {0}};
    /* Options after the first word are the program's. */
    if (argc > 1 && *argv[1] == '-') command_next_option(2, argv, "", known, help);
    char **words = argv + optind;
    if (!*words) errx(EXIT_USAGE, "no program given; see tutti run --help");
    command_check(settings_load());
    struct redirection redirection = redirect_command(*words, words);
    for (char **entry = redirection.entries; *entry; entry++)
        must(putenv(*entry), "set a variable");
    execvp(*words, words);
    err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s", *words);
}
