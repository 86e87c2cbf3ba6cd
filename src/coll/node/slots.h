/* How a team's members hand data to each other.
 *
 * Every call is a series of steps, which all members number alike. In a step a member may post:
 * write some data, then the step's number beside it. It ends the step by raising its `done`
 * counter. So every shared word has one writer, and a writer reuses a slot once all the counters
 * have passed the step that last used it; there is no closing barrier.
 *
 * Each call starts at the next multiple of CALL_STEPS. So if members disagree about a call's
 * length, which is an error, none mistakes that call's posts for those of the next. The
 * numbers wrap around after 2^40 calls. */
#pragma once

#include "base/copy.h"
#include "coll/node/levels.h"
#include "coll/node/team.h"
#include "core/comm.h"
#include "job/memory/region.h"
#include "job/wait/doorbell.h"
#include "job/wait/wait.h"

enum {
    CALL_STEPS = 1 << 24,
    POST_COUNT = 64,
    POSTS_PER_CALL = 9, /* odd, so that short calls use every post in turn */
    POST_INLINE_BYTES = 48,
    SHORT_POST_BYTES =
        KIB, /* its lines are taken early; longer data is quicker in lines long unused */
    LISTED_CALLS = 2 * POST_COUNT, /* a member that posts is never so many calls ahead */
    MOST_BANKS = 16,
    BANK_BYTES = 256 * KIB, /* the most that one post carries */
};

/* Data that fits beside a post's flags always goes in one step, whole and without padding. */
static inline bool slots_fit_inline(int64_t bytes) { return bytes <= POST_INLINE_BYTES; }

/* From one reader's part of a post to the next. Tiny parts share lines. */
static inline int64_t slots_stride(int64_t part_bytes) {
    return slots_fit_inline(part_bytes) ? part_bytes : round_up(part_bytes, CACHE_LINE);
}

static inline int64_t slots_largest_part(int readers) {
    return (int64_t)(BANK_BYTES / readers) & -CACHE_LINE;
}

/* How much one step moves for each of a post's `parts`: whole units, and no more than is wanted. */
int64_t slots_choose_piece(int64_t wanted, int parts, int64_t unit, bool is_exchange);

struct post {
    _Atomic uint64_t step;
    uint64_t stamp; /* which calls the writer has made: see history.h */
    union {
        char data[POST_INLINE_BYTES];
        struct {
            int64_t offset;     /* of longer data: in the block, or if it is lent, in node memory */
            int64_t stride;     /* from one reader's part to the next */
            int64_t lent_bytes; /* 0 unless the data is in the writer's own buffer */
        };
    };
};

struct listed_call {
    _Atomic uint64_t number_and_name;
    _Atomic int64_t bytes;
};

struct member_slots {
    _Alignas(LINE_PAIR) _Atomic uint64_t done;
    /* Whom this member last had to wait for. Only that one wakes it, or each arrival at a barrier
     * would wake all who came before. */
    _Alignas(LINE_PAIR) _Atomic int awaited;
    _Atomic bool has_sleepers; /* others may be asleep for this member */
    _Alignas(LINE_PAIR) struct post posts[POST_COUNT];
    struct listed_call calls[LISTED_CALLS];
    _Atomic uint64_t last_stamp; /* odd once this member has signed off */
};

/* Each member's banks follow. */
_Static_assert(NODE_FEW_RANKS <= 8, "`touched` has 8 bits");

struct team_block {
    _Atomic int leavers;
    _Atomic bool has_failed;
    _Atomic bool has_limits;          /* some member may be unable to map what another lends */
    _Atomic int withdrawal_class;     /* of the error with which a lender left early, */
    _Atomic uint64_t withdrawal_step; /* and the last step of that call */
    _Atomic uint8_t touched; /* in a small team, a bit for each member whose banks have pages */
    struct member_slots members[];
};

static inline int64_t team_header_bytes(int size) {
    return (int64_t)(sizeof(struct team_block) + (size_t)size * sizeof(struct member_slots));
}

static inline int64_t team_banks_offset(int size) {
    return round_up(team_header_bytes(size), size <= 4 ? HUGE_PAGE_BYTES : 4L * KIB);
}

/* Data should have left its last reader's L2 cache before it is written over, which takes longer
 * the fewer members there are to read from. */
static inline int team_bank_count(int size) {
    return size <= 2 ? MOST_BANKS : size <= 4 ? MOST_BANKS / 2 : 4;
}

static inline int64_t team_member_bytes(int size) {
    return (int64_t)team_bank_count(size) * BANK_BYTES;
}

static inline int64_t team_block_bytes(int size) {
    return team_banks_offset(size) + size * team_member_bytes(size);
}

struct team {
    struct team_block *block;
    int size, me;
    struct tree_leaf *tree; /* in which reductions combine the members; then scans, and exscans */
    uint64_t step;          /* the one that this member is in */
    uint64_t stamp;
    uint64_t others_done;              /* a step before ours that all the others have ended */
    int64_t banks, claimed, next_free; /* offsets in the block */
    uint64_t bank_last_step[MOST_BANKS];
    int64_t banks_end;
    bool are_banks_touched;
    uint8_t mapped;                      /* the bits of `touched` that this member has acted on */
    uint64_t post_last_step[POST_COUNT]; /* reading a post back would fetch it from its reader */
    struct copy_chooser chooser;
    uint32_t lendable_calls;
    struct team_levels levels;
    struct varying_peer *peers; /* by member */

    int64_t slots;    /* where the block is in node memory */
    struct list link; /* among the open teams */
    struct list runs;
    bool has_culprit; /* the runs have been told of one */
    struct task task;
    struct comm *comm; /* which outlives it */
    process_t processes[];
};

static inline char *slots_at(const struct team *team, int64_t offset) {
    return (char *)team->block + offset;
}

static inline bool step_is_before(uint64_t step, uint64_t other) {
    return (int64_t)(step - other) < 0;
}

static inline size_t slots_post_index(uint64_t step) {
    return (step / CALL_STEPS * POSTS_PER_CALL + step) % POST_COUNT;
}

static inline struct post *slots_post(const struct team *team, int member, uint64_t step) {
    return &team->block->members[member].posts[slots_post_index(step)];
}

static inline void slots_note_awaited(const struct team *team, struct team_run *run, int member,
                                      bool for_post) {
    run->awaited = team->processes[member];
    run->awaits_post = for_post;
    atomic_store_explicit(&team->block->members[team->me].awaited, member, memory_order_relaxed);
}

/* Whether others may still be reading what was written in step `last_use`, now that it is `step`.
 */
static inline bool slots_may_be_in_use(const struct team *team, uint64_t last_use, uint64_t step) {
    uint64_t oldest_open = team->others_done + 1;
    return last_use - oldest_open < step - oldest_open;
}

/* Whether all others have ended `step`. If not, notes one that has not. */
bool slots_await_done(struct team *team, struct team_run *run, uint64_t step);
bool slots_await_posts(struct team *team, struct team_run *run, uint64_t last_use);
char *slots_claim_bank_space(struct team *team, struct team_run *run, uint64_t step, int64_t bytes);

void slots_map_touched_banks(struct team *team);
COLD void slots_wake_members(const struct team *team);

/* Room for this member's data in a step, or NULL while others may still read what is there. */
static ALWAYS_INLINE char *slots_claim(struct team *team, struct team_run *run, uint64_t step,
                                       int64_t bytes) {
    uint64_t last_use = team->post_last_step[slots_post_index(step)];
    if (unlikely(slots_may_be_in_use(team, last_use, step)) &&
        !slots_await_posts(team, run, last_use))
        return NULL;
    if (slots_fit_inline(bytes)) return slots_post(team, team->me, step)->data;
    return slots_claim_bank_space(team, run, step, bytes);
}

static inline void slots_ring(const struct team *team) {
    atomic_signal_fence(memory_order_seq_cst); /* as in doorbell_ring */
    if (doorbells_are_armed() && team->block->members[team->me].has_sleepers)
        slots_wake_members(team);
}

static ALWAYS_INLINE void slots_publish(struct team *team, uint64_t stamp, int64_t bytes) {
    struct post *post = slots_post(team, team->me, team->step);
    if (!slots_fit_inline(bytes)) post->offset = team->claimed, post->lent_bytes = 0;
    post->stamp = stamp;
    team->post_last_step[slots_post_index(team->step)] = team->step;
    /* Release: whoever sees the step sees the data. */
    atomic_store_explicit(&post->step, team->step, memory_order_release);
    /* A writer that already owns the line saves half of the trip to its readers. The next call's
     * post would be too late: a reader that is ahead polls it and takes it back. */
    uint64_t call_after_next = (team->step / CALL_STEPS + 2) * CALL_STEPS;
    cpu_prefetch_for_write(slots_post(team, team->me, call_after_next));
    slots_ring(team);
    if (!slots_fit_inline(bytes) && bytes <= SHORT_POST_BYTES)
        copy_prepare_target(slots_at(team, team->next_free), bytes);
}

static inline bool slots_has_posted(const struct team *team, int member) {
    const struct post *post = slots_post(team, member, team->step);
    return atomic_load_explicit(&post->step, memory_order_acquire) == team->step;
}

/* Whether the member has posted in this step. If not, notes it as awaited. */
static ALWAYS_INLINE bool slots_await_post(const struct team *team, struct team_run *run,
                                           int member) {
    const struct post *post = slots_post(team, member, team->step);
    uint64_t step = team->step;
    for (uint32_t looks = 0; atomic_load_explicit(&post->step, memory_order_acquire) != step;
         looks++)
        if (!run->may_watch || !wait_is_brief(looks)) {
            run->may_watch = false;
            slots_note_awaited(team, run, member, true);
            return false;
        }
    return true;
}

const char *slots_lent_data(const struct post *post);

static ALWAYS_INLINE const char *slots_data(const struct team *team, int member, int64_t bytes) {
    const struct post *post = slots_post(team, member, team->step);
    if (slots_fit_inline(bytes)) return post->data;
    return unlikely(post->lent_bytes) ? slots_lent_data(post) : slots_at(team, post->offset);
}

/* One reader's part of a post, whose parts lie `stride` apart unless they are lent. */
struct part {
    int64_t post_bytes, stride;
    int index;
};

static ALWAYS_INLINE const char *slots_part(const struct team *team, int member, struct part part) {
    const struct post *post = slots_post(team, member, team->step);
    if (part.stride && !slots_fit_inline(part.post_bytes) && unlikely(post->lent_bytes))
        part.stride = post->stride;
    return slots_data(team, member, part.post_bytes) + part.index * part.stride;
}

static inline void slots_end_step(struct team *team) {
    /* Release: this member's reads come before the writes that reuse their slots. */
    atomic_store_explicit(&team->block->members[team->me].done, team->step++, memory_order_release);
    slots_ring(team);
}

static ALWAYS_INLINE void slots_next_stage(struct team *team, struct team_run *run,
                                           enum run_stage stage) {
    slots_end_step(team);
    run->member = 0;
    run->stage = stage;
}

/* Also ends the call's last step. */
static inline void slots_end_call(struct team *team) {
    team->step |= CALL_STEPS - 1;
    slots_end_step(team);
}
