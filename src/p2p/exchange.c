#include "p2p/exchange.h"

#include "base/error.h"
#include "core/wait_description.h"
#include "p2p/protocol.h"

#include <stdlib.h>

struct exchange {
    struct request *whole, *send, *receive; /* a half is NULL once it has finished */
    char outgoing[];                        /* a replace call's copy of what it sends */
};

static void finish_half(struct request *half) {
    struct exchange *exchange = half->owner;
    struct request *whole = exchange->whole;
    if (!whole->error) whole->error = half->error;
    whole->cancelled |= half->cancelled;
    if (half == exchange->receive) {
        whole->source = half->source;
        whole->tag = half->tag;
        whole->bytes = half->bytes;
        exchange->receive = NULL;
    } else {
        exchange->send = NULL;
    }
    request_free(half);
    struct request *other = exchange->send ? exchange->send : exchange->receive;
    if (other)
        whole->peer = other->peer;
    else
        request_complete(whole);
}

static int destroy_exchange(struct request *whole) {
    free(whole->owner);
    return MPI_SUCCESS;
}

static void describe_exchange(const struct request *whole, struct wait_description *description) {
    const struct exchange *exchange = whole->owner;
    describe_request(exchange->receive ?: exchange->send, description);
}

static int stall_exchange(struct request *whole) {
    const struct exchange *exchange = whole->owner;
    return exchange->receive ? interrupt_wildcard(exchange->receive) : MPI_SUCCESS;
}

static const struct request_type exchange_type = {.stall = stall_exchange,
                                                  .destroy = destroy_exchange,
                                                  .describe = describe_exchange,
                                                  .may_abandon = true};

int p2p_iexchange(const struct buffer *out, int dest, int send_tag, const struct buffer *in,
                  int source, int receive_tag, struct comm *comm, struct request **request) {
    int64_t copied = out == in && dest != MPI_PROC_NULL ? buffer_bytes(out) : 0;
    struct exchange *exchange = calloc(1, sizeof *exchange + (size_t)copied);
    if (!exchange) return error_no_memory("a send-receive");
    struct buffer copy = buffer_of_bytes(exchange->outgoing, copied);
    if (copied) buffer_pack(out, 0, exchange->outgoing, copied);
    lane_lock(comm->lane);
    int error = request_reserve(comm->lane, 3);
    if (error) {
        lane_unlock(comm->lane);
        free(exchange);
        return error;
    }
    exchange->whole = request_take(&exchange_type, comm);
    /* With their requests reserved, neither half can fail to start. */
    p2p_ireceive(in, source, receive_tag, comm, &exchange->receive);
    p2p_isend(copied ? &copy : out, dest, send_tag, comm, SEND_STANDARD, &exchange->send);
    *request = exchange->whole;
    exchange->whole->owner = exchange;
    exchange->whole->peer = exchange->receive->peer;
    request_watch(exchange->receive, finish_half, exchange);
    request_watch(exchange->send, finish_half, exchange);
    lane_unlock(comm->lane);
    return MPI_SUCCESS;
}

int p2p_exchange(const struct buffer *out, int dest, int send_tag, const struct buffer *in,
                 int source, int receive_tag, struct comm *comm, MPI_Status *status) {
    struct request *request;
    if (out == in) {
        int error = p2p_iexchange(out, dest, send_tag, in, source, receive_tag, comm, &request);
        return error ? error : request_finish(request, status);
    }
    /* Starting the send takes in no packets, so the receive is still posted in time. */
    int error = p2p_isend(out, dest, send_tag, comm, SEND_STANDARD, &request);
    if (error) return error;
    error = p2p_receive(in, source, receive_tag, comm, status);
    int send_error = request_finish(request, MPI_STATUS_IGNORE);
    return error ? error : send_error;
}
