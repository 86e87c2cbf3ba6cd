/* A call moves its blocks a piece at a time, one step for each piece. The collectives differ only
 * in their shape: who posts, what a post holds, and what its readers do with it. */
#include "coll/node/flat.h"

#include "coll/node/combine.h"
#include "coll/node/history.h"
#include "coll/node/varying.h"
#include "job/memory/heap.h"
#include "transport/payload.h"

enum flow { ALL_TO_ALL, ROOT_TO_ALL, ALL_TO_ROOT, ALL_TO_LATER };

struct shape {
    enum flow flow;
    bool split;   /* a post has a part for each reader */
    bool reduces; /* readers combine the posts instead of copying each */
};

enum {
    LARGEST_TEAM = BANK_BYTES / CACHE_LINE, /* a post can have a line for each member */
    /* Small pieces let readers start early; when ranks share cores, each step costs a switch. */
    ONE_WAY_PIECE = 16 * KIB,
    EXCHANGE_PIECE = 64 * KIB,
    /* Below this many bytes for one member to read, a second step costs more than it saves. */
    SLICING_MINIMUM = 16 * KIB,
    CROWDED_SLICING_MINIMUM = 128 * KIB,
    LENDING_MINIMUM = MIB, /* less is in its writer's L2 cache, which would have to take it back */
    LENDING_ROUND = 32,    /* calls, of which the first goes through the banks to time them */
};

static int64_t largest_part(int size) { return (int64_t)(BANK_BYTES / size) & -CACHE_LINE; }

int64_t team_largest_unit(int size) {
    return max64(CACHE_LINE, min64(COMBINE_BLOCK_BYTES, largest_part(size)));
}

bool team_can_run(int size, const struct coll_call *call) {
    if (size > LARGEST_TEAM) return false;
    switch (call->kind) {
    case COLL_BARRIER:
    case COLL_BCAST:
    case COLL_GATHER:
    case COLL_SCATTER:
    case COLL_ALLGATHER:
    case COLL_ALLGATHERV:
    case COLL_ALLTOALL: return true;
    case COLL_GATHERV:
    case COLL_SCATTERV:
    case COLL_ALLTOALLV:
    case COLL_ALLTOALLW: return size <= VARYING_LARGEST_TEAM;
    case COLL_REDUCE:
    case COLL_ALLREDUCE:
    case COLL_REDUCE_SCATTER:
    case COLL_REDUCE_SCATTER_BLOCK:
    case COLL_SCAN:
    case COLL_EXSCAN: return call->reduction.unit <= team_largest_unit(size);
    default: return false;
    }
}

static int64_t largest_block(const struct blocks *blocks, int size) {
    int64_t count = 0;
    for (int member = 0; member < size; member++)
        count = max64(count, integers_at(blocks->varying->counts, member));
    return count * blocks->first.type->size;
}

static NOINLINE int64_t choose_piece(const struct team *team, const struct team_run *run,
                                     struct shape shape, int64_t wanted) {
    int64_t piece = shape.split ? largest_part(team->size) : BANK_BYTES;
    if (!job.crowded)
        piece = min64(piece, shape.flow == ALL_TO_ALL ? EXCHANGE_PIECE : ONE_WAY_PIECE);
    int64_t unit = shape.reduces ? run->call->reduction.unit : 1;
    return min64(round_up(wanted, unit), piece - piece % unit);
}

static ALWAYS_INLINE void begin(struct team *team, struct team_run *run, struct shape shape,
                                const struct blocks *side) {
    const struct coll_call *call = run->call;
    if (unlikely(side->varying))
        run->total = largest_block(side, team->size);
    else if (call->kind != COLL_BARRIER)
        run->total = buffer_bytes(&side->first);
    run->piece =
        slots_fit_inline(run->total) ? run->total : choose_piece(team, run, shape, run->total);
    if (run->total > COPY_PREPARE_LIMIT) slots_map_touched_banks(team);
    run->stage = RUN_POSTING;
    run->lent = 0;
}

/* Readers can take a buffer in node memory where it lies, unless the call overwrites it, or limits
 * might keep them from mapping it. After a failure, nobody would wait for them. */
static NOINLINE void consider_lending(struct team *team, struct team_run *run,
                                      const struct blocks *side, bool split) {
    if (side->varying || !buffer_is_dense(&side->first) || job.survives_deaths ||
        buffer_bytes(&side->first) < run->total)
        return;
    int64_t offset =
        heap_offset_of(buffer_start(&side->first), (split ? team->size : 1) * run->total);
    if (!offset || node_memory_allowance() < INT64_MAX) return;
    /* Between cores that share no cache, streaming stores and a second copy are faster. */
    if (job.crowded || (team->lendable_calls++ % LENDING_ROUND && !team->chooser.streaming))
        run->lent = offset;
}

/* Returns whether all have read what this member has lent. */
static NOINLINE bool reclaim(struct team *team, struct team_run *run) {
    if (run->stage != RUN_RECLAIMING) slots_end_step(team);
    run->stage = RUN_RECLAIMING;
    return slots_await_done(team, run, team->step - 1);
}

static ALWAYS_INLINE struct span span_of(struct buffer buffer, int64_t position, int64_t most) {
    return (struct span){buffer, position, max64(min64(buffer_bytes(&buffer) - position, most), 0)};
}

/* This step's piece of a member's block. In a sliced call the "blocks" are neighbouring pieces. */
static ALWAYS_INLINE struct span piece_of(const struct team_run *run, const struct blocks *side,
                                          int member, bool sliced) {
    if (sliced) return span_of(side->first, run->position + member * run->piece, run->piece);
    return span_of(blocks_at(side, member), run->position, run->piece);
}

static ALWAYS_INLINE struct span only_piece(const struct team_run *run, const struct blocks *side) {
    return span_of(side->first, run->position, run->piece);
}

/* From one reader's part of a post to the next. Tiny parts share lines. */
static ALWAYS_INLINE int64_t part_stride(const struct team_run *run) {
    return slots_fit_inline(run->piece) ? run->piece : round_up(run->piece, CACHE_LINE);
}

static ALWAYS_INLINE int64_t post_bytes(const struct team *team, const struct team_run *run,
                                        bool split) {
    return split ? team->size * part_stride(run) : run->piece;
}

static ALWAYS_INLINE void write_span(struct team *team, char *to, struct span from) {
    payload_write(&team->chooser, to, &from.buffer, from.position, from.bytes);
}

static ALWAYS_INLINE bool post(struct team *team, struct team_run *run, const struct blocks *side,
                               bool split, bool sliced) {
    int64_t bytes = post_bytes(team, run, split);
    if (unlikely(run->lent)) {
        int64_t left = (split && !sliced ? team->size : 1) * run->total - run->position;
        return slots_lend(team, run, (struct extent){run->lent + run->position, left},
                          sliced ? run->piece : run->total);
    }
    char *room = slots_claim(team, run, team->step, bytes);
    if (!room) return false;
    if (bytes && !split) write_span(team, room, only_piece(run, side));
    for (int reader = 0; bytes && split && reader < team->size; reader++)
        if (reader != team->me)
            write_span(team, room + reader * part_stride(run), piece_of(run, side, reader, sliced));
    slots_publish(team, team->stamp, bytes);
    return true;
}

static ALWAYS_INLINE void read_span(const struct team *team, const struct team_run *run, int writer,
                                    bool split, struct span to) {
    if (run->error || !to.bytes) return;
    const char *data =
        slots_part(team, writer, post_bytes(team, run, split), split ? part_stride(run) : 0);
    payload_read(&to.buffer, to.position, data, to.bytes);
}

/* Awaits every other member and, given a side, copies each one's post to its block there. Members
 * start with different writers, which spreads the reads. */
static ALWAYS_INLINE bool read_all(const struct team *team, struct team_run *run,
                                   const struct blocks *side, bool split, bool sliced) {
    for (; run->member < team->size - 1; run->member++) {
        int writer = team->me + 1 + run->member;
        if (writer >= team->size) writer -= team->size;
        if (!history_await_post(team, run, writer)) return false;
        if (side) read_span(team, run, writer, split, piece_of(run, side, writer, sliced));
    }
    return true;
}

static ALWAYS_INLINE void combine_posts(const struct team *team, struct team_run *run, bool split,
                                        struct span own, struct span result) {
    struct operands operands = {&own, post_bytes(team, run, split), split ? part_stride(run) : 0,
                                combine_count(team, run->call->kind)};
    if (!run->error) run->error = combine(team, run, operands, &result);
}

static ALWAYS_INLINE struct span own_input(const struct team *team, const struct team_run *run,
                                           struct shape shape) {
    const struct blocks *send = &run->call->send;
    return shape.split ? piece_of(run, send, team->me, false) : only_piece(run, send);
}

/* What a member sends to itself does not pass through the slots. */
static ALWAYS_INLINE void copy_own_block(const struct team *team, const struct team_run *run,
                                         struct shape shape) {
    const struct blocks *receive = &run->call->receive;
    struct span from = own_input(team, run, shape);
    struct buffer to = shape.flow == ROOT_TO_ALL ? receive->first : blocks_at(receive, team->me);
    if (!buffer_is_dense(&from.buffer)) {
        if (run->position == 0) buffer_copy(&to, &from.buffer, buffer_bytes(&to));
    } else if (from.bytes && buffer_start(&from.buffer) != buffer_start(&to)) {
        payload_read(&to, from.position, buffer_start(&from.buffer) + from.position, from.bytes);
    }
}

static ALWAYS_INLINE bool read_step(const struct team *team, struct team_run *run,
                                    struct shape shape) {
    const struct coll_call *call = run->call;
    if (shape.flow == ROOT_TO_ALL) {
        if (!history_await_post(team, run, call->root)) return false;
        read_span(team, run, call->root, shape.split, only_piece(run, &call->receive));
        return true;
    }
    if (shape.flow == ALL_TO_LATER) {
        for (; run->member < team->me; run->member++)
            if (!history_await_post(team, run, run->member)) return false;
        if (combine_count(team, call->kind))
            combine_posts(team, run, false, own_input(team, run, shape),
                          only_piece(run, &call->receive));
        return true;
    }
    bool copies = !shape.reduces && run->total;
    if (!read_all(team, run, copies ? &call->receive : NULL, shape.split, false)) return false;
    if (shape.reduces)
        combine_posts(team, run, shape.split, own_input(team, run, shape),
                      only_piece(run, &call->receive));
    return true;
}

static ALWAYS_INLINE void end_step(struct team *team, struct team_run *run, enum run_stage next) {
    slots_end_step(team);
    run->member = 0;
    run->stage = next;
}

static ALWAYS_INLINE bool advance(struct team *team, struct team_run *run, struct shape shape) {
    const struct coll_call *call = run->call;
    bool is_root = call->root == team->me, is_bcast = shape.flow == ROOT_TO_ALL && !shape.split;
    bool posts = shape.flow == ALL_TO_ALL || (shape.flow == ROOT_TO_ALL) == is_root;
    bool reads = shape.flow == ALL_TO_ALL || !posts;
    if (shape.flow == ALL_TO_LATER) posts = team->me < team->size - 1, reads = true;
    bool keeps =
        !shape.reduces && !is_bcast && !call->in_place && (shape.flow == ALL_TO_ALL || is_root);
    const struct blocks *output = is_bcast ? &call->receive : &call->send;
    if (run->stage == RUN_NEW) {
        begin(team, run, shape,
              !reads || (shape.split && posts) || shape.flow == ALL_TO_LATER ? output
                                                                             : &call->receive);
        if (run->total >= LENDING_MINIMUM && posts &&
            !(call->in_place && (shape.reduces || (shape.split && reads))))
            consider_lending(team, run, output, shape.split);
    }
    for (;;) {
        if (run->stage == RUN_POSTING) {
            if (posts && !post(team, run, output, shape.split, false)) return false;
            if (keeps && run->total) copy_own_block(team, run, shape);
            run->stage = RUN_READING;
        }
        if (reads && !read_step(team, run, shape)) return false;
        run->position += run->piece;
        if (unlikely(run->error)) return true;
        if (run->position >= run->total) return likely(!run->lent) || reclaim(team, run);
        end_step(team, run, RUN_POSTING);
    }
}

/* The reduced slice goes straight into the next step's post. */
static bool combine_own_slice(struct team *team, struct team_run *run, bool wants_result) {
    if (!read_all(team, run, NULL, true, true)) return false;
    char *room = slots_claim(team, run, team->step + 1, run->piece);
    if (!room) return false;
    struct span own = piece_of(run, &run->call->send, team->me, true);
    combine_posts(team, run, true, own,
                  (struct span){buffer_of_bytes(room, own.bytes), 0, own.bytes});
    end_step(team, run, RUN_READING_SLICES);
    if (run->error) return true;
    slots_publish(team, team->stamp, run->piece);
    if (wants_result && own.bytes)
        payload_read(&run->call->receive.first, own.position, room, own.bytes);
    return true;
}

/* A large reduction on many members: each reduces one slice, and then the slices are gathered. */
static NOINLINE bool advance_sliced(struct team *team, struct team_run *run, enum flow flow) {
    const struct coll_call *call = run->call;
    bool wants_result = flow == ALL_TO_ALL || call->root == team->me;
    if (run->stage == RUN_NEW) {
        struct shape shape = {flow, .split = true, .reduces = true};
        begin(team, run, shape, &call->send);
        run->piece = choose_piece(team, run, shape, divide_up(run->total, team->size));
        /* Even in place, a slice is overwritten only once its reader has posted the result. */
        if (run->total >= LENDING_MINIMUM) consider_lending(team, run, &call->send, false);
    }
    for (;;) {
        if (run->stage == RUN_POSTING) {
            if (!post(team, run, &call->send, true, true)) return false;
            run->stage = RUN_READING;
        }
        if (run->stage == RUN_READING) {
            if (!combine_own_slice(team, run, wants_result)) return false;
            if (run->error) return true;
        }
        if (wants_result && !read_all(team, run, &call->receive, false, true)) return false;
        run->position += team->size * run->piece;
        if (run->position >= run->total) return !run->lent || reclaim(team, run);
        end_step(team, run, RUN_POSTING);
    }
}

static ALWAYS_INLINE bool advance_reduction(struct team *team, struct team_run *run,
                                            enum flow flow) {
    int64_t bytes = buffer_bytes(&run->call->send.first);
    if (team->size > 2 && !slots_fit_inline(bytes) &&
        bytes >= (job.crowded ? CROWDED_SLICING_MINIMUM : SLICING_MINIMUM) / team->size)
        return advance_sliced(team, run, flow);
    return advance(team, run, (struct shape){flow, .reduces = true});
}

bool flat_advance(struct team *team, struct team_run *run) {
    if (unlikely(run->stage == RUN_RECLAIMING)) return reclaim(team, run);
    switch (run->call->kind) {
    case COLL_BCAST: return advance(team, run, (struct shape){.flow = ROOT_TO_ALL});
    case COLL_SCATTER: return advance(team, run, (struct shape){ROOT_TO_ALL, .split = true});
    case COLL_GATHER: return advance(team, run, (struct shape){.flow = ALL_TO_ROOT});
    case COLL_ALLTOALL: return advance(team, run, (struct shape){ALL_TO_ALL, .split = true});
    case COLL_REDUCE: return advance_reduction(team, run, ALL_TO_ROOT);
    case COLL_ALLREDUCE: return advance_reduction(team, run, ALL_TO_ALL);
    case COLL_REDUCE_SCATTER:
    case COLL_REDUCE_SCATTER_BLOCK:
        return advance(team, run, (struct shape){ALL_TO_ALL, .split = true, .reduces = true});
    case COLL_SCAN:
    case COLL_EXSCAN: return advance(team, run, (struct shape){ALL_TO_LATER, .reduces = true});
    case COLL_GATHERV:
    case COLL_SCATTERV:
    case COLL_ALLTOALLV:
    case COLL_ALLTOALLW: return varying_advance(team, run);
    default: /* the allgathers, and the barrier, which is an allgather of nothing */
        return advance(team, run, (struct shape){.flow = ALL_TO_ALL});
    }
}
