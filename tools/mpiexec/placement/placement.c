#include "mpiexec/placement/placement.h"

#include "mpiexec/fail.h"
#include "mpiexec/placement/cpu_list.h"
#include "mpiexec/placement/cpus.h"
#include "mpiexec/placement/mapper.h"
#include "mpiexec/placement/ranking.h"

static char *find_listed(const char *list, const struct policy *policy, cpu_set_t *cpus) {
    struct parts listed;
    char *error = cpu_list_find(list, policy_cpu_level(policy), &listed);
    *cpus = parts_join(listed, 0, listed.count);
    free(listed.sets);
    return error;
}

char *placement_find_usable(const struct policy *policy, cpu_set_t *usable) {
    *usable = *cpus_allowed();
    bool confines = policy->list_use == LIST_CONFINES || policy->list_use == LIST_ORDERED;
    return confines ? find_listed(policy->list, policy, usable) : NULL;
}

static struct parts each_allowed_cpu(void) {
    struct parts each = {must_allocate((size_t)CPU_COUNT(cpus_allowed()), sizeof(cpu_set_t)), 0};
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus_allowed())) CPU_SET(cpu, &each.sets[each.count++]);
    return each;
}

static char *seat_in_order(const struct policy *policy, struct seat *seats, int count) {
    struct parts listed;
    char *error = NULL;
    if (policy->list_use == LIST_ORDERED)
        error = cpu_list_find(policy->list, policy_cpu_level(policy), &listed);
    else if (*policy->list)
        error = cpu_list_find_of_kernel(policy->list, &listed);
    else
        listed = each_allowed_cpu();
    bool may_repeat = policy->list_use == LIST_OF_KERNEL || policy->overload == OVERLOAD_ALLOWED;
    if (!error && count > listed.count && !may_repeat)
        error = must_format("the list \"%.80s\" has only %d", policy->list, listed.count);
    for (int rank = 0; !error && rank < count; rank++)
        seats[rank].cpus = listed.sets[rank % listed.count];
    free(listed.sets);
    return error;
}

static char *seat_as_listed(const struct policy *policy, struct demand demand, struct seat *seats,
                            cpu_set_t *places) {
    char *error = demand.lists ? NULL : seat_in_order(policy, seats, demand.rank_count);
    for (int rank = 0; !error && rank < demand.rank_count; rank++) {
        if (demand.lists) error = find_listed(demand.lists[rank], policy, &seats[rank].cpus);
        places[rank] = seats[rank].cpus;
        seats[rank].is_bound = !policy->binds_nothing;
    }
    return error;
}

/* Each rank starts on the least used core of its place, and on one that is idle if it can. */
static void choose_starts(struct seat *seats, const cpu_set_t *places, int count) {
    struct parts cores = parts_find(LEVEL_CORE, cpus_allowed());
    int core_of[CPU_SETSIZE], on_core[CPU_SETSIZE + 1] = {0}, on_cpu[CPU_SETSIZE] = {0};
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) core_of[cpu] = parts_index_of(cores, cpu);
    for (int rank = 0; rank < count; rank++) {
        int64_t least = INT64_MAX;
        int best = 0;
        for (int cpu = 0; cpu < CPU_SETSIZE && least; cpu++) {
            if (!CPU_ISSET(cpu, &places[rank])) continue;
            int64_t load = 2 * ((int64_t)on_core[core_of[cpu]] * count + on_cpu[cpu]);
            if (!load && !cpus_claim(cpu)) load = 1;
            if (load >= least) continue;
            least = load;
            best = cpu;
        }
        seats[rank].first_cpu = best;
        on_core[core_of[best]]++;
        on_cpu[best]++;
    }
    free(cores.sets);
}

static bool is_listed(const struct policy *policy, struct demand demand) {
    return demand.lists || policy->list_use >= LIST_ORDERED;
}

static char *seat_as_asked(const struct policy *policy, struct demand demand,
                           const cpu_set_t *usable, struct seat *seats) {
    int count = demand.rank_count;
    cpu_set_t *places = must_allocate((size_t)count, sizeof *places);
    char *error = is_listed(policy, demand) ? seat_as_listed(policy, demand, seats, places)
                                            : mapper_seat(policy, usable, seats, places, count);
    if (!error) choose_starts(seats, places, count);
    free(places);
    return error;
}

/* Without a map, neighbouring ranks share a part. */
static enum ranking ranking_of(const struct policy *policy) {
    bool has_map = policy->map.count && policy->map.level != LEVEL_HOST;
    if (policy->ranking >= RANKING_FILL || has_map) return policy->ranking;
    return policy->bind.count ? RANKING_FILL : RANKING_AS_MAPPED;
}

static void leave_to_kernel(struct seat *seats, int count) {
    for (int rank = 0; rank < count; rank++) seats[rank] = (struct seat){.first_cpu = -1};
}

static void confine(struct seat *seats, int count, const cpu_set_t *usable) {
    for (struct seat *seat = seats; seat < seats + count; seat++)
        if (!seat->is_bound) *seat = (struct seat){seat->first_cpu, true, *usable};
}

char *placement_choose(const struct policy *policy, struct demand demand, struct seat *seats) {
    int count = demand.rank_count;
    cpu_set_t usable;
    leave_to_kernel(seats, count);
    char *error = placement_find_usable(policy, &usable);
    if (error) return error;
    if (is_listed(policy, demand) || mapper_is_needed(policy))
        error = seat_as_asked(policy, demand, &usable, seats);
    else if (!policy->binds_nothing)
        spread_ranks(seats, count, &usable, demand.threading);
    if (error && !policy->binds_if_supported) return error;
    if (error) leave_to_kernel(seats, count);
    free(error);
    if (!is_listed(policy, demand) && seats->first_cpu >= 0)
        ranking_apply(ranking_of(policy), policy->rank_level, seats, count);
    if (policy->list_use == LIST_CONFINES) confine(seats, count, &usable);
    return NULL;
}

bool placement_is_crowded(const struct seat *seats, int count) {
    cpu_set_t all;
    CPU_ZERO(&all);
    for (const struct seat *seat = seats; seat < seats + count; seat++)
        CPU_OR(&all, &all, seat->is_bound ? &seat->cpus : cpus_allowed());
    return count > 1 && (count > CPU_COUNT(&all) || count > cpus_capacity());
}
