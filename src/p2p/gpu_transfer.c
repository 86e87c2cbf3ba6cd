#include "p2p/gpu_transfer.h"

#include "base/settings.h"
#include "data/conveyor.h"
#include "data/on_gpu.h"
#include "device/ipc.h"
#include "device/stall.h"

#include <stdlib.h>

/* Each conveyor pins 1 MiB, perhaps of the reserve. Further transfers go a packet at a time. */
enum { CONVEYOR_LIMIT = 32, CONVEYOR_LIMIT_IN_RESERVE = 4 };

/* Below this, the way through the host is quicker than opening and closing a mapping. */
enum { WORTH_A_MAPPING = 4 * MIB };

static _Atomic int conveyor_count;

struct gpu_transfer {
    struct conveyor conveyor; /* open if it has chunks */
    struct ipc_export export;
    struct gpu_block *packed_copy;
};

void gpu_transfer_end(struct request *request) {
    struct gpu_transfer *transfer = request->gpu;
    if (!transfer) return;
    if (transfer->conveyor.chunks) {
        conveyor_close(&transfer->conveyor);
        conveyor_count--;
    }
    block_discard(transfer->packed_copy);
    free(transfer);
    request->gpu = NULL;
}

static void try_conveyor(struct request *request, enum move_direction direction) {
    int limit = stalls_are_forbidden() ? CONVEYOR_LIMIT_IN_RESERVE : CONVEYOR_LIMIT;
    struct gpu *gpu = conveyor_count < limit ? buffer_gpu(&request->data) : NULL;
    if (!gpu || !(request->gpu = calloc(1, sizeof *request->gpu))) return;
    conveyor_count++;
    conveyor_open(&request->gpu->conveyor, gpu, direction, &request->data, request->position,
                  request->bytes - request->position);
}

void gpu_transfer_move(struct request *request, enum move_direction direction, void *payload,
                       int64_t bytes) {
    if (bytes == 0) return;
    if (!request->gpu) try_conveyor(request, direction);
    if (request->gpu)
        conveyor_move(&request->gpu->conveyor, payload, bytes);
    else
        on_gpu_move(direction, &request->data, request->position, payload, bytes);
    if (request->position + bytes == request->bytes) gpu_transfer_end(request);
}

static bool export_to(const struct request *send, const char *start, struct ipc_export *export) {
    if (send->peer != job.rank) return ipc_export(start, send->bytes, export);
    export->address = (uintptr_t)start;
    return true;
}

static bool export_copy(struct request *send, struct gpu_block *copy) {
    send->gpu->packed_copy = copy;
    if (!copy || !export_to(send, copy->start, &send->gpu->export)) return false;
    struct gpu *gpu = copy->gpu;
    twin_start_move(gpu, gpu->stream, MOVE_PACK, &send->data, 0, copy->start, send->bytes);
    gpu_finish(gpu);
    return true;
}

/* The program may free its buffer once the send is complete, so a mapping of it serves only one
 * message. A copy in the outbox costs far less than that. Data with gaps, and memory that IPC
 * cannot export, are packed in any case. */
static bool export_data(struct request *send) {
    struct gpu *gpu = buffer_gpu(&send->data);
    if (!gpu) return false;
    if (send->peer != job.rank && !settings.cuda_mappings) {
        bool is_of_this_job = send->peer < job.size; /* another's mapping would outlast this job */
        struct gpu_block *room = is_of_this_job ? block_take_from_outbox(gpu, send->bytes) : NULL;
        if (room) return export_copy(send, room) && (send->gpu->export.is_lasting = true);
        if (send->bytes < WORTH_A_MAPPING) return false;
    }
    return (send->data.type->original->dense &&
            export_to(send, buffer_start(&send->data), &send->gpu->export)) ||
           export_copy(send, block_take(gpu, BLOCK_DEVICE, send->bytes));
}

bool gpu_transfer_prepare_share(struct request *send) {
    send->gpu = calloc(1, sizeof *send->gpu);
    bool is_ready = send->gpu && export_data(send);
    if (!is_ready) gpu_transfer_end(send);
    return is_ready;
}

bool gpu_transfer_share(struct link *link, struct request *send) {
    const struct ipc_export *export = &send->gpu->export;
    struct cell *cell = link_claim(link);
    void *payload = cell ? link_take_chunk(link, cell, 0) : NULL;
    if (!payload) return false;
    memcpy(payload, export, sizeof *export);
    cell->header[0] = send->peer_ticket;
    cell->extra[EXTRA_SEND_TICKET] = send->ticket;
    link_publish(link, cell, PACKET_SHARED, sizeof *export);
    return true;
}

static bool fetch(const struct link *link, const struct request *receive,
                  const struct ipc_export *export) {
    if (link->rank == job.rank) {
        struct buffer sent = buffer_of_gpu_bytes((void *)export->address, receive->bytes);
        buffer_copy(&receive->data, &sent, receive->bytes);
        return true;
    }
    struct gpu *gpu = buffer_gpu(&receive->data);
    bool may_stall = stall_begin(); /* so that what is opened can be closed again */
    char *sent = gpu ? ipc_map(gpu, link->rank, export) : NULL;
    if (sent) {
        twin_start_move(gpu, gpu->stream, MOVE_UNPACK, &receive->data, 0, sent, receive->bytes);
        gpu_finish(gpu);
        ipc_unmap(sent);
    }
    if (may_stall) stall_end();
    return sent;
}

void gpu_transfer_take(struct peer *peer, const struct cell *shared) {
    struct request *receive = ticket_request(shared->header[0]);
    if (!receive) return;
    bool is_taken = fetch(&peer->link, receive, link_payload(shared));
    push_notice(peer,
                (struct notice){.kind = is_taken ? PACKET_TAKEN : PACKET_ACCEPT,
                                .extra = {(uint64_t)receive->bytes,
                                          shared->extra[EXTRA_SEND_TICKET], receive->ticket}});
    if (!is_taken) return;
    peer->link.traffic->fetched += (uint64_t)receive->bytes;
    deliver_finish(receive);
}
