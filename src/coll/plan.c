#include "coll/plan.h"

#include "base/observer.h"
#include "coll/halo.h"
#include "coll/operation.h"
#include "coll/usage.h"

#include <stdlib.h>

struct table plan_table;

enum { MAY_USE_TEAM = 1, ON_GPU = 2, MAY_OFFLOAD = 4 };

static struct choice ask(const struct comm *comm, const struct coll_call *call, int means) {
    struct question question = {call->kind,
                                coll_bytes(call, comm),
                                comm->size,
                                coll_state_of(comm)->placement,
                                order_of(&call->reduction),
                                job.crowded && !comm_spans_jobs(comm),
                                means & MAY_USE_TEAM,
                                means & ON_GPU,
                                means & MAY_OFFLOAD};
    return select_algorithm(&plan_table, &question);
}

bool plan_would_offload(const struct comm *comm, const struct coll_call *call) {
    if (coll_is_neighborly(call->kind) || !offload_suits(&call->reduction)) return false;
    struct choice choice = ask(comm, call, MAY_OFFLOAD);
    return choice_is_offload(&choice);
}

static void narrow(struct range *range, struct range other) {
    *range = (struct range){max64(range->low, other.low), min64(range->high, other.high)};
}

int plan_begin(struct plan *plan, struct comm *comm, const struct coll_call *call, int tag,
               bool is_persistent) {
    const struct placement *placement = coll_state_of(comm)->placement;
    *plan = (struct plan){.order = order_of(&call->reduction),
                          .may_offload = !is_persistent && offload_may_serve(comm, call),
                          .largest_unit = INT64_MAX,
                          .choice.bytes = {0, INT64_MAX},
                          .is_provisional = is_persistent};
    if (coll_is_alone(comm, call) || comm_is_inter(comm) || coll_is_neighborly(call->kind))
        return MPI_SUCCESS;
    int largest_team = placement->per_host;
    bool may_use_team = team_can_run(largest_team, call);
    plan->largest_unit = team_largest_unit(largest_team);
    plan->is_provisional |= call->reduction.unit > plan->largest_unit;
    plan->choice =
        ask(comm, call, (may_use_team ? MAY_USE_TEAM : 0) | (plan->may_offload ? MAY_OFFLOAD : 0));
    if (!may_use_team || !(choice_is_team(&plan->choice) || plan->choice.is_composed))
        return MPI_SUCCESS;
    if (is_persistent)
        return setup_create(comm, placement, plan->choice.grouping, tag, &plan->setup);
    int error = coll_state_setup(comm, plan->choice.grouping, tag, &plan->setup);
    plan->is_provisional |= !plan->setup;
    return error;
}

static COLD void observe_team(const struct coll_call *call, const struct comm *comm) {
    observer->on_collective(call, comm);
    observer->on_algorithm(call, comm, NULL);
}

static int run_in_team(const struct plan *plan, struct comm *comm, const struct coll_call *call,
                       int64_t bytes) {
    /* Another rank may not have the plan yet, and then draws a tag for this call. */
    coll_state_next_tag(coll_state_of(comm), false);
    ++*plan->usage;
    if (unlikely(observer)) observe_team(call, comm);
    return team_run(plan->team, call, signature_in_team(call, comm, bytes));
}

static void use_team(struct plan *plan, struct comm *comm, const struct coll_call *call) {
    plan->team = plan->setup->teams[0];
    plan->serves_any_order = true; /* on one host, only a hierarchy depends on that */
    plan->usage = &usage_of(comm, ALGORITHM_TEAM)[call->kind];
    if (plan->setup->may_have_gpu) {
        plan->on_gpu = ask(comm, call, MAY_USE_TEAM | ON_GPU);
        narrow(&plan->choice.bytes, plan->on_gpu.bytes);
    }
    bool needs_vote = plan->on_gpu.rule && !choice_is_team(&plan->on_gpu);
    plan->start = needs_vote ? operation_start_vote : operation_start_team;
    plan->run = needs_vote ? NULL : run_in_team;
}

/* Without the memory, the next call makes the same plan again. */
static void keep(const struct plan *plan, struct comm *comm, const struct coll_call *call) {
    struct coll_state *state = coll_state_of(comm);
    if (!state->plans) state->plans = calloc(COLL_KIND_COUNT, sizeof(struct plan *));
    comm->plans = state->plans;
    struct plan *kept = state->plans && !plan_find(comm, call, coll_bytes(call, comm))
                            ? malloc(sizeof *kept)
                            : NULL;
    if (!kept) return;
    *kept = *plan;
    kept->next = state->plans[call->kind];
    state->plans[call->kind] = kept;
}

int plan_finish(struct plan *plan, struct comm *comm, const struct coll_call *call) {
    const struct hierarchy_setup *setup = plan->setup;
    struct choice *choice = &plan->choice;
    assert(!setup || !setup->agreement);
    if (setup && setup->error) return setup->error;
    plan->start = operation_start_schedule;
    if (coll_is_alone(comm, call)) {
        plan->start = operation_start_alone;
    } else if (coll_is_neighborly(call->kind)) {
        plan->run = halo_suits(comm) ? halo_run : NULL;
    } else if (choice_is_team(choice) && !(setup && setup->teams)) {
        struct range same = choice->bytes;
        *choice = ask(comm, call, 0);
        narrow(&choice->bytes, same);
    } else if (choice_is_team(choice) && !choice->is_composed) {
        use_team(plan, comm, call);
    }
    if (!plan->is_provisional && comm->health.condition == COMM_VALID) keep(plan, comm, call);
    return MPI_SUCCESS;
}
