#include "coll/algorithms/algorithms.h"

/* The whole collective is one step, which the subgroup's team runs. */
static void team_step(struct schedule *schedule, const struct problem *problem) {
    const struct subgroup *subgroup = &problem->subgroup;
    enum coll_kind kind = problem->kind;
    struct region input = problem->input.whole, output = problem->output.whole, none = {0};
    if (kind == COLL_BCAST) input = output;
    if (subgroup->me == problem->root && kind == COLL_BCAST) output = none;
    if (subgroup->me != problem->root && (kind == COLL_BCAST || kind == COLL_SCATTER)) input = none;
    if (subgroup->me != problem->root && (kind == COLL_REDUCE || kind == COLL_GATHER))
        output = none;
    schedule_team(schedule, (struct team_call){kind, subgroup->tier, subgroup->size, problem->root},
                  output, input);
}

static void offload_step(struct schedule *schedule, const struct problem *problem) {
    struct problem between_hosts = *problem;
    between_hosts.subgroup.tier = TIER_OFFLOAD;
    team_step(schedule, &between_hosts);
}

const struct algorithm algorithms[ALGORITHM_COUNT] = {
    [ALGORITHM_TEAM] = {"team",
                        "shared-memory slots, with no messages",
                        0,
                        {
                            [COLL_BARRIER] = team_step,
                            [COLL_BCAST] = team_step,
                            [COLL_GATHER] = team_step,
                            [COLL_GATHERV] = team_step,
                            [COLL_SCATTER] = team_step,
                            [COLL_SCATTERV] = team_step,
                            [COLL_ALLGATHER] = team_step,
                            [COLL_ALLGATHERV] = team_step,
                            [COLL_ALLTOALL] = team_step,
                            [COLL_ALLTOALLV] = team_step,
                            [COLL_ALLTOALLW] = team_step,
                            [COLL_REDUCE] = team_step,
                            [COLL_ALLREDUCE] = team_step,
                            [COLL_REDUCE_SCATTER] = team_step,
                            [COLL_REDUCE_SCATTER_BLOCK] = team_step,
                            [COLL_SCAN] = team_step,
                            [COLL_EXSCAN] = team_step,
                        }},
    [ALGORITHM_KNOMIAL] = {"knomial",
                           "a k-nomial tree",
                           4,
                           {
                               [COLL_BARRIER] = knomial_allreduce,
                               [COLL_BCAST] = knomial_bcast,
                               [COLL_GATHER] = knomial_gather,
                               [COLL_SCATTER] = knomial_scatter,
                               [COLL_REDUCE] = knomial_reduce,
                               [COLL_ALLREDUCE] = knomial_allreduce,
                           }},
    [ALGORITHM_RECURSIVE] = {"recursive",
                             "recursive k-ing: ever larger groups swap all that they have",
                             2,
                             {
                                 [COLL_BARRIER] = recursive_allreduce,
                                 [COLL_ALLGATHER] = recursive_allgather,
                                 [COLL_ALLGATHERV] = recursive_allgather,
                                 [COLL_ALLREDUCE] = recursive_allreduce,
                             }},
    [ALGORITHM_HALVING] = {"halving",
                           "reduce-scatter by recursive halving, then allgather or gather",
                           2,
                           {
                               [COLL_REDUCE] = halving_reduce,
                               [COLL_ALLREDUCE] = halving_allreduce,
                               [COLL_REDUCE_SCATTER] = halving_reduce_scatter,
                               [COLL_REDUCE_SCATTER_BLOCK] = halving_reduce_scatter,
                           }},
    [ALGORITHM_DISSEMINATION] = {"dissemination",
                                 "each rank signals others at growing distances",
                                 2,
                                 {
                                     [COLL_BARRIER] = dissemination_barrier,
                                     [COLL_SCAN] = dissemination_scan,
                                     [COLL_EXSCAN] = dissemination_exscan,
                                 }},
    [ALGORITHM_BRUCK] = {"bruck",
                         "blocks travel together over growing distances",
                         2,
                         {
                             [COLL_ALLGATHER] = bruck_allgather,
                             [COLL_ALLGATHERV] = bruck_allgather,
                             [COLL_ALLTOALL] = bruck_alltoall,
                         }},
    [ALGORITHM_SCATTER_BRUCK] = {"scatter_bruck",
                                 "a k-nomial scatter, then Bruck's allgather",
                                 2,
                                 {[COLL_BCAST] = scatter_bruck_bcast}},
    [ALGORITHM_SCATTER_RING] = {"scatter_ring",
                                "a k-nomial scatter, then a ring allgather",
                                2,
                                {[COLL_BCAST] = scatter_ring_bcast}},
    [ALGORITHM_RING] = {"ring",
                        "each rank passes blocks on to the next",
                        0,
                        {
                            [COLL_ALLGATHER] = ring_allgather,
                            [COLL_ALLGATHERV] = ring_allgather,
                        }},
    [ALGORITHM_PAIRWISE] = {"pairwise",
                            "pairwise exchange, with `radix` partners at a time",
                            8,
                            {
                                [COLL_ALLTOALL] = pairwise_alltoall,
                                [COLL_ALLTOALLV] = pairwise_alltoall,
                                [COLL_ALLTOALLW] = pairwise_alltoall,
                            }},
    [ALGORITHM_DIRECT] = {"direct",
                          "every block goes straight to its rank, all at once",
                          0,
                          {
                              [COLL_GATHER] = direct_gather,
                              [COLL_GATHERV] = direct_gather,
                              [COLL_SCATTER] = direct_scatter,
                              [COLL_SCATTERV] = direct_scatter,
                              [COLL_ALLGATHER] = direct_exchange,
                              [COLL_ALLGATHERV] = direct_exchange,
                              [COLL_ALLTOALL] = direct_exchange,
                              [COLL_ALLTOALLV] = direct_exchange,
                              [COLL_ALLTOALLW] = direct_exchange,
                              [COLL_REDUCE_SCATTER] = direct_reduce_scatter,
                              [COLL_REDUCE_SCATTER_BLOCK] = direct_reduce_scatter,
                          }},
    [ALGORITHM_OFFLOAD] = {"offload",
                           "UCC does the step between hosts",
                           0,
                           {
                               [COLL_BARRIER] = offload_step,
                               [COLL_BCAST] = offload_step,
                               [COLL_REDUCE] = offload_step,
                               [COLL_ALLREDUCE] = offload_step,
                           }},
};
