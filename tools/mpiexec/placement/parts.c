#include "mpiexec/placement/parts.h"

#include "job/machine/machine.h"
#include "mpiexec/fail.h"

struct parts parts_find(enum level level, const cpu_set_t *within) {
    const struct machine *machine = machine_get();
    cpu_set_t *sets = must_allocate(CPU_SETSIZE, sizeof *sets);
    for (int i = 0; machine && i < machine->cpu_count; i++) {
        const struct cpu *cpu = &machine->cpus[i];
        int part = cpu->place.at[level];
        if (level == LEVEL_CORE && part == PLACE_UNBOUND) part = cpu->place.thread;
        if (CPU_ISSET(cpu->number, within) && (unsigned)part < CPU_SETSIZE)
            CPU_SET(cpu->number, &sets[part]);
    }
    int count = 0;
    for (int i = 0; i < CPU_SETSIZE; i++)
        if (CPU_COUNT(&sets[i])) sets[count++] = sets[i];
    return (struct parts){sets, count};
}

int parts_count(enum level level, const cpu_set_t *within) {
    struct parts parts = parts_find(level, within);
    free(parts.sets);
    return parts.count;
}

int parts_index_of(struct parts parts, int cpu) {
    int index = 0;
    while (index < parts.count && !CPU_ISSET(cpu, &parts.sets[index])) index++;
    return index;
}

cpu_set_t parts_join(struct parts parts, int first, int count) {
    cpu_set_t all;
    CPU_ZERO(&all);
    for (int i = first; i < first + count; i++) CPU_OR(&all, &all, &parts.sets[i % parts.count]);
    return all;
}

const char *parts_noun(enum level level) {
    static const char *const nouns[LEVEL_COUNT] = {"host",     "package",        "NUMA node",
                                                   "L3 cache", "L2 cache",       "L1 cache",
                                                   "core",     "hardware thread"};
    return nouns[level];
}
