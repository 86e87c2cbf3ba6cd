#include "tool/registration.h"

#include "base/clock.h"
#include "base/thread.h"
#include "core/comm.h"
#include "core/liveness/peer_exit.h"
#include "core/standby.h"

static const MPI_T_cb_safety levels[] = {MPI_T_CB_REQUIRE_NONE, MPI_T_CB_REQUIRE_MPI_RESTRICTED,
                                         MPI_T_CB_REQUIRE_THREAD_SAFE,
                                         MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE};

enum { LEVEL_COUNT = ARRAY_LENGTH(levels) };

struct registration {
    struct tool_object object;       /* its handle is 0 once the program has freed it */
    MPI_T_event_registration handle; /* as callbacks know it, even after that */
    enum event_type type;
    const struct caller *caller;
    uint64_t context; /* never reused, so the communicator may be freed first */
    int holders;      /* the handle, and each thread that has let go of the lock to call back */

    struct callback {
        MPI_T_event_cb_function *function;
        void *data;
    } callbacks[LEVEL_COUNT];

    MPI_T_event_dropped_cb_function *on_dropped;
    int64_t dropped[LANE_COUNT]; /* by source, since on_dropped last heard */
    MPI_T_event_free_cb_function *on_free;
    void *free_data;
};

static struct list registrations = {&registrations, &registrations};
static int live_counts[EVENT_TYPE_COUNT];
static THREAD_LOCAL const struct instance *current_instance;

static struct registration *registration_at(struct list *link) {
    return link == &registrations ? NULL : CONTAINER_OF(link, struct registration, object.link);
}

static int level_of(MPI_T_cb_safety safety) {
    int level = 0;
    while (level < LEVEL_COUNT && levels[level] != safety) level++;
    return level;
}

static MPI_T_cb_safety safety_needed_now(void) {
    return current_instance ? current_instance->safety : MPI_T_CB_REQUIRE_NONE;
}

static MPI_T_cb_safety safety_to_tell(const struct registration *registration) {
    int (*name_safety)(int) = registration->caller->name_safety;
    return name_safety ? (MPI_T_cb_safety)name_safety(safety_needed_now()) : safety_needed_now();
}

/* The least restricted one that is safe enough here, if there is any. */
static struct callback choose_callback(const struct registration *registration) {
    for (int level = level_of(safety_needed_now()); level < LEVEL_COUNT; level++)
        if (registration->callbacks[level].function) return registration->callbacks[level];
    return (struct callback){0};
}

/* The next three functions let go of the table lock while they call the program. */

static void report_dropped(struct registration *registration, int source) {
    struct callback callback = choose_callback(registration);
    MPI_T_event_dropped_cb_function *on_dropped = registration->on_dropped;
    int64_t count = registration->dropped[source];
    if (!count || !on_dropped || !callback.function) return;
    registration->dropped[source] = 0;
    tables_unlock();
    on_dropped(count, registration->handle, source, safety_to_tell(registration), callback.data);
    tables_lock();
}

static void call_back(struct registration *registration, const struct instance *instance) {
    report_dropped(registration, instance->source);
    if (!registration->object.handle) return;
    struct callback callback = choose_callback(registration);
    if (!callback.function) {
        if (registration->on_dropped) registration->dropped[instance->source]++;
        return;
    }
    tables_unlock();
    callback.function((MPI_T_event_instance)instance, registration->handle,
                      safety_to_tell(registration), callback.data);
    tables_lock();
}

static void release(struct registration *registration) {
    if (--registration->holders > 0) return;
    struct registration freed = *registration;
    tool_object_destroy(&registration->object);
    if (!freed.on_free) return;
    tables_unlock();
    freed.on_free(freed.handle, safety_to_tell(&freed), freed.free_data);
    tables_lock();
}

/* Holding a registration keeps it in the list, so a walk can go on from it after a callback. */
static struct registration *hold_next_listener(struct list *after, const struct event *event) {
    for (struct registration *next; (next = registration_at(after->next)); after = after->next) {
        if (!next->object.handle || next->type != event->type) continue;
        if (event_types[event->type].is_bound && next->context != event->context) continue;
        next->holders++;
        return next;
    }
    return NULL;
}

/* A program with one thread has one lane, whose lock keeps it apart from the standby thread. */
static bool may_run_beside_others(void) {
    return threads_active() &&
           (thread_is_library() || peer_exit_allows_threads || !standby_is_running());
}

/* The raiser holds a lane, so callbacks must not communicate. */
static void deliver(const struct event *event) {
    struct instance instance = {&event_types[event->type], event->lane, clock_nanoseconds(),
                                .safety = may_run_beside_others()
                                              ? MPI_T_CB_REQUIRE_THREAD_SAFE
                                              : MPI_T_CB_REQUIRE_MPI_RESTRICTED};
    event_to_elements(event, instance.elements);
    current_instance = &instance;
    tables_lock();
    for (struct registration *held = hold_next_listener(&registrations, event), *next; held;
         held = next) {
        call_back(held, &instance);
        next = hold_next_listener(&held->object.link, event);
        release(held);
    }
    tables_unlock();
    current_instance = NULL;
}

const struct instance *instance_find(MPI_T_event_instance handle) {
    return handle == (MPI_T_event_instance)current_instance ? current_instance : NULL;
}

int registration_create(enum event_type type, const MPI_Comm *comm,
                        struct registration **registration) {
    bool is_bound = event_types[type].is_bound;
    const struct comm *bound =
        is_bound && comm ? handle_lookup((handle_t)*comm, HANDLE_COMM) : NULL;
    if (is_bound && !bound) return MPI_T_ERR_INVALID_HANDLE;
    struct registration *made =
        tool_object_create(HANDLE_REGISTRATION, sizeof *made, &registrations);
    if (!made) return MPI_T_ERR_MEMORY;
    made->handle = (MPI_T_event_registration)made->object.handle;
    made->type = type;
    made->caller = &c_caller;
    made->context = bound ? bound->context : 0;
    made->holders = 1;
    if (live_counts[type]++ == 0) event_listeners[type] = deliver;
    *registration = made;
    return MPI_SUCCESS;
}

void registration_set_caller(struct registration *registration, const struct caller *caller) {
    registration->caller = caller;
}

int registration_check_safety(MPI_T_cb_safety safety) {
    return level_of(safety) < LEVEL_COUNT ? MPI_SUCCESS : MPI_T_ERR_INVALID;
}

void registration_set_callback(struct registration *registration, MPI_T_cb_safety safety,
                               MPI_T_event_cb_function *function, void *data) {
    registration->callbacks[level_of(safety)] = (struct callback){function, data};
}

void registration_set_dropped_handler(struct registration *registration,
                                      MPI_T_event_dropped_cb_function *function) {
    registration->on_dropped = function;
    for (int source = 0; source < LANE_COUNT; source++) registration->dropped[source] = 0;
}

/* No event finds the registration after this. The handle's hold passes to the caller. */
static void withdraw(struct registration *registration) {
    handle_free(registration->object.handle);
    registration->object.handle = 0;
    if (--live_counts[registration->type] == 0) event_listeners[registration->type] = NULL;
}

int registration_free(MPI_T_event_registration handle, MPI_T_event_free_cb_function *on_free,
                      void *data) {
    tables_lock();
    struct registration *registration = handle_lookup((handle_t)handle, HANDLE_REGISTRATION);
    int error = registration ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
    if (registration) {
        withdraw(registration);
        registration->on_free = on_free;
        registration->free_data = data;
        for (int source = 0; source < LANE_COUNT; source++) report_dropped(registration, source);
        release(registration);
    }
    tables_unlock();
    return error;
}

/* These have no on_free, so the lock is held throughout. */
void registrations_free_all(void) {
    LIST_FOR_EACH (link, &registrations) {
        struct registration *registration = registration_at(link);
        if (!registration->object.handle) continue;
        withdraw(registration);
        release(registration);
    }
}
