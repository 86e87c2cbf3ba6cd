/* The headers of packets between hosts. This process is rank 0 of two, and its netmod is a
 * mirror: what it sends to rank 1 comes back as from there. So numbers and ids are all valid,
 * until the input changes them. The linker puts the __wrap_ functions in place of the library's. */
#include "base/error.h"
#include "core/progress.h"
#include "fuzz/fuzz.h"
#include "p2p/protocol.h"
#include "transport/frame.h"
#include "transport/network.h"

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
static struct list posted = {&posted, &posted}, sent = {&sent, &sent};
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
    if (patch.action % ACTION_COUNT <= ADD)
        flight->length = max64(flight->length, sizeof(struct frame));
    switch (patch.action % ACTION_COUNT) {
    case SET: *byte = (char)patch.value; break;
    case ADD: *byte = (char)(*byte + patch.value); break;
    case RESIZE:
        flight->length = max64(flight->length - patch.value % 8, SHORTEST_FRAME - 1);
        break;
    case DELAY: flight[arrived_count + 1 < sent_count] = *flight, *flight = next; break;
    default: launch(flight->bytes, flight->length); break;
    }
}

static int mirror_post(struct netmod *netmod, struct netmod_operation *operation) {
    (void)netmod;
    if (operation->verb == NETMOD_SEND) {
        ((struct frame *)operation->start)->rank = 1;
        launch(operation->start, operation->bytes);
    }
    list_append(operation->verb == NETMOD_SEND ? &sent : &posted,
                (struct list *)operation->scratch);
    return 0;
}

static struct netmod_operation *take_first(struct list *list) {
    struct list *first = list->next;
    list_remove(first);
    return (struct netmod_operation *)first;
}

static int mirror_poll(struct netmod *netmod, struct netmod_completion *completion, int capacity) {
    REQUIRE(netmod && capacity > 0);
    if (!list_is_empty(&sent)) {
        *completion = (struct netmod_completion){take_first(&sent), 0};
        return 1;
    }
    if (arrived_count == sent_count) return 0;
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
    *completion = (struct netmod_completion){take_first(&posted), flight->length};
    memcpy(completion->operation->start, flight->bytes, (size_t)flight->length);
    return 1;
}

static int mirror_add_address(struct netmod *netmod, const char *name, size_t length,
                              uint64_t *destination) {
    REQUIRE(name && length == netmod->address->length);
    *destination = 0;
    return 0;
}

static void mirror_stop(struct netmod *netmod) {
    (void)netmod;
    list_init(&posted);
    list_init(&sent);
}

static void mirror_close(struct netmod *netmod) { free(netmod->address); }

int netmod_open(int64_t packet_bytes, struct netmod **netmod) {
    static const struct netmod_ops ops = {mirror_stop, mirror_close,
                                          .add_address = mirror_add_address, .post = mirror_post,
                                          .poll = mirror_poll};
    static struct netmod mirror = {&ops, .wait_descriptor = -1};
    mirror.transfer_limit = packet_bytes;
    mirror.address = allocate(1, sizeof *mirror.address + 1);
    mirror.address->length = 1;
    *netmod = &mirror;
    return address_store(node_memory, node_memory_file, 1, mirror.address,
                         address_size(mirror.address));
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming) */

_Noreturn void __wrap_job_abort(int exit_code, const char *message) {
    REQUIRE(exit_code && strstr(message, "damaged packet from rank 1"));
    longjmp(refusal, 1);
}

bool __wrap_zcopy_lend(struct link *link, struct netmod_memory memory, struct exposure *loan) {
    (void)link, (void)memory, (void)loan;
    return false;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming) */

void fuzz_prepare(void) {
    int file;
    job.size = 2;
    REQUIRE(!settings_load() &&
            !node_memory_create((struct job_layout){2, (int32_t[]){0, 1}, 0}, &file) &&
            !job_attach(file));
    copy_pick_kernels();
    lanes_init();
    job.host_count = 1; /* which keeps it from joining */
    REQUIRE(!p2p_init() && !comm_define_predefined());
    job.host_count = 2;
    for (uint8_t packet = 0; packet < 24; packet++)
        fuzz_add_seed((struct patch[]){{packet, SHORTEST_FRAME + packet, ADD, 0},
                                       {packet + 1, SHORTEST_FRAME + 3, ADD, 0}},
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
    request->id = 0;
    request_free(request);
}

static void start_afresh(void) {
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) {
        if (lane->peers[1]) peer_destroy(lane->peers[1]);
        lane_run_tasks(lane); /* a recall frees itself */
        list_init(&lane->tasks);
        lane->rendezvous_count = 0;
        lane->ids_issued = 0;
        node_memory->ranks[1].refuses_eager[lane - lanes] = false;
    }
    network_close(&lanes->port);
    while (sent_count) free(flights[--sent_count].bytes);
    arrived_count = 0;
}

bool fuzz_run(const char *input, size_t length) {
    patches = (const struct patch *)input;
    patch_count = length / sizeof *patches;
    for (int i = 0; i < LENGTH(messages); i++)
        transfers[i] = (struct transfer){make_buffer(messages[i].bytes, (char)(i + 1)),
                                         .received = make_buffer(messages[i].bytes, 0)};
    REQUIRE(!hosts_open_network());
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
