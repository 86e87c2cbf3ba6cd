#include "mpiexec/placement/domains.h"

#include "job/machine/machine.h"
#include "mpiexec/fail.h"
#include "mpiexec/placement/cpus.h"

static struct domains collect(const struct machine *machine, enum level level) {
    cpu_set_t *sets = must_allocate(CPU_SETSIZE, sizeof *sets);
    for (const struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count; cpu++)
        if (CPU_ISSET(cpu->number, cpus_allowed()) && (unsigned)cpu->place.at[level] < CPU_SETSIZE)
            CPU_SET(cpu->number, &sets[cpu->place.at[level]]);
    int count = 0;
    for (int i = 0; i < CPU_SETSIZE; i++)
        if (CPU_COUNT(&sets[i])) sets[count++] = sets[i];
    return (struct domains){sets, count};
}

static struct domains finer(struct domains a, struct domains b) {
    free(a.count >= b.count ? b.sets : a.sets);
    return a.count >= b.count ? a : b;
}

struct domains domains_find(enum binding binding) {
    static const enum level levels[] = {
        [BIND_DEFAULT] = LEVEL_L3, [BIND_HWTHREAD] = LEVEL_THREAD, [BIND_CORE] = LEVEL_CORE,
        [BIND_L3CACHE] = LEVEL_L3, [BIND_NUMA] = LEVEL_NUMA,       [BIND_PACKAGE] = LEVEL_PACKAGE};
    const struct machine *machine = machine_get();
    if (!machine) return (struct domains){0};
    struct domains domains = collect(machine, levels[binding]);
    return binding == BIND_DEFAULT ? finer(domains, collect(machine, LEVEL_NUMA)) : domains;
}
