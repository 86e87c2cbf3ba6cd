#include "transport/fabric/fabric.h"

#include <poll.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <string.h>
#include <sys/random.h>

_Static_assert(sizeof(struct fi_context2) == sizeof(struct netmod_operation){0}.scratch,
               "an operation begins with the provider's context");

static struct fabric *fabric_of(struct netmod *netmod) { return (struct fabric *)netmod; }

static void stop(struct netmod *netmod) {
    fi_close(&fabric_of(netmod)->ep->fid);
    fabric_of(netmod)->ep = NULL;
}

static const char *explain(int result) { return libfabric.strerror(-result); }

static int add_address(struct netmod *netmod, const char *name, size_t length,
                       uint64_t *destination) {
    bool fits = length == netmod->address->length &&
                fi_av_insert(fabric_of(netmod)->addresses, name, 1, destination, 0, NULL) == 1;
    return fits ? 0 : -FI_EINVAL;
}

static void remove_address(struct netmod *netmod, uint64_t destination) {
    fi_av_remove(fabric_of(netmod)->addresses, &destination, 1, 0);
}

static int inject(struct netmod *netmod, uint64_t destination, const void *start, int64_t bytes) {
    return (int)fi_inject(fabric_of(netmod)->ep, start, (size_t)bytes, destination);
}

/* Leading zeros in the format are bits that the provider keeps for itself. */
static uint64_t usable_tag(const struct fabric *self, uint64_t tag) {
    uint64_t format = self->info->ep_attr->mem_tag_format;
    return format ? tag & UINT64_MAX >> __builtin_clzll(format) : tag;
}

static int post(struct netmod *netmod, struct netmod_operation *op) {
    struct fabric *self = fabric_of(netmod);
    size_t bytes = (size_t)op->bytes;
    void *descriptor = op->region ? fi_mr_desc(op->region) : NULL;
    switch (op->verb) {
    case NETMOD_SEND:
        return (int)fi_send(self->ep, op->start, bytes, descriptor, op->destination, op);
    case NETMOD_RECEIVE:
        return (int)fi_recv(self->ep, op->start, bytes, descriptor, FI_ADDR_UNSPEC, op);
    case NETMOD_SEND_TAGGED:
        return (int)fi_tsend(self->ep, op->start, bytes, descriptor, op->destination,
                             usable_tag(self, op->tag), op);
    case NETMOD_RECEIVE_TAGGED:
        return (int)fi_trecv(self->ep, op->start, bytes, descriptor, FI_ADDR_UNSPEC,
                             usable_tag(self, op->tag), 0, op);
    default: break;
    }
    struct iovec local = {op->start, bytes};
    struct fi_rma_iov remote = {op->remote_address, bytes, 0};
    memcpy(&remote.key, op->key->bytes, sizeof remote.key);
    struct fi_msg_rma access = {&local, &descriptor, 1, op->destination, &remote, 1, op, 0};
    return (int)(op->verb == NETMOD_GET
                     ? fi_readmsg(self->ep, &access, FI_COMPLETION)
                     : fi_writemsg(self->ep, &access, FI_COMPLETION | FI_DELIVERY_COMPLETE));
}

static int poll_queue(struct netmod *netmod, struct netmod_completion *completions, int capacity) {
    struct fabric *self = fabric_of(netmod);
    struct fi_cq_msg_entry entries[capacity];
    ssize_t count = fi_cq_read(self->completions, entries, (size_t)capacity);
    if (count == -FI_EAGAIN || count == -FI_EINTR || !count) return 0;
    self->alarms_without_news = 0;
    for (ssize_t i = 0; i < count; i++)
        completions[i] = (struct netmod_completion){entries[i].op_context, (int64_t)entries[i].len};
    if (count > 0) return (int)count;
    struct fi_cq_err_entry failure = {.err = (int)-count};
    if (count == -FI_EAVAIL && fi_cq_readerr(self->completions, &failure, 0) <= 0) return 0;
    *completions = (struct netmod_completion){failure.op_context, -max64(failure.err, 1)};
    return 1;
}

/* Some providers leave their descriptor readable until they have waited on it themselves. Asking
 * for no entries leaves any completion for the next poll. */
static int prepare_to_sleep(struct netmod *netmod) {
    struct fabric *self = fabric_of(netmod);
    int result = fi_trywait(self->fabric, &(struct fid *){&self->completions->fid}, 1);
    if (result || poll(&(struct pollfd){netmod->wait_descriptor, POLLIN, 0}, 1, 0) <= 0)
        return result;
    if (self->alarms_without_news++) fi_cq_sread(self->completions, NULL, 0, NULL, 1);
    return -FI_EAGAIN;
}

static void remove_region(struct netmod *netmod __attribute__((unused)), void *region) {
    fi_close(region);
}

/* Where we pick the keys, they count on from a start that no other process can guess. */
static uint64_t draw_key(struct fabric *self) {
    size_t bytes = self->info->domain_attr->mr_key_size;
    if (!self->last_key && getrandom(&self->last_key, sizeof self->last_key, 0) < 0)
        self->last_key = (uintptr_t)self;
    self->last_key++;
    return bytes && bytes < sizeof self->last_key ? self->last_key % ((uint64_t)1 << 8 * bytes)
                                                  : self->last_key;
}

static int add_region(struct netmod *netmod, struct netmod_memory memory, unsigned uses,
                      void **region, struct remote_key *key) {
    static const uint64_t rights[] = {FI_SEND, FI_RECV,  FI_SEND,        FI_RECV,
                                      FI_READ, FI_WRITE, FI_REMOTE_READ, FI_REMOTE_WRITE};
    struct fabric *self = fabric_of(netmod);
    struct fi_mr_attr wanted = {.mr_iov = &(struct iovec){memory.start, (size_t)memory.bytes},
                                .iov_count = 1,
                                .requested_key = draw_key(self),
                                .iface = memory.gpu ? FI_HMEM_CUDA : FI_HMEM_SYSTEM,
                                .device.cuda = memory.gpu ? memory.gpu - 1 : 0};
    for (; uses; uses &= uses - 1) wanted.access |= rights[__builtin_ctz(uses)];
    struct fid_mr *made;
    int mode = self->info->domain_attr->mr_mode;
    int result = fi_mr_regattr(self->domain, &wanted, 0, &made);
    if (result) return result;
    if (mode & FI_MR_ENDPOINT &&
        (result = fi_mr_bind(made, &self->ep->fid, 0) ?: fi_mr_enable(made))) {
        fi_close(&made->fid);
        return result;
    }
    *region = made;
    *key =
        (struct remote_key){mode & FI_MR_VIRT_ADDR ? (uintptr_t)memory.start : 0, .is_valid = true};
    memcpy(key->bytes, &(uint64_t){fi_mr_key(made)}, sizeof(uint64_t));
    return 0;
}

const struct netmod_ops fabric_ops = {
    stop, fabric_close, explain,          add_address, remove_address, inject,
    post, poll_queue,   prepare_to_sleep, add_region,  remove_region};
