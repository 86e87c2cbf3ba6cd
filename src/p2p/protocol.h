/* The packets of point-to-point messages, and what the protocol's files share.
 *
 * An eager message goes at once, as WHOLE or as FIRST and then MORE. A message that is large,
 * synchronous, or for a receiver with too much unexpected data, sends only an RTS. rendezvous/
 * has the ways in which its data then moves. CANCEL takes an RTS back, and is answered by CANCELLED
 * if it had not matched. Replies name requests by id, and one with a stale id is dropped.
 *
 * Everything declared here needs the lane locked. */
#pragma once

#include "base/hash_table.h"
#include "base/settings.h"
#include "p2p/p2p.h"
#include "transport/payload.h"

enum packet_kind {
    PACKET_WHOLE,     /* header: envelope */
    PACKET_FIRST,     /* header: envelope; extra: size */
    PACKET_MORE,      /* continues the last FIRST */
    PACKET_RTS,       /* header: envelope; extra: size, send id, address or 0, place; any key */
    PACKET_CTS,       /* extra: size wanted, send id, receive id, wish */
    PACKET_DATA,      /* header: receive id */
    PACKET_FIN,       /* extra: -, send id */
    PACKET_CANCEL,    /* extra: -, send id */
    PACKET_CANCELLED, /* extra: -, send id */
    PACKET_ACTIVE,    /* see active.c */
    PACKET_SHARED,    /* header: receive id; see rendezvous/gpu_ipc.c */
    PACKET_WRITTEN,   /* extra: size written, -, receive id; see rendezvous/single_copy.c */
    PACKET_FAILURE_NOTICE, /* extra: a failure notice, where there is no log */
};

enum {
    EXTRA_SIZE,
    EXTRA_SEND_ID,
    EXTRA_ADDRESS,
    EXTRA_RECEIVE_ID = EXTRA_ADDRESS,
    EXTRA_WISH,
    EXTRA_PLACE = EXTRA_WISH
};

/* Within a host, an RTS's place is its buffer's offset in node memory or 0, and perhaps this. */
#define PLACE_IS_AWAITED ((uint64_t)1 << 63)

/* Between hosts, it has these instead. A message that could have gone eagerly is read whether or
 * not its receive is posted, so that its sender does not depend on that. */
#define PLACE_HAS_KEY ((uint64_t)1 << 62)
#define PLACE_IS_EAGER ((uint64_t)1 << 61)

struct rts {
    uint64_t send_id, address, place;
    const void *body;
};

static inline struct envelope cell_envelope(const struct cell *cell) {
    struct envelope envelope;
    memcpy(&envelope, cell->header, sizeof envelope);
    return envelope;
}

static inline void cell_set_envelope(struct cell *cell, struct envelope envelope) {
    memcpy(cell->header, &envelope, sizeof envelope);
}

/* request->stage. request->position counts the bytes moved, up to request->bytes. */
enum transfer_stage {
    SEND_QUEUED,    /* in peer->sends; the receiver knows nothing of it */
    SEND_EAGER,     /* first in peer->sends, and partly sent */
    SEND_RTS_SENT,  /* in peer->cancelling, or in no list */
    SEND_STREAMING, /* in peer->streams, if its method pushes packets */
    RECEIVE_POSTED,
    RECEIVE_MATCHED, /* in peer->cma_readable, if the sender gave an address */
};

/* What this process has in flight with one other. */
struct peer {
    struct link link;
    struct lane *lane;
    struct list sends, streams, notices; /* what waits for room in the ring */
    struct task pusher;

    /* Where MORE packets go: one or neither. */
    struct request *filling_receive;
    struct message *filling_message;

    struct hash_table unmatched_rts; /* its unexpected ones, by id */
    struct list cancelling;
    struct task cancel_watcher;

    struct list cma_readable;
    struct task cma_task;
    uint32_t received_when_watched;
    int64_t silent_since;

    struct way_chooser *choosers; /* NULL until a long message comes */

    struct list delayed; /* active messages that wait for room */
    struct task delayed_pusher;

    struct list in_lane;
};

enum { ARRIVING_BY_READ = -1 };

/* A message that arrived before its receive. */
struct message {
    struct unexpected_message queued;
    struct peer *peer;
    int64_t size;
    struct hash_node rts; /* the key is the send's id, or 0 if the message is eager */
    union {
        struct {
            int64_t arrived;       /* eager: how much of `data` is there, or ARRIVING_BY_READ */
            struct request *taker; /* which has matched during that read */
            uint64_t send_id;
        };
        struct {
            uint64_t address, place;
        }; /* rendezvous; `data` has any key */
    };
    char data[];
};

/* peer.c */
COLD struct peer *peer_create(struct lane *lane, process_t process);
void peer_destroy(struct peer *peer); /* of a dynamic process that has ended */
uint64_t request_id_issue(struct request *request);
struct request *request_with_id(uint64_t id); /* NULL if stale */

static inline struct peer *peer_of(struct lane *lane, process_t process) {
    struct peer *peer = lane->peers[process];
    return likely(peer) ? peer : peer_create(lane, process);
}

/* push.c: putting packets into a peer's ring. */
struct notice {
    struct list link;
    enum packet_kind kind;
    struct envelope envelope;
    uint64_t extra[4];
};

void push_send(struct peer *peer, struct request *send);
void push_notice(struct peer *peer, struct notice notice);
void push_handle_reply(struct peer *peer, const struct cell *cell);
bool push_waiting(struct task *pusher);
void push_finish(struct request *send);

/* Sends a standard message now, if one packet holds it and nothing must go before it. */
static ALWAYS_INLINE bool push_whole(struct peer *peer, const struct buffer *data,
                                     struct envelope envelope) {
    struct link *link = &peer->link;
    int64_t bytes = buffer_bytes(data);
    if (bytes > CHUNK_BYTES || bytes > settings.eager_limit || !list_is_empty(&peer->sends) ||
        link_peer_refuses_eager(link))
        return false;
    struct cell *cell = link_claim(link);
    void *payload = cell ? link_claim_payload(link, cell, bytes) : NULL;
    if (unlikely(!payload)) return false;
    payload_write(&link->chooser, payload, data, 0, bytes);
    cell_set_envelope(cell, envelope);
    link_publish(link, cell, PACKET_WHOLE, bytes);
    return true;
}

/* deliver.c: taking packets out of a peer's ring. */
void deliver_cells(struct link *link);
void deliver_message(struct message *message, struct request *receive);
void deliver_discard(struct message *message);
void deliver_discard_unexpected(struct peer *peer);

void deliver_all_published(struct peer *peer);

/* validate.c: for port->is_valid. */
bool cell_is_valid(struct link *link, const struct cell *cell, bool has_chunk);

/* hosts.c: the start and end of a job that spans hosts. */
int hosts_open_network(void); /* the first step of joining, and all that dynamic processes need */
int hosts_join(void);
void hosts_flush(void);
void hosts_fence(void);
void hosts_leave(void);

/* active.c */
void active_deliver(struct peer *peer, const struct cell *cell);
bool active_push_delayed(struct task *pusher);

/* interrupt.c: for the request types, lane->discard_revoked and PACKET_FAILURE_NOTICE. */
bool interrupt_send(struct request *send);
bool interrupt_receive(struct request *receive);
int interrupt_wildcard(struct request *receive);
void interrupt_unexpected_messages(struct lane *lane);
void interrupt_take_failure_notice(const struct cell *cell);

/* cancel.c */
int cancel_send(struct request *send);
void cancel_take_request(struct peer *peer, const struct cell *cell);
bool cancel_watch_receiver(struct task *watcher);

/* rendezvous/. Taking data returns whether the receive is complete. */
void rendezvous_receive(struct peer *peer, struct request *receive, struct rts rts);
void rendezvous_send(struct peer *peer, struct request *send, const struct cell *cts);

bool rendezvous_take_data(struct peer *peer, const struct cell *cell);

void rendezvous_leave(struct request *request); /* takes it out of its list and its method */
void rendezvous_finish_receive(struct request *receive);
bool single_copy_take_written(struct peer *peer, const struct cell *written);
bool cma_if_stalled(struct task *cma_task);
bool zcopy_read_ahead(struct message *message, uint64_t send_id, const struct remote_key *key);

/* send.c and receive.c: the parts of their requests that are the same. */
static inline void transfer_prepare(struct request *request, const struct buffer *data,
                                    process_t peer, struct envelope envelope) {
    request->data = *data;
    request->queued.envelope = envelope;
    request->peer = peer;
    object_retain(data->type);
}

static inline int transfer_destroy(struct request *request) {
    object_release(request->data.type);
    return MPI_SUCCESS;
}

/* The process behind a rank, which may be a wildcard or MPI_PROC_NULL. On a revoked communicator
 * every rank goes the way of those, which spares the others a test. */
static inline process_t process_of_rank(const struct comm *comm, int rank) {
    return (unsigned)rank < (unsigned)comm->open_ranks ? group_process(comm->peers, rank)
                                                       : PROCESS_UNKNOWN;
}

/* Completes a send or receive that has no process to deal with. */
void transfer_complete_idle(struct request *request);

int receive_message(const struct buffer *data, struct message *message, struct comm *comm,
                    struct request **request);
