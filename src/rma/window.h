/* Windows, and what each rank knows of the others' parts. The lock of the window's lane guards
 * whatever changes after creation, but the epochs and routes may be read without it. */
#pragma once

#include "base/error.h"
#include "coll/hierarchy/placement.h"
#include "core/failure.h"
#include "core/info.h"
#include "core/request.h"
#include "job/memory/fork.h"
#include "rma/guard.h"
#include "rma/span_set.h"
#include "rma/ticket.h"
#include "transport/network.h"

/* How this process reaches a target's memory. */
enum route {
    ROUTE_MAPPED,   /* loads and stores */
    ROUTE_KERNEL,   /* cross-process copies; becomes ROUTE_MESSAGES once one is refused */
    ROUTE_MESSAGES, /* the target or the network does the work: see active_message.h */
};

enum epoch {
    EPOCH_NONE,
    EPOCH_FENCE,
    EPOCH_START,
    EPOCH_SHARED, /* this and the next are passive */
    EPOCH_EXCLUSIVE,
};

/* The words that a rank's part of a window shares with the host's other ranks. */
struct control {
    _Atomic bool uses_cpu_atomics;               /* see update.h */
    _Alignas(LINE_PAIR) struct ticket_lock lock; /* for MPI_Win_lock */
    /* For accumulates and the attached spans. Its holder never waits, and takes no other lock. */
    _Alignas(LINE_PAIR) struct guard guard;
    struct span_set attached;                   /* to a dynamic window */
    _Alignas(LINE_PAIR) _Atomic bool is_closed; /* see gate.h */
    _Atomic int visited;                        /* the rank whose gate this one is in, plus one */
    _Alignas(LINE_PAIR) _Atomic uint64_t claims[]; /* by seat: see active_message.h */
};

/* What an origin needs of a target. A host has one table of these, for all the window's ranks. */
struct window_record {
    handle_t handle; /* the target's own, for this window */
    uint64_t address;
    int64_t size, disp_unit;
    struct remote_key key; /* valid if the network can reach its memory by itself */
};

/* One on another host is all zeros until window_target is first asked for it. Before that, only the
 * epoch and the `mapped_` fields may be read. */
struct target {
    _Atomic uint8_t epoch; /* from a call that named this target */
    _Atomic uint8_t route;
    bool holds_lock;
    _Atomic bool is_on_gpu; /* some of `memory` may be, so it takes copies for loads and stores */
    int64_t mapped_size;    /* `size` if loads and stores reach it, or else 0 */
    int64_t mapped_unit;    /* `disp_unit`, likewise */
    char *memory;           /* where `address` is mapped here */
    uint64_t address;
    int64_t size, disp_unit;

    _Atomic bool is_known;
    struct target *next_known;
    const struct window_record *record;
    process_t process;
    int seat;                /* among the window's ranks on its host */
    struct control *control; /* NULL on another host */
    struct mapping mapping;  /* of its memory from MPI_Alloc_mem, or else of its attached spans */
    bool is_dynamic;
    struct target_state *state;

    /* The same rank's dealings with this process's own part. */
    int posts; /* notices from MPI_Win_post that no MPI_Win_start has used */
    struct list lock_link;
    struct ticket ticket;
    int64_t overtakes_at; /* 0 if it has a ticket instead */
};

struct window {
    struct object object;
    int size, flavor;
    _Atomic uint8_t epoch;   /* from a call that opens all targets */
    _Atomic bool is_fenced;  /* an operation would open a fence's epoch */
    bool is_all_mapped;      /* by every rank, so that none needs another's attention */
    bool allows_cpu_atomics; /* no rank needs the kernel, and no hint asks for the guard */
    struct comm *comm;       /* private; also holds the window's name and error handler */

    int locked_count;
    bool locks_on_use;      /* for MPI_Win_lock_all, of the ranks on other hosts */
    _Atomic int null_locks; /* on MPI_PROC_NULL */
    struct group *started;  /* NULL outside an epoch of MPI_Win_start */
    bool is_posted;
    int completions_due;
    struct list lock_waiters; /* origins on other hosts, in the order of their tickets */
    struct list overtakers;   /* those who ask with no ticket, in the order in which they did */
    struct task lock_granter;
    int empty_attachments;

    const struct placement *placement;
    int host, host_size;          /* this rank's */
    struct target *_Atomic known; /* the latest first; it can be walked without the lock */

    struct mapping region;         /* the host's control words, records and allocated memory */
    struct window_record *records; /* by position in the placement */
    bool is_recycled;              /* that region */
    struct heritable heritable;
    struct exposure exposure;
    bool has_standby;
    struct attributes attributes;
    struct info *hints;
    int disp_unit_attribute;
    struct target targets[];
};

static inline bool window_allocates(const struct window *window) {
    return window->flavor == MPI_WIN_FLAVOR_ALLOCATE || window->flavor == MPI_WIN_FLAVOR_SHARED;
}

static inline bool window_spans_hosts(const struct window *window) {
    return window->placement->host_count > 1;
}

static inline struct target *window_self(struct window *window) {
    return &window->targets[window->comm->rank];
}

COLD void window_introduce(struct window *window, int rank);

static inline struct target *window_target(struct window *window, int rank) {
    if (unlikely(!atomic_load_explicit(&window->targets[rank].is_known, memory_order_acquire)))
        window_introduce(window, rank);
    return &window->targets[rank];
}

/* One of this host's ranks, which are known from the start. */
static inline struct target *window_neighbor(const struct window *window, int seat) {
    return (struct target *)&window
        ->targets[placement_rank_on(window->placement, window->host, seat)];
}

static inline int window_rank_of(const struct window *window, const struct target *target) {
    return (int)(target - window->targets);
}

/* Once a member has died, every wait on the window ends with this error. `target` may be NULL.
 * Needs the lane locked. */
static inline int window_check_health(const struct window *window, const struct target *target) {
    return failure_check_together(window->comm, target ? target->process : PROCESS_UNKNOWN);
}

static inline enum epoch window_epoch(const struct window *window, const struct target *target) {
    return atomic_load_explicit(&window->epoch, memory_order_relaxed) |
           atomic_load_explicit(&target->epoch, memory_order_relaxed);
}

/* A fence opens its epoch only if an operation follows, and then another fence must close it. */
static inline bool window_may_access(struct window *window, const struct target *target) {
    if (likely(window_epoch(window, target))) return true;
    if (!atomic_load_explicit(&window->is_fenced, memory_order_relaxed)) return false;
    atomic_store_explicit(&window->epoch, EPOCH_FENCE, memory_order_relaxed);
    return true;
}

/* Any synchronisation ends what the last fence began. */
static inline void window_set_epoch(struct window *window, enum epoch epoch, bool is_fenced) {
    atomic_store_explicit(&window->epoch, epoch, memory_order_relaxed);
    atomic_store_explicit(&window->is_fenced, is_fenced, memory_order_relaxed);
}

static inline char *target_memory(const struct target *target, uint64_t address) {
    return address_add(target->memory, (int64_t)(address - target->address));
}

/* create.c. `base` matters only for MPI_WIN_FLAVOR_CREATE. The window comes with its handle. */
struct window_part {
    void *base;
    int64_t size, disp_unit;
};

int window_create(struct comm *parent, int flavor, struct window_part part,
                  const struct info *hints, struct window **made);
int window_free(struct window *window);

/* window.c */
void window_enlist(struct window *window, int rank); /* ends the making of a target */
int window_check_rank(const struct window *window, const char *argument, int rank);
bool window_is_predefined_key(int key);
void *window_predefined_attribute(struct window *window, int key);
int window_query_shared(struct window *window, int rank, int64_t *size, int64_t *disp_unit,
                        void **base);

/* hints.c. `info` may be NULL. */
int window_take_first_hints(struct window *window, const struct info *info);
int window_set_hints(struct window *window, const struct info *info);
int window_get_hints(struct window *window, struct info **info);

/* attach.c */
int window_attach(struct window *window, const void *base, int64_t size);
int window_detach(struct window *window, const void *base);

/* Whether the bytes belong to the window. A dynamic window's target must be on this host. */
bool target_exposes(const struct target *target, struct span span);
COLD int window_refuse_span(const struct window *window, const struct target *target,
                            struct span span);
