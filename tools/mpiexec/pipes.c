#include "pipes.h"

#include "fail.h"
#include "job/bootstrap.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool are_merged;

void pipes_prepare(void) {
    struct stat out, errors;
    are_merged = !fstat(STDOUT_FILENO, &out) && !fstat(STDERR_FILENO, &errors) &&
                 out.st_dev == errors.st_dev && out.st_ino == errors.st_ino;
}

struct pipes pipes_open(int channel) {
    int out[2], errors[2];
    must(pipe2(errors, O_CLOEXEC), "open a pipe");
    if (!are_merged) must(pipe2(out, O_CLOEXEC), "open a pipe");
    const int *output = are_merged ? errors : out;
    if (!bootstrap_send(channel, "", 1, (int[]){output[0], errors[0]}))
        err(EXIT_FAILURE, "cannot hand over a rank's pipes");
    pipes_close((struct pipes){output[0], errors[0]});
    return (struct pipes){output[1], errors[1]};
}

void pipes_close(struct pipes pipes) {
    close(pipes.out);
    if (pipes.err != pipes.out) close(pipes.err);
}

struct pipes pipes_receive(int channel) {
    int ends[2] = {-1, -1};
    if (!bootstrap_receive(channel, &(char){0}, 1, ends) && errno != ECONNRESET)
        err(EXIT_FAILURE, "cannot take over a rank's pipes");
    if (!are_merged || ends[0] < 0) return (struct pipes){ends[0], ends[1]};
    close(ends[0]);
    return (struct pipes){-1, ends[1]};
}
