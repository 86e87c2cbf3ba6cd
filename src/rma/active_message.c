#include "rma/active_message.h"

#include "base/clock.h"
#include "core/progress.h"
#include "job/process/dynamic_process.h"
#include "transport/payload.h"

#include <stdlib.h>

enum {
    MESSAGES_IN_FLIGHT = 64, /* to each target; bounds the memory that messages can take */
    /* A target that is waiting inside MPI answers sooner than this. */
    PATIENCE = 4 * MICROSECOND,
    POLLS_PER_CLOCK_READING = 32,
};

struct pending {
    struct buffer result; /* its type is retained, or NULL if no data is wanted */
    int64_t position, bytes;
};

/* A put or get that the network does by itself. */
struct native_copy {
    struct list link;
    struct target_state *state;
    uint64_t number;
};

/* What one origin has asked of one target. The first fields are numbers of messages. */
struct target_state {
    int64_t sent, answered, declined, lock_for_all;
    int64_t
        needed[COMPLETE_AT_TARGET + 1]; /* by enum completeness; tentative messages do not count */
    int error;
    struct list copies; /* native ones in flight, oldest first */
    uint64_t copies_started;
    struct list requests;
    struct pending pending[MESSAGES_IN_FLIGHT];
};

static struct target_state *state_of(struct target *target) {
    if (likely(target->state)) return target->state;
    target->state = calloc(1, sizeof *target->state);
    if (!target->state) return NULL;
    list_init(&target->state->requests);
    list_init(&target->state->copies);
    return target->state;
}

static struct pending *pending_at(struct target_state *state, int64_t number) {
    return &state->pending[number % MESSAGES_IN_FLIGHT];
}

/* The number up to which all native copies are done. */
static uint64_t copies_done(const struct target_state *state) {
    if (list_is_empty(&state->copies)) return state->copies_started;
    return CONTAINER_OF(state->copies.next, struct native_copy, link)->number - 1;
}

static bool has_room(const struct target_state *state) {
    return state->sent - state->answered < MESSAGES_IN_FLIGHT &&
           state->copies_started - copies_done(state) < MESSAGES_IN_FLIGHT;
}

static void forget_result(struct pending *pending) {
    object_release(pending->result.type);
    pending->result.type = NULL;
}

static int take_error(struct target_state *state) {
    int error = state->error;
    state->error = MPI_SUCCESS;
    return error;
}

void message_send(const struct window *window, const struct target *to,
                  struct message_header header, const struct active_body *body) {
    header.window = to->record->handle;
    header.sender = window->comm->rank;
    active_send(window->comm->lane, to->process, &header, body);
}

static void send_piece(struct transfer *transfer, enum action action) {
    struct target_state *state = transfer->target->state;
    struct effect effect = transfer->update.effect;
    struct piece piece;
    int64_t room = PIECE_BYTES - (buffer_is_dense(&transfer->remote) ? 0 : sizeof piece.runs);
    int64_t at = transfer->position;
    piece_cut(&piece, &transfer->remote, at, min64(transfer->end - at, room),
              transfer->update.unit);
    struct message_header header = {.address = span_of_run(*piece.runs).address,
                                    .number = (uint32_t)++state->sent,
                                    .bytes = piece.bytes,
                                    .run_count = piece.run_count,
                                    .action = action,
                                    .effect = effect};
    struct active_body body = {&transfer->operand, at, effect_operand_bytes(effect, piece.bytes),
                               .tail = piece.runs};
    if (piece.run_count > 1) body.tail_bytes = piece.run_count * (int64_t)sizeof *piece.runs;
    message_send(transfer->window, transfer->target, header, &body);
    struct pending *pending = pending_at(state, state->sent);
    *pending = (struct pending){.position = at, .bytes = piece.bytes};
    if (effect.fetches) pending->result = transfer->result;
    object_retain(pending->result.type);
    transfer->position += piece.bytes;
}

static int make_room(const struct window *window, struct target *target) {
    const struct target_state *state = state_of(target);
    if (!state) return error_no_memory("a one-sided operation");
    struct waiter waiter = waiter_for("the target to take earlier operations");
    int error = MPI_SUCCESS;
    while (!has_room(state) && !(error = window_check_health(window, target)))
        progress_or_pause(&waiter, target->process);
    waiter_reset(&waiter);
    return error;
}

static void complete_requests(struct target_state *state) {
    LIST_FOR_EACH (link, &state->requests) {
        struct request *request = CONTAINER_OF(link, struct request, one_sided.link);
        if (request->one_sided.answer > state->answered ||
            request->one_sided.copy > copies_done(state))
            break;
        list_remove(link);
        request->error = take_error(state);
        request_complete(request);
    }
}

static void finish_copy(void *owner) {
    struct native_copy *copy = owner;
    list_remove(&copy->link);
    complete_requests(copy->state);
    free(copy);
}

/* A short put goes as a message, which frees the origin's buffer at once. */
static bool copy_natively(struct transfer *transfer) {
    struct effect effect = transfer->update.effect;
    const struct target *target = transfer->target;
    const struct buffer *own = effect.fetches ? &transfer->result : &transfer->operand;
    int64_t at = transfer->position, bytes = transfer->end - at;
    if (target->control || !target->record->key.is_valid || effect.format ||
        (!effect.fetches && bytes <= PIECE_BYTES) || !buffer_is_dense(own) ||
        !buffer_is_dense(&transfer->remote))
        return false;
    struct native_copy *copy = malloc(sizeof *copy);
    int64_t offset = (int64_t)((uintptr_t)buffer_start(&transfer->remote) - target->address) + at;
    if (!copy ||
        !zcopy_access(active_link(transfer->window->comm->lane, target->process),
                      (struct zcopy){{buffer_start(own) + at, bytes, 0}, finish_copy, copy},
                      effect.fetches, &target->record->key, offset)) {
        free(copy);
        return false;
    }
    copy->state = target->state;
    copy->number = ++copy->state->copies_started;
    list_append(&copy->state->copies, &copy->link);
    transfer->position = transfer->end;
    return true;
}

/* Answers may still come, but the program is about to take its buffers back. Returns `error`. */
static COLD int give_up(struct target_state *state, int error) {
    for (int i = 0; i < MESSAGES_IN_FLIGHT; i++) forget_result(&state->pending[i]);
    LIST_FOR_EACH (link, &state->requests) {
        struct request *request = CONTAINER_OF(link, struct request, one_sided.link);
        list_remove(link);
        request->error = error;
        request_complete(request);
    }
    return error;
}

bool am_interrupt(struct request *request) {
    if (request->peer == PROCESS_UNKNOWN) return false; /* it is not tracked yet */
    int error = failure_check_together(request->comm, request->peer);
    return error && give_up(request->owner, error);
}

static int await_answer(const struct window *window, const struct target *target, int64_t number,
                        uint64_t copy, process_t awaited) {
    struct target_state *state = target->state;
    struct waiter waiter = waiter_for("the target's answer");
    int error;
    while (!(error = window_check_health(window, target)) &&
           (state->answered < number || copies_done(state) < copy))
        progress_or_pause(&waiter, awaited);
    waiter_reset(&waiter);
    return error ? give_up(state, error) : take_error(state);
}

static int64_t send_action(const struct window *window, struct target *target, enum action action) {
    message_send(window, target, (struct message_header){.action = action},
                 &(struct active_body){0});
    return ++target->state->sent;
}

/* Another thread may have asked already. */
static int lock_on_use(struct window *window, struct target *target) {
    int error = make_room(window, target);
    if (error) return error;
    struct target_state *state = target->state;
    if (!target->holds_lock) state->lock_for_all = send_action(window, target, AM_LOCK_FOR_ALL);
    target->holds_lock = true;
    if (state->answered >= state->lock_for_all) return MPI_SUCCESS;
    return await_answer(window, target, state->lock_for_all, 0, PROCESS_UNKNOWN);
}

int am_next_piece(struct transfer *transfer) {
    struct window *window = transfer->window;
    struct target *target = transfer->target;
    int error =
        window->locks_on_use && !target->control ? lock_on_use(window, target) : MPI_SUCCESS;
    if (!error) error = make_room(window, target);
    if (error || copy_natively(transfer)) return error;
    send_piece(transfer, AM_PIECE);
    struct target_state *state = target->state;
    state->needed[COMPLETE_AT_TARGET] = state->sent;
    if (transfer->update.effect.fetches) state->needed[COMPLETE_AT_ORIGIN] = state->sent;
    return MPI_SUCCESS;
}

/* Other threads' flushes do not wait for this, and a lock's holder may be any process. */
int am_lock(struct window *window, struct target *target, bool is_exclusive) {
    int error = make_room(window, target);
    if (error) return error;
    int64_t number = send_action(window, target, is_exclusive ? AM_LOCK_EXCLUSIVE : AM_LOCK_SHARED);
    return await_answer(window, target, number, 0, PROCESS_UNKNOWN);
}

/* The message would follow our others, but overtake the network's own copies. */
int am_begin_unlock(struct window *window, struct target *target) {
    struct target_state *state = target->state;
    int error = await_answer(window, target, 0, state->copies_started, target->process);
    int failure = make_room(window, target);
    if (!failure) state->needed[COMPLETE_AT_TARGET] = send_action(window, target, AM_UNLOCK);
    return error ?: failure;
}

/* Winds the transfer back to the first piece that still needs doing. Only a get may be done twice.
 * What an accumulate has fetched is already in the ring. */
static void take_back_tentative(struct transfer *transfer) {
    struct target_state *state = transfer->target->state;
    _Atomic uint64_t *claim =
        &transfer->target->control->claims[window_self(transfer->window)->seat];
    uint64_t served = *claim & ~CLAIM_BUSY;
    process_t target = transfer->target->process;
    struct waiter waiter = {0};
    for (; !atomic_compare_exchange_strong(claim, &served, (uint32_t)state->sent);
         served &= ~CLAIM_BUSY) {
        if (process_shown(target)->stage == STAGE_GONE) *claim &= ~CLAIM_BUSY;
        waiter_pause(&waiter, target, NULL); /* the target is in the middle of one piece */
    }
    int64_t done = state->sent - (uint32_t)((uint64_t)state->sent - served);
    struct effect effect = transfer->update.effect;
    while (effect.fetches && effect.format && state->answered < done)
        if (!progress_lane(transfer->window->comm->lane)) waiter_pause(&waiter, target, NULL);
    if (effect.fetches) done = min64(done, state->answered);
    if (done < state->sent) transfer->position = pending_at(state, done + 1)->position;
    for (int64_t number = done + 1; number <= state->sent; number++)
        forget_result(pending_at(state, number));
}

/* The late answers to tentative messages that were taken back tell that the target has returned. */
static bool seems_attentive(struct lane *lane, struct target *target) {
    if (job.crowded || !state_of(target)) return false;
    if (target->state->answered < target->state->sent) progress_lane(lane);
    return target->state->answered == target->state->sent;
}

/* Keeps the lane locked, so that no other thread's messages come between the tentative ones. */
void am_while_attentive(struct transfer *transfer) {
    struct lane *lane = transfer->window->comm->lane;
    /* A longer answer could be left waiting for a chunk when the target goes. */
    struct effect effect = transfer->update.effect;
    if (effect.format && effect.fetches && transfer->end - transfer->position > ACTIVE_SHORT_BODY)
        return;
    if (!seems_attentive(lane, transfer->target)) return;
    struct target_state *state = transfer->target->state;
    int64_t heard = -1, heard_at = 0, before = state->sent;
    for (uint32_t polls = 1;; polls++) {
        if (transfer->position < transfer->end && has_room(state))
            send_piece(transfer, AM_TENTATIVE);
        if (!progress_lane(lane)) cpu_relax();
        if (state->declined > before) return take_back_tentative(transfer);
        bool is_sending = transfer->position < transfer->end;
        if (!is_sending && state->answered == state->sent) return;
        if (!is_sending && polls % POLLS_PER_CLOCK_READING) continue;
        int64_t now = clock_nanoseconds();
        if (heard != state->answered) heard_at = now;
        heard = state->answered;
        if (now - heard_at > PATIENCE || lock_is_wanted(&lane->lock))
            return take_back_tentative(transfer);
    }
}

void am_take_answer(struct window *window, struct target *target,
                    const struct message_header *answer, const char *body, int64_t bytes) {
    struct target_state *state = target->state;
    if (!state || state->answered == state->sent) return;
    struct pending *pending = pending_at(state, ++state->answered);
    if (answer->action == ANSWER_DECLINED)
        state->declined = state->answered;
    else if (answer->action == ANSWER_REFUSED || (pending->result.type && bytes != pending->bytes))
        state->error = state->error
                           ?: window_refuse_span(window, target,
                                                 (struct span){answer->address, answer->bytes});
    else if (pending->result.type)
        payload_read(&pending->result, pending->position, body, bytes);
    forget_result(pending);
    complete_requests(state);
}

int am_await(struct window *window, struct target *target, enum completeness how) {
    lane_lock(window->comm->lane);
    struct target_state *state = target->state;
    int error = state ? await_answer(window, target, state->needed[how], state->copies_started,
                                     target->process)
                      : window_check_health(window, target);
    lane_unlock_unchanged(window->comm->lane);
    return error;
}

void am_track(struct window *window, struct target *target, struct request *request) {
    lane_lock(window->comm->lane);
    struct target_state *state = target->state;
    if (state &&
        (state->answered < state->needed[COMPLETE_AT_ORIGIN] || !list_is_empty(&state->copies))) {
        request->one_sided.copy = state->copies_started;
        request->one_sided.answer = state->needed[COMPLETE_AT_ORIGIN];
        request->peer = target->process;
        request->owner = state;
        list_append(&state->requests, &request->one_sided.link);
    } else {
        if (state) request->error = take_error(state);
        request_complete(request);
    }
    lane_unlock_unchanged(window->comm->lane);
}
