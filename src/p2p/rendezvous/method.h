/* The ways to move a long message. Once its RTS has matched, the receiver takes the first that
 * suits it, and answers FIN if it has the data already, or else CTS with what it wishes for.
 * The sender then takes the first that suits that wish and its own buffer. Each end chooses once.
 *
 * Everything declared here needs the lane locked. */
#pragma once

#include "p2p/protocol.h"
#include "transport/network.h"

/* Chunks streamed between looks at incoming packets, so that an exchange flows both ways. With
 * fewer, one rank falls to reading right behind the other, which is slow for both. */
enum { STREAM_BURST = 64 };

/* Packets serve any wish. */
enum wish { WISH_PACKETS, WISH_ZCOPY, WISH_GPU_IPC, WISH_WRITE, WISH_WRITE_MAPPED };

enum receiving { RECEIVING_REFUSED, RECEIVING_BEGUN, RECEIVING_ANSWERED, RECEIVING_DONE };

/* All but the first may be NULL. A receive has the sender's id and address, and a send the
 * receiver's id; the `bytes` of both are those that the receiver wants. */
struct rendezvous_method {
    /* If it has begun, it has filled in the answer's wish, and any tag in place of the id. If it
     * has answered, it has sent the CTS itself, or needs none. */
    enum receiving (*receive)(struct peer *peer, struct request *receive, struct notice *cts);
    bool (*send)(struct peer *peer, struct request *send, const struct cell *cts);

    /* Sends one packet of a send that is first in peer->streams. False if the ring has no room. */
    bool (*push)(struct link *link, struct request *send);
    /* Moves the next bytes, from the request's position on, to or from a DATA packet. */
    void (*move)(struct link *link, struct request *request, void *payload, int64_t bytes);
    /* Frees what the others have made. */
    void (*end)(struct request *request);
};

extern const struct rendezvous_method rendezvous_self, rendezvous_single_copy, rendezvous_zcopy,
    rendezvous_gpu_ipc, rendezvous_gpu_staging, rendezvous_stream;

/* stream.c: a `push` for the methods that have a `move`. */
bool stream_push(struct link *link, struct request *send);

/* zero_copy.c: before an RTS to another host. Lends the buffer to the network, unless it has been
 * lent already. NULL if it cannot be. */
const struct exposure *zcopy_offer(struct link *link, struct request *send);

/* cma.c: lets the receiver fetch the rest itself, should the sender stop streaming. */
void cma_watch(struct peer *peer, struct request *receive);

/* chooser.c: whether this message should take one copy. It may have the receive timed. */
bool chooser_prefers_one_copy(struct peer *peer, struct request *receive);
void chooser_note_arrival(struct peer *peer, const struct request *receive);

/* gpu_ipc.c: for PACKET_SHARED. Returns whether the receive is complete. */
bool gpu_ipc_take(struct peer *peer, struct request *receive, const struct cell *shared);

/* rendezvous.c: chooses again, among the methods after the receive's own. */
void rendezvous_fall_back(struct peer *peer, struct request *receive);

/* Tells the sender that its data has been fetched, and completes the receive. */
void rendezvous_take(struct peer *peer, struct request *receive);
