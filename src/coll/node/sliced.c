/* The vector goes in rounds, each of one slice for each member. Going up the team's levels,
 * partners divide what they hold and reduce a part each, until each has one slice of the result.
 * Going down, they gather the parts again. Each level takes a step each way. */
#include "coll/node/sliced.h"

#include "coll/node/combine.h"
#include "coll/node/history.h"
#include "coll/node/lending.h"

static int slice_count(const struct team *team) {
    return team->levels.at[0].parts * team->levels.at[0].slices;
}

static int64_t part_bytes(const struct team *team, const struct team_run *run, int level) {
    return team->levels.at[level].slices * run->piece;
}

/* Where one of a level's parts lies in a side of the call. */
static struct span part_of(const struct team *team, const struct team_run *run,
                           const struct blocks *side, int level, int index) {
    int64_t position = run->position + index * part_bytes(team, run, level);
    for (int below = 0; below < level; below++)
        position += team->levels.at[below].own * part_bytes(team, run, below);
    return span_of(side->first, position, part_bytes(team, run, level));
}

static void begin(struct team *team, struct team_run *run) {
    const struct coll_call *call = run->call;
    run->total = buffer_bytes(&call->send.first);
    run->piece = slots_choose_piece(divide_up(run->total, slice_count(team)), team->size,
                                    call->reduction.unit, call->kind == COLL_ALLREDUCE);
    if (run->total > SHORT_POST_BYTES) slots_map_touched_banks(team);
    run->stage = RUN_POSTING;
    run->lent = 0;
    /* Even in place, a slice is overwritten only once its reader has posted the result. */
    if (run->total >= LENDING_MINIMUM) lending_consider(team, run, &call->send, false);
}

/* This member's, in the posts that it reads on the way up. */
static struct part own_part(const struct team *team, const struct team_run *run, int level) {
    const struct team_level *here = &team->levels.at[level];
    int64_t stride = part_bytes(team, run, level);
    if (level == 0) stride = slots_stride(stride);
    return (struct part){here->parts * stride, stride, here->own};
}

static bool post_input(struct team *team, struct team_run *run) {
    if (unlikely(run->lent)) return lending_post(team, run, run->total, part_bytes(team, run, 0));
    struct part own = own_part(team, run, 0);
    char *room = slots_claim(team, run, team->step, own.post_bytes);
    if (!room) return false;
    for (int i = 0; i < team->levels.at[0].parts; i++)
        if (i != own.index)
            span_write(team, room + i * own.stride, part_of(team, run, &run->call->send, 0, i));
    slots_publish(team, team->stamp, own.post_bytes);
    return true;
}

/* Each member starts with the partner after itself, which spreads the reads. */
static int nth_partner(const struct team_level *level, int count, int n) {
    return level->own + n < count ? level->own + n : level->own + n - count;
}

static bool await_partners(const struct team *team, struct team_run *run, int count) {
    const struct team_level *level = &team->levels.at[run->level];
    for (; run->member < count; run->member++) {
        int member = level->partners[nth_partner(level, count, run->member)].member;
        if (member != team->me && !history_await_post(team, run, member)) return false;
    }
    return true;
}

static struct span span_at(const char *data, int64_t bytes) {
    return (struct span){buffer_of_bytes((char *)data, bytes), 0, bytes};
}

/* The reduced part goes straight into the next step's post. */
static bool reduce_own_part(struct team *team, struct team_run *run) {
    const struct team_level *level = &team->levels.at[run->level];
    int64_t bytes = part_bytes(team, run, run->level);
    if (!await_partners(team, run, level->count)) return false;
    char *room = slots_claim(team, run, team->step + 1, bytes);
    if (!room) return false;
    struct part part = own_part(team, run, run->level);
    struct span own = part_of(team, run, &run->call->send, run->level, level->own);
    if (run->level > 0) own = span_at(slots_part(team, team->me, part), own.bytes);
    struct span result = span_at(room, own.bytes);
    if (!run->error)
        run->error = combine_tree(
            team, run, (struct operands){&own, part, level->partners, level->count}, &result);
    slots_next_stage(team, run, RUN_READING);
    if (!run->error) slots_publish(team, team->stamp, bytes);
    return true;
}

/* Into the next step's post or, on the lowest level, the result. */
static bool gather_parts(struct team *team, struct team_run *run) {
    const struct team_level *level = &team->levels.at[run->level];
    int64_t bytes = part_bytes(team, run, run->level);
    if (!await_partners(team, run, level->parts)) return false;
    char *room = run->level ? slots_claim(team, run, team->step + 1, level->parts * bytes) : NULL;
    if (run->level && !room) return false;
    if (!room) span_expect(span_of(run->call->receive.first, run->position, level->parts * bytes));
    for (int n = 0; n < level->parts && !run->error; n++) {
        int index = nth_partner(level, level->parts, n);
        const char *data = slots_data(team, level->partners[index].member, bytes);
        struct span to = part_of(team, run, &run->call->send, run->level, index);
        if (room)
            copy_bytes(room + index * bytes, data, to.bytes);
        else if (to.bytes)
            payload_read(&run->call->receive.first, to.position, data, to.bytes);
    }
    if (!room || run->error) return true;
    slots_next_stage(team, run, RUN_READING_SLICES);
    slots_publish(team, team->stamp, level->parts * bytes);
    return true;
}

/* A reduce's result comes down only towards its root. */
static bool wants_parts(const struct team *team, const struct team_run *run) {
    const struct team_level *level = &team->levels.at[run->level];
    int root = run->call->root;
    return run->call->kind == COLL_ALLREDUCE || (root >= level->first && root < level->end);
}

/* Returns whether the round is over, but for the end of its last step. */
static bool advance_round(struct team *team, struct team_run *run) {
    bool has_part = team->levels.at[0].own < team->levels.at[0].parts;
    if (run->stage == RUN_POSTING) {
        if (!post_input(team, run)) return false;
        run->stage = RUN_READING;
        run->level = 0;
    }
    while (run->stage == RUN_READING) {
        if (!has_part)
            slots_end_step(team);
        else if (!reduce_own_part(team, run))
            return false;
        if (run->error) return true;
        if (run->level < team->levels.count - 1)
            run->level++;
        else
            run->stage = RUN_READING_SLICES;
    }
    for (; run->level > 0 && !run->error; run->level--)
        if (!has_part || !wants_parts(team, run))
            slots_end_step(team);
        else if (!gather_parts(team, run))
            return false;
    return run->error || !wants_parts(team, run) || gather_parts(team, run);
}

NOINLINE bool sliced_advance(struct team *team, struct team_run *run) {
    if (run->stage == RUN_NEW) begin(team, run);
    while (advance_round(team, run)) {
        run->position += slice_count(team) * run->piece;
        if (run->error) return true;
        if (run->position >= run->total) return !run->lent || lending_reclaim(team, run);
        slots_next_stage(team, run, RUN_POSTING);
    }
    return false;
}
