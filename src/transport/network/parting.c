/* Making sure that a process may end, or leave MPI for good, while its peers go on.
 *
 * A send completes long before its data arrives, and a process that ends takes with it what its
 * provider, or even its kernel, still holds. So the peer must confirm that it has it all. One that
 * is inside MPI answers when asked. One that has finished may never be inside again, so it confirms
 * unasked as it finishes; by then it has received whatever it needs. */
#include "base/clock.h"
#include "base/error.h"
#include "transport/network/packet.h"

#include <errno.h>

static bool visit_connections(struct port *port, bool (*visit)(struct connection *)) {
    bool is_done = true;
    struct list *lists[] = {&port->endpoint->connections, &port->endpoint->dynamic_connections};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
        LIST_FOR_EACH (link, lists[i]) {
            struct connection *connection = CONTAINER_OF(link, struct connection, in_endpoint);
            if ((connection->has_heard || connection->link->sent) &&
                !connection_has_ended(connection))
                is_done &= visit(connection);
        }
    return is_done;
}

/* Tutti's mpiexec tells a job's ranks whether one of them ended at rest. Others must be warned. */
static bool confirm(struct connection *connection) {
    const struct link *link = connection->link;
    bool must_warn = link->port->self->is_resting && !connection->knows_of_rest &&
                     (connection->dynamic || job_is_foreign());
    if (must_warn || connection->told != link->received ||
        connection->zcopies_told != connection->zcopies_received) {
        connection_tell(connection, FLAG_PARTING);
        connection->is_confirming = true;
    }
    return true;
}

void connection_confirm(struct port *port) { visit_connections(port, confirm); }

static bool has_confirmed(struct connection *connection) {
    if (connection->is_confirming && connection_is_idle(connection->link))
        connection->is_confirming = false;
    return !connection->is_confirming;
}

bool connection_has_confirmed(struct port *port) { return visit_connections(port, has_confirmed); }

/* The peer's confirmation may have been lost as it ended, which perhaps no launcher tells. */
static void check_for_exit(const struct link *link) {
    int error = keepalive_probe(link);
    if (error && (errno == ECONNREFUSED || errno == ECONNRESET))
        queue_note_exit(link->rank);
    else if (error)
        job_abort(MPI_ERR_OTHER, error_message(error));
}

/* A question may overtake the data, so an answer that falls short is followed by another. */
static bool seek_confirmation(struct connection *connection) {
    if (connection->handled == connection->link->sent &&
        connection->zcopies_handled == connection->zcopies_sent) {
        connection->asking.began = 0;
        return true;
    }
    int64_t now = clock_nanoseconds();
    bool is_first = !connection->asking.began,
         is_overdue = !is_first && now >= connection->asking.next;
    if (is_first) connection->asking.began = now;
    if (is_first || is_overdue)
        connection->asking.next = 2 * now - connection->asking.began + SECOND;
    if (is_overdue) check_for_exit(connection->link);
    if (is_first || ((is_overdue || connection->packets_in != connection->asking.packets_in) &&
                     connection_is_idle(connection->link))) {
        connection->asking.packets_in = connection->packets_in;
        connection_tell(connection, FLAG_GREETING | FLAG_PARTING);
    }
    return connection_has_ended(connection);
}

bool connection_seek_confirmation(struct port *port) {
    return visit_connections(port, seek_confirmation);
}

/* Only a peer that rests can end without a word from any launcher. */
void connection_await_handling(struct link *link) {
    if (link->peer->is_resting && !connection_has_ended(link->connection))
        seek_confirmation(link->connection);
}
