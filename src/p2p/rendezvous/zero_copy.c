/* Between hosts and buffers without gaps, the network moves the data with no copy. The sender lends
 * its buffer to the network from its RTS on.
 *
 * Where an adapter serves reads alone, the RTS has the key, and the receiver reads while the sender
 * may compute. Elsewhere the receiver posts its buffer, and answers with the tag. */
#include "data/gpu/device_type.h"
#include "device/stall.h"
#include "p2p/rendezvous/method.h"

#include <stdlib.h>

/* Only plain device memory can be registered, and a provider may wait for the GPU as it does so. */
static bool find_memory(const struct link *link, const struct request *request,
                        struct netmod_memory *memory) {
    *memory = (struct netmod_memory){buffer_start(&request->data), request->bytes, 0};
    if (!link->connection || request->bytes <= CHUNK_BYTES) return false;
    if (buffer_is_dense(&request->data)) return true;
    struct allocation allocation;
    if (!datatype_original(request->data.type)->dense ||
        !link_network_can(link, NETMOD_REACHES_GPUS) || stalls_are_forbidden() ||
        !allocation_find(memory->start, &allocation) || !allocation.can_export)
        return false;
    memory->gpu = allocation.device + 1;
    return true;
}

static void end_loan(struct request *request) {
    if (!request->method_state) return;
    zcopy_conceal(&request->comm->lane->port, request->method_state);
    free(request->method_state);
}

const struct exposure *zcopy_offer(struct link *link, struct request *send) {
    struct netmod_memory memory;
    if (send->method) return send->method_state;
    struct exposure *loan = find_memory(link, send, &memory) ? malloc(sizeof *loan) : NULL;
    if (!loan || !zcopy_lend(link, memory, loan)) {
        free(loan);
        return NULL;
    }
    send->method = &rendezvous_zcopy;
    return send->method_state = loan;
}

static void finish_read(void *owner) {
    struct request *receive = owner;
    rendezvous_take(peer_of(receive->comm->lane, receive->peer), receive);
}

static void finish_receive(void *receive) { rendezvous_finish_receive(receive); }
static void finish_send(void *send) { push_finish(send); }

static enum receiving begin_receive(struct peer *peer, struct request *receive,
                                    struct notice *cts) {
    struct zcopy zcopy = {.on_done = receive->peer_key ? finish_read : finish_receive, receive};
    if (!find_memory(&peer->link, receive, &zcopy.memory)) return RECEIVING_REFUSED;
    if (receive->peer_key)
        return zcopy_access(&peer->link, zcopy, true, receive->peer_key, 0) ? RECEIVING_ANSWERED
                                                                            : RECEIVING_REFUSED;
    uint64_t tag;
    if (!receive->peer_address || !zcopy_receive(&peer->link, zcopy, &tag))
        return RECEIVING_REFUSED;
    cts->extra[EXTRA_WISH] = WISH_ZCOPY;
    cts->extra[EXTRA_RECEIVE_ID] = tag;
    return RECEIVING_BEGUN;
}

static bool begin_send(struct peer *peer, struct request *send, const struct cell *cts) {
    struct zcopy zcopy = {{buffer_start(&send->data), send->bytes, 0}, finish_send, send};
    if (cts->extra[EXTRA_WISH] == WISH_ZCOPY)
        job_require(zcopy_send(&peer->link, zcopy, send->method_state, send->peer_id));
    return cts->extra[EXTRA_WISH] == WISH_ZCOPY;
}

const struct rendezvous_method rendezvous_zcopy = {begin_receive, begin_send, .end = end_loan};

static void finish_read_ahead(void *owner) {
    struct message *message = owner;
    push_notice(message->peer,
                (struct notice){.kind = PACKET_FIN, .extra[EXTRA_SEND_ID] = message->send_id});
    message->peer->lane->rendezvous_count--;
    message->arrived = message->size;
    if (message->taker) deliver_message(message, message->taker);
}

bool zcopy_read_ahead(struct message *message, uint64_t send_id, const struct remote_key *key) {
    struct zcopy zcopy = {{message->data, message->size, 0}, finish_read_ahead, message};
    if (!zcopy_access(&message->peer->link, zcopy, true, key, 0)) return false;
    message->peer->lane->rendezvous_count++;
    message->arrived = ARRIVING_BY_READ;
    message->taker = NULL;
    message->send_id = send_id;
    return true;
}
