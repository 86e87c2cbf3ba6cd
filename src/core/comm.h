/* Communicator objects. src/comm/ holds the collective calls that make them. */
#pragma once

#include "base/attribute.h"
#include "core/group.h"

/* Added to a communicator's context, to keep its kinds of traffic apart. */
enum comm_channel {
    CHANNEL_USER,
    CHANNEL_COLLECTIVE,
    CHANNEL_SETUP,       /* agreements among only some members, under the program's own tags */
    CHANNEL_SLOTS,       /* attaching shared-memory collective slots */
    CHANNEL_PARTITIONED, /* matching the two sides of a partitioned message */
    CHANNEL_RECOVERY,    /* votes, which no revocation stops */
    CHANNEL_SPLIT,       /* the tree of a large split */
    CHANNEL_CHECK,       /* what --check says of messages and collectives */
    CHANNEL_COUNT = 8,   /* a power of two, so that contexts may wrap around */
};

enum comm_condition {
    COMM_VALID,
    COMM_BROKEN, /* a member has died, so only messages between the living work */
    COMM_REVOKED,
};

/* See failure.h. The lane's lock guards this. */
struct comm_health {
    enum comm_condition condition;
    int failed, acknowledged; /* numbers of members */
    uint32_t events_seen;
    uint64_t revoked_with; /* a context: its own, or its parent's */
};

struct comm {
    struct object object;
    uint64_t context; /* a multiple of CHANNEL_COUNT that is never reused */
    int rank, size;
    struct group *group;
    struct group *peers; /* whom ranks name: `group`, or an intercommunicator's remote group */
    int open_ranks;      /* how many of `peers` messages can name: none once it is revoked */
    struct lane *lane;
    /* Its requests share one reference. The lane's lock guards this, so it needs no atomics. */
    int64_t request_count;

    struct comm_health health;

    /* The table lock guards these four. */
    struct errhandler *errhandler;
    struct attributes attributes;
    char *name;         /* NULL until the program sets one */
    struct info *hints; /* NULL while all have their defaults */

    _Atomic int collective_callers; /* how many threads have entered: see coll/coll.c */

    uint32_t duplicates; /* how many were announced on CHANNEL_SETUP, to keep those apart */

    /* The window, file or session whose own communicator this is, and whose errors it raises. */
    handle_t owner;
    enum handle_kind owner_kind;

    struct plan **plans; /* by collective, or NULL: see coll/plan.h */

    /* Parts that upper layers add, each released with the communicator. */
    struct object *collectives, *topology, *send_buffer, *stream;
};

extern struct comm comm_world, comm_self;

static inline bool comm_is_inter(const struct comm *comm) { return comm->peers != comm->group; }

/* Also finds a duplicate that has no context yet, and so no lane. Another thread may complete it.
 */
static inline struct comm *comm_lookup_even_if_pending(handle_t handle) {
    uint32_t slot_count = atomic_load_explicit(&handle_slot_count, memory_order_relaxed);
    if (unlikely((uint32_t)handle >= slot_count)) return NULL;
    enum handle_kind kind = handle_kind_of(handle);
    bool is_comm = likely(kind == HANDLE_COMM) || kind == HANDLE_PENDING_COMM;
    const struct handle_slot *slot = handle_slot(handle);
    return likely(is_comm && slot->generation == handle >> 32) ? slot->object : NULL;
}

/* Whether it holds processes of other jobs. */
static inline bool comm_spans_jobs(const struct comm *comm) {
    return comm->group->has_dynamic || comm->peers->has_dynamic;
}

void comm_visit_dynamics(const struct comm *comm, void (*visit)(struct dynamic_process *));

/* Sets up MPI_COMM_WORLD and MPI_COMM_SELF once the job is joined. */
int comm_define_predefined(void);

/* Gives the program those two, or takes them away with their error handlers. */
void comm_show_predefined(bool is_shown);

/* A context that no process of this job has picked before or will pick again. Other jobs count
 * from other random keys. */
uint64_t comm_pick_context(void);

/* Makes this process's object for a new communicator, with the parent's error handler and session.
 * Retains the groups. It cannot communicate until it is given its context. */
int comm_allocate(const struct comm *parent, struct group *group, struct group *peers,
                  struct comm **comm);
void comm_set_context(struct comm *comm, uint64_t context);

/* Ends the making of a communicator, which may be NULL: gives it to `result`, or releases it after
 * an error. */
int comm_finish(struct comm *comm, int error, struct comm **result);

/* Runs the delete callbacks and withdraws the handle. Pending operations keep the object. */
int comm_free(struct comm *comm);

/* Fails unless the communicator is (or is not) an intercommunicator. */
int comm_check_inter(const struct comm *comm, bool must_be_inter);

/* MPI_IDENT, MPI_CONGRUENT, MPI_SIMILAR or MPI_UNEQUAL. */
int comm_compare(const struct comm *left, const struct comm *right);

/* Needs the table lock. */
const char *comm_get_name(const struct comm *comm);

/* The communicator's name, or "the communicator": for messages. */
const char *comm_label(const struct comm *comm);
