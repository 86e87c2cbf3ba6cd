#include "rma/host_region.h"

#include "job/memory/heap.h"
#include "job/memory/recycler.h"

#include <inttypes.h>
#include <unistd.h>

static _Atomic int *users_of(const struct window *window) {
    return (_Atomic int *)window->region.start;
}

/* Finds the region's size and, once it is mapped at `start`, each target's places in it. */
static int64_t lay_out(struct window *window, const struct region_layout *layout, char *start) {
    int64_t words =
        round_up((int64_t)(sizeof(struct control) + (size_t)window->host_size * sizeof(uint64_t)),
                 LINE_PAIR);
    int64_t table = LINE_PAIR + window->host_size * words;
    if (start) window->records = (struct window_record *)(start + table);
    for (int seat = 0; start && seat < window->host_size; seat++) {
        struct target *target = window_neighbor(window, seat);
        target->control = (struct control *)(start + LINE_PAIR + seat * words);
        target->record = &window->records[window->placement->starts[window->host] + seat];
    }
    int64_t at = table + window->size * (int64_t)sizeof(struct window_record);
    for (int seat = 0; window_allocates(window) && seat < window->host_size; seat++) {
        struct target *target = window_neighbor(window, seat);
        /* Pages of its own end up near the rank that first touches them. */
        int64_t boundary = target->size >= getpagesize() ? getpagesize() : LINE_PAIR;
        if (seat == 0 || layout->has_gaps) at = round_up(at, max64(layout->alignment, boundary));
        if (start && (target->size || !layout->has_gaps)) target->memory = start + at;
        at += target->size;
    }
    return at;
}

int host_region_plan(struct window *window, const struct offer *offers,
                     struct region_layout *layout) {
    *layout = (struct region_layout){.alignment = 1, .has_gaps = true};
    int64_t wanted = 0;
    for (const struct offer *offer = offers; offer < offers + window->host_size; offer++) {
        layout->alignment = max64(layout->alignment, offer->alignment);
        layout->has_gaps &= window->flavor != MPI_WIN_FLAVOR_SHARED || offer->wants_gaps;
        if (window_allocates(window) && __builtin_add_overflow(wanted, offer->size, &wanted))
            wanted = INT64_MAX;
    }
    if (!region_could_fit(max64(wanted, layout->alignment)))
        return error_new(MPI_ERR_NO_MEM,
                         "this host's ranks ask for %" PRId64 " bytes, which is more than it has",
                         max64(wanted, layout->alignment));
    layout->bytes = lay_out(window, layout, NULL);
    return MPI_SUCCESS;
}

/* The offset's lowest bit says that the region is recycled, as one with no allocated memory may be.
 */
int host_region_reserve(const struct window *window, int64_t bytes, int64_t *offset) {
    *offset = window_allocates(window) || job.survives_deaths || bytes > 64L * KIB
                  ? 0
                  : recycler_take(bytes, bytes);
    *offset += *offset > 0;
    return *offset ? MPI_SUCCESS : region_reserve(bytes, offset);
}

static void watch_for_forks(struct window *window) {
    const struct target *self = window_self(window);
    int64_t offset = window->region.offset + (self->memory - window->region.start);
    if (window->flavor == MPI_WIN_FLAVOR_SHARED)
        fork_watch(&window->heritable, window->region, INHERIT_SHARED);
    else if (self->size)
        fork_watch(&window->heritable, (struct mapping){self->memory, offset, self->size},
                   INHERIT_COPY);
}

static int map_neighbor(struct window *window, struct target *target, int64_t shared_offset) {
    if (target->route != ROUTE_MAPPED || target->is_on_gpu) return MPI_SUCCESS;
    target->mapped_size = target->size;
    target->mapped_unit = target->disp_unit;
    if (target == window_self(window) || !shared_offset || !target->size) return MPI_SUCCESS;
    int error = region_map(shared_offset, target->size, 1, &target->mapping);
    target->memory = target->mapping.start;
    return error;
}

int host_region_map(struct window *window, const struct offer *offers,
                    const struct region_layout *layout, int64_t offset, void *own_base) {
    window->is_recycled = offset % 2;
    if (window->is_recycled)
        window->region =
            (struct mapping){recycler_map(offset - 1, layout->bytes), offset - 1, layout->bytes};
    int error = window->region.start
                    ? MPI_SUCCESS
                    : region_map(offset & -2, layout->bytes, layout->alignment, &window->region);
    if (error) return error;
    ++*users_of(window);
    struct target *self = window_self(window);
    self->memory = own_base;
    lay_out(window, layout, window->region.start);
    self->address = (uintptr_t)self->memory;
    if (window_allocates(window)) watch_for_forks(window);
    if (window_allocates(window)) heap_list(&window->region);
    for (int seat = 0; !error && seat < window->host_size; seat++)
        error = map_neighbor(window, window_neighbor(window, seat), offers[seat].shared_offset);
    return error;
}

void host_region_keep(const struct window *window) {
    if (window->region.start) ++*users_of(window);
}

/* After a failure, ranks part without waiting for each other. */
void host_region_leave(struct window *window) {
    struct mapping region = window->region;
    if (!region.start) return;
    fork_unwatch(&window->heritable);
    if (window_allocates(window)) heap_unlist(&window->region);
    bool is_last = --*users_of(window) == 0;
    if (is_last && !window->is_recycled) region_release(region.offset, region.bytes);
    if (is_last && window->is_recycled && !failure_has_struck())
        recycler_give_back(region.offset, region.bytes);
    if (window->is_recycled)
        recycler_unmap(region);
    else
        region_unmap(&region);
}
