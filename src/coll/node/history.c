#include "coll/node/history.h"

#include "base/error.h"
#include "core/wait_description.h"

static const struct signature failed_call = {.bytes = SIGNATURE_FAILED};

/* False if the member has yet to make that call, or has listed a later one in its place. */
static bool look_up(const struct team *team, int member, uint32_t number, struct signature *found) {
    const struct listed_call *entry = history_entry(team, member, number);
    uint64_t head = atomic_load(&entry->number_and_name);
    *found = (struct signature){(int32_t)head, atomic_load(&entry->bytes)};
    return number && head >> 32 == number && atomic_load(&entry->number_and_name) == head;
}

/* `assumed` stands in for a call that the member does not list. */
static void compare_current_call(const struct team *team, struct team_run *run, int member,
                                 struct signature assumed) {
    struct signature theirs;
    if (!look_up(team, member, history_call_number(team), &theirs)) theirs = assumed;
    if (!run->error && !signature_equals(run->signature, theirs))
        run->error = signature_mismatch(run->signature, theirs, team->processes[member]);
}

void history_note_dissent(const struct team *team, struct team_run *run, int member) {
    compare_current_call(team, run, member, failed_call);
    run->dissenter = member;
}

static int refuse_extra_call(struct signature call, process_t maker, process_t other) {
    struct wait_description description = {0};
    signature_describe(call, &description);
    return error_new(MPI_ERR_OTHER, "world rank %d called %s, but world rank %d did not",
                     (int)maker, description.text, (int)other);
}

/* The oldest difference that both lists still hold. If both members are done, a call that only one
 * has made counts too. */
static int find_difference(const struct team *team, int member, bool are_done) {
    uint32_t next = history_call_number(team);
    process_t other = team->processes[member];
    struct signature ours, theirs;
    for (uint32_t number = next - LISTED_CALLS; number != next; number++)
        if (look_up(team, team->me, number, &ours) && look_up(team, member, number, &theirs) &&
            !signature_equals(ours, theirs))
            return signature_mismatch(ours, theirs, other);
    uint32_t their_next = (uint32_t)((team->block->members[member].done + 1) / CALL_STEPS) ?: 1;
    if (are_done && look_up(team, team->me, their_next, &ours))
        return refuse_extra_call(ours, job.rank, other);
    if (are_done && look_up(team, member, next, &theirs))
        return refuse_extra_call(theirs, other, job.rank);
    return error_new(MPI_ERR_OTHER, "world rank %d made another call, over %d collectives ago",
                     (int)other, LISTED_CALLS / 2);
}

/* Only one member reports a difference in the past, and none once a call has failed. */
static int report_difference(const struct team *team, int member, bool are_done) {
    if (atomic_exchange(&team->block->has_failed, true)) return MPI_SUCCESS;
    int error = find_difference(team, member, are_done);
    struct wait_description context = {.text = "in an earlier collective"};
    description_add_comm(&context, team->comm);
    error_add_context(error, context.text);
    return error;
}

/* Not before the end, so that whoever found the difference at the time has been heard from. */
void history_judge_call(struct team *team, struct team_run *run) {
    if (run->error)
        team->block->has_failed = true;
    else
        run->error = report_difference(team, run->dissenter, false);
}

void history_check_awaited(const struct team *team, struct team_run *run) {
    int member = team->block->members[team->me].awaited;
    bool has_left = !step_is_before(team->block->members[member].done, team->step);
    compare_current_call(team, run, member, run->signature);
    if (!run->error && has_left && run->awaits_post && !slots_has_posted(team, member))
        run->error = signature_mismatch(run->signature, failed_call, team->processes[member]);
}

int history_sign_off(struct team *team) {
    struct member_slots *members = team->block->members;
    /* Sequentially consistent, so at least one of two neighbours sees the other's. */
    members[team->me].last_stamp = team->stamp | 1;
    int neighbors[] = {(team->me + 1) % team->size, (team->me + team->size - 1) % team->size};
    for (size_t i = 0; i < ARRAY_LENGTH(neighbors); i++) {
        uint64_t theirs = members[neighbors[i]].last_stamp;
        if (theirs && theirs != (team->stamp | 1))
            return report_difference(team, neighbors[i], true);
    }
    return MPI_SUCCESS;
}
