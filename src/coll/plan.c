#include "coll/plan.h"

#include "coll/hierarchy/compose.h"

static struct pieces side_of(enum buffer_name buffer, int blocks, int64_t bytes) {
    return pieces_even((struct region){buffer, 0, blocks * bytes}, blocks, 1);
}

struct plan plan_regular(enum coll_kind kind, int rank, int size, int root, int64_t bytes) {
    const struct coll_traits *traits = &coll_traits[kind];
    if (kind == COLL_BARRIER) bytes = 1;
    return (struct plan){kind,
                         rank,
                         size,
                         root,
                         .in_place = kind == COLL_BARRIER,
                         .unit = 1,
                         .send = side_of(BUFFER_SEND, traits->scatters ? size : 1, bytes),
                         .receive = side_of(BUFFER_RECEIVE, traits->gathers ? size : 1, bytes)};
}

static void build_problem(struct schedule *schedule, const struct plan *plan,
                          const struct problem *problem) {
    const struct choice *choice = &plan->choice;
    if (plan->topology)
        neighbor_build(schedule, problem, plan->topology);
    else if (plan->remote_size)
        inter_build(schedule, problem, plan->remote_size);
    else if (choice->is_composed)
        compose(schedule, problem,
                &(struct composition){plan->hierarchy, choice->algorithm, choice->leaders,
                                      plan->has_teams});
    else
        algorithm_build(choice->algorithm, schedule, problem);
}

/* Dependencies are found within each buffer, so data that the two sides share must go by one name,
 * or a fence must stand between its two uses. */
static void build_in_place(struct schedule *schedule, const struct plan *plan,
                           struct problem *problem) {
    const struct coll_traits *traits = &coll_traits[plan->kind];
    if (traits->scatters && traits->gathers) {
        problem->input.whole = schedule_scratch(schedule, plan->send.whole.bytes);
        for (int i = 0; i < plan->size; i++)
            schedule_copy(schedule, pieces_at(&problem->input, i), pieces_at(&plan->send, i));
        schedule_fence(schedule);
    } else if (coll_is_reduce_scatter(plan->kind)) {
        problem->output.whole = schedule_scratch(schedule, plan->receive.whole.bytes);
    } else if (traits->scatters) {
        problem->output.whole = pieces_at(&plan->send, plan->rank);
    } else {
        problem->input.whole = pieces_at(&plan->receive, traits->gathers ? plan->rank : 0);
    }
    build_problem(schedule, plan, problem);
    if (!coll_is_reduce_scatter(plan->kind)) return;
    schedule_fence(schedule);
    schedule_copy(schedule, plan->receive.whole, problem->output.whole);
}

int plan_build(const struct plan *plan, struct schedule **built) {
    struct schedule *schedule;
    int error = schedule_create(&schedule);
    if (error) return error;
    struct problem problem = {plan->kind,   {.size = plan->size, .me = plan->rank},
                              plan->root,   plan->choice.radix,
                              plan->unit,   plan->send,
                              plan->receive};
    if (plan->in_place)
        build_in_place(schedule, plan, &problem);
    else
        build_problem(schedule, plan, &problem);
    error = schedule_seal(schedule);
    if (!error) *built = schedule;
    return error;
}
