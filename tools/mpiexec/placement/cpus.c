#include "mpiexec/placement/cpus.h"

#include "base/kernel_text.h"
#include "job/launch/bootstrap.h"
#include "job/machine/machine.h"
#include "job/machine/quota.h"
#include "mpiexec/fail.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SYSTEM "/sys/devices/system/"

static cpu_set_t allowed;
static struct parts imagined_cores; /* if the machine is not this one */

void cpus_follow_hwloc(void) {
    const struct machine *machine = machine_get();
    if (!machine || machine->is_this_one) return;
    CPU_ZERO(&allowed);
    for (int i = 0; i < machine->cpu_count; i++) CPU_SET(machine->cpus[i].number, &allowed);
    imagined_cores = parts_find(LEVEL_CORE, &allowed);
}

const cpu_set_t *cpus_allowed(void) {
    if (CPU_COUNT(&allowed) == 0 && sched_getaffinity(0, sizeof allowed, &allowed))
        memset(&allowed, 0xff, sizeof allowed); /* the machine has more than a set can hold */
    return &allowed;
}

/* Such as "0-3,8". */
static cpu_set_t parse_list(char *list) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (char *range; (range = strsep(&list, ",")) && *range;) {
        long first = strtol(range, &range, 10);
        long last = *range == '-' ? strtol(range + 1, NULL, 10) : first;
        for (long cpu = first; cpu <= last; cpu++) CPU_SET(cpu, &set);
    }
    return set;
}

static cpu_set_t listed_among(char *list, const cpu_set_t *among) {
    cpu_set_t set = parse_list(list);
    CPU_AND(&set, &set, among);
    return set;
}

cpu_set_t cpus_of_core(int cpu) {
    if (imagined_cores.count) return imagined_cores.sets[parts_index_of(imagined_cores, cpu)];
    struct kernel_text text;
    cpu_set_t set =
        listed_among(kernel_text_read(&text, SYSTEM "cpu/cpu%d/topology/thread_siblings_list", cpu),
                     cpus_allowed());
    CPU_SET(cpu, &set);
    return set;
}

static bool holds_only_some(char *list) {
    cpu_set_t set = listed_among(list, cpus_allowed());
    return CPU_COUNT(&set) > 0 && !CPU_EQUAL(&set, cpus_allowed());
}

bool cpus_span_domains(void) {
    if (imagined_cores.count)
        return parts_count(LEVEL_NUMA, &allowed) > 1 || parts_count(LEVEL_L3, &allowed) > 1;
    struct kernel_text text;
    unsigned cpu, node;
    return !syscall(SYS_getcpu, &cpu, &node, NULL) &&
           (holds_only_some(kernel_text_read(&text, SYSTEM "node/node%u/cpulist", node)) ||
            holds_only_some(
                kernel_text_read(&text, SYSTEM "cpu/cpu%u/cache/index3/shared_cpu_list", cpu)));
}

struct parts cpus_memory_domains(const cpu_set_t *within) {
    if (imagined_cores.count) return parts_find(LEVEL_NUMA, within);
    struct kernel_text text;
    cpu_set_t nodes = parse_list(kernel_text_read(&text, SYSTEM "node/has_cpu")), left = *within;
    int most = CPU_COUNT(&nodes);
    struct parts domains = {must_allocate((size_t)most + 1, sizeof(cpu_set_t)), 0};
    for (int node = 0; most > 1 && node < CPU_SETSIZE; node++) {
        if (!CPU_ISSET(node, &nodes)) continue;
        cpu_set_t set =
            listed_among(kernel_text_read(&text, SYSTEM "node/node%d/cpulist", node), &left);
        CPU_XOR(&left, &left, &set);
        if (CPU_COUNT(&set)) domains.sets[domains.count++] = set;
    }
    if (CPU_COUNT(&left)) domains.sets[domains.count++] = left;
    return domains;
}

double cpus_capacity(void) {
    return imagined_cores.count ? CPU_COUNT(&allowed) : quota_limit_cpus(CPU_COUNT(cpus_allowed()));
}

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

/* A claim is an abstract socket's name, which all jobs on the host see and no crash leaves over. */
static bool try_to_claim(int cpu) {
    char name[32];
    snprintf(name, sizeof name, "tutti-cpu-%d", cpu);
    struct sockaddr_un address;
    socklen_t length = bootstrap_address(name, &address);
    int holder = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (holder < 0 || !bind(holder, (struct sockaddr *)&address, length)) return true;
    close(holder);
    return false;
}

bool cpus_claim(int cpu) {
    static cpu_set_t tried, held;
    if (!CPU_ISSET(cpu, &tried) && (imagined_cores.count || try_to_claim(cpu))) CPU_SET(cpu, &held);
    CPU_SET(cpu, &tried);
    return CPU_ISSET(cpu, &held);
}
