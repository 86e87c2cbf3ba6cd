#include "placement.h"

#include "cpus.h"
#include "domains.h"
#include "fail.h"
#include "job/bootstrap.h"

#include <stdio.h>
#include <unistd.h>

static int chosen[CPU_SETSIZE], chosen_count;
static struct domains domains;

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
static void choose_from(cpu_set_t *left, bool one_per_core, bool unclaimed_only) {
    cpu_set_t seen;
    CPU_ZERO(&seen);
    for (int cpu = 0; cpu < CPU_SETSIZE && chosen_count < options.rank_count; cpu++) {
        if (!CPU_ISSET(cpu, left) || CPU_ISSET(cpu, &seen)) continue;
        if (one_per_core) {
            cpu_set_t core = cpus_of_core(cpu);
            CPU_OR(&seen, &seen, &core);
        }
        if (unclaimed_only && !claim(cpu)) continue;
        CPU_CLR(cpu, left);
        chosen[chosen_count++] = cpu;
    }
}

/* Best are idle cores, then their further hardware threads, then what other jobs are using. */
static void choose_cpus(void) {
    cpu_set_t left = *cpus_allowed();
    choose_from(&left, true, true);
    choose_from(&left, false, true);
    choose_from(&left, true, false);
    choose_from(&left, false, false);
}

static int domain_of(int cpu) {
    int domain = 0;
    while (domain < domains.count && !CPU_ISSET(cpu, &domains.sets[domain])) domain++;
    return domain;
}

static int compare_by_domain(const void *a, const void *b) {
    int left = *(const int *)a, right = *(const int *)b;
    int difference = domain_of(left) - domain_of(right);
    return difference ? difference : left - right;
}

static bool fills_several_domains(void) {
    /* The first test is free, and settles it for small jobs on large machines. */
    return options.rank_count > 1 && options.rank_count * 8 >= CPU_COUNT(cpus_allowed()) &&
           cpus_span_domains() && options.rank_count >= cpus_usable_cores() &&
           cpus_capacity() >= CPU_COUNT(cpus_allowed());
}

void placement_choose(void) {
    if (options.binding == BIND_NONE) return;
    if (options.binding != BIND_DEFAULT || fills_several_domains())
        domains = domains_find(options.binding);
    if (options.binding != BIND_DEFAULT && !domains.count)
        errx(EXIT_FAILURE, "cannot follow --bind-to: hwloc is missing, or finds no such part in "
                           "this machine");
    /* A lone rank is best left where the kernel put it. */
    if (options.rank_count == 1 && !domains.count) return;
    choose_cpus();
    if (domains.count) qsort(chosen, (size_t)chosen_count, sizeof *chosen, compare_by_domain);
}

struct placement placement_of(int rank) {
    if (!chosen_count) return (struct placement){.first_cpu = -1};
    if (!domains.count) return (struct placement){.first_cpu = chosen[rank % chosen_count]};
    /* Even when ranks outnumber CPUs, neighbours stay in one domain. */
    int cpu = chosen[(int64_t)rank * chosen_count / options.rank_count];
    int domain = domain_of(cpu);
    return (struct placement){cpu, domain < domains.count ? &domains.sets[domain] : NULL};
}
