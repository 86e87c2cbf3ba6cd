#include "comm/dynamic/connect.h"

#include "base/clock.h"
#include "base/settings.h"
#include "coll/coll.h"
#include "comm/dynamic/handshake.h"
#include "p2p/dynamic_peers.h"
#include "p2p/rest.h"

#include <stdlib.h>
#include <unistd.h>

/* In nanoseconds, or NEVER. */
static int read_patience(const struct info *hints, double seconds, int64_t *patience) {
    const char *text = info_get(hints, "timeout");
    char *end = NULL;
    if (text) seconds = strtod(text, &end);
    if (text && (end == text || end[strspn(end, " ")] || !(seconds >= 0)))
        return error_new(MPI_ERR_INFO_VALUE,
                         "timeout is \"%.100s\", but must be a number of seconds", text);
    *patience = seconds > 0 && seconds < 1e9 ? (int64_t)(seconds * SECOND) : NEVER;
    return MPI_SUCCESS;
}

int comm_meet_over(struct socket_line *line, int root, struct comm *local, struct comm **comm) {
    int error = meeting_hold(local, (struct leader){root, "root"}, &line->line, comm);
    if (line->socket >= 0) close(line->socket);
    return error;
}

static int await_client(const char *port_name, const struct info *hints, int *socket) {
    struct open_port *port;
    int64_t patience;
    int error = read_patience(hints, 0, &patience) ?: ports_find(port_name, &port);
    if (error) return error;
    error =
        handshake_answer(port, patience == NEVER ? NEVER : clock_nanoseconds() + patience, socket);
    ports_release(port);
    if (error || *socket >= 0) return error;
    return error_new(MPI_ERR_PORT, "no client connected within %g s", (double)patience / SECOND);
}

int comm_accept(const char *port_name, const struct info *hints, int root, struct comm *local,
                struct comm **comm) {
    struct socket_line line = socket_line_create();
    if (local->rank == root) line.line.error = await_client(port_name, hints, &line.socket);
    return comm_meet_over(&line, root, local, comm);
}

int comm_connect(const char *port_name, const struct info *hints, int root, struct comm *local,
                 struct comm **comm) {
    struct socket_line line = socket_line_create();
    int64_t patience;
    if (local->rank == root)
        line.line.error = read_patience(hints, (double)settings.connect_timeout, &patience)
                              ?: handshake_call(port_name, patience, &line.socket);
    return comm_meet_over(&line, root, local, comm);
}

int comm_join(int socket, struct comm **comm) {
    struct socket_line line = socket_line_create();
    line.socket = socket;
    return handshake_join(socket)
               ?: meeting_hold(&comm_self, (struct leader){0, "root"}, &line.line, comm);
}

static bool is_same(const struct comm *comm, const void *other) { return comm == other; }

/* After the barrier no other member needs this one, but the barrier may have started work too. */
int comm_disconnect(struct comm *comm) {
    if (object_is_predefined(&comm->object))
        return error_new(MPI_ERR_COMM, "%s is predefined and cannot be disconnected",
                         comm_label(comm));
    int error = attributes_clear(&comm->attributes, &comm->object);
    if (error) return error;
    request_settle(is_same, comm);
    error = coll_run(comm, &(struct coll_call){.kind = COLL_BARRIER});
    if (error) return error;
    request_settle(is_same, comm);
    rest_release_peers();
    comm_visit_dynamics(comm, dynamics_part_from);
    object_withdraw(&comm->object);
    dynamics_sweep();
    return MPI_SUCCESS;
}
