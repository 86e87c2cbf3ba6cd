#include "mpiexec/ranks/isolation.h"

#include "mpiexec/fail.h"
#include "mpiexec/verdict.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The command of a container runtime that the text has as a word, or NULL. */
static const char *find_runtime(const char *text) {
    static const char *const runtimes[] = {"apptainer",  "singularity", "docker", "podman",
                                           "podman-hpc", "shifter",     "ch-run", "enroot",
                                           "sarus",      "udocker",     "bwrap"};
    for (size_t i = 0; i < ARRAY_LENGTH(runtimes); i++)
        for (const char *at = text; (at = strstr(at, runtimes[i])); at++)
            if ((at == text || strchr(" \t\n/;(", at[-1])) &&
                strchr(" \t", at[strlen(runtimes[i])]))
                return runtimes[i];
    return NULL;
}

/* An image that is run directly starts like a script too. */
static const char *find_runtime_in_script(const char *path) {
    static char text[16 * KIB];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return NULL;
    bool is_script = read(file, text, 2) == 2 && !strncmp(text, "#!", 2);
    text[is_script ? max64(0, read(file, text, sizeof text - 1)) : 0] = '\0';
    close(file);
    return strstr(text, "run-singularity") ? "singularity" : find_runtime(text);
}

void isolation_warn(const char *path, struct words arguments, bool is_redirected, int rank_count) {
    const char *runtime = find_runtime_in_script(path);
    for (int i = 0; i < arguments.count && !runtime; i++)
        runtime = find_runtime(arguments.entries[i]);
    if (!runtime && is_redirected) return;
    verdict_record(VERDICT_WARNING, EXIT_SUCCESS,
                   "warning: no rank joined the job, so if the program uses MPI, it ran as %d "
                   "separate jobs of one rank. %s %s",
                   rank_count, runtime ?: "Open MPI's library cannot join;",
                   runtime ? "must pass on the variables and the descriptor PMI_FD, and an image "
                             "with Open MPI must see Tutti's folder"
                           : "leave out --no-redirect, or use its own mpirun");
}
