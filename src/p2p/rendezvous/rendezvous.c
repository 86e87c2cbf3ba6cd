/* The packets of a long message, whichever way its data moves. */
#include "p2p/rendezvous/method.h"

static const struct rendezvous_method *const methods[] = {
    &rendezvous_self,    &rendezvous_single_copy, &rendezvous_zcopy,
    &rendezvous_gpu_ipc, &rendezvous_gpu_staging, &rendezvous_stream};

static void end_method(struct request *request) {
    if (request->method && request->method->end) request->method->end(request);
    request->method = NULL;
}

void rendezvous_leave(struct request *request) {
    list_remove(&request->queued.order);
    end_method(request);
    request->id = 0;
}

void rendezvous_finish_receive(struct request *receive) {
    assert(receive->comm->lane->rendezvous_count > 0);
    receive->comm->lane->rendezvous_count--;
    if (receive->matched_at)
        chooser_note_arrival(receive->comm->lane->peers[receive->peer], receive);
    rendezvous_leave(receive);
    request_complete(receive);
}

void rendezvous_take(struct peer *peer, struct request *receive) {
    push_notice(peer,
                (struct notice){.kind = PACKET_FIN, .extra[EXTRA_SEND_ID] = receive->peer_id});
    rendezvous_finish_receive(receive);
}

/* The last method refuses nothing. */
static void choose(struct peer *peer, struct request *receive, size_t first) {
    struct notice cts = {.kind = PACKET_CTS,
                         .extra = {(uint64_t)receive->bytes, receive->peer_id, receive->id}};
    enum receiving outcome = RECEIVING_REFUSED;
    for (size_t i = first; outcome == RECEIVING_REFUSED && i < ARRAY_LENGTH(methods); i++)
        outcome = (receive->method = methods[i])->receive(peer, receive, &cts);
    if (outcome == RECEIVING_DONE)
        rendezvous_take(peer, receive);
    else if (outcome == RECEIVING_BEGUN)
        push_notice(peer, cts);
}

void rendezvous_receive(struct peer *peer, struct request *receive, struct rts rts) {
    list_init(&receive->queued.order);
    peer->lane->rendezvous_count++;
    receive->peer_id = rts.send_id;
    receive->peer_address = rts.address;
    receive->peer_place = rts.place;
    receive->peer_key = rts.place & PLACE_HAS_KEY ? rts.body : NULL;
    receive->matched_at = 0;
    receive->method_state = NULL;
    request_id_issue(receive);
    choose(peer, receive, 0);
}

void rendezvous_fall_back(struct peer *peer, struct request *receive) {
    size_t next = 1;
    receive->matched_at = 0;
    while (methods[next - 1] != receive->method) next++;
    choose(peer, receive, next);
}

/* A receiver that has fallen back sends a second CTS. */
void rendezvous_send(struct peer *peer, struct request *send, const struct cell *cts) {
    list_remove(&send->queued.order);
    send->stage = SEND_STREAMING;
    send->bytes = (int64_t)cts->extra[EXTRA_SIZE];
    send->peer_id = cts->extra[EXTRA_RECEIVE_ID];
    /* This one has begun before the RTS, and goes on if it is still wanted. */
    if (send->method == &rendezvous_zcopy && rendezvous_zcopy.send(peer, send, cts)) return;
    end_method(send);
    send->method_state = NULL;
    for (size_t i = 0; !send->method; i++)
        if (methods[i]->send && methods[i]->send(peer, send, cts)) send->method = methods[i];
    if (!send->method->push) return;
    list_append(&peer->streams, &send->queued.order);
    lane_schedule(peer->lane, &peer->pusher);
}

/* A sender that is asked for IPC may send packets all the same. */
bool rendezvous_take_data(struct peer *peer, const struct cell *cell) {
    struct request *receive = request_with_id(cell->header[0]);
    if (!receive) return false;
    if (cell->kind == PACKET_SHARED) return gpu_ipc_take(peer, receive, cell);
    if (receive->method == &rendezvous_gpu_ipc) receive->method = &rendezvous_gpu_staging;
    receive->method->move(&peer->link, receive, (void *)link_payload(cell), cell->bytes);
    receive->position += cell->bytes;
    if ((peer->lane->is_streaming = receive->position < receive->bytes)) return false;
    rendezvous_finish_receive(receive);
    return true;
}
