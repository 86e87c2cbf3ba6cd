#include "symbols.h"

#include "support/expect.h"

#include <string.h>

static int *slot_for(const struct terms *terms, int left, int right) {
    EXPECT(terms->room > 0);
    uint64_t state = (uint64_t)left << 32 | (uint64_t)right;
    for (size_t slot = random_next(&state);; slot++) {
        int *term = &terms->by_operands[slot % (size_t)terms->room];
        if (!*term || (terms->all[*term].left == left && terms->all[*term].right == right))
            return term;
    }
}

static void make_room(struct terms *terms, int room) {
    terms->room = room;
    terms->all = reallocarray(terms->all, room, sizeof *terms->all);
    EXPECT(terms->all);
    free(terms->by_operands);
    terms->by_operands = allocate(room, sizeof(int));
    for (int term = terms->input_count; term < terms->count; term++)
        *slot_for(terms, terms->all[term].left, terms->all[term].right) = term;
}

struct terms terms_create(int input_count) {
    struct terms terms = {.input_count = input_count, .count = input_count};
    make_room(&terms, 4 * input_count);
    for (int rank = 0; rank < input_count; rank++)
        terms.all[rank] = (struct term){.first = rank, .last = rank, .is_run = true};
    return terms;
}

void terms_destroy(struct terms *terms) {
    free(terms->all);
    free(terms->by_operands);
}

int terms_combine(struct terms *terms, int left, int right) {
    if (2 * terms->count >= terms->room) make_room(terms, 2 * terms->room);
    int *slot = slot_for(terms, left, right);
    if (*slot) return *slot;
    struct term a = terms->all[left], b = terms->all[right];
    terms->all[terms->count] = (struct term){
        left, right, a.first, b.last, .is_run = a.is_run && b.is_run && a.last + 1 == b.first};
    return *slot = terms->count++;
}

static void visit(struct terms *terms, int number, struct census *census) {
    struct term *term = &terms->all[number];
    if (term->visit == terms->visit) {
        census->repeats = true;
        return;
    }
    term->visit = terms->visit;
    if (number >= terms->input_count) {
        visit(terms, term->left, census);
        visit(terms, term->right, census);
        return;
    }
    census->inputs++;
    census->lowest = (int)min64(census->lowest, number);
    census->highest = (int)max64(census->highest, number);
}

struct census terms_census(struct terms *terms, int term) {
    const struct term *top = &terms->all[term];
    if (top->is_run)
        return (struct census){top->last - top->first + 1, top->first, top->last, false};
    struct census census = {.lowest = INT32_MAX};
    terms->visit++;
    visit(terms, term, &census);
    return census;
}

static int64_t end_of(struct stretch stretch) { return stretch.address + stretch.bytes; }

static struct stretch part_of(struct stretch whole, int64_t start, int64_t end) {
    return (struct stretch){start, end - start, whole.position + start - whole.address, whole.term};
}

static int first_ending_after(const struct memory *memory, int64_t address) {
    int low = 0, high = memory->count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (end_of(memory->stretches[middle]) > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct stretch memory_read(const struct memory *memory, int64_t address, int64_t limit) {
    int index = first_ending_after(memory, address);
    if (index == memory->count) return (struct stretch){address, limit, 0, TERM_UNSET};
    struct stretch found = memory->stretches[index];
    if (found.address > address)
        return (struct stretch){address, min64(limit, found.address - address), 0, TERM_UNSET};
    return part_of(found, address, min64(end_of(found), address + limit));
}

static void append_or_extend(struct stretch *list, int *count, struct stretch stretch) {
    if (stretch.bytes <= 0) return;
    struct stretch *last = *count ? &list[*count - 1] : NULL;
    if (last && last->term == stretch.term && last->position + last->bytes == stretch.position)
        last->bytes += stretch.bytes;
    else
        list[(*count)++] = stretch;
}

void memory_write(struct memory *memory, struct stretch stretch) {
    if (stretch.bytes == 0) return;
    if (memory->count + 2 > memory->room) {
        memory->room = 2 * memory->room + 8;
        memory->stretches = reallocarray(memory->stretches, memory->room, sizeof stretch);
        EXPECT(memory->stretches);
    }
    /* At most three stretches replace those that the new one overlaps or touches. */
    struct stretch *all = memory->stretches, fresh[3];
    int first = first_ending_after(memory, stretch.address - 1), end = first, count = 0;
    while (end < memory->count && all[end].address <= end_of(stretch)) end++;
    if (end > first)
        append_or_extend(fresh, &count, part_of(all[first], all[first].address, stretch.address));
    append_or_extend(fresh, &count, stretch);
    if (end > first)
        append_or_extend(fresh, &count,
                         part_of(all[end - 1], end_of(stretch), end_of(all[end - 1])));
    memmove(all + first + count, all + end, (memory->count - end) * sizeof stretch);
    memcpy(all + first, fresh, count * sizeof stretch);
    memory->count += first + count - end;
}
