/* The checked forms of put, get and the accumulates, and of making and freeing windows. */
#include "check/one_sided.h"

#include "check/bounds.h"
#include "check/descriptions.h"
#include "check/variables.h"
#include "check/windows.h"

#include <inttypes.h>
#include <stdlib.h>

/* Of the operations in one epoch, the buffers of only so many are followed. */
enum { MOST_OPERATIONS = 1 << 16 };

static struct hash_table watches; /* by handle */

struct window_watch *window_watch_of(const struct window *window) {
    tables_lock();
    struct window_watch *watch = (struct window_watch *)hash_find(&watches, window->object.handle);
    tables_unlock();
    return watch;
}

static struct variable holder_of(uintptr_t address) {
    struct variable block = variable_on_heap(address);
    return block.bytes || !variable_is_on_stack(address) ? block : variable_declared(address);
}

static bool check_exposed(const void *base, int64_t size) {
    struct buffer memory = buffer_of_bytes(base, size);
    return base && size > 0 && bounds_check(&memory, call_site_here(), "exposes");
}

int checked_window_create(struct comm *parent, int flavor, struct window_part part,
                          const struct info *hints, struct window **made) {
    bool has_memory = check_exposed(part.base, part.size);
    int error = window_create(parent, flavor, part, hints, made);
    if (error) return error;
    struct window_watch *watch =
        check_allocate(sizeof *watch + (size_t)(*made)->size * sizeof(struct pending));
    watch->node.key = (*made)->object.handle;
    watch->site = call_site_here();
    watch->maker = pthread_self();
    if (has_memory) watch->memory = holder_of((uintptr_t)part.base);
    tables_lock();
    hash_insert(&watches, &watch->node);
    tables_unlock();
    return MPI_SUCCESS;
}

int checked_window_attach(struct window *window, const void *base, int64_t size) {
    check_exposed(base, size);
    return window_attach(window, base, size);
}

/* Optimised code may blur a variable's scope, so only a strict check goes by that. */
void window_check_memory(const struct window_watch *watch, const char *deed) {
    struct variable was = watch->memory;
    bool can_tell =
        !was.name || (check_is_strict() && pthread_equal(watch->maker, pthread_self()) &&
                      variable_is_on_stack(was.start));
    if (!was.bytes || !can_tell || holder_of(was.start).start == was.start) return;
    struct finding_call made =
        finding_call(job.rank, watch->site, "exposes %s%.80s, of %" PRId64 " bytes",
                     was.name ? "the variable " : "a heap block", was.name ?: "", was.bytes);
    struct finding_call here = finding_call(job.rank, call_site_here(), "%s", deed);
    finding_report(CHECK_BOUNDS, &made, &here, "a window's memory %s before the window was freed",
                   was.name ? "went out of scope" : "was freed");
}

void pending_finish_operations(struct window_watch *watch, int rank) {
    for (struct pending_operation *at; (at = watch->targets[rank].operations); free(at)) {
        watch->targets[rank].operations = at->next;
        watch->operation_count--;
        claims_finish(&at->claims);
        claims_free(&at->claims);
    }
}

int checked_window_free(struct window *window) {
    struct window_watch *watch = window_watch_of(window);
    if (check_is_strict()) window_check_memory(watch, "frees the window");
    handle_t handle = window->object.handle;
    int error = window_free(window);
    if (handle_lookup(handle, HANDLE_WINDOW)) return error;
    tables_lock();
    hash_remove(&watches, &watch->node);
    for (int64_t i = 0; i < watch->busy_count; i++) {
        struct pending *pending = &watch->targets[watch->busy_ranks[i]];
        for (struct pending_operation *at = pending->operations; at; at = at->next)
            claims_drop(&at->claims);
        pending_finish_operations(watch, watch->busy_ranks[i]);
        free(pending->log.all);
    }
    tables_unlock();
    object_release(watch->posted);
    free(watch->busy_ranks);
    free(watch);
    return error;
}

/* One call. A buffer that it lacks has no type. */
struct operation {
    struct window *window;
    struct remote remote;
    enum access_kind kind;
    struct buffer origin, compare, result;
    bool has_request;
};

static struct buffer target_buffer(const struct operation *self) {
    int64_t offset = self->remote.disp * window_target(self->window, self->remote.rank)->disp_unit;
    return (struct buffer){(void *)offset, self->remote.count, self->remote.type};
}

static void compare_types(const struct buffer *sent, const struct buffer *received,
                          const struct operation *self, const struct call_site *site) {
    if (!sent->type || !received->type || sent->type == received->type) return;
    struct description from, to;
    description_init(&from, site, sent);
    description_init(&to, site, received);
    descriptions_compare_data(&from, &to, false, self->window->comm);
}

static struct pending_operation *prepare(const struct operation *self) {
    struct pending_operation *operation = check_allocate(sizeof *operation);
    operation->claims.site = call_site_here();
    if (self->remote.rank == MPI_PROC_NULL) return operation;
    claims_add(&operation->claims, &self->origin, USE_READ);
    claims_add(&operation->claims, &self->compare, USE_READ);
    claims_add(&operation->claims, &self->result, USE_WRITE);
    return operation;
}

static void log_access(const struct operation *self, struct pending *pending,
                       const struct call_site *site) {
    struct buffer remote = target_buffer(self);
    compare_types(&self->origin, &remote, self, site);
    compare_types(&remote, &self->result, self, site);
    /* A request may complete these at the target, unseen from here. */
    if (self->has_request && self->kind >= ACCESS_GET) return;
    int64_t bytes = buffer_bytes(self->result.type ? &remote : &self->origin);
    access_log_add(&pending->log, self->kind, &remote, bytes, site);
}

/* Unless the target's memory is reached by messages, the result is there already. */
static bool keep(const struct operation *self, struct pending_operation *operation) {
    int rank = self->remote.rank;
    struct window_watch *watch = window_watch_of(self->window);
    struct pending *pending = &watch->targets[rank];
    bool has_result = window_target(self->window, rank)->route != ROUTE_MESSAGES;
    tables_lock();
    if (!pending->is_listed) {
        watch->busy_ranks = check_grow(watch->busy_ranks, watch->busy_count, sizeof(int));
        watch->busy_ranks[watch->busy_count++] = rank;
        pending->is_listed = true;
    }
    log_access(self, pending, operation->claims.site);
    claims_hold(&operation->claims);
    bool is_kept = !self->has_request && watch->operation_count < MOST_OPERATIONS;
    if (is_kept) {
        claims_seal(&operation->claims, USE_READ);
        if (has_result) claims_seal(&operation->claims, USE_WRITE);
        operation->next = pending->operations;
        pending->operations = operation;
        watch->operation_count++;
    }
    tables_unlock();
    return is_kept;
}

static int conclude(const struct operation *self, struct pending_operation *operation, int error) {
    if (!error && self->remote.rank != MPI_PROC_NULL && keep(self, operation)) return MPI_SUCCESS;
    claims_free(&operation->claims);
    free(operation);
    return error;
}

int checked_access_copy(bool has_request, struct window *window, struct remote remote,
                        struct buffer origin, bool is_get) {
    struct operation self = {window, remote, is_get ? ACCESS_GET : ACCESS_PUT,
                             .has_request = has_request};
    *(is_get ? &self.result : &self.origin) = origin;
    struct pending_operation *operation = prepare(&self);
    return conclude(&self, operation, access_copy(window, remote, origin, is_get));
}

int checked_access_accumulate(bool has_request, struct window *window, struct remote remote,
                              struct op *op, struct buffer origin, struct buffer result) {
    enum access_kind kind = op->code == OP_NO_OP ? ACCESS_FETCH
                            : result.type        ? ACCESS_FETCH_AND_UPDATE
                                                 : ACCESS_ACCUMULATE;
    struct operation self = {window, remote, kind, .result = result, .has_request = has_request};
    if (kind != ACCESS_FETCH) self.origin = origin;
    struct pending_operation *operation = prepare(&self);
    return conclude(&self, operation, access_accumulate(window, remote, op, origin, result));
}

int checked_access_swap(struct window *window, struct remote remote, struct buffer value,
                        struct buffer expected, struct buffer result) {
    struct operation self = {window, remote, ACCESS_FETCH_AND_UPDATE, value, expected,
                             result, false};
    struct pending_operation *operation = prepare(&self);
    return conclude(&self, operation, access_swap(window, remote, value, expected, result));
}
