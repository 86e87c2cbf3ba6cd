/* Wires to other jobs. No launcher tells when the process at the far end has ended, so it says
 * farewell itself, and a wire that is needed is tried now and then in case it has died. */
#include "base/clock.h"
#include "transport/fabric/packet.h"

#include <stdlib.h>

#define CHECK_INTERVAL ((int64_t)SECOND)

/* The provider hides a refused connection behind endless retries, so only a probe tells. Each
 * leaves a connection for a busy guest to accept, which is why they grow rarer. */
static void check(struct wire *wire) {
    endpoint_lock();
    bool is_stuck = wire->sending > 0;
    endpoint_unlock();
    wire->checks_stuck = is_stuck ? wire->checks_stuck + 1 : 0;
    if (!is_stuck)
        wire_tell_news(wire);
    else if (__builtin_popcount(wire->checks_stuck) == 1 && lifeline_probe(wire->link->rank))
        queue_fail(wire->link->rank, "");
}

/* A guest that has not been heard may not know of the wire, so it is greeted first. */
void guest_wires_check(struct harbor *harbor) {
    int64_t now = clock_nanoseconds();
    if (now < harbor->next_check) return;
    harbor->next_check = now + CHECK_INTERVAL;
    LIST_FOR_EACH (link, &harbor->guest_wires) {
        struct wire *wire = CONTAINER_OF(link, struct wire, in_harbor);
        if (wire_has_ended(wire) || (!wire->parting && !wire->guest->comm_count)) continue;
        if (wire->has_heard)
            check(wire);
        else
            wire_find_room(wire->link);
    }
}

/* Only a guest that finalizes wants news. Its farewell may be lost as it exits. */
void guest_wire_take_flags(struct wire *wire, uint32_t flags) {
    _Atomic uint32_t *stage = &wire->link->peer->stage;
    if (flags & FLAG_WANTS_NEWS && *stage == STAGE_RUNNING) *stage = STAGE_FINALIZING;
    if (flags & FLAG_FAREWELL || (flags & FLAG_RESTING && *stage == STAGE_GONE))
        *stage = STAGE_EXITED;
}

void guest_wire_confirm(struct link *link) {
    if (link->wire->told != link->received) wire_tell_news(link->wire);
}

/* A process that exits may take with it what its peer has not read yet. A connected guest must
 * answer a last packet, which travels behind any bulk data. One that has disconnected may be
 * computing, but confirmed all else as it did so. */
bool guest_wire_flush(struct link *link) {
    struct wire *wire = link->wire;
    if (wire_has_ended(wire) || !wire->has_heard) return true;
    bool is_connected = wire->guest->comm_count > 0 || !wire->guest->was_disconnected;
    if (wire->parting != PARTING_ASKED) {
        if (!is_connected && wire->handled == link->sent) return true;
        wire->parting = wire_ask_for_news(wire) ? PARTING_ASKED : PARTING_BEGUN;
    }
    return wire->parting == PARTING_ASKED && link->sent - wire->handled <= !is_connected;
}

void guest_wire_say_farewell(struct link *link) {
    link->wire->parting = PARTING_NOT;
    wire_tell(link->wire, FLAG_FAREWELL);
}

bool guest_wire_is_idle(const struct link *link) {
    endpoint_lock();
    bool is_idle = !link->wire->sending;
    endpoint_unlock();
    return is_idle;
}

void guest_wire_detach(struct link *link) {
    struct wire *wire = link->wire;
    list_remove(&wire->in_harbor);
    list_remove(&wire->in_refused);
    endpoint_lock();
    LIST_FOR_EACH (entry, &wire->early)
        packet_give_back(CONTAINER_OF(entry, struct packet, operation.link));
    endpoint_unlock();
    free(wire);
}

void guest_wire_forget_address(const struct guest *guest) {
    if (!guest->network_place) return;
    endpoint_lock();
    fi_av_remove(endpoint.addresses, &(fi_addr_t){guest->network_place - 1}, 1, 0);
    endpoint_unlock();
}
