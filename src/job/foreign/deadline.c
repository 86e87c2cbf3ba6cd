#include "job/foreign/deadline.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

enum { READER_PATIENCE = 2 * SECOND, READER_CHECK_INTERVAL = 100 * MICROSECOND };

int64_t deadline_from_now(void) {
    if (!settings.join_timeout) return DEADLINE_NONE;
    return clock_nanoseconds() + settings.join_timeout * SECOND;
}

bool deadline_await_input(int descriptor, int64_t deadline) {
    for (int64_t left; (left = deadline - clock_nanoseconds()) > 0;)
        if (poll(&(struct pollfd){descriptor, POLLIN, 0}, 1,
                 (int)min64(left / MILLISECOND + 1, INT32_MAX)) > 0)
            return true;
    return false;
}

void deadline_await_drain(int descriptor, int64_t deadline) {
    struct stat file;
    if (fstat(descriptor, &file) || !(S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode))) return;
    unsigned long request = S_ISFIFO(file.st_mode) ? FIONREAD : TIOCOUTQ;
    int unread;
    while (!ioctl(descriptor, request, &unread) && unread > 0 && clock_nanoseconds() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = READER_CHECK_INTERVAL}, NULL);
}

void deadline_await_reader(int descriptor) {
    deadline_await_drain(descriptor, clock_nanoseconds() + READER_PATIENCE);
}

int deadline_error(const char *awaited) {
    return error_new(MPI_ERR_OTHER, "waited %ld s for %s (TUTTI_JOIN_TIMEOUT sets this limit)",
                     (long)settings.join_timeout, awaited);
}
