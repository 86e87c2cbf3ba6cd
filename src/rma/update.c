#include "rma/update.h"

/* Handles of unnamed types differ between processes, so effects name formats. */
static struct datatype *type_with_format[FORMAT_COUNT];

void update_list_formats(void) {
    for (handle_t handle = 1; handle < HANDLE_PREDEFINED_LIMIT; handle++) {
        struct datatype *type = handle_lookup(handle, HANDLE_DATATYPE);
        if (type && type->format != FORMAT_NONE && type->format != FORMAT_PAIR)
            type_with_format[type->format] = type;
    }
}

struct effect effect_on_elements(int op, const struct datatype *basic, bool fetches) {
    struct effect effect = {op, basic->format, FORMAT_NONE, fetches};
    if (basic->format == FORMAT_NONE)
        effect.format = basic->size == 1 ? FORMAT_UINT8 : FORMAT_UINT32;
    if (basic->format == FORMAT_PAIR) {
        effect.format = basic->members[0].type->format;
        effect.index_format = basic->members[1].type->format;
    }
    return effect;
}

bool update_init(struct update *update, struct effect effect, const struct window *window) {
    update->effect = effect;
    update->unit = 1;
    update->allows_cpu_atomics = window->allows_cpu_atomics;
    if (!effect.format)
        return effect.op == OP_NO_OP || (effect.op == OP_REPLACE && !effect.fetches);
    if (effect.op > OP_SWAP || effect.format >= FORMAT_COUNT || effect.index_format >= FORMAT_COUNT)
        return false;
    struct datatype *type = type_with_format[effect.format];
    struct datatype *index = type_with_format[effect.index_format];
    if (!type) return false;
    if (index) {
        pair_init(&update->pair, type, index);
        type = &update->pair.type;
    }
    update->unit = type->size;
    update->op = (struct op){.code = effect.op};
    return effect.op >= OP_REPLACE || !reduction_init(&update->reduction, &update->op, type);
}

/* Returns where the new values are, which may be `room`, or NULL if they are the old ones. */
static const char *combine(const struct update *update, const char *old, const char *operand,
                           char *room, int64_t bytes) {
    switch (update->effect.op) {
    case OP_NO_OP: return NULL;
    case OP_REPLACE: return operand;
    case OP_SWAP: return memcmp(old, operand + bytes, (size_t)bytes) ? NULL : operand;
    default: reduction_apply(&update->reduction, room, old, operand, bytes); return room;
    }
}

/* Needs the guard. */
static bool apply_guarded(const struct update *update, const struct piece *piece,
                          const struct target *target, struct link *link, const char *operand,
                          char *fetched) {
    _Alignas(CACHE_LINE) char copy[PIECE_BYTES];
    bool is_in_place = !link && piece->run_count == 1 && !target->is_on_gpu, is_done = true;
    char *values = is_in_place ? target_memory(target, span_of_run(*piece->runs).address) : copy;
    if (!is_in_place && (fetched || update->effect.op != OP_REPLACE))
        is_done = piece_copy(piece, target, link, CMA_READ, copy);
    if (is_done && fetched) copy_bytes(fetched, values, piece->bytes);
    const char *changed = is_done ? combine(update, values, operand, values, piece->bytes) : NULL;
    if (changed && !(is_in_place && changed == values))
        is_done = piece_copy(piece, target, link, CMA_WRITE, (char *)changed);
    return is_done;
}

/* One pass of the vector kernel proposes all new values. Only a word that changes meanwhile needs
 * another try. */
static ALWAYS_INLINE void reduce_words(const struct update *update, char *words, int64_t bytes,
                                       size_t size, const char *operand, char *fetched) {
    _Alignas(CACHE_LINE) char old[PIECE_BYTES], proposed[PIECE_BYTES];
    if (bytes <= 0) return;
    for (int64_t at = 0; at < bytes; at += (int64_t)size)
        word_update(OP_NO_OP, words + at, size, NULL, old + at);
    reduction_apply(&update->reduction, proposed, old, operand, bytes);
    for (int64_t at = 0; at < bytes; at += (int64_t)size)
        for (uint64_t expected = word_read(old + at, size), found;; expected = found) {
            found = ON_WORD(__sync_val_compare_and_swap, words + at, size, expected,
                            word_read(proposed + at, size));
            if (found == expected) break;
            memcpy(old + at, &found, size);
            reduction_apply(&update->reduction, proposed + at, old + at, operand + at,
                            (int64_t)size);
        }
    if (fetched) copy_bytes(fetched, old, bytes);
}

static ALWAYS_INLINE void update_words(const struct update *update, char *words, int64_t bytes,
                                       size_t size, const char *operand, char *fetched) {
    if (!is_word_op(update->effect.op, update->effect.format))
        return reduce_words(update, words, bytes, size, operand, fetched);
    for (int64_t at = 0; at < bytes; at += (int64_t)size)
        word_update(update->effect.op, words + at, size, address_add(operand, at),
                    fetched ? fetched + at : NULL);
}

/* Every process sees an element at the same alignment, so all choose alike for it. */
static void apply_to_run(const struct update *update, struct iovec run, const struct target *target,
                         const char *operand, char *fetched) {
    char *words = target_memory(target, span_of_run(run).address);
    int64_t bytes = (int64_t)run.iov_len;
    switch (is_word(words, update->unit) ? update->unit : 0) {
    case 1: return update_words(update, words, bytes, 1, operand, fetched);
    case 2: return update_words(update, words, bytes, 2, operand, fetched);
    case 4: return update_words(update, words, bytes, 4, operand, fetched);
    case 8: return update_words(update, words, bytes, 8, operand, fetched);
    default:
        guard_acquire(&target->control->guard);
        apply_guarded(update, &(struct piece){bytes, 1, {run}}, target, NULL, operand, fetched);
        guard_release(&target->control->guard);
    }
}

/* Returns false, without the guard, if the piece is for CPU atomics. */
static bool take_guard(const struct update *update, const struct piece *piece,
                       struct control *control) {
    bool has_words = update->allows_cpu_atomics && is_word(NULL, update->unit);
    if (has_words && control->uses_cpu_atomics) return false;
    guard_acquire(&control->guard);
    if (has_words && piece->bytes == update->unit) control->uses_cpu_atomics = true;
    if (!has_words || !control->uses_cpu_atomics) return true;
    guard_release(&control->guard);
    return false;
}

bool update_apply(const struct update *update, const struct piece *piece,
                  const struct target *target, struct link *link, const char *operand,
                  char *fetched) {
    if (!update->effect.format)
        return fetched ? piece_copy(piece, target, link, CMA_READ, fetched)
                       : piece_copy(piece, target, link, CMA_WRITE, (char *)operand);
    if (take_guard(update, piece, target->control)) {
        bool is_done = apply_guarded(update, piece, target, link, operand, fetched);
        guard_release(&target->control->guard);
        return is_done;
    }
    int64_t at = 0;
    for (int i = 0; i < piece->run_count; at += (int64_t)piece->runs[i++].iov_len)
        apply_to_run(update, piece->runs[i], target, address_add(operand, at),
                     fetched ? fetched + at : NULL);
    return true;
}
