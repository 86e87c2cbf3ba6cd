/* A peer that computes or is stopped in a debugger answers nothing, just as one behind a cut cable.
 * But its kernel still does: it accepts a connection to the provider's port, and answers keep-alive
 * probes on it. */
#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "transport/network/packet.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

/* In seconds. With the launcher's own delay, a job ends within 15 s of the cut. */
enum { PROBE_INTERVAL = 2, SILENCE_LIMIT = 10 };
enum { EXITING_TIME = 200 * MILLISECOND };

/* The line is written last, and shows the link. */
static _Atomic int line = -1;
static const struct link *held;
static pthread_t watcher;
static bool has_watcher;
static _Atomic bool is_dropped, is_broken, wants_line;

static void set_option(int connection, int level, int name, int value) {
    setsockopt(connection, level, name, &value, sizeof value);
}

/* Returns its length. */
static socklen_t read_address(const struct link *link, struct sockaddr_storage *address) {
    const struct network_address *peer = process_address(link->rank);
    socklen_t length = (socklen_t)min64((int64_t)address_name_length(peer), sizeof *address);
    memcpy(memset(address, 0, sizeof *address), peer->name, length);
    return length;
}

static int describe_failure(const char *what, const struct link *link, int cause) {
    struct sockaddr_storage address;
    socklen_t length = read_address(link, &address);
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "", text[200];
    getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(text, sizeof text, "%.60s port %.8s: %s", host, port, strerror(cause));
    return link_error(what, link, text);
}

/* Sets `connection` to -1 if there is nothing to connect to. */
static int call(const struct link *link, int *connection) {
    const struct network_address *peer;
    *connection = -1;
    int error = network_look_up(link->rank, &peer);
    if (error || !peer->length || !network_can(link->connection->network, NETMOD_ON_TCP))
        return error;
    struct sockaddr_storage address;
    socklen_t length = read_address(link, &address);
    int made = socket(address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (made >= 0) set_option(made, IPPROTO_TCP, TCP_USER_TIMEOUT, SILENCE_LIMIT * 1000);
    if (made >= 0 && !TEMP_FAILURE_RETRY(connect(made, (struct sockaddr *)&address, length))) {
        *connection = made;
        return MPI_SUCCESS;
    }
    int cause = errno;
    error = describe_failure("cannot reach", link, cause);
    if (made >= 0) close(made);
    errno = cause;
    return error;
}

int keepalive_probe(const struct link *link) {
    int connection, error = call(link, &connection);
    if (connection >= 0) close(connection);
    return error;
}

/* A provider may close an idle line, but its port closes only with its process. A rank that began
 * with a session may have ended at rest, and its word of that may still be unread. */
static void check_for_death(void) {
    nanosleep(&(struct timespec){.tv_nsec = EXITING_TIME}, NULL);
    if (!keepalive_probe(held)) return;
    if (process_address(held->rank)->is_in_world) return job_note_death(held->rank);
    is_broken = true;
    doorbell_ring(job.self);
}

/* A peer that exits closes or resets the line. */
static bool is_closed(int flags) {
    if (TEMP_FAILURE_RETRY(recv(line, &(char){0}, 1, flags)) >= 0 || errno == ECONNRESET)
        return true;
    if (errno == EAGAIN) return false;
    job_abort(MPI_ERR_OTHER,
              error_message(describe_failure("lost the connection to", held, errno)));
}

static void *watch(void *unused) {
    if (is_closed(0) && !is_dropped) check_for_death();
    return unused;
}

static void keep_alive(int connection, const struct link *link) {
    set_option(connection, SOL_SOCKET, SO_KEEPALIVE, true);
    set_option(connection, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_INTERVAL);
    set_option(connection, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_INTERVAL);
    held = link;
    line = connection;
}

int keepalive_hold(const struct link *link) {
    int connection, error = call(link, &connection);
    if (error && job.survives_deaths && queue_awaits_death(link->rank)) return MPI_SUCCESS;
    /* If the rank has just failed, its own reason must reach the launcher first. */
    if (error) nanosleep(&(struct timespec){.tv_nsec = EXITING_TIME}, NULL);
    if (connection < 0) return error;
    keep_alive(connection, link);
    error = thread_start(&watcher, "tutti-keepalive", watch, NULL);
    has_watcher = !error;
    return error;
}

void keepalive_hold_later(void) { wants_line = true; }

/* Of the lanes that offer at once, one wins. No thread can be started under a lane's lock, so this
 * line is watched by whoever waits. */
void keepalive_offer(const struct link *link) {
    int connection;
    if (!atomic_exchange(&wants_line, false)) return;
    if (!call(link, &connection) && connection >= 0) keep_alive(connection, link);
}

bool keepalive_is_broken(void) { return atomic_load_explicit(&is_broken, memory_order_relaxed); }

void keepalive_check(void) {
    if (keepalive_is_broken()) {
        is_broken = false;
        if (!job.self->is_resting) job_note_death(held->rank);
    } else if (!has_watcher && line >= 0 && is_closed(MSG_DONTWAIT)) {
        close(atomic_exchange(&line, -1));
        wants_line = true;
    }
}

void keepalive_drop(void) {
    wants_line = false;
    if (line < 0) return;
    is_dropped = true;
    shutdown(line, SHUT_RDWR);
    if (has_watcher) pthread_join(watcher, NULL);
    has_watcher = false;
    close(atomic_exchange(&line, -1));
}
