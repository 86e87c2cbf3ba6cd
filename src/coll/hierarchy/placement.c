#include "coll/hierarchy/placement.h"

#include "base/error.h"
#include "coll/algorithms/tree.h"

#include <stdlib.h>

static bool number_hosts(struct placement *placement, const int *hosts) {
    int64_t highest = 0;
    for (int rank = 0; rank < placement->size; rank++) highest = max64(highest, hosts[rank]);
    int *ordinals = calloc((size_t)highest + 1, sizeof *ordinals);
    if (!ordinals) return false;
    for (int rank = 0; rank < placement->size; rank++) {
        if (!ordinals[hosts[rank]]) ordinals[hosts[rank]] = ++placement->host_count;
        placement->host_of[rank] = ordinals[hosts[rank]] - 1;
    }
    free(ordinals);
    return true;
}

static void sort_by_host(struct placement *placement) {
    int *starts = placement->starts, *host_of = placement->host_of;
    for (int rank = 0; rank < placement->size; rank++)
        placement->position_of[rank] = starts[host_of[rank] + 1]++;
    for (int host = 0; host < placement->host_count; host++) {
        placement->per_host = (int)max64(placement->per_host, starts[host + 1]);
        starts[host + 1] += starts[host];
    }
    placement->is_in_order = true;
    for (int rank = 0; rank < placement->size; rank++) {
        int position = placement->position_of[rank] += starts[host_of[rank]];
        placement->ranks[position] = rank;
        placement->is_in_order &= position == rank;
    }
}

/* Whether halving the hosts always halves their ranks too. */
static bool halves_agree(const struct placement *placement, struct span hosts) {
    if (hosts.count == 1) return true;
    const int *starts = placement->starts;
    int first = starts[hosts.first];
    struct span ranks = {first, starts[hosts.first + hosts.count] - first};
    return span_half(ranks, true).first == starts[span_half(hosts, true).first] &&
           halves_agree(placement, span_half(hosts, false)) &&
           halves_agree(placement, span_half(hosts, true));
}

int placement_create(const int *hosts, int size, struct placement **created) {
    struct placement *placement =
        calloc(1, sizeof *placement + (4 * (size_t)size + 1) * sizeof(int));
    if (!placement) return error_no_memory("the ranks' placement");
    placement->size = size;
    placement->host_of = placement->storage;
    placement->position_of = placement->host_of + size;
    placement->ranks = placement->position_of + size;
    placement->starts = placement->ranks + size;
    if (!number_hosts(placement, hosts)) {
        free(placement);
        return error_no_memory("the ranks' placement");
    }
    sort_by_host(placement);
    placement->has_rank_tree =
        placement->is_in_order && halves_agree(placement, (struct span){0, placement->host_count});
    *created = placement;
    return MPI_SUCCESS;
}
