/* Checking a cell from the network against what the protocol could have sent, so that its handler
 * can trust its lengths and ids as it does those from shared memory. */
#include "p2p/active.h"
#include "p2p/rendezvous/method.h"

/* The request in this stage that `peer` was given the id for, or NULL. */
static const struct request *request_of(const struct peer *peer, uint64_t id,
                                        enum transfer_stage stage) {
    if (!id || (uint32_t)id >= handle_slot_count) return NULL;
    enum handle_kind kind = handle_kind_of(id);
    if (kind != HANDLE_REQUEST && kind != HANDLE_HIDDEN_REQUEST) return NULL;
    const struct request *request = request_with_id(id);
    bool fits = request && request->state == REQUEST_ACTIVE && request->stage == stage &&
                request->peer == peer->link.rank && request->comm->lane == peer->lane;
    return fits ? request : NULL;
}

/* How much of an eager message has yet to come. */
static int64_t eager_bytes_due(const struct peer *peer) {
    if (peer->filling_message) return peer->filling_message->size - peer->filling_message->arrived;
    const struct request *receive = peer->filling_receive;
    return receive ? receive->bytes - receive->position : 0;
}

static bool is_valid_reply(const struct peer *peer, const struct cell *cell) {
    const struct request *send = request_of(peer, cell->extra[EXTRA_SEND_ID], SEND_RTS_SENT);
    int64_t wanted = (int64_t)cell->extra[EXTRA_SIZE];
    if (!send) return false;
    if (cell->kind == PACKET_FIN || cell->kind == PACKET_CANCELLED) return true;
    uint64_t wish = cell->extra[EXTRA_WISH];
    const struct exposure *loan = send->method == &rendezvous_zcopy ? send->method_state : NULL;
    return wanted > 0 && wanted <= send->bytes &&
           (wish == WISH_PACKETS || (wish == WISH_ZCOPY && loan && !loan->key.is_valid));
}

static bool is_valid_rts(const struct link *link, const struct cell *cell) {
    int64_t size = (int64_t)cell->extra[EXTRA_SIZE];
    uint64_t place = cell->extra[EXTRA_PLACE];
    if (size < 0 || !cell->extra[EXTRA_SEND_ID]) return false;
    if (!place) return !cell->bytes;
    return (place & ~(link->rank < job.size ? PLACE_IS_EAGER : 0)) == PLACE_HAS_KEY &&
           cell->bytes == sizeof(struct remote_key) && size > CHUNK_BYTES;
}

static bool is_valid_data(const struct peer *peer, const struct cell *cell) {
    const struct request *receive = request_of(peer, cell->header[0], RECEIVE_MATCHED);
    return receive && receive->method->move && cell->bytes &&
           cell->bytes <= receive->bytes - receive->position;
}

bool cell_is_valid(struct link *link, const struct cell *cell, bool has_chunk) {
    const struct peer *peer = CONTAINER_OF(link, struct peer, link);
    int64_t size = (int64_t)cell->extra[EXTRA_SIZE];
    int inline_bytes = cell->kind == PACKET_ACTIVE ? ACTIVE_SHORT_BODY : CELL_PAYLOAD_BYTES;
    if (has_chunk != (cell->bytes > inline_bytes)) return false;
    switch (cell->kind) {
    case PACKET_WHOLE: return !eager_bytes_due(peer);
    case PACKET_FIRST: return !eager_bytes_due(peer) && has_chunk && size > cell->bytes;
    case PACKET_MORE: return cell->bytes && cell->bytes <= eager_bytes_due(peer);
    case PACKET_RTS: return is_valid_rts(link, cell);
    case PACKET_CANCEL: return cell->extra[EXTRA_SEND_ID];
    case PACKET_DATA: return is_valid_data(peer, cell);
    case PACKET_CTS:
    case PACKET_FIN:
    case PACKET_CANCELLED: return is_valid_reply(peer, cell);
    default: return cell->kind == PACKET_ACTIVE || cell->kind == PACKET_FAILURE_NOTICE;
    }
}
