#include "mpiexec/placement/placement.h"

#include "job/launch/bootstrap.h"
#include "mpiexec/placement/cpus.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A claim is an abstract socket's name, which all jobs on the host see and no crash leaves over. */
static bool claim(int cpu) {
    char name[32];
    snprintf(name, sizeof name, "tutti-cpu-%d", cpu);
    struct sockaddr_un address;
    socklen_t length = bootstrap_address(name, &address);
    int holder = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (holder < 0 || !bind(holder, (struct sockaddr *)&address, length)) return true;
    close(holder);
    return false;
}

/* Takes CPUs out of `left` until there is one for each rank. */
static void choose_from(struct placements *placements, cpu_set_t *left, bool one_per_core,
                        bool unclaimed_only) {
    cpu_set_t seen;
    CPU_ZERO(&seen);
    for (int cpu = 0; cpu < CPU_SETSIZE && placements->chosen_count < placements->rank_count;
         cpu++) {
        if (!CPU_ISSET(cpu, left) || CPU_ISSET(cpu, &seen)) continue;
        if (one_per_core) {
            cpu_set_t core = cpus_of_core(cpu);
            CPU_OR(&seen, &seen, &core);
        }
        if (unclaimed_only && !claim(cpu)) continue;
        CPU_CLR(cpu, left);
        placements->chosen[placements->chosen_count++] = cpu;
    }
}

/* Best are idle cores, then their further hardware threads, then what other jobs are using. */
static void choose_cpus(struct placements *placements) {
    cpu_set_t left = *cpus_allowed();
    choose_from(placements, &left, true, true);
    choose_from(placements, &left, false, true);
    choose_from(placements, &left, true, false);
    choose_from(placements, &left, false, false);
}

static int domain_of(const struct domains *domains, int cpu) {
    int domain = 0;
    while (domain < domains->count && !CPU_ISSET(cpu, &domains->sets[domain])) domain++;
    return domain;
}

static int compare_by_domain(const void *a, const void *b, void *domains) {
    int left = *(const int *)a, right = *(const int *)b;
    int difference = domain_of(domains, left) - domain_of(domains, right);
    return difference ? difference : left - right;
}

static bool fills_several_domains(int rank_count) {
    /* The first test is free, and settles it for small jobs on large machines. */
    return rank_count > 1 && rank_count * 8 >= CPU_COUNT(cpus_allowed()) && cpus_span_domains() &&
           rank_count >= cpus_usable_cores() && cpus_capacity() >= CPU_COUNT(cpus_allowed());
}

bool placement_choose(struct placements *placements, int rank_count, enum binding binding) {
    *placements = (struct placements){.rank_count = rank_count};
    struct domains *domains = &placements->domains;
    if (binding == BIND_NONE) return true;
    if (binding != BIND_DEFAULT || fills_several_domains(rank_count))
        *domains = domains_find(binding);
    if (binding != BIND_DEFAULT && !domains->count) return false;
    /* A lone rank is best left where the kernel put it. */
    if (rank_count == 1 && !domains->count) return true;
    choose_cpus(placements);
    if (domains->count)
        qsort_r(placements->chosen, (size_t)placements->chosen_count, sizeof(int),
                compare_by_domain, domains);
    return true;
}

struct placement placement_of(const struct placements *placements, int rank) {
    const struct domains *domains = &placements->domains;
    int count = placements->chosen_count;
    if (!count) return (struct placement){.first_cpu = -1};
    if (!domains->count) return (struct placement){.first_cpu = placements->chosen[rank % count]};
    /* Even when ranks outnumber CPUs, neighbours stay in one domain. */
    int cpu = placements->chosen[(int64_t)rank * count / placements->rank_count];
    int domain = domain_of(domains, cpu);
    return (struct placement){cpu, domain < domains->count ? &domains->sets[domain] : NULL};
}
