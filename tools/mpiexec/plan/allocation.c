#include "mpiexec/plan/allocation.h"

#include "mpiexec/fail.h"
#include "mpiexec/placement/cpus.h"
#include "mpiexec/placement/placement.h"
#include "mpiexec/plan/batch.h"
#include "mpiexec/plan/text_file.h"

void allocation_add_list(struct hosts *hosts, const char *option, const char *list) {
    int slots_before = hosts->slot_count;
    char *error = hosts_parse_list(list, hosts);
    if (error) errx(EXIT_USAGE, "%s: %s", option, error);
    if (hosts->slot_count == slots_before) errx(EXIT_USAGE, "%s names no host with a slot", option);
}

void allocation_add_file(struct hosts *hosts, const char *path) {
    size_t length;
    int slots_before = hosts->slot_count;
    char *text = text_file_read("host file", path, &length);
    char *error = hosts_parse_file(text, length, hosts);
    if (error) errx(EXIT_USAGE, "host file %s: %s", path, error);
    if (hosts->slot_count == slots_before)
        errx(EXIT_USAGE, "host file %s names no host with a slot", path);
    free(text);
}

void allocation_read_rank_file(struct allocation *allocation, const char *path) {
    size_t length;
    char *text = text_file_read("rank file", path, &length);
    char *error = rank_file_parse(text, length, &allocation->rank_file);
    if (error) errx(EXIT_USAGE, "rank file %s: %s", path, error);
    free(text);
}

/* mpiexec's own machine stands for all. An agent checks that where it matters. */
static int count_parts(const struct policy *policy, enum level level) {
    cpu_set_t usable;
    char *error = placement_find_usable(policy, &usable);
    if (error) errx(EXIT_FAILURE, "cannot place the ranks: %s", error);
    return (int)max64(1, parts_count(level, &usable));
}

static int count_fitting(const struct policy *policy) {
    int cpus = count_parts(policy, policy_cpu_level(policy));
    return (int)max64(1, cpus / (policy->cpus_per_rank ?: 1));
}

static int count_own_slots(const struct policy *policy) {
    if (!policy->cpus_per_rank && !policy->counts_threads && !policy->list_use)
        return cpus_usable_cores();
    int64_t within_quota = (int64_t)cpus_capacity() / (policy->cpus_per_rank ?: 1);
    return (int)max64(1, min64(count_fitting(policy), within_quota));
}

static bool includes_this_host(const struct hosts *hosts) {
    for (int i = 0; i < hosts->count; i++)
        if (hosts_is_this_one(hosts->entries[i].name)) return true;
    return false;
}

/* Turns what the policy says of a host's parts into numbers of ranks. */
static void apply_policy(struct allocation *allocation, const struct hosts *hosts,
                         struct policy *policy) {
    struct mapping *mapping = &allocation->mapping;
    if (policy->per_part) {
        policy->part_count = count_parts(policy, policy->map.level);
        mapping->per_host = (int)min64((int64_t)policy->per_part * policy->part_count, MOST_RANKS);
    }
    if (policy->cpus_per_rank && policy->overload != OVERLOAD_ALLOWED && includes_this_host(hosts))
        mapping->most_per_host = count_fitting(policy);
    if (mapping->turn == TURN_OF_PARTS) mapping->turn = count_parts(policy, policy->map.level);
    if (allocation->ranking_turn == TURN_OF_PARTS)
        allocation->ranking_turn = count_parts(policy, policy->rank_level);
}

static void count_ranks(struct plan *plan, int slot_count) {
    for (struct app *app = plan->apps; app < plan->apps + plan->app_count; app++) {
        if (!app->rank_count) app->rank_count = plan->app_count == 1 ? slot_count : 1;
        plan->rank_count += app->rank_count;
        if (plan->rank_count > MOST_RANKS)
            errx(EXIT_USAGE, "a job can have at most %d ranks", MOST_RANKS);
    }
}

static void check_slots(const struct allocation *allocation, int rank_count, int slot_count) {
    if (rank_count > slot_count && allocation->keeps_to_slots)
        errx(EXIT_FAILURE, "%d ranks would oversubscribe the %d slots", rank_count, slot_count);
}

static void assign_here(const struct allocation *allocation, struct plan *plan) {
    if (allocation->skips_this_host) errx(EXIT_USAGE, "--nolocal needs a list of other hosts");
    bool needs_slots = !plan->apps->rank_count || allocation->keeps_to_slots;
    int slot_count = allocation->mapping.per_host
                         ?: needs_slots ? count_own_slots(&plan->policy)
                                        : 0;
    count_ranks(plan, slot_count);
    check_slots(allocation, plan->rank_count, slot_count);
    plan->universe_size = (int)max64(plan->rank_count, (int64_t)cpus_capacity());
}

static struct slots slots_of(const struct allocation *allocation, struct hosts *hosts) {
    for (int i = 0; allocation->skips_this_host && i < hosts->count; i++) {
        if (!hosts_is_this_one(hosts->entries[i].name)) continue;
        hosts->slot_count -= hosts->entries[i].slots;
        hosts->entries[i].slots = 0;
    }
    if (!hosts->slot_count) errx(EXIT_USAGE, "--nolocal leaves no host");
    return mapping_order_slots(hosts, allocation->mapping);
}

/* Gives an app's ranks the slots from `first` on. */
static void assign_app(const struct allocation *allocation, struct slots slots, int first,
                       struct slots ranks) {
    check_slots(allocation, first + ranks.count, slots.count);
    for (int i = 0; i < ranks.count; i++) ranks.hosts[i] = slots.hosts[(first + i) % slots.count];
    if (allocation->ranking_turn) mapping_renumber(ranks, allocation->ranking_turn);
}

static const struct host **assign_slots(const struct allocation *allocation, struct hosts *common,
                                        struct plan *plan) {
    struct slots shared = slots_of(allocation, common);
    count_ranks(plan, shared.count);
    const struct host **host_of = must_allocate((size_t)plan->rank_count, sizeof(struct host *));
    for (int i = 0, rank = 0, taken = 0; i < plan->app_count; rank += plan->apps[i++].rank_count) {
        struct hosts *own = allocation->app_hosts[i];
        struct slots ranks = {host_of + rank, plan->apps[i].rank_count};
        if (own->count && own != common) {
            struct slots slots = slots_of(allocation, own);
            assign_app(allocation, slots, 0, ranks);
            free(slots.hosts);
        } else {
            assign_app(allocation, shared, taken, ranks);
            taken += ranks.count;
        }
    }
    plan->universe_size = (int)max64(plan->rank_count, shared.count);
    free(shared.hosts);
    return host_of;
}

/* A host that the job's list has too keeps the keys that it has there. */
static const struct host **assign_by_file(const struct rank_file *file, const struct hosts *listed,
                                          struct plan *plan) {
    static struct host *known; /* by number */
    count_ranks(plan, file->count);
    if (plan->rank_count > file->count)
        errx(EXIT_USAGE, "the rank file has no line for rank %d", file->count);
    known = must_allocate((size_t)listed->count + (size_t)file->count, sizeof *known);
    struct host_numbers numbers = {0};
    for (int i = 0; i < listed->count; i++)
        known[host_numbers_find(&numbers, listed->entries[i].name)] = listed->entries[i];
    int listed_count = numbers.count;
    const struct host **host_of = must_allocate((size_t)plan->rank_count, sizeof(struct host *));
    for (int rank = 0; rank < plan->rank_count; rank++) {
        char *name = file->ranks[rank].host;
        int number = rank_file_relative_host(name);
        if (number >= listed_count)
            errx(EXIT_USAGE, "the rank file names %s, but the job has %d hosts", name,
                 listed_count);
        if (number < 0) known[number = host_numbers_find(&numbers, name)].name = name;
        host_of[rank] = &known[number];
        words_add(&plan->lists, file->ranks[rank].cores);
    }
    host_numbers_free(&numbers);
    plan->universe_size = (int)max64(plan->rank_count, listed->slot_count);
    return host_of;
}

/* The first app's hosts serve the others too, if the job has none. */
static struct hosts *common_hosts(struct allocation *allocation, int app_count) {
    struct hosts *hosts = &allocation->hosts;
    if (!hosts->count && allocation->app_hosts[0]->count) return allocation->app_hosts[0];
    if (!hosts->count) batch_add_hosts(hosts);
    bool needs_list = allocation->rank_file.count;
    for (int i = 0; i < app_count; i++) needs_list |= allocation->app_hosts[i]->count > 0;
    if (needs_list && !hosts->slot_count) allocation_add_list(hosts, "--host", "localhost");
    return hosts;
}

const struct host **allocation_assign(struct allocation *allocation, struct plan *plan) {
    struct hosts *common = common_hosts(allocation, plan->app_count);
    apply_policy(allocation, common, &plan->policy);
    if (!common->slot_count) {
        assign_here(allocation, plan);
        return NULL;
    }
    /* A lone program's own hosts come before the job's. */
    if (plan->app_count == 1 && allocation->app_hosts[0]->count) common = allocation->app_hosts[0];
    const struct host **host_of = allocation->rank_file.count
                                      ? assign_by_file(&allocation->rank_file, common, plan)
                                      : assign_slots(allocation, common, plan);
    for (int rank = 0; rank < plan->rank_count; rank++) {
        assert(host_of[rank]);
        if (!hosts_is_this_one(host_of[rank]->name)) return host_of;
    }
    free(host_of);
    return NULL;
}
