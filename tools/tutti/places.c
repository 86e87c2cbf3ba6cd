/* This process stands in for each rank in turn: mpiexec's code says which CPUs the rank would be
 * bound to, and the library's where in the machine those are. */
#include "places.h"

#include "mpiexec/fail.h"
#include "mpiexec/placement/cpus.h"
#include "mpiexec/placement/placement.h"

struct place *places_find(int job_size, const int *ranks, int count) {
    struct place *places = must_allocate((size_t)count, sizeof *places);
    static struct placements placements;
    placement_choose(&placements, job_size, BIND_DEFAULT);
    for (int i = 0; i < count; i++) {
        job.rank = ranks[i];
        const cpu_set_t *bound = placement_of(&placements, job.rank).bound;
        if (bound) must(sched_setaffinity(0, sizeof *bound, bound), "bind to a rank's CPUs");
        places[i] = hardware_place();
        if (bound) must(sched_setaffinity(0, sizeof *bound, cpus_allowed()), "undo a binding");
    }
    return places;
}
