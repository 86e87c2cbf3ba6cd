#include "comm/dynamic/handshake.h"

#include "base/clock.h"
#include "comm/dynamic/socket_line.h"
#include "job/launch/bootstrap.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

/* A client speaks at once, so only a stranger makes the server wait this long. */
#define ANSWERING_TIME ((int64_t)5 * SECOND)

enum { CLOSING_CHECK_INTERVAL = 100 * MILLISECOND };

/* Its layout is the same in every version. */
struct greeting {
    struct bootstrap_version version;
    uint64_t secret[2]; /* from a server: the client's, or zeros if that was wrong */
};

static struct buffer bytes_of(struct greeting *greeting) {
    return buffer_of_bytes(greeting, greeting ? sizeof *greeting : 0);
}

static int check_version(const struct greeting *other, int class) {
    struct bootstrap_version own = bootstrap_version();
    if (!memcmp(&own, &other->version, sizeof own)) return MPI_SUCCESS;
    return error_new(class, "this program uses Tutti %s, but the other side does not", own.text);
}

static bool shows_secret(const struct greeting *greeting, const uint64_t secret[2]) {
    return !((greeting->secret[0] ^ secret[0]) | (greeting->secret[1] ^ secret[1]));
}

/* The leaders exchange several short messages in a row. */
static void send_promptly(int socket) {
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

/* Returns 0 or an errno value. */
static int connect_by(int line, struct socket_address address, int64_t deadline) {
    while (connect(line, (struct sockaddr *)&address.storage, address.length) &&
           errno != EINPROGRESS) {
        if (errno != EAGAIN) return errno;
        /* A Unix socket's queue is full. */
        socket_await(NULL, 0, clock_nanoseconds() + CLOSING_CHECK_INTERVAL);
        if (clock_nanoseconds() >= deadline) return ETIMEDOUT;
    }
    int cause = ETIMEDOUT;
    if (socket_await(&(struct pollfd){.fd = line, .events = POLLOUT}, 1, deadline))
        getsockopt(line, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    return cause;
}

/* The same. */
static int dial(struct socket_address address, int64_t deadline, int *result) {
    int line = socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (line < 0) return errno;
    send_promptly(line);
    int cause = connect_by(line, address, deadline);
    if (cause)
        close(line);
    else
        *result = line;
    return cause;
}

static int describe_failure(int cause, int64_t patience, int64_t deadline) {
    if (cause == ETIMEDOUT && clock_nanoseconds() >= deadline)
        return error_new(MPI_ERR_PORT,
                         "no server accepted the connection within %g s (the info key \"timeout\" "
                         "or TUTTI_CONNECT_TIMEOUT sets this)",
                         (double)patience / SECOND);
    if (cause == ECONNREFUSED || cause == ECONNRESET || cause == EPIPE)
        return error_new(MPI_ERR_PORT, "the port has been closed, or its server has ended");
    return error_new(MPI_ERR_PORT, "cannot reach the port: %s", strerror(cause));
}

static int greet_server(int line, const struct port_name *name, int64_t patience,
                        int64_t deadline) {
    struct greeting own = {bootstrap_version(), {name->secret[0], name->secret[1]}}, other;
    int cause = socket_swap(line, bytes_of(&own), bytes_of(&other), deadline);
    if (cause) return describe_failure(cause, patience, deadline);
    int error = check_version(&other, MPI_ERR_PORT);
    if (error) return error;
    if (!shows_secret(&other, name->secret))
        return error_new(MPI_ERR_PORT, "the server refuses the port's name as wrong or outdated");
    cause = socket_swap(line, bytes_of(&own), bytes_of(NULL), NEVER);
    return cause ? describe_failure(cause, patience, NEVER) : MPI_SUCCESS;
}

int handshake_call(const char *port_name, int64_t patience, int *socket) {
    int64_t deadline = patience == NEVER ? NEVER : clock_nanoseconds() + patience;
    struct port_name name;
    int line = -1, error = port_name_read(port_name, &name);
    if (error) return error;
    int cause = dial(port_name_local_address(&name), deadline, &line);
    if (cause == ECONNREFUSED && name.internet.length) cause = dial(name.internet, deadline, &line);
    if (cause) return describe_failure(cause, patience, deadline);
    error = greet_server(line, &name, patience, deadline);
    if (error)
        close(line);
    else
        *socket = line;
    return error;
}

static bool greet_client(int line, const struct open_port *port) {
    int64_t deadline = clock_nanoseconds() + ANSWERING_TIME;
    struct greeting own = {.version = bootstrap_version()}, other;
    send_promptly(line);
    if (socket_swap(line, bytes_of(NULL), bytes_of(&other), deadline)) return false;
    bool is_welcome = shows_secret(&other, port->name.secret);
    if (is_welcome) memcpy(own.secret, other.secret, sizeof own.secret);
    return !socket_swap(line, bytes_of(&own), bytes_of(NULL), deadline) && is_welcome &&
           !socket_swap(line, bytes_of(NULL), bytes_of(&other), NEVER);
}

static int take_call(const struct open_port *port, int listener, int *socket) {
    int line = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (line < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS))
        return error_new(MPI_ERR_PORT, "cannot accept a connection: %s", strerror(errno));
    if (line >= 0 && greet_client(line, port))
        *socket = line;
    else if (line >= 0)
        close(line);
    return MPI_SUCCESS;
}

int handshake_answer(const struct open_port *port, int64_t deadline, int *socket) {
    struct pollfd listeners[LISTENER_COUNT];
    for (int i = 0; i < LISTENER_COUNT; i++)
        listeners[i] = (struct pollfd){.fd = port->listeners[i], .events = POLLIN};
    int line = -1, error = MPI_SUCCESS;
    do {
        if (port->is_closed) return error_new(MPI_ERR_PORT, "another thread has closed the port");
        int64_t next_check = min64(deadline, clock_nanoseconds() + CLOSING_CHECK_INTERVAL);
        if (socket_await(listeners, LISTENER_COUNT, next_check))
            error = take_call(port, listeners[listeners[0].revents ? 0 : 1].fd, &line);
    } while (!error && line < 0 && clock_nanoseconds() < deadline);
    if (line >= 0) *socket = line;
    return error;
}

int handshake_join(int socket) {
    int type = 0;
    if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) ||
        type != SOCK_STREAM)
        return error_new(MPI_ERR_ARG, "fd is %d, which is no stream socket", socket);
    struct greeting own = {.version = bootstrap_version()}, other;
    int cause = socket_swap(socket, bytes_of(&own), bytes_of(&other), NEVER);
    if (cause) return error_new(MPI_ERR_OTHER, "cannot talk through fd: %s", strerror(cause));
    return check_version(&other, MPI_ERR_OTHER);
}
