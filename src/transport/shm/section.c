/* A lane's section of node memory: where each pair's ring is, and then any inboxes. It is made when
 * the first of the host's ranks sends on the lane. */
#include "base/error.h"
#include "transport/shm/shm.h"

/* Up to here, rings for all pairs take little memory, and they are faster. */
enum { MOST_RANKS_WITHOUT_INBOXES = 32 };

/* A sender that died while it filled an entry would block the inbox for good. */
bool section_has_inboxes(void) {
    return job.local_count > MOST_RANKS_WITHOUT_INBOXES && !job.survives_deaths;
}

static int64_t table_bytes(void) {
    int64_t count = job.local_count;
    return round_up(count * count * (int64_t)sizeof(int64_t), LINE_PAIR);
}

void section_open(struct port *port) {
    int64_t inboxes = section_has_inboxes() ? job.local_count : 0;
    job_require(region_map_section(&node_memory->lane_sections[port->lane],
                                   table_bytes() + inboxes * (int64_t)sizeof(struct inbox),
                                   &port->section));
    if (!inboxes) return;
    static struct ring private_rings[LANE_COUNT][2];
    port->quiet_in = &private_rings[port->lane][0];
    port->quiet_out = &private_rings[port->lane][1];
}

_Atomic int64_t *section_ring_offset(const struct port *port, const struct node_rank *sender,
                                     const struct node_rank *receiver) {
    int64_t row = (int64_t)receiver->local_index * job.local_count;
    return (_Atomic int64_t *)port->section + row + sender->local_index;
}

struct inbox *section_inbox(const struct port *port, const struct node_rank *owner) {
    return (struct inbox *)address_add(port->section, table_bytes()) + owner->local_index;
}
