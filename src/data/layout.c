#include "data/layout.h"

#include "base/error.h"

#include <stdlib.h>

/* Loops and lists up to these lengths are spliced into their parent, because a flat list of runs
 * is the faster to pack. The limits keep the growth to a constant factor. */
enum { SHORT_LOOP = 8, SHORT_LIST = 8 };

static void list_destroy(struct object *object) {
    struct layout_list *list = (struct layout_list *)object;
    for (int64_t i = 0; list->parts && i < list->length; i++) layout_release(&list->parts[i]);
    free(list);
}

static struct layout list_part(const struct layout_list *list, int64_t index) {
    struct layout part =
        list->parts ? list->parts[index]
                    : layout_of_run(0, list->positions[index + 1] - list->positions[index]);
    part.offset = list->offsets[index];
    return part;
}

/* One block that consists of the parts, of which there is at least one. */
static int layout_of_list(const struct layout *parts, int64_t length, struct layout *layout) {
    bool only_runs = true;
    for (int64_t i = 0; i < length; i++) only_runs &= layout_is_run(&parts[i]);
    size_t part_bytes = 2 * sizeof(int64_t) + (only_runs ? 0 : sizeof *parts);
    struct layout_list *list = malloc(sizeof *list + sizeof(int64_t) + length * part_bytes);
    if (!list) return error_no_memory("a datatype's layout");
    object_init(&list->object, list_destroy);
    list->length = length;
    list->offsets = (int64_t *)(list + 1);
    list->positions = list->offsets + length;
    list->parts = only_runs ? NULL : (struct layout *)(list->positions + length + 1);
    list->positions[0] = 0;
    for (int64_t i = 0; i < length; i++) {
        list->offsets[i] = parts[i].offset - parts[0].offset;
        list->positions[i + 1] = list->positions[i] + parts[i].count * parts[i].block;
        if (only_runs) continue;
        list->parts[i] = layout_retain(parts[i]);
        list->parts[i].offset = 0;
    }
    *layout = (struct layout){parts[0].offset, 1, 0, list->positions[length], list};
    return MPI_SUCCESS;
}

static int builder_push(struct layout_builder *builder, struct layout part) {
    struct layout *last = builder->length ? &builder->parts[builder->length - 1] : NULL;
    if (last && layout_is_run(last) && layout_is_run(&part) &&
        last->offset + last->block == part.offset) {
        last->block += part.block;
        return MPI_SUCCESS;
    }
    if (!builder->parts || builder->length == builder->capacity) {
        int64_t capacity = max64(SHORT_LIST, 2 * builder->capacity);
        struct layout *parts = reallocarray(builder->parts, capacity, sizeof *parts);
        if (!parts) return error_no_memory("a datatype's layout");
        builder->parts = parts;
        builder->capacity = capacity;
    }
    builder->parts[builder->length++] = layout_retain(part);
    return MPI_SUCCESS;
}

int layout_builder_append(struct layout_builder *builder, struct layout part) {
    int error = MPI_SUCCESS;
    if (!part.list && part.count <= SHORT_LOOP) {
        for (int64_t i = 0; !error && i < part.count; i++)
            error = builder_push(builder, layout_of_run(part.offset + i * part.stride, part.block));
    } else if (part.count == 1 && part.list->length <= SHORT_LIST) {
        for (int64_t i = 0; !error && i < part.list->length; i++) {
            struct layout inner = list_part(part.list, i);
            inner.offset += part.offset;
            error = builder_push(builder, inner);
        }
    } else {
        error = builder_push(builder, part);
    }
    return error;
}

static bool same_but_for_offset(const struct layout *a, const struct layout *b) {
    return a->count == b->count && a->block == b->block && a->list == b->list &&
           (a->count == 1 || a->stride == b->stride);
}

int layout_builder_finish(const struct layout_builder *builder, struct layout *layout) {
    const struct layout *parts = builder->parts;
    *layout = (struct layout){0};
    if (builder->length == 0) return MPI_SUCCESS;
    /* Programs often spell out what is really a loop. */
    int64_t stride = builder->length > 1 ? parts[1].offset - parts[0].offset : 0;
    for (int64_t i = 1; i < builder->length; i++)
        if (!same_but_for_offset(parts, &parts[i]) ||
            parts[i].offset - parts[i - 1].offset != stride)
            return layout_of_list(parts, builder->length, layout);
    *layout = layout_retain(parts[0]);
    return layout_repeat(layout, builder->length, stride);
}

void layout_builder_discard(struct layout_builder *builder) {
    for (int64_t i = 0; i < builder->length; i++) layout_release(&builder->parts[i]);
    free(builder->parts);
}

/* Turns a loop into a single block. */
static int layout_enclose(struct layout *layout) {
    struct layout_builder builder = {0};
    int error = layout_builder_append(&builder, *layout);
    layout_release(layout);
    if (!error && builder.length) error = layout_of_list(builder.parts, builder.length, layout);
    layout_builder_discard(&builder);
    return error;
}

int layout_make_periodic(struct layout *layout, int64_t period) {
    if (layout->count > 1 && (__int128)layout->count * layout->stride == period) return MPI_SUCCESS;
    int error = layout->count > 1 ? layout_enclose(layout) : MPI_SUCCESS;
    layout->stride = period;
    return error;
}

int layout_repeat(struct layout *layout, int64_t count, int64_t stride) {
    if (count == 0) layout_release(layout);
    if (count == 1 || layout->count == 0) return MPI_SUCCESS;
    int error = layout_make_periodic(layout, stride);
    layout->count *= count;
    if (!error && !layout->list && layout->stride == layout->block)
        *layout = layout_of_run(layout->offset, layout->count * layout->block);
    return error;
}
