#include "coll/specification.h"

#include "coll/hierarchy/compose.h"

static struct pieces side_of(enum buffer_name buffer, int blocks, int64_t bytes) {
    return pieces_even((struct region){buffer, 0, blocks * bytes}, blocks, 1);
}

struct schedule_spec spec_regular(enum coll_kind kind, int rank, int size, int root,
                                  int64_t bytes) {
    const struct coll_traits *traits = &coll_traits[kind];
    if (kind == COLL_BARRIER) bytes = 1;
    return (struct schedule_spec){kind,
                                  rank,
                                  size,
                                  root,
                                  .in_place = kind == COLL_BARRIER,
                                  .unit = 1,
                                  .send = side_of(BUFFER_SEND, traits->scatters ? size : 1, bytes),
                                  .receive =
                                      side_of(BUFFER_RECEIVE, traits->gathers ? size : 1, bytes)};
}

static void build_problem(struct schedule *schedule, const struct schedule_spec *spec,
                          const struct problem *problem) {
    const struct choice *choice = &spec->choice;
    if (spec->topology)
        neighbor_build(schedule, problem, spec->topology);
    else if (spec->remote_size)
        inter_build(schedule, problem, spec->remote_size);
    else if (choice->is_composed)
        compose(schedule, problem,
                &(struct composition){spec->hierarchy, choice->algorithm, choice->leaders,
                                      spec->has_teams});
    else
        algorithm_build(choice->algorithm, schedule, problem);
}

/* Dependencies are found within each buffer, so data that the two sides share must go by one name,
 * or a fence must stand between its two uses. */
static void build_in_place(struct schedule *schedule, const struct schedule_spec *spec,
                           struct problem *problem) {
    const struct coll_traits *traits = &coll_traits[spec->kind];
    if (traits->scatters && traits->gathers) {
        problem->input.whole = schedule_scratch(schedule, spec->send.whole.bytes);
        for (int i = 0; i < spec->size; i++)
            schedule_copy(schedule, pieces_at(&problem->input, i), pieces_at(&spec->send, i));
        schedule_fence(schedule);
    } else if (coll_is_reduce_scatter(spec->kind)) {
        problem->output.whole = schedule_scratch(schedule, spec->receive.whole.bytes);
    } else if (traits->scatters) {
        problem->output.whole = pieces_at(&spec->send, spec->rank);
    } else {
        problem->input.whole = pieces_at(&spec->receive, traits->gathers ? spec->rank : 0);
    }
    build_problem(schedule, spec, problem);
    if (!coll_is_reduce_scatter(spec->kind)) return;
    schedule_fence(schedule);
    schedule_copy(schedule, spec->receive.whole, problem->output.whole);
}

int spec_build(const struct schedule_spec *spec, struct schedule **built) {
    struct schedule *schedule;
    int error = schedule_create(&schedule);
    if (error) return error;
    struct problem problem = {spec->kind,   {.size = spec->size, .me = spec->rank},
                              spec->root,   spec->choice.radix,
                              spec->unit,   spec->send,
                              spec->receive};
    if (spec->in_place)
        build_in_place(schedule, spec, &problem);
    else
        build_problem(schedule, spec, &problem);
    error = schedule_seal(schedule);
    if (!error) *built = schedule;
    return error;
}
