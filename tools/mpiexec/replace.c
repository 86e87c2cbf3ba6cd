#include "mpiexec/replace.h"

#include "mpiexec/fail.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct target {
    char path[PATH_MAX];
    mode_t mode;
};

static struct target find_target(const char *path) {
    struct target target;
    struct stat old;
    if (!stat(path, &old)) {
        if (!S_ISREG(old.st_mode)) errx(EXIT_FAILURE, "cannot write %s: not a regular file", path);
        if (access(path, W_OK) || !realpath(path, target.path))
            err(EXIT_FAILURE, "cannot write %s", path);
        target.mode = old.st_mode & ALLPERMS;
        return target;
    }
    if (errno != ENOENT || !*path || path[strlen(path) - 1] == '/')
        err(EXIT_FAILURE, "cannot write %s", path);
    mode_t mask = umask(0);
    umask(mask);
    target.mode = DEFFILEMODE & ~mask;
    snprintf(target.path, sizeof target.path, "%s", path);
    return target;
}

void replace_check(const char *path) {
    struct target target = find_target(path);
    if (access(dirname(target.path), W_OK | X_OK)) err(EXIT_FAILURE, "cannot write %s", path);
}

void replace_file(const char *path, const char *text) {
    struct target target = find_target(path);
    char temporary[PATH_MAX + 8];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", target.path);
    /* A signal now would leave the temporary file behind. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    int file = mkstemp(temporary);
    if (file < 0) err(EXIT_FAILURE, "cannot write %s", path);
    if (dprintf(file, "%s", text) < 0 || fchmod(file, target.mode) || fsync(file) || close(file) ||
        rename(temporary, target.path)) {
        warn("cannot write %s", path);
        unlink(temporary);
        exit(EXIT_FAILURE);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}
