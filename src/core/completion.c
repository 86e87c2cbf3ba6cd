#include "core/completion.h"

#include "base/clock.h"
#include "core/errhandler.h"
#include "core/failure.h"
#include "core/progress.h"
#include "core/request.h"
#include "core/status.h"
#include "core/wait_description.h"

#include <sched.h>
#include <stdio.h>

static inline struct request *look_up(MPI_Request handle) {
    return handle_lookup((handle_t)handle, HANDLE_REQUEST);
}

static COLD int refuse_element(const MPI_Request *handles, int index) {
    char name[48];
    snprintf(name, sizeof name, "array_of_requests[%d]", index);
    return error_known_nonzero(handle_refuse(name, (handle_t)handles[index], HANDLE_REQUEST));
}

/* A null request counts as inactive. */
static inline struct request_glance glance_at(const struct request *request) {
    return request ? request_glance(request)
                   : (struct request_glance){REQUEST_INACTIVE, PROCESS_UNKNOWN};
}

static void set_empty(MPI_Status *status) {
    status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    if (status) status->MPI_ERROR = MPI_SUCCESS;
}

static inline int report(struct request *request, MPI_Status *status) {
    if (unlikely(request->type->query)) return request->type->query(request, status);
    return request_report_own(request, status);
}

/* Hands a complete request's outcome to the program. */
static ALWAYS_INLINE int retire(enum completion how, struct request *request, MPI_Request *handle,
                                MPI_Status *status) {
    int error = report(request, status);
    if (unlikely(error)) error_blame(request->comm, error);
    if (how == COMPLETE_PEEK) return error;
    if (request->type->start) {
        lane_lock(request->comm->lane); /* other threads may be asking about its partitions */
        request->state = REQUEST_INACTIVE;
        lane_unlock_unchanged(request->comm->lane);
        return error;
    }
    *handle = MPI_REQUEST_NULL;
    int freeing_error = request_free(request);
    return freeing_error ? freeing_error : error; /* the standard asks for the last callback's */
}

static COLD int check_stall(struct request *request) {
    int error = request_check_stall(request);
    return error ? error_blame(request->comm, error) : MPI_SUCCESS;
}

/* Gives an error only if the request stays active. */
static inline int await(struct request *request) {
    int error = request_wait(request);
    return error_is_stall(error) ? error_blame(request->comm, error) : MPI_SUCCESS;
}

/* A long transfer moves a piece at a time, and its peer answers each within microseconds. So a test
 * that finds one moving stays with it. */
static NOINLINE void follow_stream(struct request *request) {
    enum { LONGEST_TEST = 2 * MILLISECOND, LONGEST_LULL = 100 * MICROSECOND };
    struct lane *lane = request->comm->lane;
    int64_t began = clock_nanoseconds(), now = began, heard = began - LONGEST_LULL;
    for (; now - began < LONGEST_TEST; now = clock_nanoseconds()) {
        lane_lock(lane);
        if (lane->is_streaming) heard = now;
        lane->is_streaming = false;
        lane_unlock_unchanged(lane);
        if (now - heard >= (job.crowded ? 1 : LONGEST_LULL) ||
            request_glance(request).state != REQUEST_ACTIVE)
            return;
        progress();
    }
}

/* A look through a long array takes long, and a ring holds few messages. So before it, packets are
 * taken for as long as they come, within about the time of one look. */
static NOINLINE bool catch_up(int count) {
    bool moved = false;
    for (int idle = 0, rounds = 0; idle < count / 16 && rounds < count; rounds++) {
        bool has_moved = progress();
        moved |= has_moved;
        idle += !has_moved;
        if (!has_moved && job.crowded) sched_yield(), idle += 256;
    }
    return moved;
}

static inline bool progress_for(int count) {
    return unlikely(count > RING_CELLS) ? catch_up(count) : progress();
}

/* A test of any one request is content with one that is complete already. */
static inline bool progress_for_test(int count, const MPI_Request *handles, bool needs_all) {
    if (!progress_for(count)) return false;
    if (progress_is_simple() && likely(!lanes->is_streaming)) return true;
    struct request *pending = NULL;
    for (int i = 0; i < count && !(pending && needs_all); i++) {
        struct request *request = look_up(handles[i]);
        enum request_state state = glance_at(request).state;
        if (state == REQUEST_COMPLETE && !needs_all) return true;
        if (state == REQUEST_ACTIVE && !pending) pending = request;
    }
    if (pending && (threads_active() || unlikely(pending->comm->lane->is_streaming)))
        follow_stream(pending);
    return true;
}

int complete_one(enum completion how, MPI_Request *handle, int *flag, MPI_Status *status) {
    struct request *request = look_up(*handle);
    if (unlikely(!request) && *handle != MPI_REQUEST_NULL)
        return handle_refuse("request", (handle_t)*handle, HANDLE_REQUEST);
    struct request_glance now = glance_at(request);
    if (how == COMPLETE_WAIT) {
        int stall = now.state == REQUEST_ACTIVE ? await(request) : MPI_SUCCESS;
        if (stall) return stall;
    } else {
        bool moved = now.state != REQUEST_COMPLETE && progress_for_test(1, handle, true);
        if (moved) now = glance_at(request);
        *flag = now.state != REQUEST_ACTIVE;
        if (!*flag && !moved) wait_after_failed_test_for(now.peer, helpers_of_request, request);
        if (!*flag) return failure_has_struck() ? check_stall(request) : MPI_SUCCESS;
    }
    if (now.state != REQUEST_INACTIVE) return retire(how, request, handle, status);
    set_empty(status);
    return MPI_SUCCESS;
}

/* The state of an array of requests. */
struct survey {
    int first_complete; /* its index, or MPI_UNDEFINED */
    int pending;
    process_t first_peer, only_peer; /* whom the first pending request, and all of them, await */
};

static ALWAYS_INLINE int survey(int count, const MPI_Request *handles, struct survey *result) {
    struct survey found = {MPI_UNDEFINED, 0, PROCESS_UNKNOWN, PROCESS_UNKNOWN};
    for (int i = 0; i < count; i++) {
        if (handles[i] == MPI_REQUEST_NULL) continue;
        const struct request *request = look_up(handles[i]);
        if (unlikely(!request)) return refuse_element(handles, i);
        struct request_glance now = request_glance(request);
        if (now.state == REQUEST_COMPLETE && found.first_complete == MPI_UNDEFINED)
            found.first_complete = i;
        if (now.state != REQUEST_ACTIVE) continue;
        if (!found.pending++) found.first_peer = found.only_peer = now.peer;
        if (found.only_peer != now.peer) found.only_peer = PROCESS_UNKNOWN;
    }
    *result = found;
    return MPI_SUCCESS;
}

static bool is_stuck(const struct survey *found) {
    return found->pending && found->first_complete == MPI_UNDEFINED;
}

struct request_array {
    int count;
    const MPI_Request *handles;
};

static void describe_array(const void *subject, struct wait_description *description) {
    const struct request_array *array = subject;
    process_t only_peer = description->awaited;
    int pending = 0;
    for (int i = 0; i < array->count; i++) {
        const struct request *request = look_up(array->handles[i]);
        if (glance_at(request).state == REQUEST_ACTIVE && !pending++)
            describe_request(request, description);
    }
    if (pending < 2) return;
    description_add(description, ", or %d other request%s", pending - 1, pending > 2 ? "s" : "");
    description->awaited = only_peer;
}

static void list_array_helpers(const void *subject, struct helpers *helpers) {
    const struct request_array *array = subject;
    for (int i = 0; i < array->count; i++)
        if (look_up(array->handles[i])) helpers_of_request(look_up(array->handles[i]), helpers);
}

/* Sets `index` only if it gives an error. */
static COLD int find_stall(int count, const MPI_Request *handles, int *index) {
    for (int i = 0; i < count; i++) {
        int error = look_up(handles[i]) ? check_stall(look_up(handles[i])) : MPI_SUCCESS;
        if (!error) continue;
        *index = i;
        return error;
    }
    return MPI_SUCCESS;
}

/* A request that has stalled stands in for a complete one. */
static ALWAYS_INLINE int survey_for_any(int count, const MPI_Request *handles,
                                        struct survey *found) {
    int error = survey(count, handles, found);
    if (error || !is_stuck(found) || !failure_has_struck()) return error;
    return find_stall(count, handles, &found->first_complete);
}

/* Makes progress: once for a test, and for a wait until a request is complete or none is active. */
static int await_any(enum completion how, int count, const MPI_Request *handles,
                     struct survey *found) {
    bool moved =
        how == COMPLETE_WAIT ? progress_for(count) : progress_for_test(count, handles, false);
    int error = survey_for_any(count, handles, found);
    struct request_array array = {count, handles};
    if (how != COMPLETE_WAIT) {
        if (!error && !moved && is_stuck(found))
            wait_after_failed_test_for(found->only_peer, list_array_helpers, &array);
        return error;
    }
    struct waiter waiter = {.is_cancellable = true,
                            .describe = describe_array,
                            .subject = &array,
                            .list_helpers = list_array_helpers};
    while (!error && is_stuck(found)) {
        progress_or_pause(&waiter, found->only_peer);
        if (unlikely(count > RING_CELLS) && catch_up(count)) waiter_reset(&waiter);
        error = survey_for_any(count, handles, found);
    }
    waiter_reset(&waiter);
    return error;
}

int complete_any(enum completion how, int count, MPI_Request *handles, int *index, int *flag,
                 MPI_Status *status) {
    struct survey found = {0};
    int error = await_any(how, count, handles, &found);
    if (error && !error_is_stall(error)) return error;
    *index = found.first_complete;
    if (how != COMPLETE_WAIT) *flag = !error && !is_stuck(&found);
    if (error) return error;
    if (*index != MPI_UNDEFINED)
        return retire(how, look_up(handles[*index]), &handles[*index], status);
    if (!found.pending) set_empty(status);
    return MPI_SUCCESS;
}

static MPI_Status *status_at(MPI_Status *statuses, int index) {
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index];
}

/* Statuses get error fields only if some request fails. `overall` is the call's error so far. */
static COLD int note_outcome(MPI_Status *statuses, int place, int index, int error, int overall) {
    if (statuses) statuses[place].MPI_ERROR = error;
    if (overall) return overall;
    for (int i = 0; statuses && i < place; i++) statuses[i].MPI_ERROR = MPI_SUCCESS;
    tables_lock();
    const char *message = error_message(error);
    overall = message ? error_new(MPI_ERR_IN_STATUS, "request %d: %s", index, message)
                      : error_new(MPI_ERR_IN_STATUS, "request %d gave error %d", index, error);
    tables_unlock();
    return overall;
}

/* Looks at no request's state, which with threads would take a lock. */
static inline int check_handles(int count, const MPI_Request *handles, bool allows_null) {
    for (int i = 0; i < count; i++)
        if (unlikely(!look_up(handles[i])) && !(allows_null && handles[i] == MPI_REQUEST_NULL))
            return refuse_element(handles, i);
    return MPI_SUCCESS;
}

static COLD int report_stall(int count, const MPI_Request *handles, MPI_Status *statuses) {
    int index, error = find_stall(count, handles, &index);
    if (!error) return MPI_SUCCESS;
    int overall = note_outcome(statuses, index, index, error, MPI_SUCCESS);
    for (int i = 0; statuses && i < count; i++)
        if (i != index) statuses[i].MPI_ERROR = look_up(handles[i]) ? MPI_ERR_PENDING : MPI_SUCCESS;
    return overall;
}

static int test_all(int count, const MPI_Request *handles, int *flag, MPI_Status *statuses) {
    bool moved = progress_for_test(count, handles, true);
    struct survey found = {0};
    int error = survey(count, handles, &found);
    if (error) return error;
    *flag = !found.pending;
    if (found.pending && !moved)
        wait_after_failed_test_for(found.first_peer, list_array_helpers,
                                   &(struct request_array){count, handles});
    return found.pending && failure_has_struck() ? report_stall(count, handles, statuses)
                                                 : MPI_SUCCESS;
}

int complete_all(enum completion how, int count, MPI_Request *handles, int *flag,
                 MPI_Status *statuses) {
    bool waits = how == COMPLETE_WAIT;
    int overall =
        waits ? check_handles(count, handles, true) : test_all(count, handles, flag, statuses);
    if (overall || (!waits && !*flag)) return overall;
    for (int i = 0; i < count; i++) {
        struct request *request = look_up(handles[i]);
        enum request_state state = glance_at(request).state;
        int error = MPI_SUCCESS;
        if (state != REQUEST_INACTIVE) {
            if (state == REQUEST_ACTIVE) error = await(request);
            if (!error) error = retire(how, request, &handles[i], status_at(statuses, i));
        } else if (request || handles[i] == MPI_REQUEST_NULL) {
            set_empty(status_at(statuses, i));
        } else {
            error = refuse_element(handles, i); /* it was in the array twice */
        }
        if (unlikely(error || overall)) overall = note_outcome(statuses, i, i, error, overall);
    }
    return overall;
}

int complete_some(enum completion how, int count, MPI_Request *handles, int *done_count,
                  int *indices, MPI_Status *statuses) {
    struct survey found = {0};
    int overall = await_any(how, count, handles, &found);
    if (error_is_stall(overall)) {
        *done_count = 1;
        *indices = found.first_complete;
        return note_outcome(statuses, 0, *indices, overall, MPI_SUCCESS);
    }
    if (overall) return overall;
    if (found.first_complete == MPI_UNDEFINED) {
        *done_count = found.pending ? 0 : MPI_UNDEFINED;
        return MPI_SUCCESS;
    }
    int done = 0;
    for (int i = found.first_complete; i < count; i++) {
        struct request *request = look_up(handles[i]);
        if (glance_at(request).state != REQUEST_COMPLETE) continue;
        int error = retire(how, request, &handles[i], status_at(statuses, done));
        if (unlikely(error || overall)) overall = note_outcome(statuses, done, i, error, overall);
        indices[done++] = i;
    }
    *done_count = done;
    return overall;
}

int start_all(int count, const MPI_Request *handles) {
    int error = check_handles(count, handles, false);
    for (int i = 0; !error && i < count; i++) error = request_start(look_up(handles[i]));
    return error;
}
