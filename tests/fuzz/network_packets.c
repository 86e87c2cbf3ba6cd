/* The headers of packets between hosts. This process is rank 0 of two, and its provider is a
 * mirror: what it sends to rank 1 comes back as from there. So numbers and tickets are all valid,
 * until the input changes them. The linker puts the __wrap_ functions in place of the library's. */
#include "core/progress.h"
#include "fuzz/fuzz.h"
#include "p2p/protocol.h"
#include "transport/fabric/packet.h"

#include <setjmp.h>

enum { MOST_PACKETS = 64, MARGIN = 64, FILLER = 0x5a, LARGEST_EAGER = 16 * MIB };

/* The input is a series of these. */
struct patch {
    uint8_t packet, offset, action, value;
};

enum action { SET, ADD, RESIZE, DELAY, REPEAT, ACTION_COUNT };

static const struct {
    int bytes;
    enum send_mode mode;
    bool is_expected, is_cancelled;
} messages[] = {{8, SEND_STANDARD, true, false},      {100, SEND_STANDARD, false, false},
                {70000, SEND_STANDARD, true, false},  {70000, SEND_STANDARD, false, false},
                {0, SEND_SYNCHRONOUS, true, false},   {70000, SEND_SYNCHRONOUS, true, false},
                {30, SEND_SYNCHRONOUS, false, false}, {8, SEND_SYNCHRONOUS, false, true}};

static struct transfer {
    char *sent, *received;
    struct request *send, *receive;
} transfers[LENGTH(messages)];

static const struct patch *patches;
static size_t patch_count;
static struct list posted = {&posted, &posted};
static struct flight {
    char *bytes;
    int64_t length;
} flights[MOST_PACKETS];
static int sent_count, arrived_count;
static jmp_buf refusal;

static void launch(const void *bytes, int64_t length) {
    if (sent_count == MOST_PACKETS) return;
    char *copy = allocate((size_t)max64(length, sizeof(struct frame)), 1);
    flights[sent_count++] = (struct flight){memcpy(copy, bytes, (size_t)length), length};
}

static void apply(struct patch patch, struct flight *flight) {
    char *byte = &flight->bytes[patch.offset % sizeof(struct frame)];
    struct flight next = flight[arrived_count + 1 < sent_count];
    switch (patch.action % ACTION_COUNT) {
    case SET: *byte = (char)patch.value; break;
    case ADD: *byte = (char)(*byte + patch.value); break;
    case RESIZE:
        flight->length = max64(flight->length - patch.value % 8, sizeof(struct frame) - 1);
        break;
    case DELAY: flight[arrived_count + 1 < sent_count] = *flight, *flight = next; break;
    default: launch(flight->bytes, flight->length); break;
    }
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming) */
bool __wrap_queue_post(struct operation *operation) {
    struct packet *packet = CONTAINER_OF(operation, struct packet, operation);
    if (operation->rank < 0) {
        list_append(&posted, &operation->link);
        return true;
    }
    packet->frame.rank = 1;
    launch(&packet->frame, packet->length);
    operation->complete(operation, 0);
    return true;
}

static void arrive(const void *bytes, int64_t length) {
    struct packet *packet = CONTAINER_OF(posted.next, struct packet, operation.link);
    list_remove(&packet->operation.link);
    memcpy((char *)packet + offsetof(struct packet, frame), bytes, (size_t)length);
    packet->operation.complete(&packet->operation, length);
}

bool __wrap_queue_poll(void) {
    if (arrived_count == sent_count) return false;
    struct flight *flight = &flights[arrived_count];
    for (size_t i = 0; i < patch_count; i++)
        if (patches[i].packet % (MOST_PACKETS / 2) == arrived_count) apply(patches[i], flight);
    arrived_count++;
    struct frame frame;
    memcpy(&frame, flight->bytes, sizeof frame);
    /* The sender's eager limit may be anything, and a sanitizer would not just refuse the memory.
     */
    if (frame.cell.kind == PACKET_FIRST && (int64_t)frame.cell.extra[EXTRA_SIZE] > LARGEST_EAGER)
        longjmp(refusal, 1);
    arrive(flight->bytes, flight->length);
    return true;
}

int __wrap_endpoint_address_of(int rank, fi_addr_t *address) {
    *address = (fi_addr_t)rank;
    return MPI_SUCCESS;
}

int __wrap_bulk_send(struct link *link, struct bulk bulk, uint64_t tag) {
    (void)link, (void)tag;
    REQUIRE(bulk.bytes > 0 && ((char *)bulk.start)[bulk.bytes - 1] != FILLER);
    return MPI_SUCCESS;
}

_Noreturn void __wrap_job_abort(int exit_code, const char *message) {
    REQUIRE(exit_code && strstr(message, "damaged packet from rank 1"));
    longjmp(refusal, 1);
}

bool __wrap_bulk_could_send(void *start, int64_t bytes) {
    (void)start, (void)bytes;
    return false;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming) */

void fuzz_prepare(void) {
    static struct fi_info info;
    static struct fi_tx_attr sending;
    static struct fi_rx_attr receiving;
    static struct fi_domain_attr domain;
    info = (struct fi_info){.tx_attr = &sending, .rx_attr = &receiving, .domain_attr = &domain};
    static struct fi_ep_attr limits = {.max_msg_size = MIB};
    info.ep_attr = &limits;
    endpoint.info = &info;
    int file;
    job.size = 2;
    REQUIRE(!settings_load() &&
            !node_memory_create((struct job_layout){2, (int32_t[]){0, 1}, 0}, &file) &&
            !node_memory_map(file, &node_memory));
    copy_pick_kernels();
    lanes_init();
    node_memory->host_count = 1; /* which keeps libfabric closed */
    REQUIRE(!p2p_init() && !comm_define_predefined());
    node_memory->host_count = 2;
    for (int lane = 0; lane < LANE_COUNT; lane++) REQUIRE(!wire_open_port(&lanes[lane].port));
    for (uint8_t packet = 0; packet < 24; packet++)
        fuzz_add_seed((struct patch[]){{packet, 40 + packet, ADD, 0}, {packet + 1, 43, ADD, 0}},
                      2 * sizeof(struct patch));
}

static char *make_buffer(int bytes, char content) {
    return memset(memset(allocate((size_t)bytes + MARGIN, 1), FILLER, (size_t)bytes + MARGIN),
                  content, (size_t)bytes);
}

static void post_receives(bool expected_ones) {
    for (int i = 0; i < LENGTH(messages); i++) {
        struct buffer data = buffer_of_bytes(transfers[i].received, messages[i].bytes);
        if (messages[i].is_expected == expected_ones && !messages[i].is_cancelled)
            REQUIRE(!p2p_ireceive(&data, MPI_ANY_SOURCE, i, &comm_world, &transfers[i].receive));
    }
}

static void settle(void) {
    while (progress_thoroughly()) continue;
}

static void talk(void) {
    post_receives(true);
    for (int i = 0; i < LENGTH(messages); i++) {
        struct buffer data = buffer_of_bytes(transfers[i].sent, messages[i].bytes);
        REQUIRE(!p2p_isend(&data, 1, i, &comm_world, messages[i].mode, &transfers[i].send));
        if (messages[i].is_cancelled) request_cancel(transfers[i].send);
    }
    settle();
    post_receives(false);
    settle();
}

static bool has_arrived(int i) {
    const struct transfer *transfer = &transfers[i];
    if (messages[i].is_cancelled) return transfer->send && transfer->send->cancelled;
    return transfer->receive && request_is_complete(transfer->receive) &&
           !memcmp(transfer->received, transfer->sent, (size_t)messages[i].bytes);
}

static void drop(struct request *request, bool is_receive) {
    if (!request) return;
    if (is_receive) request_cancel(request);
    request->state = REQUEST_INACTIVE;
    request->ticket = 0;
    request_free(request);
}

static void start_afresh(void) {
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) {
        if (lane->peers[1]) peer_destroy(lane->peers[1]);
        for (int i = 0; i < MOST_PACKETS + 1; i++) lane->port.harbor->in.cells[i].number = 0;
        list_init(&lane->port.harbor->arrivals); /* a refusal leaves other lanes' packets here */
        lane_run_tasks(lane);                    /* a recall frees itself */
        list_init(&lane->tasks);
        lane->accepted_count = 0;
        lane->tickets_issued = 0;
        node_memory->ranks[1].refuses_eager[lane - lanes] = false;
    }
    while (!list_is_empty(&posted)) arrive("", 0);
    packet_free_pool();
    while (sent_count) free(flights[--sent_count].bytes);
    arrived_count = 0;
}

bool fuzz_run(const char *input, size_t length) {
    patches = (const struct patch *)input;
    patch_count = length / sizeof *patches;
    for (int i = 0; i < LENGTH(messages); i++)
        transfers[i] = (struct transfer){make_buffer(messages[i].bytes, (char)(i + 1)),
                                         .received = make_buffer(messages[i].bytes, 0)};
    if (!setjmp(refusal)) talk();
    bool is_intact = true;
    for (int i = 0; i < LENGTH(messages); i++) {
        const char *margin = transfers[i].received + messages[i].bytes;
        REQUIRE(*margin == FILLER && !memcmp(margin, margin + 1, MARGIN - 1));
        is_intact &= has_arrived(i);
        drop(transfers[i].receive, true);
        drop(transfers[i].send, false);
        free(transfers[i].sent);
        free(transfers[i].received);
    }
    start_afresh();
    return is_intact;
}
