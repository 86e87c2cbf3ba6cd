/* Links to other hosts, over any netmod. network/ implements this. */
#pragma once

#include "job/diagnosis/probe_answer.h"
#include "transport/link.h"
#include "transport/netmod.h"

/* Opens up to `wanted` netmods, deals them round the lanes, and stores this rank's address. */
struct network;
int network_open(int wanted, struct network *by_lane[LANE_COUNT]);
int network_add_port(struct network *network, struct port *port);
void network_close(struct port *port); /* all of them */

/* False for a link within the host. */
bool link_network_can(const struct link *link, enum netmod_capability capability);

/* For a rank of this job. The address has the length 0 until it has come. */
int network_look_up(int rank, const struct network_address **address);

/* Whether a process with this address could be reached. */
int network_check_address(struct port *port, const struct network_address *address);
void network_forget_address(struct port *port, process_t process);

/* connection.c and arrival.c: packets. These need the link's lane locked; link.h says what most do.
 */

int connection_attach(struct link *link);
bool connection_find_room(struct link *link);
void *connection_take_chunk(struct link *link, int64_t bytes);
void connection_send(struct link *link, struct cell *cell);
bool connection_poll(struct port *port, bool thoroughly);

/* How often the port has been polled. This alone needs no lock. */
uint32_t connection_count_polls(const struct port *port);

/* Whether the peer has sent anything yet. */
bool connection_has_heard(const struct link *link);

/* Call until it returns true, when the peers have handled all that the port sent before. */
bool connection_flush(struct port *port);

/* parting.c. Tells the peers what has been handled, so that they can end without this process. */
void connection_confirm(struct port *port);
bool connection_has_confirmed(struct port *port); /* whether the provider is done with that */

/* Call until it returns true, when the peers have said that they have all that the port sent. */
bool connection_seek_confirmation(struct port *port);

/* Call in each poll while an answer is due. If the peer has ended instead, its stage will say so.
 */
void connection_await_handling(struct link *link);

/* dynamic_connection.c. Tells a dynamic process what has been handled, so that it can end without
 * this process. */
void dynamic_connection_confirm(struct link *link);

/* As connection_flush, which leaves dynamic processes out. */
bool dynamic_connection_flush(struct link *link);
void dynamic_connection_say_farewell(struct link *link);

/* A connection can be detached once it is idle: the netmod has none of its packets. */
bool connection_is_idle(const struct link *link);
void connection_detach(struct link *link);

/* Makes later flushes ignore all that was sent until now, since its receivers may leave. */
void connection_settle(struct port *port);

/* Adds the port's packets to the counts. Returns false while a transfer is under way. */
bool connection_count_packets(const struct port *port, struct packet_counts *packets);

/* region.c: memory that the network may use. */
struct exposure {
    void *region; /* NULL if the network cannot do it, or needs none */
    struct remote_key key;
    int64_t lent_bytes; /* that a loan pins */
};

/* No provider promises to let go of a buffer when the process at the other end dies. */
static inline bool zcopy_is_allowed(void) { return !job.survives_deaths; }

/* For other hosts to read and write. */
struct exposure zcopy_expose(struct port *port, void *start, int64_t bytes);

/* For the peer to read, if that gives a valid key, and otherwise for zcopy_send. */
bool zcopy_lend(struct link *link, struct netmod_memory memory, struct exposure *loan);

void zcopy_conceal(struct port *port, const struct exposure *exposure); /* ends either */

/* zero_copy.c: moving data between the program's own buffers. `on_done` runs within a later
 * connection_poll of the link's port. Where these refuse, packets can carry the data instead. */
struct zcopy {
    struct netmod_memory memory;
    void (*on_done)(void *owner);
    void *owner;
};

/* The receiver starts, and tells the sender the tag. */
bool zcopy_receive(struct link *link, struct zcopy zcopy, uint64_t *tag);
int zcopy_send(struct link *link, struct zcopy zcopy, const struct exposure *loan, uint64_t tag);

/* A write is done once the data is in the peer's memory. */
bool zcopy_access(struct link *link, struct zcopy zcopy, bool is_read, const struct remote_key *key,
                  int64_t offset);

/* keepalive.c: telling a silent peer from a broken network, where that is NETMOD_ON_TCP. Elsewhere
 * these do nothing.
 *
 * Fails unless the rank's host answers within ten seconds, and then sets errno. */
int keepalive_probe(const struct link *link);

/* The same, and then ends the job should that host ever stop answering. For one rank only. */
int keepalive_hold(const struct link *link);
void keepalive_drop(void);

/* For a rank that may wait for no other: it takes a line to the first that it hears from. */
void keepalive_hold_later(void);

/* The error for a rank that cannot be reached, with its host and what was tried. */
COLD int link_error(const char *what, const struct link *link, const char *cause);
