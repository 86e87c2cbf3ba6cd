#include "scale/stand_in.h"

#include "base/observer.h"
#include "coll/signature.h"
#include "core/progress.h"
#include "p2p/protocol.h"
#include "support/expect.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

/* other_hosts.py knows its size, and that it starts with the rank. */
struct order {
    int64_t rank, bytes; /* the second is 0 if the stand-in is only to start */
    struct envelope envelope;
};

_Static_assert(sizeof(struct order) == 32, "as other_hosts.py has it");

static int orders, signature;

static void give(struct order order) {
    if (!node_memory_has_rank(node_memory, (int)order.rank))
        EXPECT(write(orders, &order, sizeof order) == sizeof order);
}

static bool is_new(struct envelope envelope) {
    static struct envelope ordered[10000];
    static size_t count;
    for (size_t i = 0; i < count; i++)
        if (!memcmp(&ordered[i], &envelope, sizeof envelope)) return false;
    EXPECT(count < ARRAY_LENGTH(ordered));
    ordered[count++] = envelope;
    return true;
}

static void order_awaited_messages(void) {
    LIST_FOR_EACH (link, &lanes->posted.order) {
        const struct request *receive = CONTAINER_OF(link, struct request, queued.order);
        struct envelope envelope = receive->queued.envelope;
        envelope.tag = envelope.context % CHANNEL_COUNT == CHANNEL_COLLECTIVE ? signature : 0;
        if (is_new(envelope))
            give((struct order){receive->peer, buffer_bytes(&receive->data), envelope});
    }
}

static void on_test(int64_t process __attribute__((unused))) { order_awaited_messages(); }

static void on_wait(const struct waiter *waiter __attribute__((unused)), int64_t process) {
    on_test(process);
}

static void on_collective(const struct coll_call *call, const struct comm *comm) {
    signature = signature_of(call, comm).name;
}

static void on_algorithm(const struct coll_call *call __attribute__((unused)),
                         const struct comm *comm __attribute__((unused)),
                         const struct choice *choice __attribute__((unused))) {}

static void on_send(int64_t process, int64_t bytes __attribute__((unused))) {
    give((struct order){.rank = process});
}

void stand_ins_summon(const char *orders_path) {
    static const struct observer hooks = {.on_wait_begun = order_awaited_messages,
                                          .on_waited = on_wait,
                                          .on_failed_test = on_test,
                                          .on_collective = on_collective,
                                          .on_algorithm = on_algorithm,
                                          .on_collective_send = on_send};
    orders = open(orders_path, O_WRONLY | O_CLOEXEC);
    EXPECT(orders >= 0);
    observer = &hooks;
}

static void transfer(typeof(p2p_post_send) *post, int64_t bytes, struct envelope envelope) {
    struct buffer data = buffer_of_bytes(allocate((size_t)bytes, 1), bytes);
    struct request *request;
    EXPECT(!post(&data, 0, envelope, &comm_world, &request));
    EXPECT(!request_finish(request, MPI_STATUS_IGNORE));
    free(data.base);
}

void stand_in_serve(void) {
    for (;;) {
        while (progress_thoroughly()) continue;
        while (!list_is_empty(&lanes->unexpected.order)) {
            struct message *message =
                CONTAINER_OF(lanes->unexpected.order.next, struct message, queued.order);
            transfer(p2p_post_receive, message->size, message->queued.envelope);
        }
        struct order order;
        if (poll(&(struct pollfd){STDIN_FILENO, .events = POLLIN}, 1, 10) <= 0) continue;
        if (read(STDIN_FILENO, &order, sizeof order) != sizeof order) return;
        if (order.bytes) transfer(p2p_post_send, order.bytes, order.envelope);
    }
}
