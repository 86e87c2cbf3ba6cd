#include "trial.h"

#include "command.h"
#include "meter.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void become_job(const struct trial *trial, const char *rule) {
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self)) err(EXIT_FAILURE, "cannot find this program's folder");
    const char *prefix = dirname(dirname(self));
    enum { FIXED_WORDS = 8 };
    char *words[FIXED_WORDS + TRIAL_SIZE_LIMIT + 1] = {
        must_format("%s/bin/mpiexec", prefix),
        "--timeout",
        "600",
        "-n",
        must_format("%d", trial->ranks),
        must_format("%s/libexec/tutti-measure", prefix),
        (char *)coll_traits[trial->kind].name,
        must_format("%d", trial->microseconds)};
    for (int i = 0; i < trial->size_count; i++)
        words[FIXED_WORDS + i] = must_format("%" PRId64, trial->sizes[i]);
    must(setenv("TUTTI_COLLECTIVES", rule, true), "set TUTTI_COLLECTIVES");
    unsetenv("TUTTI_TUNING");
    execv(*words, words);
    err(EXIT_FAILURE, "cannot run %s", *words);
}

static bool read_times(int descriptor, int count, double *times) {
    FILE *output = must_exist(fdopen(descriptor, "r"));
    int found = 0;
    for (char line[64], *end; fgets(line, sizeof line, output);) {
        double time = strtod(line, &end);
        if (*end == '\n' && time > 0 && found++ < count) times[found - 1] = time;
    }
    fclose(output);
    return found == count;
}

void trial_run(const struct trial *trial, const char *rule, double *times) {
    int ends[2], status = 0;
    must(pipe2(ends, O_CLOEXEC), "open a pipe");
    signal(SIGCHLD, SIG_DFL);
    pid_t child = must(fork(), "start mpiexec");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        /* mpiexec would pass this command's input on to rank 0. */
        dup2(must(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"), STDIN_FILENO);
        become_job(trial, rule);
    }
    close(ends[1]);
    bool has_times = read_times(ends[0], trial->size_count, times);
    must(waitpid(child, &status, 0), "wait for mpiexec");
    if (has_times && status == 0) return;
    meter_clear();
    errx(EXIT_FAILURE, "could not time %s with %s; no table was written",
         coll_traits[trial->kind].name, *rule ? must_format("\"%s\"", rule) : "the built-in rules");
}
