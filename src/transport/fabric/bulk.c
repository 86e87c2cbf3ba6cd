/* Transfers that the provider makes straight between the program's buffers: tagged messages, reads
 * and writes. One that is longer than the provider allows goes a piece at a time. */
#include "base/error.h"
#include "transport/fabric/packet.h"

#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>

struct transfer {
    struct operation operation;
    struct bulk rest;
    uint64_t direction; /* FI_SEND, FI_RECV, FI_READ or FI_WRITE */
    struct harbor *harbor;
    struct wire *wire;
    struct fid_mr *region;
    fi_addr_t peer;
    uint64_t tag;             /* of the next piece */
    struct fi_rma_iov remote; /* the same */
};

int bulks_in_flight;

static int64_t piece_limit(void) {
    size_t limit = endpoint.info->ep_attr->max_msg_size;
    return limit < 1024 * MIB ? (int64_t)limit : 1024 * MIB;
}

static size_t piece_of(const struct transfer *transfer) {
    return (size_t)min64(transfer->rest.bytes, piece_limit());
}

/* Leading zeros in the format are bits that the provider keeps for itself. */
static uint64_t usable_tag(uint64_t tag) {
    uint64_t format = endpoint.info->ep_attr->mem_tag_format;
    return format ? tag & UINT64_MAX >> __builtin_clzll(format) : tag;
}

static ssize_t post_piece(struct operation *operation) {
    struct transfer *transfer = CONTAINER_OF(operation, struct transfer, operation);
    struct iovec local = {transfer->rest.start, piece_of(transfer)};
    void *descriptor = descriptor_of(transfer->region);
    uint64_t tag = usable_tag(transfer->tag);
    transfer->remote.len = local.iov_len;
    struct fi_msg_rma access = {&local, &descriptor, 1, transfer->peer, &transfer->remote,
                                1,      operation,   0};
    switch (transfer->direction) {
    case FI_SEND:
        return fi_tsend(endpoint.ep, local.iov_base, local.iov_len, descriptor, transfer->peer, tag,
                        operation);
    case FI_RECV:
        return fi_trecv(endpoint.ep, local.iov_base, local.iov_len, descriptor, FI_ADDR_UNSPEC, tag,
                        0, operation);
    case FI_READ: return fi_readmsg(endpoint.ep, &access, FI_COMPLETION);
    default: return fi_writemsg(endpoint.ep, &access, FI_COMPLETION | FI_DELIVERY_COMPLETE);
    }
}

static void complete_piece(struct operation *operation, int64_t bytes_received) {
    struct transfer *transfer = CONTAINER_OF(operation, struct transfer, operation);
    size_t piece = piece_of(transfer);
    if (transfer->direction == FI_RECV && (size_t)bytes_received != piece)
        return queue_fail(operation->rank, "a message had the wrong length");
    transfer->rest.start = (char *)transfer->rest.start + piece;
    transfer->rest.bytes -= (int64_t)piece;
    transfer->remote.addr += piece;
    transfer->tag++;
    if (transfer->rest.bytes) {
        queue_post(operation);
        return;
    }
    bulks_in_flight--;
    if (transfer->region) fi_close(&transfer->region->fid);
    harbor_add(transfer->harbor, &transfer->harbor->finished_bulks, operation);
}

void bulk_finish(struct operation *operation) {
    struct transfer *transfer = CONTAINER_OF(operation, struct transfer, operation);
    transfer->wire->bulks_received += transfer->direction == FI_RECV;
    transfer->rest.on_done(transfer->rest.owner);
    free(transfer);
}

/* Returns 0 or a libfabric error. */
static int start(struct link *link, struct transfer plan) {
    struct transfer *transfer = malloc(sizeof *transfer);
    if (!transfer) return -FI_ENOMEM;
    *transfer = plan;
    transfer->operation = (struct operation){.rank = link->rank, post_piece, complete_piece};
    transfer->harbor = link->port->harbor;
    transfer->wire = link->wire;
    transfer->peer = link->wire->address;
    endpoint_lock();
    int result =
        endpoint_register(plan.rest.start, plan.rest.bytes, plan.direction, &transfer->region);
    bulks_in_flight += !result;
    if (result)
        free(transfer);
    else
        queue_post(&transfer->operation);
    harbor_expect_traffic();
    endpoint_unlock();
    if (result) return result;
    link->wire->bulks_sent += plan.direction == FI_SEND;
    if (plan.direction == FI_READ) link->traffic->fetched += (uint64_t)plan.rest.bytes;
    if (plan.direction & (FI_SEND | FI_WRITE)) link->traffic->sent += (uint64_t)plan.rest.bytes;
    return 0;
}

/* No provider promises to let go of a buffer when the process at the other end dies. */
static bool may_lend_buffers(void) { return !node_memory->survives_deaths; }

bool bulk_could_send(void *start, int64_t bytes) {
    if (!may_lend_buffers()) return false;
    struct fid_mr *region;
    endpoint_lock();
    bool is_possible = !endpoint_register(start, bytes, FI_SEND, &region);
    if (region) fi_close(&region->fid);
    endpoint_unlock();
    return is_possible;
}

/* These receives may share a queue with those for packets, which must always find room. */
bool bulk_receive(struct link *link, struct bulk bulk, uint64_t *tag) {
    endpoint_lock();
    *tag = endpoint_draw_numbers((uint64_t)divide_up(bulk.bytes, piece_limit()));
    bool has_room = (size_t)bulks_in_flight < endpoint.info->rx_attr->size / 4;
    endpoint_unlock();
    return has_room && may_lend_buffers() &&
           !start(link, (struct transfer){.rest = bulk, FI_RECV, .tag = *tag});
}

int bulk_send(struct link *link, struct bulk bulk, uint64_t tag) {
    int result = start(link, (struct transfer){.rest = bulk, FI_SEND, .tag = tag});
    return result ? fabric_error("cannot register a send buffer (see `ulimit -l`) for", link->rank,
                                 libfabric.strerror(-result))
                  : MPI_SUCCESS;
}

struct exposure bulk_expose(void *start, int64_t bytes) {
    struct exposure exposure = {0};
    if (!endpoint.ep || !(endpoint.info->caps & FI_RMA) || !bytes || !may_lend_buffers())
        return exposure;
    endpoint_lock();
    if (!endpoint_register(start, bytes, FI_REMOTE_READ | FI_REMOTE_WRITE, &exposure.region))
        exposure.key = (struct exposure_key){
            fi_mr_key(exposure.region), endpoint_has_mode(FI_MR_VIRT_ADDR) ? (uintptr_t)start : 0,
            .is_valid = true};
    endpoint_unlock();
    return exposure;
}

void bulk_conceal(const struct exposure *exposure) {
    if (!exposure->region || !endpoint.ep) return;
    endpoint_lock();
    fi_close(&exposure->region->fid);
    endpoint_unlock();
}

/* Registering a short buffer would take longer than copying it into a packet. */
bool bulk_access(struct link *link, struct bulk bulk, bool is_read, struct exposure_key key,
                 int64_t offset) {
    if (!link->wire || (endpoint_has_mode(FI_MR_LOCAL) && bulk.bytes < CHUNK_BYTES)) return false;
    if ((!is_read && !endpoint.confirms_delivery) || !wire_find_address(link->wire)) return false;
    struct fi_rma_iov remote = {.addr = key.first_address + (uint64_t)offset, .key = key.key};
    return !start(link,
                  (struct transfer){.rest = bulk, is_read ? FI_READ : FI_WRITE, .remote = remote});
}
