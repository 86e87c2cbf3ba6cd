/* What an algorithm is given: one collective among some ranks, in packed bytes. */
#pragma once

#include "coll/schedule/schedule.h"

/* The ranks that take part, numbered from 0 as members. */
struct subgroup {
    int size, me;
    const int *ranks;  /* NULL if members are ranks */
    int shift, period; /* with a period, member m stands for member (m + shift) % period */
    int tier;          /* the subgroup's place in the hierarchy, which names its team */
};

static inline int subgroup_rank(const struct subgroup *subgroup, int member) {
    if (subgroup->period) member = (member + subgroup->shift) % subgroup->period;
    return subgroup->ranks ? subgroup->ranks[member] : member;
}

/* The member this far after me, round the circle. The distance may be negative. */
static inline int subgroup_after(const struct subgroup *subgroup, int64_t distance) {
    return (int)((subgroup->me + distance % subgroup->size + subgroup->size) % subgroup->size);
}

/* A side has one piece for each member if the collective scatters or gathers it, and is otherwise
 * one piece. Where only the root has the data, the others still know how it is cut, except in the
 * v forms. The input may lie in the output. A broadcast has only an output. A barrier is an
 * allreduce of one byte, whose value does not matter. */
struct problem {
    enum coll_kind kind;
    struct subgroup subgroup;
    int root, radix;
    int64_t unit; /* reductions cut data only at multiples of this */
    struct pieces input, output;
};

/* Appends the steps of member `subgroup.me`. A builder depends on nothing but its problem. */
typedef void builder(struct schedule *schedule, const struct problem *problem);

static inline void send_to(struct schedule *schedule, const struct problem *problem, int member,
                           struct region data) {
    schedule_send(schedule, subgroup_rank(&problem->subgroup, member), data);
}

static inline void receive_from(struct schedule *schedule, const struct problem *problem,
                                int member, struct region data) {
    schedule_receive(schedule, subgroup_rank(&problem->subgroup, member), data);
}

/* The first step of gathering: this member's input takes its place in `blocks`. */
static inline void place_own_block(struct schedule *schedule, const struct problem *problem,
                                   const struct pieces *blocks) {
    schedule_copy(schedule, pieces_at(blocks, problem->subgroup.me), problem->input.whole);
}

/* What one member sends another: a block of its own, or the one input that all get. */
static inline struct region input_for(const struct problem *problem, int index) {
    return pieces_at(&problem->input, coll_traits[problem->kind].scatters ? index : 0);
}
