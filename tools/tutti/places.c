/* This process stands in for each rank in turn: mpiexec's code says which CPUs the rank would be
 * bound to, and the library's where in the machine those are. */
#include "places.h"

#include "mpiexec/fail.h"
#include "mpiexec/placement/cpus.h"
#include "mpiexec/placement/placement.h"

struct place *places_find(int job_size, const int *ranks, int count) {
    struct place *places = must_allocate((size_t)count, sizeof *places);
    struct seat *seats = must_allocate((size_t)job_size, sizeof *seats);
    struct demand demand = {job_size, .threading = spread_threading()};
    free(placement_choose(&(struct policy){0}, demand, seats));
    for (int i = 0; i < count; i++) {
        job.rank = ranks[i];
        const cpu_set_t *bound = seats[job.rank].is_bound ? &seats[job.rank].cpus : NULL;
        if (bound) must(sched_setaffinity(0, sizeof *bound, bound), "bind to a rank's CPUs");
        places[i] = hardware_place();
        if (bound) must(sched_setaffinity(0, sizeof *bound, cpus_allowed()), "undo a binding");
    }
    free(seats);
    return places;
}
