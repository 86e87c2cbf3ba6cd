/* One table maps every handle to its object. A handle is a slot's index (low half) and the slot's
 * generation (high half). Freeing moves the generation on, so a stale handle finds nothing even
 * once its slot is reused. Predefined handles are small indices of generation 0. */
#pragma once

#include "base/basics.h"

#include <stdatomic.h>

typedef uint64_t handle_t;

enum handle_kind {
    HANDLE_NONE,
    HANDLE_COMM,
    HANDLE_DATATYPE,
    HANDLE_ERRHANDLER,
    HANDLE_FILE,
    HANDLE_GROUP,
    HANDLE_INFO,
    HANDLE_KEYVAL,
    HANDLE_MESSAGE,
    HANDLE_OP,
    HANDLE_REQUEST,
    HANDLE_SESSION,
    HANDLE_WINDOW,
    HANDLE_HIDDEN_REQUEST, /* in flight, but not (or no longer) the program's to name */
    HANDLE_CVAR,
    HANDLE_PVAR,
    HANDLE_PVAR_SESSION,
    HANDLE_REGISTRATION,
    HANDLE_STREAM,
    HANDLE_PENDING_COMM, /* from MPI_Comm_idup, until its request completes */
};

enum { HANDLE_PREDEFINED_LIMIT = 1024, HANDLE_RUN = 64 };

struct handle_slot {
    uint32_t generation;
    uint32_t kind;
    union {
        void *object;
        uint32_t next_free;
    };
};

/* The table never moves, so look-ups need no lock. */
extern struct handle_slot *handle_slots;
extern _Atomic uint32_t handle_slot_count;

static inline struct handle_slot *handle_slot(handle_t handle) {
    return &handle_slots[(uint32_t)handle];
}

/* NULL unless the handle is live and of this kind. */
static inline void *handle_lookup(handle_t handle, enum handle_kind kind) {
    uint32_t slot_count = atomic_load_explicit(&handle_slot_count, memory_order_relaxed);
    if (unlikely((uint32_t)handle >= slot_count)) return NULL;
    const struct handle_slot *slot = handle_slot(handle);
    return likely(slot->generation == handle >> 32 && slot->kind == kind) ? slot->object : NULL;
}

/* For a slot whose kind another thread may read meanwhile, with handle_kind_of. */
static inline void handle_set_kind(handle_t handle, enum handle_kind kind) {
    __atomic_store_n(&handle_slot(handle)->kind, kind, __ATOMIC_RELAXED);
}

static inline enum handle_kind handle_kind_of(handle_t handle) {
    return __atomic_load_n(&handle_slot(handle)->kind, __ATOMIC_RELAXED);
}

/* Makes `handle` stale and returns the next handle of the same slot and object. */
static inline handle_t handle_renew(handle_t handle) {
    handle += (handle_t)1 << 32;
    handle_slot(handle)->generation = (uint32_t)(handle >> 32);
    return handle;
}

void handle_define(handle_t predefined, enum handle_kind kind, void *object);
int handle_allocate(enum handle_kind kind, void *object, handle_t *handle);
void handle_free(handle_t handle);

/* Consecutive handles for an array of HANDLE_RUN objects. Their slots share no cache line with
 * others, so one thread can keep renewing them without slowing another. */
int handle_allocate_run(enum handle_kind kind, void *objects, size_t object_bytes, handle_t *first);

/* The error for an argument that handle_lookup refused. */
COLD int handle_refuse(const char *argument, handle_t handle, enum handle_kind kind);

/* The integer form holds six bits of the generation, so it catches all but one in 64 stale uses. */
int handle_to_int(handle_t handle);
handle_t handle_from_int(int value);
