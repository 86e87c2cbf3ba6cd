/* Making sure that a process may end, or leave MPI for good, while its peers go on.
 *
 * A send completes long before its data arrives, and a process that ends takes with it what its
 * provider, or even its kernel, still holds. So the peer must confirm that it has it all. One that
 * is inside MPI answers when asked. One that has finished may never be inside again, so it confirms
 * unasked as it finishes; by then it has received whatever it needs. */
#include "base/clock.h"
#include "base/error.h"
#include "transport/fabric/packet.h"

#include <errno.h>

static bool visit_wires(struct port *port, bool (*visit)(struct wire *)) {
    bool is_done = true;
    struct list *lists[] = {&port->harbor->wires, &port->harbor->guest_wires};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
        LIST_FOR_EACH (link, lists[i]) {
            struct wire *wire = CONTAINER_OF(link, struct wire, in_harbor);
            if (wire->has_heard && !wire_has_ended(wire)) is_done &= visit(wire);
        }
    return is_done;
}

static bool is_idle(const struct wire *wire) {
    endpoint_lock();
    int sending = wire->sending;
    endpoint_unlock();
    return !sending;
}

/* Tutti's mpiexec tells a job's ranks whether one of them ended at rest. Others must be warned. */
static bool confirm(struct wire *wire) {
    const struct link *link = wire->link;
    bool must_warn =
        link->port->self->is_resting && !wire->knows_of_rest && (wire->guest || job_is_foreign());
    if (must_warn || wire->told != link->received || wire->bulks_told != wire->bulks_received) {
        wire_tell(wire, FLAG_PARTING);
        wire->is_confirming = true;
    }
    return true;
}

void wire_confirm(struct port *port) { visit_wires(port, confirm); }

static bool has_confirmed(struct wire *wire) {
    if (wire->is_confirming && is_idle(wire)) wire->is_confirming = false;
    return !wire->is_confirming;
}

bool wire_has_confirmed(struct port *port) { return visit_wires(port, has_confirmed); }

/* The peer's confirmation may have been lost as it ended, which perhaps no launcher tells. */
static void check_for_exit(int rank) {
    int error = lifeline_probe(rank);
    if (error && (errno == ECONNREFUSED || errno == ECONNRESET))
        queue_note_exit(rank);
    else if (error)
        job_abort(MPI_ERR_OTHER, error_message(error));
}

/* A question may overtake the data, so an answer that falls short is followed by another. */
static bool seek_confirmation(struct wire *wire) {
    if (wire->handled == wire->link->sent && wire->bulks_handled == wire->bulks_sent) {
        wire->asking.began = 0;
        return true;
    }
    int64_t now = clock_nanoseconds();
    bool is_first = !wire->asking.began, is_overdue = !is_first && now >= wire->asking.next;
    if (is_first) wire->asking.began = now;
    if (is_first || is_overdue) wire->asking.next = 2 * now - wire->asking.began + SECOND;
    if (is_overdue) check_for_exit(wire->link->rank);
    if (is_first ||
        ((is_overdue || wire->packets_in != wire->asking.packets_in) && is_idle(wire))) {
        wire->asking.packets_in = wire->packets_in;
        wire_tell(wire, FLAG_GREETING | FLAG_PARTING);
    }
    return wire_has_ended(wire);
}

bool wire_seek_confirmation(struct port *port) { return visit_wires(port, seek_confirmation); }

/* Only a peer that rests can end without a word from any launcher. */
void wire_await_handling(struct link *link) {
    if (link->peer->is_resting && !wire_has_ended(link->wire)) seek_confirmation(link->wire);
}
