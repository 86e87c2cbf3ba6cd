/* DATA packets to or from GPU memory, which pass through a staging pipeline. */
#include "data/gpu/on_gpu.h"
#include "data/gpu/pipeline.h"
#include "device/stall.h"
#include "p2p/rendezvous/method.h"

#include <stdlib.h>

/* Each staging pipeline pins 1 MiB, perhaps of the reserve. Further transfers go a packet at a
 * time. */
enum { PIPELINE_LIMIT = 32, PIPELINE_LIMIT_IN_RESERVE = 4 };

static _Atomic int pipeline_count;

static enum receiving begin_receive(struct peer *peer, struct request *receive,
                                    struct notice *cts) {
    (void)peer, (void)cts;
    return buffer_has_device_type(&receive->data) ? RECEIVING_BEGUN : RECEIVING_REFUSED;
}

static bool begin_send(struct peer *peer, struct request *send, const struct cell *cts) {
    (void)peer, (void)cts;
    return buffer_has_device_type(&send->data);
}

static void end(struct request *request) {
    if (!request->method_state) return;
    pipeline_close(request->method_state);
    free(request->method_state);
    pipeline_count--;
}

static void try_pipeline(struct request *request, enum move_direction direction) {
    int limit = stalls_are_forbidden() ? PIPELINE_LIMIT_IN_RESERVE : PIPELINE_LIMIT;
    struct gpu *gpu = pipeline_count < limit ? buffer_gpu(&request->data) : NULL;
    if (!gpu || !(request->method_state = malloc(sizeof(struct staging_pipeline)))) return;
    pipeline_count++;
    pipeline_open(request->method_state, gpu, direction, &request->data, request->position,
                  request->bytes - request->position);
}

static void move(struct link *link __attribute__((unused)), struct request *request, void *payload,
                 int64_t bytes) {
    enum move_direction direction = request->stage == SEND_STREAMING ? MOVE_PACK : MOVE_UNPACK;
    if (!request->method_state) try_pipeline(request, direction);
    if (request->method_state)
        pipeline_move(request->method_state, payload, bytes);
    else
        on_gpu_move(direction, &request->data, request->position, payload, bytes);
}

const struct rendezvous_method rendezvous_gpu_staging = {begin_receive, begin_send, stream_push,
                                                         move, end};
