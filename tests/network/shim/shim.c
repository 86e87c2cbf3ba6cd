#include "network/shim/shim.h"

#include <dlfcn.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

enum {
    STRICT_MODES = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT
};
enum { HELD_LIMIT = 8 };

struct fabric_counts test_fabric_counts;

static void *real_library;
static bool is_strict;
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
#define REAL(name) ((typeof(name) *)dlsym(real_library, #name))

/* As early as the real one would be, since it installs signal handlers. */
__attribute__((constructor)) static void load(void) {
    real_library = dlopen(REAL_LIBFABRIC, RTLD_LAZY);
}

static bool is_busy(void) { return is_strict && random_between(&chance, 0, 7) == 0; }

/* Checks what every operation must satisfy, and returns whether to refuse it for now. */
static bool refuses(const void *start, size_t bytes, void *descriptor, uint64_t access,
                    void *context) {
    if (!is_strict) return false;
    EXPECT(bytes <= STRICT_MESSAGE_LIMIT);
    strict_check_buffer(start, bytes, descriptor, access);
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
    if (refuses(start, bytes, descriptor, FI_SEND, context)) return -FI_EAGAIN;

    return counted(real.msg.send(ep, start, bytes, NULL, peer, context), &test_fabric_counts.sent);
}

static ssize_t msg_receive(struct fid_ep *ep, void *start, size_t bytes, void *descriptor,
                           fi_addr_t peer, void *context) {
    if (refuses(start, bytes, descriptor, FI_RECV, context)) return -FI_EAGAIN;
    return counted(real.msg.recv(ep, start, bytes, NULL, peer, context), &receives_posted);
}

static ssize_t tagged_send(struct fid_ep *ep, const void *start, size_t bytes, void *descriptor,
                           fi_addr_t peer, uint64_t tag, void *context) {
    if (refuses(start, bytes, descriptor, FI_SEND, context)) return -FI_EAGAIN;
    EXPECT(!is_strict || tag >> 32 == 0);
    ssize_t result = real.tagged.send(ep, start, bytes, NULL, peer, tag, context);
    if (!result) test_fabric_counts.tagged_bytes += (long)bytes;
    return counted(result, &test_fabric_counts.tagged);
}

static ssize_t tagged_receive(struct fid_ep *ep, void *start, size_t bytes, void *descriptor,
                              fi_addr_t peer, uint64_t tag, uint64_t ignored, void *context) {
    if (refuses(start, bytes, descriptor, FI_RECV, context)) return -FI_EAGAIN;
    return counted(real.tagged.recv(ep, start, bytes, NULL, peer, tag, ignored, context),
                   &receives_posted);
}

static ssize_t access_memory(struct fid_ep *ep, struct fi_msg_rma message, uint64_t flags,
                             uint64_t access) {
    const struct iovec *local = message.msg_iov;
    if (refuses(local->iov_base, local->iov_len, *message.desc, access, message.context))
        return -FI_EAGAIN;
    struct fi_rma_iov remote = *message.rma_iov;
    if (is_strict) remote.addr = strict_offset_of(remote.addr, remote.key);
    message.rma_iov = &remote;
    message.desc = &(void *){NULL};
    if (access == FI_READ)
        return counted(real.rma.readmsg(ep, &message, flags), &test_fabric_counts.reads);
    return counted(real.rma.writemsg(ep, &message, flags), &test_fabric_counts.writes);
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
    while (count < (is_strict ? HELD_LIMIT : 1) && (result = real.cq.read(cq, held + count, 1)) > 0)
        count++;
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
    if (is_strict && wanted->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
    EXPECT_EQUAL(real.domain.cq_open(domain, wanted, cq, context), 0);
    PATCH((*cq)->ops, cq)->read = cq_read;
    return 0;
}

/* The real provider must not see the demands that fi_getinfo added. */
static struct fi_info *as_offered(const struct fi_info *info) {
    static struct fi_info copy;
    static struct fi_domain_attr domain;
    static struct fi_ep_attr ep;
    copy = *info, domain = *info->domain_attr, ep = *info->ep_attr;
    copy.domain_attr = &domain, copy.ep_attr = &ep;
    if (is_strict) domain.mr_mode = 0, ep.mem_tag_format = 0;
    return &copy;
}

static int open_ep(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
                   void *context) {
    if (info->ep_attr->type != FI_EP_RDM) /* the provider's own */
        return real.domain.endpoint(domain, info, ep, context);
    EXPECT_EQUAL(real.domain.endpoint(domain, as_offered(info), ep, context), 0);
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
    EXPECT_EQUAL(real.fabric.domain(fabric, as_offered(info), domain, context), 0);
    PATCH((*domain)->ops, domain)->av_open = open_av;
    ours.domain.cq_open = open_cq;
    ours.domain.endpoint = open_ep;
    if (is_strict) strict_patch_domain(*domain);
    return 0;
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context) {
    EXPECT_EQUAL(REAL(fi_fabric)(attr, fabric, context), 0);
    PATCH((*fabric)->ops, fabric)->domain = open_domain;
    return 0;
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **info) {
    is_strict = !strcmp(getenv("TEST_FABRIC") ?: "", "strict");
    chance = random_seed();
    int result = REAL(fi_getinfo)(version, node, service, flags,
                                  hints->src_addr ? as_offered(hints) : hints, info);
    if (result || !is_strict || hints->src_addr) return result;
    EXPECT_EQUAL(hints->domain_attr->mr_mode & STRICT_MODES, STRICT_MODES);
    EXPECT(hints->mode & FI_CONTEXT2);
    for (struct fi_info *offer = *info; offer; offer = offer->next) {
        offer->domain_attr->mr_mode = STRICT_MODES;
        offer->rx_attr->size = STRICT_RECEIVE_LIMIT;
        offer->ep_attr->max_msg_size = STRICT_MESSAGE_LIMIT;
        offer->ep_attr->mem_tag_format = UINT32_MAX;
    }
    return 0;
}

struct fi_info *fi_dupinfo(const struct fi_info *info) {
    return REAL(fi_dupinfo)(info);
}
void fi_freeinfo(struct fi_info *info) { REAL(fi_freeinfo)(info); }
const char *fi_strerror(int errnum) { return REAL(fi_strerror)(errnum); }
uint32_t fi_version(void) { return REAL(fi_version)(); }
