/* Connections to other jobs. No launcher tells when the process at the far end has ended, so it
 * says farewell itself, and a connection that is needed is tried now and then in case it has died.
 */
#include "base/clock.h"
#include "transport/network/packet.h"

#include <stdlib.h>

#define CHECK_INTERVAL ((int64_t)SECOND)

/* The provider hides a refused connection behind endless retries, so only a probe tells. Each
 * leaves a connection for a busy dynamic process to accept, which is why they grow rarer. */
static void check(struct connection *connection) {
    bool is_stuck = !connection_is_idle(connection->link);
    connection->checks_stuck = is_stuck ? connection->checks_stuck + 1 : 0;
    if (!is_stuck)
        connection_send_credits(connection);
    else if (__builtin_popcount(connection->checks_stuck) == 1 && keepalive_probe(connection->link))
        queue_fail(connection->network, connection->link->rank, "");
}

/* A dynamic process that has not been heard may not know of the connection, so it is greeted first.
 */
void dynamic_connections_check(struct endpoint *endpoint) {
    int64_t now = clock_nanoseconds();
    if (now < endpoint->next_check) return;
    endpoint->next_check = now + CHECK_INTERVAL;
    LIST_FOR_EACH (link, &endpoint->dynamic_connections) {
        struct connection *connection = CONTAINER_OF(link, struct connection, in_endpoint);
        if (connection_has_ended(connection) ||
            (!connection->parting && !connection->dynamic->comm_count))
            continue;
        if (connection->has_heard)
            check(connection);
        else
            connection_find_room(connection->link);
    }
}

/* Only a dynamic process that finalizes wants credits. Its farewell may be lost as it exits. */
void dynamic_connection_take_flags(struct connection *connection, uint32_t flags) {
    _Atomic uint32_t *stage = &connection->link->peer->stage;
    if (flags & FLAG_WANTS_CREDITS && *stage == STAGE_RUNNING) *stage = STAGE_FINALIZING;
    if (flags & FLAG_FAREWELL || (flags & FLAG_RESTING && *stage == STAGE_GONE))
        *stage = STAGE_EXITED;
}

void dynamic_connection_confirm(struct link *link) {
    if (link->connection->told != link->received) connection_send_credits(link->connection);
}

/* A process that exits may take with it what its peer has not read yet. A connected dynamic process
 * must answer a last packet, which travels behind any zero-copy data. One that has disconnected may
 * be computing, but confirmed all else as it did so. */
bool dynamic_connection_flush(struct link *link) {
    struct connection *connection = link->connection;
    if (connection_has_ended(connection) || !connection->has_heard) return true;
    bool is_connected =
        connection->dynamic->comm_count > 0 || !connection->dynamic->was_disconnected;
    if (connection->parting != PARTING_ASKED) {
        if (!is_connected && connection->handled == link->sent) return true;
        connection->parting =
            connection_ask_for_credits(connection) ? PARTING_ASKED : PARTING_BEGUN;
    }
    return connection->parting == PARTING_ASKED &&
           link->sent - connection->handled <= !is_connected;
}

void dynamic_connection_say_farewell(struct link *link) {
    link->connection->parting = PARTING_NOT;
    connection_tell(link->connection, FLAG_FAREWELL);
}
