#include "network/shim/shim.h"

#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

enum { HELD_LIMIT = 8 };

struct fabric_counts test_fabric_counts;

static uint64_t chance;
static long receives_posted; /* tagged or not: they share one queue */

/* The real objects' operations, and our changed copies. */
static struct operations {
    struct fi_ops_fabric fabric;
    struct fi_ops_domain domain;
    struct fi_ops_av av;
    struct fi_ops_cq cq;
    struct fi_ops_msg msg;
    struct fi_ops_tagged tagged;
    struct fi_ops_rma rma;
} real, ours;

#define PATCH(pointer, table) (real.table = ours.table = *(pointer), (pointer) = &ours.table)

static bool is_busy(void) { return quirks.is_strict && random_between(&chance, 0, 7) == 0; }

/* Checks what every operation must satisfy, and returns whether to refuse it for now. */
static bool refuses(void **start, size_t bytes, void *descriptor, uint64_t access, void *context) {
    if (quirks.demands_regions) *start = strict_check_buffer(*start, bytes, descriptor, access);
    if (!quirks.is_strict) return false;
    EXPECT(bytes <= STRICT_MESSAGE_LIMIT);
    memset(context, 0xA5, sizeof(struct fi_context2));
    return is_busy() || (access == FI_RECV && receives_posted == STRICT_RECEIVE_LIMIT);
}

static ssize_t counted(ssize_t result, long *count) {
    *count += result == 0;
    return result;
}

static ssize_t msg_inject(struct fid_ep *ep, const void *start, size_t bytes, fi_addr_t peer) {
    if (is_busy()) return -FI_EAGAIN;
    return counted(real.msg.inject(ep, start, bytes, peer), &test_fabric_counts.injected);
}

static ssize_t msg_send(struct fid_ep *ep, const void *start, size_t bytes, void *descriptor,
                        fi_addr_t peer, void *context) {
    if (refuses((void **)&start, bytes, descriptor, FI_SEND, context)) return -FI_EAGAIN;
    return counted(real.msg.send(ep, start, bytes, NULL, peer, context), &test_fabric_counts.sent);
}

static ssize_t msg_receive(struct fid_ep *ep, void *start, size_t bytes, void *descriptor,
                           fi_addr_t peer, void *context) {
    if (refuses(&start, bytes, descriptor, FI_RECV, context)) return -FI_EAGAIN;
    return counted(real.msg.recv(ep, start, bytes, NULL, peer, context), &receives_posted);
}

static ssize_t tagged_send(struct fid_ep *ep, const void *start, size_t bytes, void *descriptor,
                           fi_addr_t peer, uint64_t tag, void *context) {
    if (refuses((void **)&start, bytes, descriptor, FI_SEND, context)) return -FI_EAGAIN;
    EXPECT(!quirks.is_strict || tag >> 32 == 0);
    ssize_t result = real.tagged.send(ep, start, bytes, NULL, peer, tag, context);
    if (!result) test_fabric_counts.tagged_bytes += (long)bytes;
    return counted(result, &test_fabric_counts.tagged);
}

static ssize_t tagged_receive(struct fid_ep *ep, void *start, size_t bytes, void *descriptor,
                              fi_addr_t peer, uint64_t tag, uint64_t ignored, void *context) {
    if (refuses(&start, bytes, descriptor, FI_RECV, context)) return -FI_EAGAIN;
    return counted(real.tagged.recv(ep, start, bytes, NULL, peer, tag, ignored, context),
                   &receives_posted);
}

/* A write that lags has completed, but goes only before the next read from its peer. */
struct lagging_write {
    struct lagging_write *next;
    fi_addr_t peer;
    struct fi_rma_iov remote;
    void *context; /* NULL once it has completed */
    bool has_gone;
    char data[];
};

static struct lagging_write *lagging;

static ssize_t hold_write(const struct fi_msg_rma *message) {
    struct lagging_write *write = allocate(1, sizeof *write + message->rma_iov->len);
    *write =
        (struct lagging_write){lagging, message->addr, *message->rma_iov, message->context, false};
    memcpy(write->data, message->msg_iov->iov_base, write->remote.len);
    lagging = write;
    return 0;
}

static bool send_held_writes(struct fid_ep *ep, fi_addr_t peer) {
    for (struct lagging_write *write = lagging; write; write = write->next) {
        if (write->peer != peer || write->has_gone) continue;
        if (real.rma.write(ep, write->data, write->remote.len, NULL, peer, write->remote.addr,
                           write->remote.key, write))
            return false;
        write->has_gone = true;
    }
    return true;
}

static bool complete_held_write(struct fi_cq_msg_entry *entry) {
    struct lagging_write *write = lagging;
    while (write && !write->context) write = write->next;
    if (!write) return false;
    *entry = (struct fi_cq_msg_entry){write->context, FI_WRITE, 0};
    write->context = NULL;
    return true;
}

static bool forget_held_write(const void *context) {
    struct lagging_write **place = &lagging, *write;
    while ((write = *place) && write != context) place = &write->next;
    if (write) *place = write->next;
    free(write);
    return write;
}

static ssize_t access_memory(struct fid_ep *ep, struct fi_msg_rma message, uint64_t flags,
                             uint64_t access) {
    struct iovec local = *message.msg_iov;
    if (refuses(&local.iov_base, local.iov_len, *message.desc, access, message.context))
        return -FI_EAGAIN;
    struct fi_rma_iov remote = *message.rma_iov;
    if (quirks.demands_regions) remote.addr = strict_offset_of(remote.addr, remote.key);
    message.msg_iov = &local;
    message.rma_iov = &remote;
    message.desc = &(void *){NULL};
    if (access == FI_WRITE)
        return counted(quirks.writes_lag ? hold_write(&message)
                                         : real.rma.writemsg(ep, &message, flags),
                       &test_fabric_counts.writes);
    ssize_t result =
        send_held_writes(ep, message.addr) ? real.rma.readmsg(ep, &message, flags) : -FI_EAGAIN;
    if (!result) test_fabric_counts.read_bytes += (long)local.iov_len;
    return counted(result, &test_fabric_counts.reads);
}

static ssize_t rma_read(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags) {
    return access_memory(ep, *message, flags, FI_READ);
}

static ssize_t rma_write(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags) {
    return access_memory(ep, *message, flags, FI_WRITE);
}

/* When strict, completions come out in any order. */
static ssize_t cq_read(struct fid_cq *cq, void *entries, size_t capacity) {
    static struct fi_cq_msg_entry held[HELD_LIMIT];
    static int count;
    ssize_t result = 0;
    if (!capacity) return real.cq.read(cq, entries, 0); /* the provider's own call */
    if (complete_held_write(entries)) return 1;
    while (count < (quirks.is_strict ? HELD_LIMIT : 1) &&
           (result = real.cq.read(cq, held + count, 1)) > 0)
        count += !forget_held_write(held[count].op_context);
    if (!count) return result;
    int chosen = random_between(&chance, 0, count - 1);
    *(struct fi_cq_msg_entry *)entries = held[chosen];
    receives_posted -= !!(held[chosen].flags & FI_RECV);
    held[chosen] = held[--count];
    return 1;
}

static int av_insert(struct fid_av *av, const void *name, size_t count, fi_addr_t *addresses,
                     uint64_t flags, void *context) {
    test_fabric_counts.peers += (long)count;
    return real.av.insert(av, name, count, addresses, flags, context);
}

static int open_av(struct fid_domain *domain, struct fi_av_attr *wanted, struct fid_av **av,
                   void *context) {
    EXPECT_EQUAL(real.domain.av_open(domain, wanted, av, context), 0);
    PATCH((*av)->ops, av)->insert = av_insert;
    return 0;
}

static int open_cq(struct fid_domain *domain, struct fi_cq_attr *wanted, struct fid_cq **cq,
                   void *context) {
    if (quirks.has_no_descriptor && wanted->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
    if (quirks.is_deaf && wanted->wait_obj != FI_WAIT_NONE)
        FAIL("this descriptor would never fire");
    EXPECT_EQUAL(real.domain.cq_open(domain, wanted, cq, context), 0);
    PATCH((*cq)->ops, cq)->read = cq_read;
    return 0;
}

static int open_ep(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
                   void *context) {
    if (info->ep_attr->type != FI_EP_RDM) /* the provider's own */
        return real.domain.endpoint(domain, info, ep, context);
    EXPECT_EQUAL(real.domain.endpoint(domain, real_offer_for(info), ep, context), 0);
    test_fabric_counts.endpoints++;
    PATCH((*ep)->msg, msg)->inject = msg_inject;
    ours.msg.send = msg_send;
    ours.msg.recv = msg_receive;
    PATCH((*ep)->tagged, tagged)->send = tagged_send;
    ours.tagged.recv = tagged_receive;
    PATCH((*ep)->rma, rma)->readmsg = rma_read;
    ours.rma.writemsg = rma_write;
    return 0;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
                       void *context) {
    EXPECT_EQUAL(real.fabric.domain(fabric, real_offer_for(info), domain, context), 0);
    PATCH((*domain)->ops, domain)->av_open = open_av;
    ours.domain.cq_open = open_cq;
    ours.domain.endpoint = open_ep;
    if (quirks.demands_regions) strict_patch_domain(*domain);
    return 0;
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context) {
    chance = random_seed();
    EXPECT_EQUAL(REAL(fi_fabric)(quirks.name ? real_offer->fabric_attr : attr, fabric, context), 0);
    PATCH((*fabric)->ops, fabric)->domain = open_domain;
    return 0;
}
