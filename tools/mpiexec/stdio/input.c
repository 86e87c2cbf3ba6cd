#include "mpiexec/stdio/input.h"

#include "base/clock.h"
#include "mpiexec/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

enum { BACKGROUND_PAUSE = 100 * MILLISECOND };

static int ends[2];

/* In the background the terminal answers EIO, because the agent blocks SIGTTIN. It checks only as a
 * read begins, so a read that waited across Ctrl-Z would take what is typed for the shell. */
static ssize_t read_input(char *bytes, size_t capacity) {
    for (;;) {
        poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
        ssize_t length = read(STDIN_FILENO, bytes, capacity);
        if (length >= 0) return length;
        if (errno == EIO && tcgetpgrp(STDIN_FILENO) > 0)
            usleep(BACKGROUND_PAUSE / MICROSECOND);
        else if (errno != EINTR && errno != EAGAIN)
            return 0;
    }
}

static bool write_all(const char *bytes, ssize_t length) {
    for (ssize_t written; length > 0; bytes += written, length -= written)
        if ((written = write(ends[1], bytes, (size_t)length)) < 0) return false;
    return true;
}

static void *copy_input(void *unused) {
    static char bytes[64 * KIB];
    for (ssize_t length; (length = read_input(bytes, sizeof bytes)) && write_all(bytes, length);)
        continue;
    close(ends[1]);
    return unused;
}

int input_start_copying(void) {
    must(pipe2(ends, O_CLOEXEC), "open a pipe");
    pthread_t thread;
    errno = pthread_create(&thread, NULL, copy_input, NULL);
    if (errno) err(EXIT_FAILURE, "cannot start reading the standard input");
    pthread_detach(thread);
    return ends[0];
}
