/* A call moves its blocks a piece at a time, one step for each piece. The collectives differ only
 * in their shape: who posts, what a post holds, and what its readers do with it. */
#include "coll/node/flat.h"

#include "coll/node/combine.h"
#include "coll/node/history.h"
#include "coll/node/lending.h"
#include "coll/node/sliced.h"
#include "coll/node/varying.h"
#include "transport/payload.h"

enum flow { ALL_TO_ALL, ROOT_TO_ALL, ALL_TO_ROOT, ALL_TO_LATER };

struct shape {
    enum flow flow;
    bool split;   /* a post has a part for each reader */
    bool reduces; /* readers combine the posts instead of copying each */
};

enum {
    LARGEST_TEAM = BANK_BYTES / CACHE_LINE, /* a post can have a line for each member */
    /* Below this many bytes for one member to read, a second step costs more than it saves. */
    SLICING_MINIMUM = 16 * KIB,
    CROWDED_SLICING_MINIMUM = 128 * KIB,
};

int64_t team_largest_unit(int size) {
    return max64(CACHE_LINE, min64(COMBINE_BLOCK_BYTES, slots_largest_part(size)));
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

static ALWAYS_INLINE void begin(struct team *team, struct team_run *run, struct shape shape,
                                const struct blocks *side) {
    const struct coll_call *call = run->call;
    if (unlikely(side->varying))
        run->total = largest_block(side, team->size);
    else if (call->kind != COLL_BARRIER)
        run->total = buffer_bytes(&side->first);
    run->piece = run->total;
    if (!slots_fit_inline(run->total))
        run->piece =
            slots_choose_piece(run->total, shape.split ? team->size : 1,
                               shape.reduces ? call->reduction.unit : 1, shape.flow == ALL_TO_ALL);
    if (run->total > SHORT_POST_BYTES) slots_map_touched_banks(team);
    run->stage = RUN_POSTING;
    run->lent = 0;
}

/* This step's piece of a member's block. */
static ALWAYS_INLINE struct span piece_of(const struct team_run *run, const struct blocks *side,
                                          int member) {
    return span_of(blocks_at(side, member), run->position, run->piece);
}

static ALWAYS_INLINE struct span only_piece(const struct team_run *run, const struct blocks *side) {
    return span_of(side->first, run->position, run->piece);
}

static ALWAYS_INLINE int64_t post_bytes(const struct team *team, const struct team_run *run,
                                        bool split) {
    return split ? team->size * slots_stride(run->piece) : run->piece;
}

static ALWAYS_INLINE struct part own_part(const struct team *team, const struct team_run *run,
                                          bool split) {
    return (struct part){post_bytes(team, run, split), split ? slots_stride(run->piece) : 0,
                         team->me};
}

static ALWAYS_INLINE bool post(struct team *team, struct team_run *run, const struct blocks *side,
                               bool split) {
    int64_t bytes = post_bytes(team, run, split);
    if (unlikely(run->lent))
        return lending_post(team, run, (split ? team->size : 1) * run->total, run->total);
    char *room = slots_claim(team, run, team->step, bytes);
    if (!room) return false;
    if (bytes && !split) span_write(team, room, only_piece(run, side));
    for (int reader = 0; bytes && split && reader < team->size; reader++)
        if (reader != team->me)
            span_write(team, room + reader * slots_stride(run->piece), piece_of(run, side, reader));
    slots_publish(team, team->stamp, bytes);
    return true;
}

static ALWAYS_INLINE void read_span(const struct team *team, const struct team_run *run, int writer,
                                    bool split, struct span to) {
    if (run->error || !to.bytes) return;
    span_read(to, slots_part(team, writer, own_part(team, run, split)));
}

/* Awaits every other member and, given a side, copies each one's post to its block there. Members
 * start with different writers, which spreads the reads. */
static ALWAYS_INLINE bool read_all(const struct team *team, struct team_run *run,
                                   const struct blocks *side, bool split) {
    for (; run->member < team->size - 1; run->member++) {
        int writer = team->me + 1 + run->member;
        if (writer >= team->size) writer -= team->size;
        if (!history_await_post(team, run, writer)) return false;
        if (side) read_span(team, run, writer, split, piece_of(run, side, writer));
    }
    return true;
}

static ALWAYS_INLINE void combine_posts(const struct team *team, struct team_run *run, bool split,
                                        struct span own, struct span result) {
    struct operands operands =
        combine_operands(team, run->call->kind, &own, own_part(team, run, split));
    span_expect(result);
    if (!run->error) run->error = combine(team, run, operands, &result);
}

static ALWAYS_INLINE struct span own_input(const struct team *team, const struct team_run *run,
                                           struct shape shape) {
    const struct blocks *send = &run->call->send;
    return shape.split ? piece_of(run, send, team->me) : only_piece(run, send);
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
        span_read((struct span){to, from.position, from.bytes},
                  buffer_start(&from.buffer) + from.position);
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
    if (!read_all(team, run, copies ? &call->receive : NULL, shape.split)) return false;
    if (shape.reduces)
        combine_posts(team, run, shape.split, own_input(team, run, shape),
                      only_piece(run, &call->receive));
    return true;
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
            lending_consider(team, run, output, shape.split);
    }
    for (;;) {
        if (run->stage == RUN_POSTING) {
            if (posts && !post(team, run, output, shape.split)) return false;
            if (keeps && run->total) copy_own_block(team, run, shape);
            run->stage = RUN_READING;
        }
        if (reads && !read_step(team, run, shape)) return false;
        run->position += run->piece;
        if (unlikely(run->error)) return true;
        if (run->position >= run->total) return likely(!run->lent) || lending_reclaim(team, run);
        slots_next_stage(team, run, RUN_POSTING);
    }
}

static ALWAYS_INLINE bool advance_reduction(struct team *team, struct team_run *run,
                                            enum flow flow) {
    int64_t bytes = buffer_bytes(&run->call->send.first);
    if (team->size > 2 && !slots_fit_inline(bytes) &&
        bytes >= (job.crowded ? CROWDED_SLICING_MINIMUM : SLICING_MINIMUM) / team->size)
        return sliced_advance(team, run);
    return advance(team, run, (struct shape){flow, .reduces = true});
}

/* A broadcast from domain to domain. */
static NOINLINE bool advance_relayed(struct team *team, struct team_run *run) {
    const struct blocks *data = &run->call->receive;
    bool relays;
    int source = levels_source(&team->levels, run->call->root, &relays);
    if (run->stage == RUN_NEW) {
        begin(team, run, (struct shape){.flow = ROOT_TO_ALL}, data);
        if (relays && run->total >= LENDING_MINIMUM) lending_consider(team, run, data, false);
        run->stage = RUN_READING;
    }
    for (;;) {
        if (run->stage == RUN_READING && source != team->me) {
            if (!history_await_post(team, run, source)) return false;
            read_span(team, run, source, false, only_piece(run, data));
            if (run->error) return true;
        }
        run->stage = RUN_POSTING;
        if (relays && !post(team, run, data, false)) return false;
        run->position += run->piece;
        if (run->position >= run->total) return !run->lent || lending_reclaim(team, run);
        slots_next_stage(team, run, RUN_READING);
    }
}

bool flat_advance(struct team *team, struct team_run *run) {
    if (unlikely(run->stage == RUN_RECLAIMING)) return lending_reclaim(team, run);
    switch (run->call->kind) {
    case COLL_BCAST:
        if (unlikely(team->levels.count > 1) &&
            !slots_fit_inline(buffer_bytes(&run->call->receive.first)))
            return advance_relayed(team, run);
        return advance(team, run, (struct shape){.flow = ROOT_TO_ALL});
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
