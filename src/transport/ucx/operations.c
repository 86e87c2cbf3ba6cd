#include "transport/ucx/ucx.h"

#ifdef HAS_UCX
#include <errno.h>
#include <string.h>

#define TAGGED ((ucp_tag_t)1 << 63) /* packets have the tag 0 */

/* An operation's scratch. */
struct state {
    struct list link;
    struct ucx_worker *owner;
    void *request; /* of a receive */
    ucp_rkey_h key;
    int64_t result;
};

_Static_assert(sizeof(struct state) <= sizeof(struct netmod_operation){0}.scratch, "it fits");

static struct ucx_worker *worker_of(struct netmod *netmod) { return (struct ucx_worker *)netmod; }

/* UCX's statuses are small negative numbers, like -EAGAIN. */
enum { STATUS_OFFSET = 1000 };

static int result_of(ucs_status_t status) { return status == UCS_OK ? 0 : status - STATUS_OFFSET; }

static const char *explain(int result) {
    return ucx.ucs_status_string((ucs_status_t)(result + STATUS_OFFSET));
}

static void end(struct state *state, int64_t result) {
    if (state->key) ucx.ucp_rkey_destroy(state->key);
    state->result = result;
    list_remove(&state->link);
    list_append(&state->owner->ended, &state->link);
}

static void on_sent(void *request, ucs_status_t status, void *state) {
    ucx.ucp_request_free(request);
    end(state, result_of(status));
}

static void on_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                        void *state) {
    end(state, status == UCS_OK ? (int64_t)info->length : result_of(status));
    ucx.ucp_request_free(request);
}

/* A peer may have ended in good order. If not, the operations to it fail. */
static void on_peer_lost(void *unused, ucp_ep_h peer, ucs_status_t status) {
    (void)unused, (void)peer, (void)status;
}

static int add_address(struct netmod *netmod, const char *name,
                       size_t length __attribute__((unused)), uint64_t *destination) {
    ucp_ep_params_t wanted = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLER,
                              .address = (const ucp_address_t *)name,
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler.cb = on_peer_lost};
    ucp_ep_h peer = NULL;
    ucs_status_t status = ucx.ucp_ep_create(worker_of(netmod)->worker, &wanted, &peer);
    *destination = (uintptr_t)peer;
    return result_of(status);
}

static void remove_address(struct netmod *netmod __attribute__((unused)), uint64_t destination) {
    ucp_request_param_t how = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                               .flags = UCP_EP_CLOSE_FLAG_FORCE};
    void *request = ucx.ucp_ep_close_nbx((ucp_ep_h)destination, &how);
    if (UCS_PTR_IS_PTR(request)) ucx.ucp_request_free(request);
}

/* After a failure the caller sends the usual way, which tells of any lasting one. */
static int inject(struct netmod *netmod __attribute__((unused)), uint64_t destination,
                  const void *start, int64_t bytes) {
    ucp_request_param_t how = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    return ucx.ucp_tag_send_nbx((ucp_ep_h)destination, start, (size_t)bytes, 0, &how) ? -EAGAIN : 0;
}

/* A put's own completion says only that its buffer is free, and a flush's that it has arrived. */
static void *access_memory(const struct netmod_operation *op, struct state *state,
                           const ucp_request_param_t *how) {
    ucp_ep_h peer = (ucp_ep_h)op->destination;
    ucs_status_t status = ucx.ucp_ep_rkey_unpack(peer, op->key->bytes, &state->key);
    if (status) return state->key = NULL, UCS_STATUS_PTR(status);
    if (op->verb == NETMOD_GET)
        return ucx.ucp_get_nbx(peer, op->start, (size_t)op->bytes, op->remote_address, state->key,
                               how);
    void *put = ucx.ucp_put_nbx(peer, op->start, (size_t)op->bytes, op->remote_address, state->key,
                                &(ucp_request_param_t){0});
    if (UCS_PTR_IS_ERR(put)) return put;
    if (put) ucx.ucp_request_free(put);
    return ucx.ucp_ep_flush_nbx(peer, how);
}

static int post(struct netmod *netmod, struct netmod_operation *op) {
    struct ucx_worker *self = worker_of(netmod);
    struct state *state = (struct state *)op->scratch;
    ucp_tag_t tag = op->verb >= NETMOD_SEND_TAGGED ? op->tag | TAGGED : 0;
    ucp_request_param_t how = {.op_attr_mask =
                                   UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
                               .cb.send = on_sent,
                               .user_data = state};

    *state = (struct state){.owner = self};
    list_append(&self->posted, &state->link);
    void *request;
    if (op->verb >= NETMOD_GET) {
        request = access_memory(op, state, &how);
    } else if (op->verb == NETMOD_SEND || op->verb == NETMOD_SEND_TAGGED) {
        request = ucx.ucp_tag_send_nbx((ucp_ep_h)op->destination, op->start, (size_t)op->bytes, tag,
                                       &how);
    } else {
        how.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL; /* only the callback is told the length */
        how.cb.recv = on_received;
        request = state->request = ucx.ucp_tag_recv_nbx(self->worker, op->start, (size_t)op->bytes,
                                                        tag, ~(ucp_tag_t)0, &how);
    }
    if (!UCS_PTR_IS_PTR(request)) end(state, result_of(UCS_PTR_STATUS(request)));
    return 0;
}

static int poll_worker(struct netmod *netmod, struct netmod_completion *completions, int capacity) {
    struct ucx_worker *self = worker_of(netmod);
    int count = 0;
    ucx.ucp_worker_progress(self->worker);
    for (; count < capacity && !list_is_empty(&self->ended); count++) {
        struct state *state = (struct state *)self->ended.next;
        list_remove(&state->link);
        completions[count] =
            (struct netmod_completion){(struct netmod_operation *)state, state->result};
    }
    return count;
}

static int prepare_to_sleep(struct netmod *netmod) {
    struct ucx_worker *self = worker_of(netmod);
    ucs_status_t status =
        list_is_empty(&self->ended) ? ucx.ucp_worker_arm(self->worker) : UCS_ERR_BUSY;
    return status == UCS_ERR_BUSY ? -EAGAIN : result_of(status);
}

/* Destroying the worker closes its endpoints. */
static void stop(struct netmod *netmod) {
    struct ucx_worker *self = worker_of(netmod);
    LIST_FOR_EACH (link, &self->posted)
        if (((struct state *)link)->request)
            ucx.ucp_request_cancel(self->worker, ((struct state *)link)->request);
    ucx.ucp_worker_destroy(self->worker);
    self->worker = NULL;
}

static void remove_region(struct netmod *netmod, void *region) {
    ucx.ucp_mem_unmap(worker_of(netmod)->context, region);
}

static ucs_status_t pack_key(const struct ucx_worker *self, ucp_mem_h region,
                             struct remote_key *key) {
    void *packed;
    size_t length;
    ucs_status_t status = ucx.ucp_rkey_pack(self->context, region, &packed, &length);
    if (status) return status;
    if ((key->is_valid = length <= sizeof key->bytes)) memcpy(key->bytes, packed, length);
    ucx.ucp_rkey_buffer_release(packed);
    return key->is_valid ? UCS_OK : UCS_ERR_EXCEEDS_LIMIT;
}

static int add_region(struct netmod *netmod, struct netmod_memory memory, unsigned uses,
                      void **region, struct remote_key *key) {
    unsigned to_read = UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_REMOTE_READ,
             to_write = UCP_MEM_MAP_PROT_LOCAL_WRITE | UCP_MEM_MAP_PROT_REMOTE_WRITE;
    ucp_mem_map_params_t wanted = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                      UCP_MEM_MAP_PARAM_FIELD_PROT | UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
        .address = memory.start,
        .length = (size_t)memory.bytes,
        .prot = uses == NETMOD_FOR_GETS ? to_read : to_read | to_write,
        .memory_type = memory.gpu ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST};
    ucs_status_t status = ucx.ucp_mem_map(worker_of(netmod)->context, &wanted, (ucp_mem_h *)region);
    *key = (struct remote_key){.first_address = (uintptr_t)memory.start};
    if (status || !(uses & NETMOD_FOR_GETS)) return result_of(status);
    if ((status = pack_key(worker_of(netmod), *region, key))) remove_region(netmod, *region);
    return result_of(status);
}

const struct netmod_ops ucx_ops = {
    stop, ucx_close,   explain,          add_address, remove_address, inject,
    post, poll_worker, prepare_to_sleep, add_region,  remove_region};
#endif
