/* Links to other hosts, through one libfabric endpoint that all lanes share. */
#pragma once

#include "job/survey.h"
#include "transport/link.h"

/* Loads libfabric, opens the endpoint and writes this rank's address into node memory. */
int fabric_open(void);
void fabric_close(void);

/* What is in use, such as "libfabric's tcp provider on eth0": for messages. */
const char *fabric_description(void);

/* job_address_of, for any thread. */
int fabric_address_of(int rank, const struct network_address **address);

/* wire.c and arrival.c: packets. These need the link's lane locked; link.h says what most do. */
int wire_open_port(struct port *port);
int wire_attach(struct link *link);
bool wire_find_room(struct link *link);
void *wire_take_chunk(struct link *link);
void wire_send(struct link *link, const struct cell *cell);
bool wire_poll(struct port *port, bool thoroughly);

/* Whether the peer has sent anything yet. */
bool wire_has_heard(const struct link *link);

/* Call until it returns true, when the peers have handled all that the port sent before. */
bool wire_flush(struct port *port);

/* parting.c. Tells the peers what has been handled, so that they can end without this process. */
void wire_confirm(struct port *port);
bool wire_has_confirmed(struct port *port); /* whether the provider is done with that */

/* Call until it returns true, when the peers have said that they have all that the port sent. */
bool wire_seek_confirmation(struct port *port);

/* Call in each poll while an answer is due. If the peer has ended instead, its stage will say so.
 */
void wire_await_handling(struct link *link);

/* guest_wire.c. Tells a guest what has been handled, so that it can end without this process. */
void guest_wire_confirm(struct link *link);

/* As wire_flush, which leaves guests out. */
bool guest_wire_flush(struct link *link);
void guest_wire_say_farewell(struct link *link);

/* A wire can be detached once it is idle: the provider has none of its packets. */
bool guest_wire_is_idle(const struct link *link);
void guest_wire_detach(struct link *link);
void guest_wire_forget_address(const struct guest *guest);

/* Makes later flushes ignore all that was sent until now, since its receivers may leave. */
void wire_settle(struct port *port);

/* Adds the port's packets to the counts. Returns false while a transfer is under way. */
bool wire_count_packets(const struct port *port, struct packet_counts *packets);

/* bulk.c: moving data between the program's own buffers. `on_done` runs within a later wire_poll
 * of the link's port. Where these refuse, packets can carry the data instead. */
struct bulk {
    void *start;
    int64_t bytes;
    void (*on_done)(void *owner);
    void *owner;
};

/* The sender asks first. Then the receiver starts, and tells the sender the tag. */
bool bulk_could_send(void *start, int64_t bytes);
bool bulk_receive(struct link *link, struct bulk bulk, uint64_t *tag);
int bulk_send(struct link *link, struct bulk bulk, uint64_t tag);

/* Memory that other hosts may read and write. */
struct exposure {
    struct fid_mr *region; /* NULL if the provider cannot do it */
    struct exposure_key {
        uint64_t key, first_address;
        bool is_valid;
    } key;
};

struct exposure bulk_expose(void *start, int64_t bytes);
void bulk_conceal(const struct exposure *exposure);

/* A write is done once the data is in the peer's memory. */
bool bulk_access(struct link *link, struct bulk bulk, bool is_read, struct exposure_key key,
                 int64_t offset);

/* lifeline.c: telling a silent peer from a broken network, where the provider uses TCP. Elsewhere
 * these do nothing.
 *
 * Fails unless the rank's host answers within ten seconds, and then sets errno. */
int lifeline_probe(int rank);

/* The same, and then ends the job should that host ever stop answering. For one rank only. */
int lifeline_hold(int rank);
void lifeline_drop(void);

/* For a rank that may wait for no other: it takes a line to the first that it hears from. */
void lifeline_hold_later(void);

/* The error for a rank that cannot be reached, with its host and what was tried. */
COLD int fabric_error(const char *what, int rank, const char *cause);
