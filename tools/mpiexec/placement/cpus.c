#include "mpiexec/placement/cpus.h"

#include "base/kernel_text.h"
#include "job/machine/quota.h"

#include <stdlib.h>
#include <string.h>

#define SYSTEM "/sys/devices/system/"

const cpu_set_t *cpus_allowed(void) {
    static cpu_set_t allowed;
    if (CPU_COUNT(&allowed) == 0 && sched_getaffinity(0, sizeof allowed, &allowed))
        memset(&allowed, 0xff, sizeof allowed); /* the machine has more than a set can hold */
    return &allowed;
}

/* The allowed CPUs in a list such as "0-3,8". */
static cpu_set_t parse_list(char *list) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (char *range; (range = strsep(&list, ",")) && *range;) {
        long first = strtol(range, &range, 10);
        long last = *range == '-' ? strtol(range + 1, NULL, 10) : first;
        for (long cpu = first; cpu <= last; cpu++) CPU_SET(cpu, &set);
    }
    CPU_AND(&set, &set, cpus_allowed());
    return set;
}

cpu_set_t cpus_of_core(int cpu) {
    struct kernel_text text;
    cpu_set_t set =
        parse_list(kernel_text_read(&text, SYSTEM "cpu/cpu%d/topology/thread_siblings_list", cpu));
    CPU_SET(cpu, &set);
    return set;
}

static bool holds_only_some(char *list) {
    cpu_set_t set = parse_list(list);
    return CPU_COUNT(&set) > 0 && !CPU_EQUAL(&set, cpus_allowed());
}

bool cpus_span_domains(void) {
    struct kernel_text text;
    unsigned cpu, node;
    return !getcpu(&cpu, &node) &&
           (holds_only_some(kernel_text_read(&text, SYSTEM "node/node%u/cpulist", node)) ||
            holds_only_some(
                kernel_text_read(&text, SYSTEM "cpu/cpu%u/cache/index3/shared_cpu_list", cpu)));
}

double cpus_capacity(void) { return quota_limit_cpus(CPU_COUNT(cpus_allowed())); }

int cpus_usable_cores(void) {
    cpu_set_t seen;
    CPU_ZERO(&seen);
    int cores = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, cpus_allowed()) || CPU_ISSET(cpu, &seen)) continue;
        cpu_set_t core = cpus_of_core(cpu);
        CPU_OR(&seen, &seen, &core);
        cores++;
    }
    return (int)max64(1, min64(cores, (int64_t)cpus_capacity()));
}
