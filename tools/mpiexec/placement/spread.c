#include "mpiexec/placement/spread.h"

#include "mpiexec/fail.h"
#include "mpiexec/placement/cpus.h"

#include <string.h>
#include <strings.h>

struct cpu_row {
    int count;
    int cpus[CPU_SETSIZE];
};

static bool is_set(const char *name) {
    const char *value = getenv(name);
    return value && *value && strcasecmp(value, "false") != 0;
}

enum threading spread_threading(void) {
    if (is_set("OMP_PLACES") || is_set("OMP_PROC_BIND")) return THREADS_PINNED;
    return is_set("OMP_NUM_THREADS") ? THREADS_COUNTED : THREADS_UNKNOWN;
}

/* Empties the domains, taking a CPU from each in turn. */
static void interleave(struct parts domains, struct cpu_row *row) {
    for (int before = -1; row->count > before;) {
        before = row->count;
        for (cpu_set_t *set = domains.sets; set < domains.sets + domains.count; set++) {
            if (!CPU_COUNT(set)) continue;
            int cpu = row->cpus[row->count++] = cpus_first(set);
            CPU_CLR(cpu, set);
        }
    }
}

/* Takes CPUs out of `left`, in the order of `candidates`, until `wanted` are chosen. */
static void choose_from(const struct cpu_row *candidates, cpu_set_t *left, struct cpu_row *chosen,
                        int wanted, bool one_per_core, bool unclaimed_only) {
    cpu_set_t seen;
    CPU_ZERO(&seen);
    for (int i = 0; i < candidates->count && chosen->count < wanted; i++) {
        int cpu = candidates->cpus[i];
        if (!CPU_ISSET(cpu, left) || CPU_ISSET(cpu, &seen)) continue;
        if (one_per_core) {
            cpu_set_t core = cpus_of_core(cpu);
            CPU_OR(&seen, &seen, &core);
        }
        if (unclaimed_only && !cpus_claim(cpu)) continue;
        CPU_CLR(cpu, left);
        chosen->cpus[chosen->count++] = cpu;
    }
}

/* Best are idle cores, then their further hardware threads, then what other jobs are using. */
static void choose_cpus(struct parts domains, int wanted, struct cpu_row *chosen) {
    cpu_set_t left = parts_join(domains, 0, domains.count);
    struct cpu_row candidates = {0};
    interleave(domains, &candidates);
    choose_from(&candidates, &left, chosen, wanted, true, true);
    choose_from(&candidates, &left, chosen, wanted, false, true);
    choose_from(&candidates, &left, chosen, wanted, true, false);
    choose_from(&candidates, &left, chosen, wanted, false, false);
}

static int compare_by_domain(const void *a, const void *b, void *subject) {
    const struct parts *domains = subject;
    int left = *(const int *)a, right = *(const int *)b;
    int difference = parts_index_of(*domains, left) - parts_index_of(*domains, right);
    return difference ? difference : left - right;
}

static bool fills_several_domains(int count) {
    /* The first test is free, and settles it for small jobs on large machines. */
    return count * 8 >= CPU_COUNT(cpus_allowed()) && cpus_span_domains() &&
           count >= cpus_usable_cores() && cpus_capacity() >= CPU_COUNT(cpus_allowed());
}

/* The L3 caches or the NUMA nodes, whichever are more. */
static struct parts finest_domains(const cpu_set_t *usable) {
    bool has_more_nodes = parts_count(LEVEL_NUMA, usable) > parts_count(LEVEL_L3, usable);
    return parts_find(has_more_nodes ? LEVEL_NUMA : LEVEL_L3, usable);
}

/* A pair gains more from a shared cache than from a second memory controller. */
static void choose_starts(int count, const cpu_set_t *usable, struct cpu_row *chosen) {
    cpu_set_t all = *usable;
    if (count == 2) return choose_cpus((struct parts){&all, 1}, count, chosen);
    struct parts domains = cpus_memory_domains(usable);
    size_t size = (size_t)domains.count * sizeof *domains.sets;
    struct parts emptied = {memcpy(must_allocate(1, size), domains.sets, size), domains.count};
    choose_cpus(emptied, count, chosen);
    qsort_r(chosen->cpus, (size_t)chosen->count, sizeof(int), compare_by_domain, &domains);
    free(emptied.sets);
    free(domains.sets);
}

/* Even when ranks outnumber CPUs, neighbours stay in one domain. */
static void bind_to_domains(struct seat *seats, int count, const cpu_set_t *usable,
                            struct cpu_row *chosen) {
    struct parts domains = finest_domains(usable);
    qsort_r(chosen->cpus, (size_t)chosen->count, sizeof(int), compare_by_domain, &domains);
    for (int rank = 0; rank < count; rank++) {
        int cpu = chosen->cpus[(int64_t)rank * chosen->count / count];
        int domain = parts_index_of(domains, cpu);
        seats[rank].first_cpu = cpu;
        if (domain < domains.count) seats[rank] = (struct seat){cpu, true, domains.sets[domain]};
    }
    free(domains.sets);
}

/* The cores in the order of their domains, or else their hardware threads. */
static struct parts list_units(const cpu_set_t *usable, bool splits_cores) {
    struct parts domains = cpus_memory_domains(usable);
    struct parts units = {must_allocate((size_t)CPU_COUNT(usable), sizeof(cpu_set_t)), 0};
    for (cpu_set_t *left = domains.sets; left < domains.sets + domains.count; left++)
        while (CPU_COUNT(left)) {
            cpu_set_t core = cpus_of_core(cpus_first(left));
            CPU_AND(&core, &core, left);
            CPU_XOR(left, left, &core);
            if (!splits_cores) units.sets[units.count++] = core;
            for (int cpu = 0; splits_cores && cpu < CPU_SETSIZE; cpu++)
                if (CPU_ISSET(cpu, &core)) CPU_SET(cpu, &units.sets[units.count++]);
        }
    free(domains.sets);
    return units;
}

static int choose_start_in(struct parts units, int first, int count) {
    for (int i = first; i < first + count; i++)
        if (cpus_claim(cpus_first(&units.sets[i]))) return cpus_first(&units.sets[i]);
    return cpus_first(&units.sets[first]);
}

/* An OpenMP run-time counts and pins its threads within the process's mask. */
static void share_out(struct seat *seats, int count, const cpu_set_t *usable) {
    struct parts units = list_units(usable, false);
    if (units.count < count) {
        free(units.sets);
        units = list_units(usable, true);
    }
    for (int64_t rank = 0; rank < count; rank++) {
        int first = (int)(rank * units.count / count);
        int share = (int)max64(1, (rank + 1) * units.count / count - first);
        seats[rank] = (struct seat){choose_start_in(units, first, share), true,
                                    parts_join(units, first, share)};
    }
    free(units.sets);
}

void spread_ranks(struct seat *seats, int count, const cpu_set_t *usable,
                  enum threading threading) {
    if (count == 1) return; /* a lone rank is best left where the kernel put it */
    if (threading == THREADS_PINNED || (threading && count <= CPU_COUNT(usable)))
        return share_out(seats, count, usable);
    struct cpu_row chosen = {0};
    choose_starts(count, usable, &chosen);
    assert(chosen.count > 0);
    if (fills_several_domains(count)) return bind_to_domains(seats, count, usable, &chosen);
    for (int rank = 0; rank < count; rank++)
        seats[rank].first_cpu = chosen.cpus[rank % chosen.count];
}
