#include "base/handle.h"

#include "base/error.h"
#include "base/lock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { INDEX_BITS = 24, SLOT_LIMIT = 1 << INDEX_BITS, SLOTS_PER_STEP = 4096 };
static const uint32_t int_mark = 0xC0000000, int_generation_mask = 63;

struct handle_slot *handle_slots;
_Atomic uint32_t handle_slot_count;

static uint32_t slot_limit, first_free, first_unused = HANDLE_PREDEFINED_LIMIT;

static bool table_grow(void) {
    size_t step = SLOTS_PER_STEP * sizeof *handle_slots;
    if (mprotect(handle_slots + handle_slot_count, step, PROT_READ | PROT_WRITE)) return false;
    handle_slot_count += SLOTS_PER_STEP;
    return true;
}

/* Runs before the constructors that define predefined handles. */
__attribute__((constructor(101))) static void table_reserve(void) {
    struct rlimit addresses = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &addresses);
    int64_t share = (int64_t)(addresses.rlim_cur / 8 / sizeof *handle_slots);
    slot_limit = (uint32_t)round_up(min64(share, SLOT_LIMIT), SLOTS_PER_STEP);
    handle_slots = mmap(NULL, slot_limit * sizeof *handle_slots, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (handle_slots != MAP_FAILED && table_grow()) return;
    perror("tutti: cannot reserve address space for handles");
    _Exit(MPI_ERR_NO_MEM);
}

void handle_define(handle_t predefined, enum handle_kind kind, void *object) {
    *handle_slot(predefined) = (struct handle_slot){.kind = kind, .object = object};
}

static int take_unused(uint32_t count, uint32_t *first) {
    uint32_t start = (uint32_t)round_up(first_unused, count);
    if (start == slot_limit)
        return error_new(MPI_ERR_NO_MEM, "all %u handles%s are in use", slot_limit,
                         slot_limit < SLOT_LIMIT ? " that `ulimit -v` allows" : "");
    if (start == handle_slot_count && !table_grow()) return error_no_memory("a handle");
    first_unused = start + count;
    for (uint32_t index = start; index < first_unused; index++) handle_slots[index].generation = 1;
    *first = start;
    return MPI_SUCCESS;
}

static handle_t fill_slot(uint32_t index, enum handle_kind kind, void *object) {
    struct handle_slot *slot = &handle_slots[index];
    slot->kind = kind;
    slot->object = object;
    return (handle_t)slot->generation << 32 | index;
}

int handle_allocate(enum handle_kind kind, void *object, handle_t *handle) {
    tables_lock();
    uint32_t index = first_free;
    if (index) first_free = handle_slots[index].next_free;
    int error = index ? MPI_SUCCESS : take_unused(1, &index);
    if (!error) *handle = fill_slot(index, kind, object);
    tables_unlock();
    return error;
}

int handle_allocate_run(enum handle_kind kind, void *objects, size_t object_bytes,
                        handle_t *first) {
    uint32_t index = 0;
    tables_lock();
    int error = take_unused(HANDLE_RUN, &index);
    for (uint32_t i = 0; !error && i < HANDLE_RUN; i++)
        *first = fill_slot(index + i, kind, (char *)objects + i * object_bytes) - i;
    tables_unlock();
    return error;
}

void handle_free(handle_t handle) {
    tables_lock();
    struct handle_slot *slot = handle_slot(handle_renew(handle));
    slot->kind = HANDLE_NONE;
    slot->next_free = first_free;
    first_free = (uint32_t)handle;
    tables_unlock();
}

int handle_refuse(const char *argument, handle_t handle, enum handle_kind kind) {
#define KIND(noun, class, null)                                                                    \
    { noun, class, null, #null }
    static const struct {
        const char *noun;
        int class;
        const void *null;
        const char *null_name;
    } kinds[] = {
        [HANDLE_COMM] = KIND("communicator", MPI_ERR_COMM, MPI_COMM_NULL),
        [HANDLE_DATATYPE] = KIND("datatype", MPI_ERR_TYPE, MPI_DATATYPE_NULL),
        [HANDLE_ERRHANDLER] = KIND("error handler", MPI_ERR_ERRHANDLER, MPI_ERRHANDLER_NULL),
        [HANDLE_FILE] = KIND("file", MPI_ERR_FILE, MPI_FILE_NULL),
        [HANDLE_GROUP] = KIND("group", MPI_ERR_GROUP, MPI_GROUP_NULL),
        [HANDLE_INFO] = KIND("info object", MPI_ERR_INFO, MPI_INFO_NULL),
        [HANDLE_KEYVAL] = {"attribute key", MPI_ERR_KEYVAL, NULL, "MPI_KEYVAL_INVALID"},
        [HANDLE_MESSAGE] = KIND("message", MPI_ERR_REQUEST, MPI_MESSAGE_NULL),
        [HANDLE_OP] = KIND("operation", MPI_ERR_OP, MPI_OP_NULL),
        [HANDLE_REQUEST] = KIND("request", MPI_ERR_REQUEST, MPI_REQUEST_NULL),
        [HANDLE_SESSION] = KIND("session", MPI_ERR_SESSION, MPI_SESSION_NULL),
        [HANDLE_WINDOW] = KIND("window", MPI_ERR_WIN, MPI_WIN_NULL),
        [HANDLE_STREAM] = KIND("stream", MPI_ERR_ARG, MPIX_STREAM_NULL),
    };
    int class = kinds[kind].class;
    if (handle == (handle_t)kinds[kind].null)
        return error_new(class, "%s is %s", argument, kinds[kind].null_name);
    if (kind == HANDLE_COMM &&
        (handle == (handle_t)MPI_COMM_WORLD || handle == (handle_t)MPI_COMM_SELF))
        return error_new(class, "%s exists only between MPI_Init and MPI_Finalize",
                         handle == (handle_t)MPI_COMM_SELF ? "MPI_COMM_SELF" : "MPI_COMM_WORLD");
    uint32_t index = (uint32_t)handle, generation = (uint32_t)(handle >> 32);
    bool was_issued = index >= HANDLE_PREDEFINED_LIMIT && index < handle_slot_count &&
                      generation > 0 && generation <= handle_slots[index].generation;
    if (was_issued && kind == HANDLE_COMM && generation == handle_slots[index].generation &&
        handle_kind_of(handle) == HANDLE_PENDING_COMM)
        return error_new(class, "%s is not ready: complete the request of its MPI_Comm_idup first",
                         argument);
    bool is_freed = was_issued && (generation < handle_slots[index].generation ||
                                   handle_slots[index].kind == HANDLE_HIDDEN_REQUEST);
    return error_new(class, "%s (0x%" PRIx64 ") is not a valid %s%s", argument, handle,
                     kinds[kind].noun, is_freed ? ": it has been freed" : "");
}

int handle_to_int(handle_t handle) {
    if (handle < HANDLE_PREDEFINED_LIMIT) return (int)handle;
    uint32_t generation = (uint32_t)(handle >> 32) & int_generation_mask;
    return (int)(int_mark | generation << INDEX_BITS | (uint32_t)handle % SLOT_LIMIT);
}

handle_t handle_from_int(int value) {
    uint32_t bits = (uint32_t)value, index = bits % SLOT_LIMIT;
    if ((bits & int_mark) != int_mark || index >= handle_slot_count) return bits;
    /* The slot's latest generation that ends in the integer's six bits. */
    uint32_t current = handle_slots[index].generation;
    uint32_t age = (current - (bits >> INDEX_BITS)) & int_generation_mask;
    return (handle_t)(current - age) << 32 | index;
}
