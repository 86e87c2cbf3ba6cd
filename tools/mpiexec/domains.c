#include "domains.h"

#include "cpus.h"
#include "fail.h"

#include <dlfcn.h>
#include <hwloc.h>

/* Opened on demand, since merely linking hwloc would slow every job's start. */
static struct {
    __typeof__(hwloc_topology_init) *init;
    __typeof__(hwloc_topology_load) *load;
    __typeof__(hwloc_topology_destroy) *destroy;
    __typeof__(hwloc_get_type_depth) *depth_of;
    __typeof__(hwloc_get_obj_by_depth) *object_at;
    __typeof__(hwloc_bitmap_isset) *has_cpu;
} hwloc;

static bool open_hwloc(void) {
    void *library = dlopen("libhwloc.so.15", RTLD_LAZY);
    return library && (hwloc.init = dlsym(library, "hwloc_topology_init")) &&
           (hwloc.load = dlsym(library, "hwloc_topology_load")) &&
           (hwloc.destroy = dlsym(library, "hwloc_topology_destroy")) &&
           (hwloc.depth_of = dlsym(library, "hwloc_get_type_depth")) &&
           (hwloc.object_at = dlsym(library, "hwloc_get_obj_by_depth")) &&
           (hwloc.has_cpu = dlsym(library, "hwloc_bitmap_isset"));
}

static struct domains collect(hwloc_topology_t topology, hwloc_obj_type_t type) {
    struct domains domains = {must_allocate(CPU_SETSIZE, sizeof(cpu_set_t)), 0};
    cpu_set_t left = *cpus_allowed(); /* two kinds of memory make two nodes with the same CPUs */
    hwloc_obj_t object = hwloc.object_at(topology, hwloc.depth_of(topology, type), 0);
    for (; object && CPU_COUNT(&left); object = object->next_cousin) {
        cpu_set_t *set = &domains.sets[domains.count];
        for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &left) && hwloc.has_cpu(object->cpuset, cpu)) CPU_SET(cpu, set);
        CPU_XOR(&left, &left, set);
        if (CPU_COUNT(set)) domains.count++;
    }
    return domains;
}

static struct domains finer(struct domains a, struct domains b) {
    free(a.count >= b.count ? b.sets : a.sets);
    return a.count >= b.count ? a : b;
}

struct domains domains_find(enum binding binding) {
    static const hwloc_obj_type_t types[] = {
        [BIND_DEFAULT] = HWLOC_OBJ_L3CACHE, [BIND_HWTHREAD] = HWLOC_OBJ_PU,
        [BIND_CORE] = HWLOC_OBJ_CORE,       [BIND_L3CACHE] = HWLOC_OBJ_L3CACHE,
        [BIND_NUMA] = HWLOC_OBJ_NUMANODE,   [BIND_PACKAGE] = HWLOC_OBJ_PACKAGE};
    struct domains domains = {0};
    hwloc_topology_t topology;
    if (!open_hwloc() || hwloc.init(&topology)) return domains;
    if (!hwloc.load(topology)) {
        domains = collect(topology, types[binding]);
        if (binding == BIND_DEFAULT)
            domains = finer(domains, collect(topology, HWLOC_OBJ_NUMANODE));
    }
    hwloc.destroy(topology);
    return domains;
}
