/* Making and freeing windows. Each host has one region for a window: a count of its users, each
 * rank's control words, and then any memory that the window allocates. */
#include "comm/construct/construct.h"
#include "comm/construct/members.h"
#include "comm/recovery/recovery.h"
#include "core/errhandler.h"
#include "device/ipc.h"
#include "job/machine/hardware.h"
#include "job/memory/heap.h"
#include "job/memory/recycler.h"
#include "rma/active_message.h"
#include "rma/epoch.h"
#include "rma/gate.h"
#include "rma/memory.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* What each rank tells the others. */
struct window_record {
    int64_t size, disp_unit, alignment;
    int64_t shared_offset; /* of a created window's memory, if others can map it */
    handle_t handle;
    bool wants_gaps, wants_guard, is_on_gpu;
};

/* The outcome of a step, on which all ranks must agree. */
struct report {
    int64_t error_class;
    int64_t value;
};

static _Atomic int *users_of(const struct window *window) {
    return (_Atomic int *)window->region.start;
}

static bool allocates(const struct window *window) {
    return window->flavor == MPI_WIN_FLAVOR_ALLOCATE || window->flavor == MPI_WIN_FLAVOR_SHARED;
}

static bool is_on_this_host(const struct target *target) {
    return hardware_host_of(target->process) == hardware_host_of(job.rank);
}

/* After a failure, ranks part without waiting for each other. */
static void leave_region(const struct window *window) {
    struct mapping region = window->region;
    if (!region.start) return;
    bool is_last = --*users_of(window) == 0;
    if (is_last && !window->is_recycled) region_release(region.offset, region.bytes);
    if (is_last && window->is_recycled && !failure_has_struck())
        recycler_give_back(region.offset, region.bytes);
    if (window->is_recycled)
        recycler_unmap(region);
    else
        region_unmap(&region);
}

/* The offset's lowest bit says that the region is recycled, as control words alone may be. */
static int reserve_region(const struct window *window, int64_t bytes, int64_t *offset) {
    *offset = allocates(window) || job.survives_deaths || bytes > 64L * KIB
                  ? 0
                  : recycler_take(bytes, bytes);
    *offset += *offset > 0;
    return *offset ? MPI_SUCCESS : region_reserve(bytes, offset);
}

static void destroy(struct object *object) {
    struct window *window = (struct window *)object;
    const struct target *self = window_self(window);
    if (self->is_dynamic && self->mapping.start)
        region_release(self->mapping.offset, self->mapping.bytes);
    for (int rank = 0; rank < window->size; rank++) {
        region_unmap(&window->targets[rank].mapping);
        free(window->targets[rank].state);
    }
    zcopy_conceal(&window->comm->lane->port, &window->exposure);
    fork_unwatch(&window->heritable);
    if (allocates(window) && window->region.start) heap_unlist(&window->region);
    leave_region(window);
    object_release(window->started);
    object_release(window->hints);
    object_release(window->comm);
    free(window);
}

/* Messages that were taken back may still be on their way, and look the window up by its handle. */
static void withdraw(struct window *window) {
    struct lane *lane = window->comm->lane;
    object_retain(window);
    lane_lock(lane);
    task_cancel(&window->lock_granter);
    object_withdraw(&window->object);
    lane_unlock_unchanged(lane);
    if (window->region.start) gate_close(window);
    object_release(window);
}

static int allocate(struct comm *comm, int flavor, struct window **made) {
    struct window *window = calloc(1, sizeof *window + (size_t)comm->size * sizeof(struct target));
    if (!window) return error_no_memory("a window");
    object_init(&window->object, destroy);
    window->size = comm->size;
    window->flavor = flavor;
    window->comm = object_retain(comm);
    list_init(&window->lock_waiters);
    task_init(&window->lock_granter, serve_lock_waiters);
    int error = object_publish(&window->object, HANDLE_WINDOW);
    if (!error) *made = window;
    return error;
}

static int fill_record(struct window *window, struct window_part part, const struct info *hints,
                       struct window_record *record) {
    int error = window_take_first_hints(window, hints);
    if (!error && allocates(window)) error = memory_read_alignment(hints, &record->alignment);
    if (error) return error;
    record->is_on_gpu = part.size && is_gpu_memory(part.base);
    if (record->is_on_gpu && (error = driver_check())) return error;
    record->size = part.size;
    record->disp_unit = part.disp_unit;
    if (!gate_is_needed()) record->shared_offset = heap_offset_of(part.base, part.size);
    record->handle = window->object.handle;
    info_get_boolean(window->hints, "alloc_shared_noncontig", &record->wants_gaps);
    record->wants_guard = strtoll(info_get(window->hints, "mpi_accumulate_granularity"), NULL, 10) >
                          (int64_t)sizeof(uint64_t);
    return MPI_SUCCESS;
}

/* Any rank may be the first to print its error, so each learns why `culprit` failed. */
static int share_cause(struct comm *comm, int culprit, int class, int error) {
    char cause[MPI_MAX_ERROR_STRING];
    snprintf(cause, sizeof cause, "%s", comm->rank == culprit ? error_message(error) : "");
    members_broadcast(comm, cause, sizeof cause, culprit);
    return error
               ?: error_new(class, "rank %d could not make its part of the window: %s", culprit,
                            cause);
}

/* Fails on all ranks if `error` is set on any. Otherwise replaces *reports with each rank's value.
 */
static int agree(struct comm *comm, int error, int64_t value, struct report **reports) {
    struct report own = {error ? error_class_of(error) : MPI_SUCCESS, value};
    free(*reports);
    *reports = NULL;
    int gathering_error = members_gather(comm, &own, sizeof own, (void **)reports);
    if (gathering_error) return error ?: gathering_error;
    for (int rank = 0; rank < comm->size; rank++)
        if ((*reports)[rank].error_class)
            return share_cause(comm, rank, (int)(*reports)[rank].error_class, error);
    return MPI_SUCCESS;
}

static void read_records(struct window *window, const struct window_record *records) {
    window->is_all_mapped = window->allows_cpu_atomics = true;
    for (int rank = 0; rank < window->size; rank++) {
        const struct window_record *record = &records[rank];
        struct target *target = &window->targets[rank];
        target->process = group_process(window->comm->group, rank);
        target->handle = record->handle;
        target->is_dynamic = window->flavor == MPI_WIN_FLAVOR_DYNAMIC;
        target->size = record->size;
        target->disp_unit = record->disp_unit;
        list_init(&target->lock_link);
        bool is_shared = window->flavor != MPI_WIN_FLAVOR_DYNAMIC &&
                         (allocates(window) || record->shared_offset || !record->size);
        target->route = !is_on_this_host(target) || record->is_on_gpu ? ROUTE_MESSAGES
                        : is_shared                                   ? ROUTE_MAPPED
                                                                      : ROUTE_KERNEL;
        window->is_all_mapped &= target->route == ROUTE_MAPPED;
        window->allows_cpu_atomics &= is_shared && !record->wants_guard;
    }
    window_self(window)->route = ROUTE_MAPPED;
    window_self(window)->is_on_gpu = records[window->comm->rank].is_on_gpu;
    window->disp_unit_attribute = (int)min64(window_self(window)->disp_unit, INT32_MAX);
}

/* The same on all ranks of a host. */
struct region_layout {
    int leader;
    int64_t bytes, alignment;
    bool has_gaps;
};

/* Finds the region's size and, once it is mapped at `start`, each target's places in it. */
static int64_t lay_out(struct window *window, const struct region_layout *layout, char *start) {
    int64_t words = round_up(
        (int64_t)(sizeof(struct control) + (size_t)window->size * sizeof(uint64_t)), LINE_PAIR);

    int64_t at = LINE_PAIR;
    struct target *end = window->targets + window->size;
    for (struct target *target = window->targets; target < end; target++) {
        if (!is_on_this_host(target)) continue;
        if (start) target->control = (struct control *)(start + at);
        at += words;
    }
    bool is_first = true;
    for (struct target *target = window->targets; allocates(window) && target < end; target++) {
        if (!is_on_this_host(target)) continue;
        /* Pages of its own end up near the rank that first touches them. */
        int64_t boundary = target->size >= getpagesize() ? getpagesize() : LINE_PAIR;
        if (is_first || layout->has_gaps) at = round_up(at, max64(layout->alignment, boundary));
        is_first = false;
        if (start && (target->size || !layout->has_gaps)) target->memory = start + at;
        at += target->size;
    }
    return at;
}

static int make_layout(struct window *window, const struct window_record *records,
                       struct region_layout *layout) {
    *layout = (struct region_layout){.alignment = 1, .has_gaps = true};
    int64_t wanted = 0;
    for (int rank = window->size - 1; rank >= 0; rank--) {
        bool is_near = is_on_this_host(&window->targets[rank]);
        if (!is_near && window->flavor == MPI_WIN_FLAVOR_SHARED)
            return error_new(MPI_ERR_RMA_SHARED, "ranks %d and %d are on different hosts",
                             window->comm->rank, rank);
        if (!is_near) continue;
        layout->leader = rank;
        layout->alignment = max64(layout->alignment, records[rank].alignment);
        layout->has_gaps &= window->flavor != MPI_WIN_FLAVOR_SHARED || records[rank].wants_gaps;
        if (allocates(window) && __builtin_add_overflow(wanted, records[rank].size, &wanted))
            wanted = INT64_MAX;
    }
    if (!region_could_fit(max64(wanted, layout->alignment)))
        return error_new(MPI_ERR_NO_MEM,
                         "this host's ranks ask for %" PRId64 " bytes, which is more than it has",
                         max64(wanted, layout->alignment));
    layout->bytes = lay_out(window, layout, NULL);
    return MPI_SUCCESS;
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

static int map(struct window *window, const struct window_record *records,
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
    if (allocates(window)) watch_for_forks(window);
    if (allocates(window)) heap_list(&window->region);
    for (int rank = 0; !error && rank < window->size; rank++) {
        struct target *target = &window->targets[rank];
        if (target->route != ROUTE_MAPPED || target->is_on_gpu) continue;
        target->mapped_size = target->size;
        if (target == self || !records[rank].shared_offset || !target->size) continue;
        error = region_map(records[rank].shared_offset, target->size, 1, &target->mapping);
        target->memory = target->mapping.start;
    }
    return error;
}

static int exchange_keys(struct window *window) {
    const struct target *self = window_self(window);
    bool spans_hosts = false;
    for (int rank = 0; rank < window->size; rank++) spans_hosts |= !window->targets[rank].control;
    if (!spans_hosts || window->flavor == MPI_WIN_FLAVOR_DYNAMIC) return MPI_SUCCESS;
    if (!self->is_on_gpu)
        window->exposure = zcopy_expose(&window->comm->lane->port, self->memory, self->size);
    struct remote_key *keys;
    int error = members_gather(window->comm, &window->exposure.key, sizeof *keys, (void **)&keys);
    if (error) return error;
    for (int rank = 0; rank < window->size; rank++)
        if (!window->targets[rank].control) window->targets[rank].key = keys[rank];
    free(keys);
    return MPI_SUCCESS;
}

/* A target that IPC cannot reach stays with messages. */
static int map_gpu_memory(struct window *window, const struct window_record *records) {
    const struct target *self = window_self(window);
    bool is_needed = false;
    for (int rank = 0; rank < window->size; rank++) is_needed |= records[rank].is_on_gpu;
    if (!is_needed || gate_is_needed()) return MPI_SUCCESS;
    struct ipc_export own = {0}, *exports;
    if (self->is_on_gpu && !ipc_export(self->memory, self->size, &own)) own.bytes = 0;
    int error = members_gather(window->comm, &own, sizeof own, (void **)&exports);
    if (error) return error;
    struct gpu *gpu = self->is_on_gpu ? gpu_of(self->memory) : gpu_current();
    for (int rank = 0; gpu && rank < window->size; rank++) {
        struct target *target = &window->targets[rank];
        if (target == self || !target->control || !exports[rank].bytes) continue;
        target->memory = ipc_map(gpu, target->process, &exports[rank]);
        target->is_on_gpu = target->memory;
        if (target->memory) target->route = ROUTE_MAPPED;
    }
    free(exports);
    return MPI_SUCCESS;
}

/* A rank is ready to serve others before it enters the last agreement. */
static int connect_ranks(struct window *window, struct comm *comm, const struct window_record *own,
                         void *base) {
    struct window_record *records = NULL;
    struct report *reports = NULL;
    struct region_layout layout;
    int64_t offset = 0;
    int error = members_gather(comm, own, sizeof *own, (void **)&records);
    if (error) return error;
    read_records(window, records);
    error = make_layout(window, records, &layout);
    if (!error && layout.leader == comm->rank)
        error = reserve_region(window, layout.bytes, &offset);
    error = agree(comm, error, offset, &reports);
    if (!error) {
        lane_lock(window->comm->lane);
        window->comm->lane->take_active = serve_message;
        error = map(window, records, &layout, reports[layout.leader].value, base);
        lane_unlock_unchanged(window->comm->lane);
        error = agree(comm, error, (int64_t)window_self(window)->address, &reports);
    }
    for (int rank = 0; !error && rank < window->size; rank++)
        if (rank != comm->rank) window->targets[rank].address = (uint64_t)reports[rank].value;
    if (!error) error = map_gpu_memory(window, records);
    free(reports);
    free(records);
    return error ? error : exchange_keys(window);
}

int window_create(struct comm *parent, int flavor, struct window_part part,
                  const struct info *hints, struct window **made) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, update_list_formats);
    if (flavor == MPI_WIN_FLAVOR_CREATE && !part.base && part.size)
        return error_new(MPI_ERR_BASE, "base is NULL, but size is %" PRId64, part.size);
    struct comm *comm;
    int error = comm_check_inter(parent, false);
    if (!error) error = recovery_clone_private(parent, &comm);
    if (error) return error;
    struct window *window = NULL;
    struct report *reports = NULL;
    struct window_record record = {0};
    error = allocate(comm, flavor, &window);
    if (!error) error = fill_record(window, part, hints, &record);
    /* The parent may have a team, where its young duplicate would need messages. But ranks that
     * give up after a failure would leave it out of step. */
    struct comm *meeting = comm_survives_deaths(parent) ? comm : parent;
    error = agree(meeting, error, 0, &reports);
    free(reports);
    if (window && !error) error = connect_ranks(window, meeting, &record, part.base);
    /* Others may have got the window, and not yet counted as its users when this rank leaves. */
    if (error_is_failure(error) && window && window->region.start) ++*users_of(window);
    if (window && !error) {
        comm->owner = window->object.handle;
        comm->owner_kind = HANDLE_WINDOW;
        error = errhandler_attach(handle_lookup((handle_t)MPI_ERRORS_ARE_FATAL, HANDLE_ERRHANDLER),
                                  comm);
    }
    if (!error)
        *made = window;
    else if (window)
        withdraw(window);
    object_release(comm);
    return error;
}

static void unmap_gpu_memory(struct window *window) {
    for (struct target *target = window->targets; target < window->targets + window->size;
         target++) {
        if (!target->is_on_gpu || target == window_self(window)) continue;
        ipc_unmap(target->memory);
        target->is_on_gpu = false;
        target->route = ROUTE_MESSAGES;
    }
}

static bool is_damaged(const struct window *window) {
    lane_lock(window->comm->lane);
    failure_review(window->comm);
    bool result = window->comm->health.failed || window->comm->health.condition != COMM_VALID;
    lane_unlock_unchanged(window->comm->lane);
    return result;
}

static int unless_failure(int error) { return error_is_failure(error) ? MPI_SUCCESS : error; }

/* After a failure, the other ranks may have left for their recovery, so none is waited for. */
int window_free(struct window *window) {
    bool is_valid = !is_damaged(window);
    int error = is_valid ? epoch_check_nothing_open(window) : MPI_SUCCESS;
    if (!error) error = unless_failure(epoch_await_all(window, COMPLETE_AT_TARGET));
    if (!error) error = attributes_clear(&window->attributes, &window->object);
    if (!error) unmap_gpu_memory(window); /* before any owner can return and free it */
    if (!error && is_valid) error = unless_failure(epoch_fence(window, MPI_MODE_NOSUCCEED));
    if (!error) withdraw(window);
    return error;
}
