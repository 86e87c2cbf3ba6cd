#include "sections.h"

#include "handles.h"
#include "sentinels.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DIMENSIONS = 15 };

/* Runs of contiguous bytes, within nested loops. The innermost loop is the first. */
struct shape {
    char *base;
    size_t run_bytes;
    int depth;
    struct loop {
        ptrdiff_t count, step;
    } loops[MOST_DIMENSIONS];
};

struct section_copy {
    struct request_observer observer; /* only the first of a call's copies uses it */
    struct section_copy *next;
    struct shape shape;
    size_t bytes;
    /* What the copy held before MPI wrote to it, or NULL if MPI only reads. Only bytes that differ
     * go back, because the program and other requests may be using the rest of the section. */
    char *before;
    alignas(max_align_t) char data[];
};

/* False for a contiguous section. An empty array is one, as is an assumed-size one, whose last
 * extent is -1. */
static bool find_gaps(const struct descriptor *section, struct shape *shape) {
    shape->base = section->base;
    shape->run_bytes = section->element_bytes;
    shape->depth = 0;
    if (!section->base || !section->element_bytes) return false;
    for (int i = 0; i < section->rank; i++) {
        struct loop loop = {descriptor_extent(section, i), descriptor_step(section, i)};
        if (loop.count <= 0) return false;
        if (loop.count == 1) continue;
        if (shape->depth == 0 && loop.step == (ptrdiff_t)shape->run_bytes)
            shape->run_bytes *= (size_t)loop.count;
        else
            shape->loops[shape->depth++] = loop;
    }
    return shape->depth > 0;
}

static ALWAYS_INLINE void store_changes(char *to, const char *now, const char *before,
                                        size_t bytes) {
    if (memcmp(now, before, bytes) == 0) return;
    for (size_t i = 0; i < bytes; i++)
        if (now[i] != before[i]) to[i] = now[i];
}

/* Fetches one innermost loop into the copy, or given `before`, stores its changes. */
static ALWAYS_INLINE void move_runs(char *place, struct loop loop, char *data, const char *before,
                                    size_t bytes) {
    if (before)
        for (ptrdiff_t i = 0; i < loop.count; i++, data += bytes, before += bytes)
            store_changes(place + i * loop.step, data, before, bytes);
    else
        for (ptrdiff_t i = 0; i < loop.count; i++, data += bytes)
            memcpy(data, place + i * loop.step, bytes);
}

static void move_loop(char *place, struct loop loop, char *data, const char *before, size_t bytes) {
    switch (bytes) { /* constant sizes make single moves */
    case 4: move_runs(place, loop, data, before, 4); break;
    case 8: move_runs(place, loop, data, before, 8); break;
    default: move_runs(place, loop, data, before, bytes);
    }
}

static void move_all(struct section_copy *copy, const char *before) {
    const struct shape *shape = &copy->shape;
    size_t loop_bytes = shape->run_bytes * (size_t)shape->loops[0].count;
    ptrdiff_t indices[MOST_DIMENSIONS] = {0}, offset = 0;
    for (size_t done = 0; done < copy->bytes; done += loop_bytes) {
        move_loop(shape->base + offset, shape->loops[0], copy->data + done,
                  before ? before + done : NULL, shape->run_bytes);
        for (int i = 1; i < shape->depth; i++) {
            offset += shape->loops[i].step;
            if (++indices[i] < shape->loops[i].count) break;
            offset -= shape->loops[i].step * indices[i];
            indices[i] = 0;
        }
    }
    if (copy->before) memcpy(copy->before, copy->data, copy->bytes);
}

static int add_copy(const struct shape *shape, bool is_writable, struct section_copy **copies) {
    size_t bytes = shape->run_bytes;
    for (int i = 0; i < shape->depth; i++) bytes *= (size_t)shape->loops[i].count;
    struct section_copy *copy = malloc(sizeof *copy + bytes * (is_writable ? 2 : 1));
    if (!copy) return MPI_ERR_NO_MEM;
    copy->next = *copies;
    copy->shape = *shape;
    copy->bytes = bytes;
    copy->before = is_writable ? copy->data + bytes : NULL;
    move_all(copy, NULL);
    *copies = copy;
    return MPI_SUCCESS;
}

int section_open(const struct descriptor *section, enum section_use use, bool is_writable,
                 struct section_copy **copies, void **address) {
    struct shape shape;
    *address = sentinel_buffer(section->base);
    if (likely(!find_gaps(section, &shape))) {
        if (likely(use == USED_IN_CALL || !descriptor_is_temporary(section))) return MPI_SUCCESS;
        if (use == USED_AT_EACH_START || (use == USED_UNTIL_COMPLETE && is_writable))
            return SECTION_IS_TEMPORARY;
        shape.loops[shape.depth++] = (struct loop){.count = 1};
    }
    int error = add_copy(&shape, is_writable, copies);
    if (!error) *address = (*copies)->data;
    return error;
}

int section_require_lasting(const struct descriptor *section) {
    return descriptor_is_temporary(section) ? SECTION_IS_TEMPORARY : MPI_SUCCESS;
}

int section_require_contiguous(const struct descriptor *section) {
    struct shape shape;
    return find_gaps(section, &shape) ? SECTION_HAS_GAPS : section_require_lasting(section);
}

static struct section_copy *observed_copies(struct request_observer *observer) {
    return CONTAINER_OF(observer, struct section_copy, observer);
}

static void fetch_again(struct request_observer *observer) {
    for (struct section_copy *copy = observed_copies(observer); copy; copy = copy->next)
        move_all(copy, NULL);
}

/* Touches no section that MPI has not written to since, so the array may be gone by now. */
static void store(struct request_observer *observer) {
    for (struct section_copy *copy = observed_copies(observer); copy; copy = copy->next)
        if (copy->before && memcmp(copy->data, copy->before, copy->bytes) != 0)
            move_all(copy, copy->before);
}

static void release(struct request_observer *observer) {
    store(observer);
    for (struct section_copy *copy = observed_copies(observer), *next; copy; copy = next) {
        next = copy->next;
        free(copy);
    }
}

void section_copies_finish(struct section_copy *copies) { release(&copies->observer); }

void section_copies_hand_over(struct section_copy *copies, int error, void *request_or_file) {
    copies->observer = (struct request_observer){fetch_again, store, release, {0}};
    if (error)
        section_copies_finish(copies);
    else
        tutti_private_request_observe(request_or_file, &copies->observer);
}

int section_copies_settle(struct section_copy *copies, const char *call, int error, const int *win,
                          const int *rank) {
    if (!error)
        error = tutti_private_window_settle(call, handle_from_fortran(MPI_Win, *win), *rank);
    section_copies_finish(copies);
    return error;
}
