#include "job/machine/machine.h"

#include "job/memory/region.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <hwloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

const int machine_level_types[LEVEL_COUNT] = {
    HWLOC_OBJ_MACHINE, HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE, HWLOC_OBJ_L3CACHE,
    HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L1CACHE, HWLOC_OBJ_CORE,     HWLOC_OBJ_PU};

/* Opened on demand, since linking it would slow the start of every mpiexec. */
static void *hwloc;
#define HWLOC(name) ((__typeof__(hwloc_##name) *)dlsym(hwloc, "hwloc_" #name))

/* Not under the table lock: hwloc needs the loader's, whose holder may be in our malloc. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct machine *machine;

static hwloc_obj_t first_object(hwloc_topology_t topology, enum level level) {
    int depth = HWLOC(get_type_depth)(topology, (hwloc_obj_type_t)machine_level_types[level]);
    return HWLOC(get_obj_by_depth)(topology, depth, 0);
}

/* Two kinds of memory make two nodes with the same CPUs, and then the first counts. */
static void place_cpus(hwloc_topology_t topology, enum level level) {
    __typeof__(hwloc_bitmap_isset) *has_cpu = HWLOC(bitmap_isset);
    hwloc_obj_t first = first_object(topology, level);
    for (struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count; cpu++) {
        hwloc_obj_t object = first;
        while (object && !has_cpu(object->cpuset, (unsigned)cpu->number))
            object = object->next_cousin;
        cpu->place.at[level] = object ? (int)object->logical_index : PLACE_UNBOUND;
    }
}

static size_t machine_size(int cpu_count) {
    return sizeof *machine + (size_t)cpu_count * sizeof(struct cpu);
}

static void describe(hwloc_topology_t topology) {
    hwloc_obj_t first = first_object(topology, LEVEL_THREAD);
    int count = 0;
    for (hwloc_obj_t cpu = first; cpu; cpu = cpu->next_cousin) count++;
    if (!(machine = calloc(1, machine_size(count)))) return;
    machine->is_this_one = HWLOC(topology_is_thissystem)(topology);
    for (hwloc_obj_t cpu = first; cpu; cpu = cpu->next_cousin)
        machine->cpus[machine->cpu_count++].number = (int)cpu->os_index;
    for (enum level level = LEVEL_PACKAGE; level < LEVEL_COUNT; level++)
        place_cpus(topology, level);
}

/* Ranks in different cgroups must still number the parts alike. Finding the kinds of CPU, and the
 * x86 component, visit each core in turn to learn what is not needed here. */
static void ask_hwloc(void) {
    hwloc_topology_t topology;
    if (!hwloc || HWLOC(topology_init)(&topology)) return;
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
    HWLOC(topology_set_flags)(topology, flags);
#if HWLOC_API_VERSION >= 0x20800 /* an older library refuses these, and keeps the first */
    HWLOC(topology_set_flags)
    (topology, flags | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS | HWLOC_TOPOLOGY_FLAG_NO_DISTANCES |
                   HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS);
#endif
    HWLOC(topology_set_components)(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (!HWLOC(topology_load)(topology)) describe(topology);
    HWLOC(topology_destroy)(topology);
}

void machine_share(struct node_header *memory, int file) {
    if (machine && !memory->topology)
        region_store(memory, file, (struct iovec){machine, machine_size(machine->cpu_count)},
                     &memory->topology);
}

/* The kernel releases such a lock if its holder dies. No region lies at the file's first byte. */
static void lock_host(short type) {
    TEMP_FAILURE_RETRY(
        fcntl(node_memory_file, F_SETLKW, &(struct flock){.l_type = type, .l_len = 1}));
}

const struct machine *machine_get(void) {
    void *library = dlopen("libhwloc.so.15", RTLD_LAZY); /* with no lock: it runs constructors */
    pthread_mutex_lock(&mutex);
    hwloc = library;
    if (!machine && node_memory) {
        lock_host(F_WRLCK);
        if (!(machine = region_load(node_memory_file, node_memory->topology))) ask_hwloc();
        machine_share(node_memory, node_memory_file);
        lock_host(F_UNLCK);
    } else if (!machine) {
        ask_hwloc();
    }
    const struct machine *found = machine;
    pthread_mutex_unlock(&mutex);
    return found;
}
