#include "mpiexec/watcher/detach.h"

#include "job/launch/bootstrap.h"
#include "mpiexec/fail.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void close_inherited(void) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder) _exit(EXIT_FAILURE);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO && descriptor != dirfd(folder)) close(descriptor);
    }
    closedir(folder);
}

void detach_stream(int stream) {
    int nothing = must(open("/dev/null", O_RDWR), "open /dev/null");
    dup2(nothing, stream);
    close(nothing);
}

int detach_from_rank(void) {
    prctl(PR_SET_NAME, "tutti-watcher");
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all); /* the job's cgroup still limits it */
    close_inherited();
    int control = must(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "keep the line to the rank");
    detach_stream(STDIN_FILENO);
    detach_stream(STDOUT_FILENO);
    return control;
}

void detach_die_with_rank(int control) {
    bootstrap_kill_on_hangup(control, getpid());
    if (poll(&(struct pollfd){.fd = control}, 1, 0) > 0) _exit(EXIT_SUCCESS);
}

struct words detach_read_command(pid_t rank) {
    struct words command = {0};
    char *path = must_format("/proc/%d/cmdline", rank), *word = NULL;
    FILE *file = fopen(path, "re");
    for (size_t capacity = 0; file && getdelim(&word, &capacity, '\0', file) > 0;)
        words_add(&command, must_format("%s", word));
    if (!command.count) words_add(&command, "a program");
    if (file) fclose(file);
    free(word);
    free(path);
    return command;
}
