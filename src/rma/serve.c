/* Handling a window's messages. Nothing that they say is used before it is checked. */
#include "rma/active_message.h"

void serve_answer(const struct window *window, const struct target *origin, const char *fetched,
                  int64_t bytes) {
    struct buffer data = buffer_of_bytes(fetched, bytes);
    message_send(window, origin, (struct message_header){.action = ANSWER_DONE},
                 &(struct active_body){&data, .bytes = bytes});
}

static void refuse(const struct window *window, const struct target *origin, struct span span) {
    message_send(window, origin,
                 (struct message_header){
                     .action = ANSWER_REFUSED, .address = span.address, .bytes = span.bytes},
                 &(struct active_body){0});
}

/* Fails unless the header's lengths agree with each other. */
static bool read_piece(struct piece *piece, const struct update *update,
                       const struct message_header *header, const char *body, int64_t body_bytes) {
    int64_t operand_bytes = effect_operand_bytes(header->effect, header->bytes);
    size_t run_bytes = header->run_count > 1 ? header->run_count * sizeof *piece->runs : 0;
    if (!header->run_count || header->run_count > PIECE_RUNS || header->bytes > PIECE_BYTES ||
        header->bytes % update->unit || body_bytes != operand_bytes + (int64_t)run_bytes ||
        (header->effect.op == OP_SWAP && header->bytes != update->unit))
        return false;
    piece->bytes = header->bytes;
    piece->run_count = header->run_count;
    piece->runs[0] = (struct iovec){(void *)header->address, header->bytes};
    if (!run_bytes) return true;
    memcpy(piece->runs, body + operand_bytes, run_bytes);
    size_t left = header->bytes, grain = is_word(NULL, update->unit) ? (size_t)update->unit : 1;
    for (int i = 0; i < piece->run_count; left -= piece->runs[i++].iov_len)
        if (piece->runs[i].iov_len > left || piece->runs[i].iov_len & (grain - 1)) return false;
    return !left;
}

static void serve_piece(struct window *window, const struct target *origin,
                        const struct message_header *header, const char *body, int64_t body_bytes) {
    const struct target *self = window_self(window);
    struct effect effect = header->effect;
    struct update update;
    struct piece piece;
    if (!update_init(&update, effect, window) ||
        !read_piece(&piece, &update, header, body, body_bytes))
        return refuse(window, origin, (struct span){header->address, header->bytes});
    const struct iovec *stray = piece_find_stray(&piece, self);
    if (stray) return refuse(window, origin, span_of_run(*stray));
    if (effect.op == OP_NO_OP && !effect.fetches) return serve_answer(window, origin, NULL, 0);
    if (!effect.format && effect.fetches && piece.run_count == 1 && !self->is_on_gpu)
        return serve_answer(window, origin, target_memory(self, header->address), piece.bytes);
    _Alignas(CACHE_LINE) char fetched[PIECE_BYTES];
    update_apply(&update, &piece, self, NULL, body, effect.fetches ? fetched : NULL);
    serve_answer(window, origin, fetched, effect.fetches ? piece.bytes : 0);
}

static void serve_tentative(struct window *window, const struct target *origin,
                            const struct message_header *header, const char *body,
                            int64_t body_bytes) {
    _Atomic uint64_t *claim = &window_self(window)->control->claims[origin->seat];
    uint64_t previous = header->number - 1;
    if (!origin->control || !active_has_room(window->comm->lane, origin->process) ||
        !atomic_compare_exchange_strong(claim, &previous, previous | CLAIM_BUSY))
        return message_send(window, origin, (struct message_header){.action = ANSWER_DECLINED},
                            &(struct active_body){0});
    serve_piece(window, origin, header, body, body_bytes);
    /* Release: an origin that takes back the rest sees this piece done. */
    atomic_store_explicit(claim, header->number, memory_order_release);
}

void serve_message(process_t from, const void *raw_header, const char *body, int64_t bytes) {
    struct message_header header;
    memcpy(&header, raw_header, sizeof header);
    struct window *window = handle_lookup(header.window, HANDLE_WINDOW);
    if (!window || (unsigned)header.sender >= (unsigned)window->size) return;
    if (group_process(window->comm->group, header.sender) != from || !window->records) return;
    struct target *sender = window_target(window, header.sender);
    switch (header.action) {
    case AM_PIECE: return serve_piece(window, sender, &header, body, bytes);
    case AM_TENTATIVE: return serve_tentative(window, sender, &header, body, bytes);
    case AM_LOCK_SHARED:
    case AM_LOCK_EXCLUSIVE:
    case AM_LOCK_FOR_ALL: return grant_take_request(window, sender, header.action);
    case AM_UNLOCK: return grant_take_release(window, sender);
    case ANSWER_DONE:
    case ANSWER_DECLINED:
    case ANSWER_REFUSED: return am_take_answer(window, sender, &header, body, bytes);
    case NOTICE_POST: sender->posts++; break;
    case NOTICE_COMPLETE: window->completions_due--; break;
    default: break;
    }
}
