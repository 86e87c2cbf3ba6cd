/* Between GPU buffers on one host. The sender's one SHARED packet says where the receiver's GPU can
 * copy the message from. The receiver does so and says FIN, or else falls back. */
#include "data/gpu/device_type.h"
#include "device/ipc.h"
#include "device/stall.h"
#include "p2p/rendezvous/method.h"

#include <stdlib.h>

/* Below this, the way through the host is quicker than opening and closing a mapping. */
enum { WORTH_A_MAPPING = 4 * MIB };

struct share {
    struct ipc_export export;
    struct gpu_block *packed_copy;
};

/* CUDA does not say what a dead process's memory holds. */
static enum receiving begin_receive(struct peer *peer, struct request *receive,
                                    struct notice *cts) {
    if (!buffer_has_device_type(&receive->data) || peer->link.connection ||
        receive->bytes <= CHUNK_BYTES || job.survives_deaths)
        return RECEIVING_REFUSED;
    cts->extra[EXTRA_WISH] = WISH_GPU_IPC;
    return RECEIVING_BEGUN;
}

static bool export_copy(const struct request *send, struct share *share, struct gpu_block *copy) {
    share->packed_copy = copy;
    if (!copy || !ipc_export(copy->start, send->bytes, &share->export)) return false;
    struct gpu *gpu = copy->gpu;
    device_type_start_move(gpu, gpu->stream, MOVE_PACK, &send->data, 0, copy->start, send->bytes);
    gpu_finish(gpu);
    return true;
}

/* The program may free its buffer once the send is complete, so a mapping of it serves only one
 * message. A copy in the outbox costs far less than that. Data with gaps, and memory that IPC
 * cannot export, are packed in any case. */
static bool export_data(const struct request *send, struct gpu *gpu, struct share *share) {
    if (!settings.cuda_mappings) {
        bool is_of_this_job = send->peer < job.size; /* another's mapping would outlast this job */
        struct gpu_block *room = is_of_this_job ? block_take_from_outbox(gpu, send->bytes) : NULL;
        if (room) return export_copy(send, share, room) && (share->export.is_lasting = true);
        if (send->bytes < WORTH_A_MAPPING) return false;
    }
    return (send->data.type->original->dense &&
            ipc_export(buffer_start(&send->data), send->bytes, &share->export)) ||
           export_copy(send, share, block_take(gpu, BLOCK_DEVICE, send->bytes));
}

static void end(struct request *request) {
    struct share *share = request->method_state;
    if (share) block_discard(share->packed_copy);
    free(share);
    request->method_state = NULL;
}

static bool begin_send(struct peer *peer __attribute__((unused)), struct request *send,
                       const struct cell *cts) {
    struct gpu *gpu = cts->extra[EXTRA_WISH] == WISH_GPU_IPC ? buffer_gpu(&send->data) : NULL;
    if (!gpu || !(send->method_state = calloc(1, sizeof(struct share)))) return false;
    bool is_ready = export_data(send, gpu, send->method_state);
    if (!is_ready) end(send);
    return is_ready;
}

static bool push(struct link *link, struct request *send) {
    const struct share *share = send->method_state;
    struct cell *cell = link_claim(link);
    void *payload = cell ? link_take_chunk(link, cell, 0) : NULL;
    if (!payload) return false;
    memcpy(payload, &share->export, sizeof share->export);
    cell->header[0] = send->peer_id;
    link_publish(link, cell, PACKET_SHARED, sizeof share->export);
    list_remove(&send->queued.order);
    send->stage = SEND_RTS_SENT;
    return true;
}

bool gpu_ipc_take(struct peer *peer, struct request *receive, const struct cell *shared) {
    struct gpu *gpu = buffer_gpu(&receive->data);
    bool may_stall = stall_begin(); /* so that what is opened can be closed again */
    char *sent = gpu ? ipc_map(gpu, peer->link.rank, link_payload(shared)) : NULL;
    if (sent) {
        device_type_start_move(gpu, gpu->stream, MOVE_UNPACK, &receive->data, 0, sent,
                               receive->bytes);
        gpu_finish(gpu);
        ipc_unmap(sent);
        peer->link.traffic->fetched += (uint64_t)receive->bytes;
    }
    if (may_stall) stall_end();
    (sent ? rendezvous_take : rendezvous_fall_back)(peer, receive);
    return sent;
}

const struct rendezvous_method rendezvous_gpu_ipc = {begin_receive, begin_send, push, .end = end};
