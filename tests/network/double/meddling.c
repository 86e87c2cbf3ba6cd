/* Packets that an outsider might send, and damage to the job's own. */
#include "network/double/double.h"
#include "p2p/rendezvous/method.h"
#include "transport/frame.h"

/* A copy that was accepted would be a repeated packet, which ends the job. */
static int64_t forge(const struct frame *frame, struct frame *copy) {
    static unsigned count;
    int64_t bytes = sizeof *copy;
    memcpy(copy, frame, sizeof *frame);
    switch (count++ % 7) {
    case 0: copy->secret[0] ^= 1; break;
    case 1: copy->secret[1] ^= (uint64_t)1 << 63; break;
    case 2: copy->rank = INT32_MAX; break;
    case 3: copy->rank = -1; break;
    case 4: copy->lane = LANE_COUNT; break;
    case 5: bytes = SHORTEST_FRAME - 1; break;
    default: memset(copy, 0, FORGERY_LIMIT); return count % FORGERY_LIMIT;
    }
    return bytes;
}

static void damage(struct frame *frame, const char *how) {
    struct cell *cell = &frame->cell;
    if (frame->flags) return;
#define IS(name, packet_kind) (!strcmp(how, name) && cell->kind == (packet_kind))
    if (IS("kind", PACKET_WHOLE)) cell->kind = 99;
    if (IS("missing_chunk", PACKET_WHOLE)) cell->bytes = 1000;
    if (IS("stray_piece", PACKET_WHOLE)) cell->kind = PACKET_MORE;
    if (IS("number", PACKET_WHOLE)) cell->number += 1000;
    if (IS("credit", PACKET_WHOLE)) frame->handled += 1000;
    if (IS("long_chunk", PACKET_MORE)) cell->bytes++;
    if (IS("short_message", PACKET_FIRST)) cell->extra[EXTRA_SIZE] = NETWORK_CHUNK_BYTES + 1;
    if (IS("negative_size", PACKET_RTS)) cell->extra[EXTRA_SIZE] = (uint64_t)-5;
    if (IS("missing_key", PACKET_RTS)) cell->extra[EXTRA_PLACE] = PLACE_HAS_KEY;
    if (IS("greedy_accept", PACKET_CTS)) cell->extra[EXTRA_SIZE]++;
    if (IS("send_ticket", PACKET_CTS)) cell->extra[EXTRA_SEND_ID] |= INT32_MAX;
    if (IS("wish", PACKET_CTS)) cell->extra[EXTRA_WISH] = 99;
    if (IS("handle_as_ticket", PACKET_DATA)) cell->header[0] = (uintptr_t)MPI_COMM_WORLD;
    if (IS("long_data", PACKET_DATA)) cell->bytes++;
}

int64_t meddle_with(void *packet, void *forgery) {
    if (double_acts_as("damage")) damage(packet, getenv("TEST_DAMAGE") ?: "");
    return double_acts_as("stranger") ? forge(packet, forgery) : -1;
}
