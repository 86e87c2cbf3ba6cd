#include "coll/node/vote.h"

#include "coll/node/flat.h"
#include "coll/node/history.h"
#include "data/gpu/device_type.h"

static bool has_device_type(const struct blocks *side) {
    return side->first.type && buffer_has_device_type(&side->first);
}

void vote_prepare(struct team_run *run) {
    run->stage = RUN_VOTING;
    run->is_unanimous = has_device_type(&run->call->send) || has_device_type(&run->call->receive);
}

static bool may_read_from(const struct team *team, const struct coll_call *call, int member) {
    const struct coll_traits *traits = &coll_traits[call->kind];
    if (!traits->rooted || (traits->reduces && team->size > 2)) return true;
    return call->root == (traits->gathers || traits->reduces ? team->me : member);
}

/* False while the member has yet to vote. */
static bool count_vote(const struct team *team, struct team_run *run, int member) {
    if (!history_await_post(team, run, member)) return false;
    run->is_unanimous &= *slots_data(team, member, 1) != 0;
    return true;
}

bool vote_advance(struct team *team, struct team_run *run) {
    if (run->stage == RUN_VOTING) {
        char *vote = slots_claim(team, run, team->step, 1);
        if (!vote) return false;
        *vote = (char)run->is_unanimous;
        slots_publish(team, team->stamp, 1);
        run->stage = RUN_COUNTING;
    }
    for (; !run->error && run->member < team->size; run->member++)
        if (run->member != team->me &&
            (run->is_unanimous || may_read_from(team, run->call, run->member)) &&
            !count_vote(team, run, run->member))
            return false;
    if (run->error || run->is_unanimous) return true;
    slots_end_step(team);
    run->member = 0;
    run->stage = RUN_NEW;
    return flat_advance(team, run);
}
