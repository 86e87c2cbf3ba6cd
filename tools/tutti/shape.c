#include "shape.h"

#include "base/settings.h"
#include "coll/node/team.h"
#include "command.h"
#include "mpiexec/placement/cpus.h"
#include "places.h"

#include <stdlib.h>

struct job_shape shape_create(int ranks, int hosts) {
    command_check(settings_load());
    if (hosts) settings.pretend_hosts = "0";
    command_check(hardware_read_settings());
    settings_report_unknown();
    if (!ranks) ranks = (int)min64(max64(hosts, 1) * cpus_usable_cores(), 1 << 20);
    if (hosts > ranks) errx(EXIT_USAGE, "--hosts is %d, but there are only %d ranks", hosts, ranks);
    int *host_of = must_allocate((size_t)ranks, sizeof *host_of);
    for (int rank = 0; rank < ranks; rank++)
        host_of[rank] = hosts ? (int)((int64_t)rank * hosts / ranks) : hardware_host_of(rank);
    struct job_shape shape = {.is_imagined = hosts > 1};
    command_check(placement_create(host_of, ranks, &shape.placement));
    shape.is_crowded = shape.placement->host_count == 1 && ranks > 1 && ranks > cpus_capacity();
    free(host_of);
    return shape;
}

struct question shape_question(const struct job_shape *shape, enum coll_kind kind, int64_t bytes,
                               enum order order) {
    const struct placement *placement = shape->placement;
    struct coll_call call = {kind, .reduction.unit = sizeof(double)};
    return (struct question){kind,
                             bytes,
                             placement->size,
                             placement,
                             coll_traits[kind].reduces ? order : ORDER_ANY,
                             shape->is_crowded,
                             .may_use_team = team_can_run(placement->per_host, &call)};
}

enum order shape_float_order(void) {
    return settings.reduce_by_rank ? ORDER_BY_RANK : ORDER_BY_HOST;
}

struct place *shape_places(const struct job_shape *shape) {
    int *ranks = must_allocate((size_t)shape->placement->per_host, sizeof *ranks);
    struct subgroup host = placement_host_subgroup(shape->placement, 0, ranks);
    struct place *places =
        places_find(shape->is_imagined ? host.size : shape->placement->size, ranks, host.size);
    free(ranks);
    return places;
}

void shape_print(const struct job_shape *shape, FILE *file) {
    const struct placement *placement = shape->placement;
    fprintf(file, "%d rank%s on ", placement->size, placement->size == 1 ? "" : "s");
    if (placement->host_count == 1)
        fprintf(file, "1 host (%scrowded)", shape->is_crowded ? "" : "not ");
    else
        fprintf(file, "%d hosts (%s%d per host)", placement->host_count,
                (int64_t)placement->host_count * placement->per_host > placement->size ? "up to "
                                                                                       : "",
                placement->per_host);
}
