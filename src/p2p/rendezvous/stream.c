/* Two copies, through DATA packets. This serves any buffer and any link. */
#include "p2p/rendezvous/method.h"

static enum receiving begin_receive(struct peer *peer, struct request *receive,
                                    struct notice *cts __attribute__((unused))) {
    cma_watch(peer, receive);
    return RECEIVING_BEGUN;
}

static bool begin_send(struct peer *peer, struct request *send, const struct cell *cts) {
    (void)peer, (void)send, (void)cts;
    return true;
}

static void move(struct link *link, struct request *request, void *payload, int64_t bytes) {
    if (request->stage == SEND_STREAMING)
        return payload_write(&link->chooser, payload, &request->data, request->position, bytes);
    payload_expect(&request->data, request->position, bytes, request->bytes);
    payload_read(&request->data, request->position, payload, bytes);
}

bool stream_push(struct link *link, struct request *send) {
    int64_t bytes = min64(send->bytes - send->position, link_chunk_bytes(link));
    struct cell *cell = link_claim(link);
    void *payload = cell ? link_claim_payload(link, cell, bytes) : NULL;
    if (!payload) return false;
    send->method->move(link, send, payload, bytes);
    send->position += bytes;
    cell->header[0] = send->peer_id;
    link_publish(link, cell, PACKET_DATA, bytes);
    if ((send->comm->lane->is_streaming = send->position < send->bytes)) return true;
    /* The last packet must be visible before the program changes its buffer: see cma.c. */
    atomic_thread_fence(memory_order_release);
    push_finish(send);
    return true;
}

const struct rendezvous_method rendezvous_stream = {begin_receive, begin_send, stream_push,
                                                    .move = move};
