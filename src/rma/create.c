/* Making and freeing windows. Each host has one region for a window: a count of its users, each
 * rank's control words, and then any memory that the window allocates. */
#include "comm/construct.h"
#include "comm/members.h"
#include "comm/recovery.h"
#include "core/errhandler.h"
#include "device/ipc.h"
#include "job/hardware.h"
#include "rma/epoch.h"
#include "rma/gate.h"
#include "rma/memory.h"
#include "rma/order.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* What each rank tells the others. */
struct card {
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

static void destroy(struct object *object) {
    struct window *window = (struct window *)object;
    for (int rank = 0; rank < window->size; rank++) {
        region_unmap(&window->targets[rank].mapping);
        free(window->targets[rank].conversation);
    }
    bulk_conceal(&window->exposure);
    fork_unwatch(&window->heritable);
    if (window->region.start && --*users_of(window) == 0)
        region_discard(&window->region);
    region_unmap(&window->region);
    object_release(window->started);
    object_release(window->hints);
    object_release(window->comm);
    free(window);
}

/* Orders that were taken back may still be on their way, and look the window up by its handle. */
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

static int fill_card(struct window *window, struct window_part part, const struct info *hints,
                     struct card *card) {
    int error = window_take_first_hints(window, hints);
    if (!error && allocates(window)) error = memory_read_alignment(hints, &card->alignment);
    if (error) return error;
    card->is_on_gpu = part.size && is_gpu_memory(part.base);
    if (card->is_on_gpu && (error = driver_check())) return error;
    card->size = part.size;
    card->disp_unit = part.disp_unit;
    if (!gate_is_needed()) card->shared_offset = memory_find_shared(part.base, part.size);
    card->handle = window->object.handle;
    info_get_boolean(window->hints, "alloc_shared_noncontig", &card->wants_gaps);
    card->wants_guard = strtoll(info_get(window->hints, "mpi_accumulate_granularity"), NULL, 10) >
                        (int64_t)sizeof(uint64_t);
    return MPI_SUCCESS;
}

/* Fails on all ranks if `error` is set on any. Otherwise replaces *reports with each rank's value.
 */
static int agree(struct comm *comm, int error, int64_t value, struct report **reports) {
    struct report own = {error ? error_class_of(error) : MPI_SUCCESS, value};
    free(*reports);
    *reports = NULL;
    int gathering_error = members_gather(comm, &own, sizeof own, (void **)reports);
    if (!error) error = gathering_error;
    for (int rank = 0; !error && rank < comm->size; rank++)
        if ((*reports)[rank].error_class)
            error = error_new(
                (int)(*reports)[rank].error_class, "rank %d %s its part of the window", rank,
                (*reports)[rank].error_class == MPI_ERR_NO_MEM ? "ran out of memory for"
                                                               : "could not make");
    return error;
}

static void read_cards(struct window *window, const struct card *cards) {
    window->is_all_mapped = window->allows_cpu_atomics = true;
    for (int rank = 0; rank < window->size; rank++) {
        const struct card *card = &cards[rank];
        struct target *target = &window->targets[rank];
        target->process = group_process(window->comm->group, rank);
        target->handle = card->handle;
        target->size = card->size;
        target->disp_unit = card->disp_unit;
        list_init(&target->lock_link);
        bool is_shared = window->flavor != MPI_WIN_FLAVOR_DYNAMIC &&
                         (allocates(window) || card->shared_offset || !card->size);
        target->route = !is_on_this_host(target) || card->is_on_gpu ? ROUTE_MESSAGES
                        : is_shared                                 ? ROUTE_MAPPED
                                                                    : ROUTE_KERNEL;
        window->is_all_mapped &= target->route == ROUTE_MAPPED;
        window->allows_cpu_atomics &= is_shared && !card->wants_guard;
    }
    window_self(window)->route = ROUTE_MAPPED;
    window_self(window)->is_on_gpu = cards[window->comm->rank].is_on_gpu;
    window->disp_unit_attribute = (int)min64(window_self(window)->disp_unit, INT32_MAX);
}

/* The same on all ranks of a host. */
struct plan {
    int leader;
    int64_t bytes, alignment;
    bool has_gaps;
};

/* Finds the region's size and, once it is mapped at `start`, each target's places in it. */
static int64_t lay_out(struct window *window, const struct plan *plan, char *start) {
    int64_t words = round_up(
        (int64_t)(sizeof(struct control) + (size_t)window->size * sizeof(uint64_t)), LINE_PAIR);
    int64_t spans = window->flavor == MPI_WIN_FLAVOR_DYNAMIC ? ATTACHED_LIMIT : 0;
    int64_t at = LINE_PAIR;
    struct target *end = window->targets + window->size;
    for (struct target *target = window->targets; target < end; target++) {
        if (!is_on_this_host(target)) continue;
        if (start) target->control = (struct control *)(start + at);
        if (start && spans) target->attached = (struct span *)(start + at + words);
        at += words + spans * (int64_t)sizeof(struct span);
    }
    bool is_first = true;
    for (struct target *target = window->targets; allocates(window) && target < end; target++) {
        if (!is_on_this_host(target)) continue;
        /* Pages of its own end up near the rank that first touches them. */
        int64_t boundary = target->size >= getpagesize() ? getpagesize() : LINE_PAIR;
        if (is_first || plan->has_gaps) at = round_up(at, max64(plan->alignment, boundary));
        is_first = false;
        if (start && (target->size || !plan->has_gaps)) target->memory = start + at;
        at += target->size;
    }
    return at;
}

static int make_plan(struct window *window, const struct card *cards, struct plan *plan) {
    *plan = (struct plan){.alignment = 1, .has_gaps = true};
    int64_t wanted = 0;
    for (int rank = window->size - 1; rank >= 0; rank--) {
        bool is_near = is_on_this_host(&window->targets[rank]);
        if (!is_near && window->flavor == MPI_WIN_FLAVOR_SHARED)
            return error_new(MPI_ERR_RMA_SHARED, "ranks %d and %d are on different hosts",
                             window->comm->rank, rank);
        if (!is_near) continue;
        plan->leader = rank;
        plan->alignment = max64(plan->alignment, cards[rank].alignment);
        plan->has_gaps &= window->flavor != MPI_WIN_FLAVOR_SHARED || cards[rank].wants_gaps;
        if (allocates(window) && __builtin_add_overflow(wanted, cards[rank].size, &wanted))
            wanted = INT64_MAX;
    }
    if (!region_could_fit(max64(wanted, plan->alignment)))
        return error_new(MPI_ERR_NO_MEM,
                         "this host's ranks ask for %" PRId64 " bytes, which is more than it has",
                         max64(wanted, plan->alignment));
    plan->bytes = lay_out(window, plan, NULL);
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

static int map(struct window *window, const struct card *cards, const struct plan *plan,
               int64_t offset, void *own_base) {
    int error = region_map(offset, plan->bytes, plan->alignment, &window->region);
    if (error) return error;
    ++*users_of(window);
    struct target *self = window_self(window);
    self->memory = own_base;
    lay_out(window, plan, window->region.start);
    self->address = (uintptr_t)self->memory;
    if (allocates(window)) watch_for_forks(window);
    for (int rank = 0; !error && rank < window->size; rank++) {
        struct target *target = &window->targets[rank];
        if (target->route != ROUTE_MAPPED || target->is_on_gpu) continue;
        target->mapped_size = target->size;
        if (target == self || !cards[rank].shared_offset || !target->size) continue;
        error = region_map(cards[rank].shared_offset, target->size, 1, &target->mapping);
        target->memory = target->mapping.start;
    }
    return error;
}

static int exchange_keys(struct window *window) {
    const struct target *self = window_self(window);
    bool spans_hosts = false;
    for (int rank = 0; rank < window->size; rank++) spans_hosts |= !window->targets[rank].control;
    if (!spans_hosts || window->flavor == MPI_WIN_FLAVOR_DYNAMIC) return MPI_SUCCESS;
    if (!self->is_on_gpu) window->exposure = bulk_expose(self->memory, self->size);
    struct exposure_key *keys;
    int error = members_gather(window->comm, &window->exposure.key, sizeof *keys, (void **)&keys);
    if (error) return error;
    for (int rank = 0; rank < window->size; rank++)
        if (!window->targets[rank].control) window->targets[rank].key = keys[rank];
    free(keys);
    return MPI_SUCCESS;
}

/* A target that IPC cannot reach stays with messages. */
static int map_gpu_memory(struct window *window, const struct card *cards) {
    const struct target *self = window_self(window);
    bool is_needed = false;
    for (int rank = 0; rank < window->size; rank++) is_needed |= cards[rank].is_on_gpu;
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
static int connect_ranks(struct window *window, const struct card *own, void *base) {
    struct comm *comm = window->comm;
    struct card *cards = NULL;
    struct report *reports = NULL;
    struct plan plan;
    int64_t offset = 0;
    int error = members_gather(comm, own, sizeof *own, (void **)&cards);
    if (error) return error;
    read_cards(window, cards);
    error = make_plan(window, cards, &plan);
    if (!error && plan.leader == comm->rank) error = region_reserve(plan.bytes, &offset);
    error = agree(comm, error, offset, &reports);
    if (!error) {
        lane_lock(comm->lane);
        error = map(window, cards, &plan, reports[plan.leader].value, base);
        lane_unlock_unchanged(comm->lane);
        error = agree(comm, error, (int64_t)window_self(window)->address, &reports);
    }
    for (int rank = 0; !error && rank < window->size; rank++)
        if (rank != comm->rank) window->targets[rank].address = (uint64_t)reports[rank].value;
    if (!error) error = map_gpu_memory(window, cards);
    free(reports);
    free(cards);
    return error ? error : exchange_keys(window);
}

static void start_serving(void) {
    update_list_formats();
    active_set_handler(serve_message);
}

int window_create(struct comm *parent, int flavor, struct window_part part,
                  const struct info *hints, struct window **made) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_serving);
    if (flavor == MPI_WIN_FLAVOR_CREATE && !part.base && part.size)
        return error_new(MPI_ERR_BASE, "base is NULL, but size is %" PRId64, part.size);
    struct comm *comm;
    int error = comm_check_inter(parent, false);
    if (!error) error = recovery_clone_private(parent, &comm);
    if (error) return error;
    struct window *window = NULL;
    struct report *reports = NULL;
    struct card card = {0};
    error = allocate(comm, flavor, &window);
    if (!error) error = fill_card(window, part, hints, &card);
    error = agree(comm, error, 0, &reports);
    free(reports);
    if (window && !error) error = connect_ranks(window, &card, part.base);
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
    bool result = window->comm->health.failed || window->comm->health.condition != COMM_SOUND;
    lane_unlock_unchanged(window->comm->lane);
    return result;
}

static int unless_failure(int error) { return error_is_failure(error) ? MPI_SUCCESS : error; }

/* After a failure, the other ranks may have left for their recovery, so none is waited for. */
int window_free(struct window *window) {
    bool is_sound = !is_damaged(window);
    int error = is_sound ? epoch_check_nothing_open(window) : MPI_SUCCESS;
    if (!error) error = unless_failure(epoch_await_all(window, COMPLETE_AT_TARGET));
    if (!error) error = attributes_clear(&window->attributes, &window->object);
    if (!error) unmap_gpu_memory(window); /* before any owner can return and free it */
    if (!error && is_sound) error = unless_failure(epoch_fence(window, MPI_MODE_NOSUCCEED));
    if (!error) withdraw(window);
    return error;
}
