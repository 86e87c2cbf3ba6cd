/* Making and freeing windows. */
#include "base/sparse.h"
#include "coll/by_host.h"
#include "comm/construct/construct.h"
#include "comm/construct/members.h"
#include "comm/recovery/recovery.h"
#include "core/errhandler.h"
#include "core/standby.h"
#include "device/ipc.h"
#include "job/memory/heap.h"
#include "rma/active_message.h"
#include "rma/epoch.h"
#include "rma/gate.h"
#include "rma/host_region.h"
#include "rma/memory.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static size_t window_bytes(int size) {
    return sizeof(struct window) + (size_t)size * sizeof(struct target);
}

static void destroy(struct object *object) {
    struct window *window = (struct window *)object;
    const struct target *self = window_self(window);
    if (self->is_dynamic && self->mapping.start)
        region_release(self->mapping.offset, self->mapping.bytes);
    for (struct target *target = window->known; target; target = target->next_known) {
        region_unmap(&target->mapping);
        free(target->state);
    }
    zcopy_conceal(&window->comm->lane->port, &window->exposure);
    if (window->has_standby) standby_remove(window->comm->lane);
    host_region_leave(window);
    object_release(window->started);
    object_release(window->hints);
    object_release(window->comm);
    sparse_free(window, window_bytes(window->size));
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
    const struct placement *placement;
    int error = placement_of_group(comm->group, &placement);
    if (error) return error;
    struct window *window = sparse_allocate(window_bytes(comm->size));
    if (!window) return error_no_memory("a window");
    object_init(&window->object, destroy);
    window->size = comm->size;
    window->flavor = flavor;
    window->comm = object_retain(comm);
    window->placement = placement;
    window->host = placement_host_of(placement, comm->rank);
    window->host_size = placement_host_size(placement, window->host);
    list_init(&window->lock_waiters);
    list_init(&window->overtakers);
    task_init_answering(&window->lock_granter, grant_waiters);
    error = object_publish(&window->object, HANDLE_WINDOW);
    if (!error) *made = window;
    return error;
}

/* Without locks, a target takes part in every epoch. */
static int call_standby(struct window *window) {
    bool has_no_locks = false;
    info_get_boolean(window->hints, "no_locks", &has_no_locks);
    if (has_no_locks || !window_spans_hosts(window) || !lanes[LANE_COUNT - 1].port.endpoint)
        return MPI_SUCCESS;
    int error = standby_add(window->comm->lane);
    window->has_standby = !error;
    return error;
}

static int fill_offer(struct window *window, struct window_part part, const struct info *hints,
                      struct offer *offer) {
    int error = window_take_first_hints(window, hints);
    if (!error && window_allocates(window)) error = memory_read_alignment(hints, &offer->alignment);
    if (error) return error;
    offer->is_on_gpu = part.size && is_gpu_memory(part.base);
    if (offer->is_on_gpu && (error = driver_check())) return error;
    if (window->flavor == MPI_WIN_FLAVOR_SHARED && window_spans_hosts(window))
        return error_new(MPI_ERR_RMA_SHARED, "ranks %d and %d are on different hosts",
                         window->comm->rank,
                         placement_rank_on(window->placement, window->host == 0, 0));
    offer->size = part.size;
    offer->disp_unit = part.disp_unit;
    if (!gate_is_needed()) offer->shared_offset = heap_offset_of(part.base, part.size);
    info_get_boolean(window->hints, "alloc_shared_noncontig", &offer->wants_gaps);
    offer->wants_guard = strtoll(info_get(window->hints, "mpi_accumulate_granularity"), NULL, 10) >
                         (int64_t)sizeof(uint64_t);
    error = call_standby(window);
    offer->is_valid = !error;
    return error;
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

/* Waits for all ranks, and fails on all if `error` is set on any. Otherwise, ORs their flags. */
static int agree(struct comm *comm, int error, bool *flag) {
    /* The lowest rank that has failed gives the highest word. */
    uint64_t culprit = (uint64_t)(comm->size - comm->rank) << 32;
    uint64_t words[] = {error ? culprit | (uint32_t)error_class_of(error) : 0, *flag};
    int combining_error = members_combine(comm, MPI_MAX, words, words, ARRAY_LENGTH(words));
    if (combining_error) return error ?: combining_error;
    *flag = words[1];
    if (!words[0]) return MPI_SUCCESS;
    return share_cause(comm, comm->size - (int)(words[0] >> 32), (int)(uint32_t)words[0], error);
}

/* Returns false if any of the host's ranks has failed. */
static bool read_offers(struct window *window, const struct offer *offers) {
    window->is_all_mapped = !window_spans_hosts(window);
    window->allows_cpu_atomics = true;
    for (int seat = 0; seat < window->host_size; seat++) {
        const struct offer *offer = &offers[seat];
        if (!offer->is_valid) return false;
        struct target *target = window_neighbor(window, seat);
        target->seat = seat;
        target->size = offer->size;
        target->disp_unit = offer->disp_unit;
        bool is_shared = window->flavor != MPI_WIN_FLAVOR_DYNAMIC &&
                         (window_allocates(window) || offer->shared_offset || !offer->size);
        target->route = offer->is_on_gpu ? ROUTE_MESSAGES : is_shared ? ROUTE_MAPPED : ROUTE_KERNEL;
        window->is_all_mapped &= target->route == ROUTE_MAPPED;
        window->allows_cpu_atomics &= is_shared && !offer->wants_guard;
        window_enlist(window, window_rank_of(window, target));
    }
    struct target *self = window_self(window);
    self->route = ROUTE_MAPPED;
    self->is_on_gpu = offers[self->seat].is_on_gpu;
    window->disp_unit_attribute = (int)min64(self->disp_unit, INT32_MAX);
    return true;
}

static void write_record(struct window *window) {
    const struct target *self = window_self(window);
    if (window_spans_hosts(window) && !self->is_on_gpu)
        window->exposure = zcopy_expose(&window->comm->lane->port, self->memory, self->size);
    window->records[placement_position(window->placement, window->comm->rank)] =
        (struct window_record){window->object.handle, self->address, self->size, self->disp_unit,
                               window->exposure.key};
}

/* Where a rank has failed, the host's others stop short with no error, and the agreement that
 * follows gives them one. `window` is NULL if this is such a rank. */
static int join_host(struct window *window, struct comm *comm, const struct offer *offers,
                     void *base) {
    struct region_layout layout;
    int64_t offset = 0, *offsets = NULL;
    bool is_valid = window && read_offers(window, offers);
    int error = is_valid ? host_region_plan(window, offers, &layout) : MPI_SUCCESS;
    if (is_valid && !error && window_self(window)->seat == 0)
        error = host_region_reserve(window, layout.bytes, &offset);
    int gathering_error = members_gather_on_host(comm, &offset, sizeof offset, (void **)&offsets);
    if (gathering_error) return error ?: gathering_error;
    offset = offsets[0];
    free(offsets);
    if (error || !is_valid || !offset) return error;
    lane_lock(window->comm->lane);
    window->comm->lane->take_active = serve_message;
    error = host_region_map(window, offers, &layout, offset, base);
    lane_unlock_unchanged(window->comm->lane);
    if (!error) write_record(window);
    return error;
}

/* A target that IPC cannot reach stays with messages. */
static int map_gpu_memory(struct window *window) {
    const struct target *self = window_self(window);
    struct ipc_export own = {0}, *exports;
    if (self->is_on_gpu && !ipc_export(self->memory, self->size, &own)) own.bytes = 0;
    int error = members_gather_on_host(window->comm, &own, sizeof own, (void **)&exports);
    if (error) return error;
    struct gpu *gpu = self->is_on_gpu ? gpu_of(self->memory) : gpu_current();
    for (int seat = 0; gpu && seat < window->host_size; seat++) {
        struct target *target = window_neighbor(window, seat);
        if (target == self || !exports[seat].bytes) continue;
        target->memory = ipc_map(gpu, target->process, &exports[seat]);
        target->is_on_gpu = target->memory;
        if (target->memory) target->route = ROUTE_MAPPED;
    }
    free(exports);
    return MPI_SUCCESS;
}

/* A rank is ready to serve others, and its host's table is whole, before the last agreement ends.
 */
static int share_records(struct window *window, struct comm *comm) {
    for (int seat = 0; seat < window->host_size; seat++) {
        struct target *target = window_neighbor(window, seat);
        if (target != window_self(window)) target->address = target->record->address;
    }
    if (!window_spans_hosts(window)) return MPI_SUCCESS;
    int error = coll_allgather_between_hosts(comm, window->records, sizeof *window->records);
    return agree(comm, error, &(bool){false});
}

static int connect_ranks(struct window *window, struct comm *comm, const struct offer *own,
                         void *base, int own_error) {
    struct offer *offers;
    int error = members_gather_on_host(comm, own, sizeof *own, (void **)&offers);
    if (error) return own_error ?: error;
    error = join_host(own_error ? NULL : window, comm, offers, base);
    free(offers);
    bool has_gpu = own->is_on_gpu;
    error = agree(comm, own_error ?: error, &has_gpu);
    if (error || !window) return error;
    error = share_records(window, comm);
    return error || !has_gpu || gate_is_needed() ? error : map_gpu_memory(window);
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
    struct offer offer = {0};
    error = allocate(comm, flavor, &window);
    if (!error) error = fill_offer(window, part, hints, &offer);
    /* The parent may have a team, where its young duplicate would need messages. But ranks that
     * give up after a failure would leave it out of step. */
    struct comm *meeting = comm_survives_deaths(parent) ? comm : parent;
    error = connect_ranks(window, meeting, &offer, part.base, error);
    if (error_is_failure(error) && window) host_region_keep(window);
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
    for (struct target *target = window->known; target; target = target->next_known) {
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
