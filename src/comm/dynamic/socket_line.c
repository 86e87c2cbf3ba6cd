#include "comm/dynamic/socket_line.h"

#include "base/clock.h"
#include "core/liveness/liveness.h"
#include "core/progress.h"

#include <errno.h>
#include <sys/socket.h>

/* Doorbells do not end a poll, so it is cut into naps, which grow while nothing happens. */
enum { SHORTEST_NAP = 50 * MICROSECOND, LONGEST_NAP = 10 * MILLISECOND };

bool socket_await(struct pollfd *descriptors, int count, int64_t deadline) {
    for (int64_t nap = 0;;
         nap = progress_thoroughly() ? 0 : min64(2 * nap + SHORTEST_NAP, LONGEST_NAP)) {
        if (ppoll(descriptors, (nfds_t)count, &(struct timespec){.tv_nsec = nap}, NULL) > 0)
            return true;
        if (clock_nanoseconds() >= deadline) return false;
        wait_note_outside("the other side of a connection");
    }
}

int socket_swap(int socket, struct buffer out, struct buffer in, int64_t deadline) {
    for (int64_t sent = 0, received = 0; sent < out.count || received < in.count;) {
        struct pollfd wanted = {.fd = socket,
                                .events = (short)((sent < out.count ? POLLOUT : 0) |
                                                  (received < in.count ? POLLIN : 0))};
        if (!socket_await(&wanted, 1, deadline)) return ETIMEDOUT;
        bool is_sending = sent < out.count && !(wanted.revents & POLLIN);
        ssize_t moved = is_sending ? send(socket, address_add(out.base, sent),
                                          (size_t)(out.count - sent), MSG_DONTWAIT | MSG_NOSIGNAL)
                                   : recv(socket, address_add(in.base, received),
                                          (size_t)(in.count - received), MSG_DONTWAIT);
        if (moved == 0) return ECONNRESET;
        if (moved < 0 && errno != EAGAIN && errno != EINTR) return errno;
        if (moved > 0) *(is_sending ? &sent : &received) += moved;
    }
    return 0;
}

static int swap_over_socket(struct line *line, struct buffer out, struct buffer in) {
    int cause = socket_swap(CONTAINER_OF(line, struct socket_line, line)->socket, out, in, NEVER);
    if (!cause) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "lost the other side while connecting: %s", strerror(cause));
}

struct socket_line socket_line_create(void) {
    return (struct socket_line){.line.swap = swap_over_socket, .socket = -1};
}
