/* Which bytes belong to a window. A dynamic window lists them in shared memory, so that origins on
 * the host can check an access without the target's help. */
#include "device/gpu.h"
#include "rma/window.h"

#include <inttypes.h>

/* Needs the guard, which also covers the mapping, unless the caller is the one that changes it. */
static struct span find(const struct target *target, uint64_t address) {
    return span_set_find(&target->control->attached, (struct mapping *)&target->mapping, address);
}

bool target_exposes(const struct target *target, struct span span) {
    if (span.bytes < 0 || span_end(span) < span.address) return false;
    if (!target->is_dynamic)
        return span.address >= target->address &&
               span_end(span) - target->address <= (uint64_t)target->size;
    guard_acquire(&target->control->guard);
    uint64_t reached = span.address;
    for (struct span next; reached < span_end(span) && (next = find(target, reached)).bytes &&
                           next.address <= reached;)
        reached = span_end(next);
    guard_release(&target->control->guard);
    return reached >= span_end(span);
}

int window_refuse_span(const struct window *window, const struct target *target, struct span span) {
    int rank = window_rank_of(window, target);
    if (window->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return error_new(MPI_ERR_RMA_RANGE,
                         "the %" PRId64 " bytes at address 0x%" PRIx64
                         " are not all attached to the window on rank %d",
                         span.bytes, span.address, rank);
    return error_new(MPI_ERR_RMA_RANGE,
                     "the target buffer spans %" PRId64 " bytes from offset %" PRId64
                     ", but the window on rank %d has %" PRId64 " bytes",
                     span.bytes, (int64_t)(span.address - target->address), rank, target->size);
}

/* The lane's lock keeps other threads from changing the set, so the guard need not be held while
 * it grows. */
static int insert(struct target *self, struct span span) {
    struct span_set *set = &self->control->attached;
    struct mapping old = self->mapping, larger = {0};
    struct span next = find(self, span.address);
    if (next.bytes && next.address < span_end(span))
        return error_new(MPI_ERR_RMA_ATTACH,
                         "the %" PRId64 " bytes at 0x%" PRIx64 " overlap the %" PRId64
                         " bytes already attached at 0x%" PRIx64,
                         span.bytes, span.address, next.bytes, next.address);
    int error = span_set_reserve(set, &old, &larger);
    if (error) return error;
    guard_acquire(&self->control->guard);
    if (larger.start)
        self->mapping = larger, set->region = (struct extent){larger.offset, larger.bytes};
    span_set_insert(set, &self->mapping, span);
    guard_release(&self->control->guard);
    if (!larger.start || !old.start) return MPI_SUCCESS;
    region_unmap(&old);
    region_release(old.offset, old.bytes);
    return MPI_SUCCESS;
}

static int refuse_flavor(void) {
    return error_new(MPI_ERR_RMA_FLAVOR, "the window was not made by MPI_Win_create_dynamic");
}

int window_attach(struct window *window, const void *base, int64_t size) {
    struct target *self = window_self(window);
    if (!self->is_dynamic) return refuse_flavor();
    if (!base && size) return error_new(MPI_ERR_BASE, "base is NULL, but size is %" PRId64, size);
    if (size && is_gpu_memory(base)) {
        int error = driver_check();
        if (error) return error;
        self->is_on_gpu = true; /* the kernel cannot reach it, so others turn to messages */
    }
    lane_lock(window->comm->lane);
    window->empty_attachments += !size;
    int error = size ? insert(self, (struct span){(uintptr_t)base, size}) : MPI_SUCCESS;
    lane_unlock_unchanged(window->comm->lane);
    return error;
}

int window_detach(struct window *window, const void *base) {
    struct target *self = window_self(window);
    if (!self->is_dynamic) return refuse_flavor();
    lane_lock(window->comm->lane);
    guard_acquire(&self->control->guard);
    bool was_listed = span_set_erase(&self->control->attached, &self->mapping, (uintptr_t)base);
    guard_release(&self->control->guard);
    bool was_empty = !was_listed && window->empty_attachments;
    window->empty_attachments -= was_empty;
    lane_unlock_unchanged(window->comm->lane);
    if (was_listed || was_empty) return MPI_SUCCESS;
    return error_new(MPI_ERR_BASE, "base is %p, where no attached region starts", base);
}
