/* A description and its message are posted under one hold of the lane's lock, so that threads keep
 * them in the same order. */
#include "check/messages.h"
#include "check/leaks.h"
#include "check/pairing.h"
#include "check/watch.h"
#include "data/gpu/device_type.h"

#include <stdlib.h>

/* One direction of a call. A call without it has MPI_PROC_NULL for its rank. */
struct half {
    struct buffer data;
    int rank, tag;
};

static const struct half no_half = {.rank = MPI_PROC_NULL};

struct message_watch {
    struct watch watch;
    struct half out, in;
    struct expectation *expectation;
    void *copy; /* of what is sent */
};

/* An empty message is a signal, which no larger input makes too long to buffer. */
static enum send_mode mode_for(enum send_mode mode, const struct buffer *data) {
    bool may_wait = mode == SEND_STANDARD && (buffer_bytes(data) || check_is_strict());
    return may_wait && check_wants(CHECK_BUFFERING) ? SEND_UNBUFFERED : mode;
}

static void claim(struct claims *claims, struct half half, enum use use) {
    if (half.rank != MPI_PROC_NULL) claims_add(claims, &half.data, use);
}

/* Returns with the lane locked. */
static struct expectation *begin_blocking(struct half out, struct half in, bool replaces,
                                          struct comm *comm) {
    struct claims claims = claims_here();
    if (!replaces || in.rank == MPI_PROC_NULL) claim(&claims, out, USE_READ);
    claim(&claims, in, USE_WRITE);
    lane_lock(comm->lane);
    if (out.rank != MPI_PROC_NULL)
        pairing_describe(&out.data, out.rank, out.tag, comm, claims.site);
    struct expectation *expectation = pairing_expect(&in.data, in.rank, in.tag, comm, claims.site);
    claims.delivery = pairing_delivery(expectation);
    claims_check_once(&claims);
    return expectation;
}

static void conclude(struct expectation *expectation, int error, const MPI_Status *status,
                     struct comm *comm) {
    if (!error || error_class_of(error) == MPI_ERR_TRUNCATE)
        pairing_match(expectation, comm, status->MPI_SOURCE, status->MPI_TAG);
    else
        pairing_withdraw(expectation);
}

static int end_blocking(struct expectation *expectation, int error, const MPI_Status *status,
                        struct comm *comm) {
    conclude(expectation, error, status, comm);
    pairing_release(expectation);
    lane_unlock(comm->lane);
    return error;
}

/* A buffered send that fails has been described all the same. */
static int note_send(int error, int dest, struct comm *comm) {
    if (error) pairing_warn_of_cancel(dest, comm);
    return error;
}

int checked_p2p_send(const struct buffer *data, int dest, int tag, struct comm *comm,
                     enum send_mode mode) {
    struct lane *lane = comm->lane;
    object_retain(comm);
    begin_blocking((struct half){*data, dest, tag}, no_half, false, comm);
    int error = note_send(p2p_send(data, dest, tag, comm, mode_for(mode, data)), dest, comm);
    lane_unlock(lane);
    object_release(comm);
    return error;
}

int checked_p2p_receive(const struct buffer *data, int source, int tag, struct comm *comm,
                        MPI_Status *status) {
    MPI_Status own = {0};
    if (status == MPI_STATUS_IGNORE) status = &own;
    object_retain(comm); /* another thread may free it meanwhile */
    struct expectation *expectation =
        begin_blocking(no_half, (struct half){*data, source, tag}, false, comm);
    int error =
        end_blocking(expectation, p2p_receive(data, source, tag, comm, status), status, comm);
    object_release(comm);
    return error;
}

static int exchange(struct half out, struct half in, struct comm *comm, MPI_Status *status) {
    struct request *send;
    int error =
        p2p_isend(&out.data, out.rank, out.tag, comm, mode_for(SEND_STANDARD, &out.data), &send);
    if (error) return error;
    error = p2p_receive(&in.data, in.rank, in.tag, comm, status);
    int send_error = request_finish(send, MPI_STATUS_IGNORE);
    return error ?: send_error;
}

int checked_p2p_exchange(const struct buffer *sent, int dest, int send_tag,
                         const struct buffer *received, int source, int receive_tag,
                         struct comm *comm, MPI_Status *status) {
    MPI_Status own = {0};
    if (status == MPI_STATUS_IGNORE) status = &own;
    struct half out = {*sent, dest, send_tag}, in = {*received, source, receive_tag};
    object_retain(comm);
    struct expectation *expectation = begin_blocking(out, in, sent == received, comm);
    int error = sent == received ? p2p_exchange(sent, dest, send_tag, received, source, receive_tag,
                                                comm, status)
                                 : exchange(out, in, comm, status);
    end_blocking(expectation, error, status, comm);
    object_release(comm);
    return error;
}

static void begin_nonblocking(struct message_watch *self, struct comm *comm) {
    const struct call_site *site = self->watch.claims.site;
    struct half out = self->out, in = self->in;
    if (out.rank != MPI_PROC_NULL) pairing_describe(&out.data, out.rank, out.tag, comm, site);
    pairing_release(self->expectation);
    self->expectation = pairing_expect(&in.data, in.rank, in.tag, comm, site);
    self->watch.claims.delivery = pairing_delivery(self->expectation);
}

static void notice(struct watch *watch, enum watch_event event, struct request *request,
                   const MPI_Status *status) {
    struct message_watch *self = (struct message_watch *)watch;
    switch (event) {
    case WATCH_STARTING:
        begin_nonblocking(self, request->comm);
        return pairing_follow(self->expectation, request);
    case WATCH_CANCELLING: return pairing_warn_of_cancel(self->out.rank, request->comm);
    case WATCH_CANCELLED: return pairing_withdraw(self->expectation);
    case WATCH_COMPLETED: return conclude(self->expectation, request->error, status, request->comm);
    case WATCH_ENDING:
        /* A request that the program has freed is not asked for its status. */
        conclude(self->expectation, request->error,
                 &(MPI_Status){.MPI_SOURCE = request->source, .MPI_TAG = request->tag},
                 request->comm);
        pairing_release(self->expectation);
        return free(self->copy);
    }
}

static struct message_watch *watch_for(struct half out, struct half in, bool replaces) {
    struct message_watch *self = watch_create(sizeof *self);
    self->watch.notice = notice;
    self->out = out;
    self->in = in;
    if (!replaces || in.rank == MPI_PROC_NULL) claim(&self->watch.claims, out, USE_READ);
    claim(&self->watch.claims, in, USE_WRITE);
    return self;
}

/* Unlocks the lane. */
static int attach(struct message_watch *self, int error, struct comm *comm,
                  struct request **request) {
    if (note_send(error, self->out.rank, comm)) {
        pairing_withdraw(self->expectation);
        pairing_release(self->expectation);
        free(self->copy);
    }
    lane_unlock(comm->lane);
    return watch_attach(&self->watch, error, request);
}

/* A message that would have been buffered still carries what the buffer held at the call. */
static struct buffer copy_if_eager(struct message_watch *self, enum send_mode mode) {
    const struct buffer *data = &self->out.data;
    int64_t bytes = buffer_bytes(data);
    if (mode != SEND_UNBUFFERED || self->out.rank == MPI_PROC_NULL ||
        bytes > settings.eager_limit || buffer_has_device_type(data))
        return *data;
    self->copy = check_allocate((size_t)bytes);
    buffer_pack(data, 0, self->copy, bytes);
    return buffer_of_bytes(self->copy, bytes);
}

int checked_p2p_isend(const struct buffer *data, int dest, int tag, struct comm *comm,
                      enum send_mode mode, struct request **request) {
    struct message_watch *self = watch_for((struct half){*data, dest, tag}, no_half, false);
    struct buffer sent = copy_if_eager(self, mode_for(mode, data));
    lane_lock(comm->lane);
    begin_nonblocking(self, comm);
    return attach(self, p2p_isend(&sent, dest, tag, comm, mode_for(mode, data), request), comm,
                  request);
}

int checked_p2p_ireceive(const struct buffer *data, int source, int tag, struct comm *comm,
                         struct request **request) {
    struct message_watch *self = watch_for(no_half, (struct half){*data, source, tag}, false);
    lane_lock(comm->lane);
    begin_nonblocking(self, comm);
    int error = p2p_ireceive(data, source, tag, comm, request);
    if (!error) pairing_follow(self->expectation, *request);
    return attach(self, error, comm, request);
}

int checked_p2p_iexchange(const struct buffer *sent, int dest, int send_tag,
                          const struct buffer *received, int source, int receive_tag,
                          struct comm *comm, struct request **request) {
    struct message_watch *self =
        watch_for((struct half){*sent, dest, send_tag},
                  (struct half){*received, source, receive_tag}, sent == received);
    lane_lock(comm->lane);
    begin_nonblocking(self, comm);
    int error = p2p_iexchange(sent, dest, send_tag, received, source, receive_tag, comm, request);
    return attach(self, error, comm, request);
}

int checked_p2p_send_init(const struct buffer *data, int dest, int tag, struct comm *comm,
                          enum send_mode mode, struct request **request) {
    struct message_watch *self = watch_for((struct half){*data, dest, tag}, no_half, false);
    int error = p2p_send_init(data, dest, tag, comm, mode_for(mode, data), request);
    return watch_attach(&self->watch, error, request);
}

int checked_p2p_receive_init(const struct buffer *data, int source, int tag, struct comm *comm,
                             struct request **request) {
    struct message_watch *self = watch_for(no_half, (struct half){*data, source, tag}, false);
    return watch_attach(&self->watch, p2p_receive_init(data, source, tag, comm, request), request);
}

/* What an MPI_Message has been paired with. The table lock guards them. */
struct probed {
    struct hash_node node;
    struct expectation *expectation;
    struct lane *lane;
};

static struct hash_table probed_messages;

int checked_p2p_probe(int source, int tag, struct comm *comm, int *flag, MPI_Message *matched,
                      MPI_Status *status) {
    if (!matched || source == MPI_PROC_NULL)
        return p2p_probe(source, tag, comm, flag, matched, status);
    MPI_Status own = {0};
    if (status == MPI_STATUS_IGNORE) status = &own;
    lane_lock(comm->lane);
    int error = p2p_probe(source, tag, comm, flag, matched, status);
    if (!error && *matched != MPI_MESSAGE_NULL) {
        struct probed *probed = check_allocate(sizeof *probed);
        *probed = (struct probed){
            {.key = (handle_t)*matched},
            pairing_expect(NULL, status->MPI_SOURCE, status->MPI_TAG, comm, call_site_here()),
            comm->lane};
        pairing_match(probed->expectation, comm, status->MPI_SOURCE, status->MPI_TAG);
        tables_lock();
        hash_insert(&probed_messages, &probed->node);
        tables_unlock();
        leaks_note((handle_t)*matched);
    }
    lane_unlock_unchanged(comm->lane);
    return error;
}

/* Returns whether there is a message. */
static bool compare_probed(const struct buffer *data, MPI_Message matched) {
    tables_lock();
    struct probed *probed = (struct probed *)hash_find(&probed_messages, (handle_t)matched);
    if (probed) hash_remove(&probed_messages, &probed->node);
    tables_unlock();
    if (!probed) return false;
    lane_lock(probed->lane);
    pairing_give_data(probed->expectation, data, call_site_here());
    pairing_release(probed->expectation);
    lane_unlock_unchanged(probed->lane);
    free(probed);
    return true;
}

int checked_p2p_receive_matched(const struct buffer *data, MPI_Message *matched,
                                MPI_Status *status) {
    if (compare_probed(data, *matched)) claims_check_buffer(data, USE_WRITE, call_site_here());
    return p2p_receive_matched(data, matched, status);
}

int checked_p2p_ireceive_matched(const struct buffer *data, MPI_Message *matched,
                                 struct request **request) {
    struct watch *watch = watch_create(sizeof *watch);
    if (compare_probed(data, *matched)) claims_add(&watch->claims, data, USE_WRITE);
    return watch_attach(watch, p2p_ireceive_matched(data, matched, request), request);
}
