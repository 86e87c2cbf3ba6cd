/* One copy, straight between two ranks' buffers on a host: by loads and stores where they are in
 * node memory, and otherwise by the kernel. The receiver reads. A sender that is blocked in this
 * very send has nothing better to do, so it is asked to write the first half meanwhile. It says
 * when it has, and the receiver's FIN then ends both sides. */
#include "data/gpu/device_type.h"
#include "job/memory/heap.h"
#include "p2p/rendezvous/method.h"
#include "transport/cma.h"

/* Below this a system call, or the trip of a CTS, costs more than it saves. */
enum { LEAST_BYTES = 64 * KIB };

static const char *mapped_source(const struct request *receive) {
    int64_t offset = (int64_t)(receive->peer_place & ~PLACE_IS_AWAITED);
    return offset ? region_view(offset, receive->bytes) : NULL;
}

static bool read_part(struct link *link, const struct request *receive, int64_t start,
                      int64_t end) {
    const char *source = mapped_source(receive);
    payload_expect(&receive->data, start, end, end);
    if (!source)
        return cma_read(link, buffer_start(&receive->data) + start,
                        receive->peer_address + (uint64_t)start, end - start);
    payload_read(&receive->data, start, source + start, end - start);
    link->traffic->fetched += (uint64_t)(end - start);
    return true;
}

/* Streaming keeps two cores busy. Where cores are short, one slower copy is the lesser work, unless
 * the sender is there to stream at once. */
static bool is_faster(struct peer *peer, struct request *receive, bool is_mapped) {
    if (!is_mapped && (peer->link.is_cma_denied || !buffer_is_dense(&receive->data))) return false;
    if (job.crowded) return is_mapped || !(receive->peer_place & PLACE_IS_AWAITED);
    return receive->bytes >= LEAST_BYTES && chooser_prefers_one_copy(peer, receive);
}

/* A sender that outlives its receiver might write to another process with the same id. */
static bool may_share(const struct request *receive) {
    return receive->peer_place & PLACE_IS_AWAITED && receive->bytes >= LEAST_BYTES &&
           receive->peer < job.size && buffer_is_dense(&receive->data) && !job.crowded &&
           !job.survives_deaths;
}

/* The request's position is where the part that has arrived begins. */
static enum receiving begin_receive(struct peer *peer, struct request *receive,
                                    struct notice *cts) {
    if (!receive->peer_address || peer->link.connection || buffer_has_device_type(&receive->data))
        return RECEIVING_REFUSED;
    bool is_mapped = mapped_source(receive);
    if (!is_faster(peer, receive, is_mapped)) return RECEIVING_REFUSED;
    char *target = buffer_start(&receive->data);
    int64_t offset = may_share(receive) ? heap_offset_of(target, receive->bytes) : 0;
    if (!may_share(receive) || (is_mapped && !offset))
        return read_part(&peer->link, receive, 0, receive->bytes) ? RECEIVING_DONE
                                                                  : RECEIVING_REFUSED;
    int64_t half = receive->bytes / 2 & -CACHE_LINE;
    uint64_t place = offset ? (uint64_t)offset : (uintptr_t)target;
    cts->extra[EXTRA_WISH] = offset ? WISH_WRITE_MAPPED : WISH_WRITE;
    memcpy(&cts->envelope, (uint64_t[]){place, (uint64_t)half}, sizeof cts->envelope);
    push_notice(peer, *cts);
    receive->position =
        read_part(&peer->link, receive, half, receive->bytes) ? half : receive->bytes;
    return RECEIVING_ANSWERED;
}

static bool write_part(struct link *link, const char *source, const struct cell *cts) {
    int64_t place = (int64_t)cts->header[0], bytes = (int64_t)cts->header[1];
    if (cts->extra[EXTRA_WISH] == WISH_WRITE)
        return cma_write(link, source, (uint64_t)place, bytes);
    char *target = region_view(place, bytes);
    if (target) copy_bytes(target, source, bytes);
    return target;
}

static bool begin_send(struct peer *peer, struct request *send, const struct cell *cts) {
    if (cts->extra[EXTRA_WISH] < WISH_WRITE) return false;
    uint64_t written = write_part(&peer->link, buffer_start(&send->data), cts) ? cts->header[1] : 0;
    peer->link.traffic->sent += written;
    push_notice(peer,
                (struct notice){.kind = PACKET_WRITTEN, .extra = {written, 0, send->peer_id}});
    return true;
}

bool single_copy_take_written(struct peer *peer, const struct cell *written) {
    struct request *receive = request_with_id(written->extra[EXTRA_RECEIVE_ID]);
    if (!receive) return false;
    int64_t start = (int64_t)written->extra[EXTRA_SIZE], end = receive->position;
    bool is_whole = start == end || read_part(&peer->link, receive, start, end);
    receive->position = 0;
    (is_whole ? rendezvous_take : rendezvous_fall_back)(peer, receive);
    return is_whole;
}

const struct rendezvous_method rendezvous_single_copy = {begin_receive, .send = begin_send};
