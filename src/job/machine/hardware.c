#include "job/machine/hardware.h"

#include "base/error.h"
#include "base/settings.h"
#include "job/machine/machine.h"
#include "job/process/dynamic_process.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { PATTERN_LIMIT = 256 };

/* The hosts of the first ranks, which repeat over the rest. */
static int host_pattern[PATTERN_LIMIT], pattern_length;

static bool parse_pattern(const char *text) {
    for (pattern_length = 0; pattern_length < PATTERN_LIMIT; text++) {
        char *end;
        long host = strtol(text, &end, 10);
        if (end == text || host < 0 || host >= PATTERN_LIMIT) return false;
        host_pattern[pattern_length++] = (int)host;
        text = end + strspn(end, " ");
        if (*text != ',') return *text == '\0';
    }
    return false;
}

int hardware_read_settings(void) {
    if (parse_pattern(settings.pretend_hosts)) return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG,
                     "TUTTI_PRETEND_HOSTS is \"%.200s\", but must list at most %d host numbers "
                     "below %d, such as 0,0,1,1",
                     settings.pretend_hosts, PATTERN_LIMIT, PATTERN_LIMIT);
}

int hardware_host_of(process_t process) {
    if (dynamic_span && process >= job.size)
        return PATTERN_LIMIT + job.host_count + dynamic_process_of(process)->host_number;
    if (job.host_count > 1) return node_memory_hosts(node_memory)[process];
    return pattern_length > 1 ? host_pattern[process % pattern_length] : host_pattern[0];
}

enum { CPU_LIMIT = 8192 }; /* the kernel's */
typedef cpu_set_t cpu_mask[CPU_LIMIT / CPU_SETSIZE];

static int home_cpu = -1;

void hardware_note_home(void) { home_cpu = sched_getcpu(); }

/* Leaves the thread as free as it was. */
static bool move_to(int cpu, const cpu_mask allowed) {
    cpu_mask only = {0};
    if (cpu == sched_getcpu() || !CPU_ISSET_S((size_t)cpu, sizeof only, allowed)) return false;
    CPU_SET_S((size_t)cpu, sizeof only, only);
    return !sched_setaffinity(0, sizeof only, only) && !sched_setaffinity(0, sizeof only, allowed);
}

bool hardware_go_home(void) {
    cpu_mask allowed;
    return home_cpu >= 0 && home_cpu != sched_getcpu() &&
           !sched_getaffinity(0, sizeof allowed, allowed) && move_to(home_cpu, allowed);
}

void hardware_spread(void) {
    cpu_mask allowed;
    if (sched_getaffinity(0, sizeof allowed, allowed)) return;
    int count = CPU_COUNT_S(sizeof allowed, allowed), cpu = -1;
    if (count >= job.local_count) return; /* only a quota crowds them */
    for (int left = job.self->local_index % count; left >= 0;)
        left -= CPU_ISSET_S((size_t)++cpu, sizeof allowed, allowed) != 0;
    move_to(cpu, allowed);
}

/* The CPUs of any thread: OpenMP may have bound each to one of its own. */
static void read_binding(cpu_mask binding) {
    sched_getaffinity(0, sizeof(cpu_mask), binding);
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *entry; threads && (entry = readdir(threads));) {
        cpu_mask own;
        if (!sched_getaffinity((pid_t)strtol(entry->d_name, NULL, 10), sizeof own, own))
            CPU_OR_S(sizeof own, binding, binding, own);
    }
    if (threads) closedir(threads);
}

static void pretend_binding(const struct machine *machine, cpu_mask binding) {
    enum level level = machine->cpus->place.core == PLACE_UNBOUND ? LEVEL_THREAD : LEVEL_CORE;
    int rank_on_host = 0, core_count = machine->cpus[machine->cpu_count - 1].place.at[level] + 1;
    for (int rank = 0; rank < job.rank; rank++)
        rank_on_host += hardware_host_of(rank) == hardware_host_of(job.rank);
    for (const struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count; cpu++)
        if (cpu->place.at[level] == rank_on_host % core_count)
            CPU_SET_S((size_t)cpu->number, sizeof(cpu_mask), binding);
}

struct place hardware_place(void) {
    const struct machine *machine = machine_get();
    cpu_mask binding = {0};
    if (machine && machine->is_this_one) read_binding(binding);
    if (machine && !machine->is_this_one) pretend_binding(machine, binding);
    struct place place;
    memset(&place, PLACE_UNBOUND, sizeof place);
    for (int i = 0, bound = 0; machine && i < machine->cpu_count; i++) {
        const struct cpu *cpu = &machine->cpus[i];
        if (!CPU_ISSET_S((size_t)cpu->number, sizeof binding, binding)) continue;
        if (!bound++) place = cpu->place;
        for (enum level level = LEVEL_PACKAGE; level < LEVEL_COUNT; level++)
            if (place.at[level] != cpu->place.at[level]) place.at[level] = PLACE_UNBOUND;
    }
    place.host = hardware_host_of(job.rank);
    return place;
}
