#include "coll/node/short.h"

#include "coll/node/combine.h"
#include "coll/node/history.h"

static ALWAYS_INLINE bool post(struct team *team, struct team_run *run, const char *data,
                               int64_t bytes) {
    if (run->stage == RUN_READING) return true;
    run->stage = RUN_POSTING;
    char *room = slots_claim(team, run, team->step, 0);
    if (unlikely(!room)) return false;
    copy_small(room, data, (size_t)bytes);
    slots_publish(team, team->stamp, 0);
    run->stage = RUN_READING;
    return true;
}

static ALWAYS_INLINE bool await_all(const struct team *team, struct team_run *run) {
    for (int member = run->member; member < team->size; member++) {
        if (member == team->me || history_await_post(team, run, member)) continue;
        run->member = member;
        return false;
    }
    return true;
}

static ALWAYS_INLINE const char *data_of(const struct team *team, int member) {
    return slots_post(team, member, team->step)->data;
}

static ALWAYS_INLINE bool advance_bcast(struct team *team, struct team_run *run) {
    const struct buffer *data = &run->call->receive.first;
    if (run->call->root == team->me) return post(team, run, buffer_start(data), buffer_bytes(data));
    run->stage = RUN_READING;
    if (!history_await_post(team, run, run->call->root)) return false;
    if (!run->error)
        copy_small(buffer_start(data), data_of(team, run->call->root), (size_t)buffer_bytes(data));
    return true;
}

static ALWAYS_INLINE bool advance_allreduce(struct team *team, struct team_run *run) {
    const struct coll_call *call = run->call;
    int64_t bytes = buffer_bytes(&call->send.first);
    if (!post(team, run, buffer_start(&call->send.first), bytes) || !await_all(team, run))
        return false;
    struct span own = {call->send.first, 0, bytes}, result = {call->receive.first, 0, bytes};
    if (!run->error)
        run->error = combine(
            team, run, combine_operands(team, COLL_ALLREDUCE, &own, (struct part){0}), &result);
    return true;
}

/* Nothing holds the first members back, so their next posts may be there already. */
static NOINLINE bool advance_scan(struct team *team, struct team_run *run) {
    const struct coll_call *call = run->call;
    int64_t bytes = buffer_bytes(&call->send.first);
    struct span own = {call->send.first, 0, bytes}, result = {call->receive.first, 0, bytes};
    if (team->me < team->size - 1 && !post(team, run, buffer_start(&own.buffer), bytes))
        return false;
    for (run->stage = RUN_READING; run->member < team->me; run->member++) {
        if (!history_await_post(team, run, run->member)) return false;
        __builtin_prefetch(slots_post(team, run->member, team->step + 4L * CALL_STEPS));
    }
    if (team->me == 0)
        copy_small(buffer_start(&result.buffer), buffer_start(&own.buffer), (size_t)bytes);
    else if (!run->error)
        run->error =
            combine(team, run, combine_operands(team, COLL_SCAN, &own, (struct part){0}), &result);
    return true;
}

/* A post has a part for each reader, or one for all. */
static ALWAYS_INLINE bool advance_exchange(struct team *team, struct team_run *run, bool split) {
    const struct coll_call *call = run->call;
    int64_t bytes = buffer_bytes(&call->receive.first), offset = split ? team->me * bytes : 0;
    const char *sent = buffer_start(&call->send.first);
    if (!post(team, run, sent, split ? team->size * bytes : bytes) || !await_all(team, run))
        return false;
    char *received = buffer_start(&call->receive.first);
    for (int member = 0; bytes && !run->error && member < team->size; member++)
        if (member != team->me || !call->in_place)
            copy_small(received + member * bytes,
                       (member == team->me ? sent : data_of(team, member)) + offset, (size_t)bytes);
    return true;
}

bool short_advance(struct team *team, struct team_run *run) {
    switch (run->call->kind) {
    case COLL_BARRIER: return post(team, run, NULL, 0) && await_all(team, run);
    case COLL_BCAST: return advance_bcast(team, run);
    case COLL_ALLREDUCE: return advance_allreduce(team, run);
    case COLL_SCAN: return advance_scan(team, run);
    case COLL_ALLTOALL: return advance_exchange(team, run, true);
    default: return advance_exchange(team, run, false);
    }
}
