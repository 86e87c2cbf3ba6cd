#include "coll/hierarchy/placement.h"

#include "base/error.h"
#include "coll/algorithms/tree.h"
#include "core/group.h"
#include "job/machine/hardware.h"

#include <stdlib.h>

/* The hosts of a group's ranks, or of a list. Nothing here takes memory for each rank, unless the
 * placement is irregular. */
struct census {
    const struct group *group;
    const int *hosts;
    int size, host_count;
    int *ordinals; /* by number: the host, plus one */
    bool is_in_order, is_dealt;
};

static int number_of(const struct census *census, int rank) {
    return census->hosts ? census->hosts[rank]
                         : hardware_host_of(group_process(census->group, rank));
}

static int host_of(const struct census *census, int rank) {
    return census->ordinals[number_of(census, rank)] - 1;
}

static bool number_hosts(struct census *census) {
    int64_t highest = 0;
    for (int rank = 0; rank < census->size; rank++)
        highest = max64(highest, number_of(census, rank));
    census->ordinals = calloc((size_t)highest + 1, sizeof *census->ordinals);
    if (!census->ordinals) return false;
    census->is_in_order = census->is_dealt = true;
    for (int rank = 0; rank < census->size; rank++) {
        int *ordinal = &census->ordinals[number_of(census, rank)];
        if (!*ordinal) {
            census->is_dealt &= rank == census->host_count;
            *ordinal = ++census->host_count;
        }
        census->is_in_order &= *ordinal == census->host_count;
    }
    for (int rank = census->host_count; census->is_dealt && rank < census->size; rank++)
        census->is_dealt = host_of(census, rank) == host_of(census, rank - census->host_count);
    return true;
}

static void sort_by_host(struct placement *placement, const struct census *census) {
    int *starts = placement->starts;
    for (int rank = 0; rank < placement->size; rank++) {
        int seat = starts[host_of(census, rank) + 1]++;
        if (placement->ranks) placement->positions[rank] = seat;
    }
    for (int host = 0; host < placement->host_count; host++) {
        placement->per_host = (int)max64(placement->per_host, starts[host + 1]);
        starts[host + 1] += starts[host];
    }
    for (int rank = 0; placement->ranks && rank < placement->size; rank++) {
        placement->positions[rank] += starts[host_of(census, rank)];
        placement->ranks[placement->positions[rank]] = rank;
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

static struct placement *place(const struct census *census) {
    size_t listed = census->is_in_order || census->is_dealt ? 0 : (size_t)census->size;
    struct placement *placement =
        calloc(1, sizeof *placement + ((size_t)census->host_count + 1 + 2 * listed) * sizeof(int));
    if (!placement) return NULL;
    placement->size = census->size;
    placement->host_count = census->host_count;
    placement->is_in_order = census->is_in_order;
    if (listed) {
        placement->positions = placement->starts + census->host_count + 1;
        placement->ranks = placement->positions + listed;
    }
    sort_by_host(placement, census);
    placement->has_rank_tree =
        placement->is_in_order && halves_agree(placement, (struct span){0, placement->host_count});
    return placement;
}

static int create(struct census census, struct placement **created) {
    *created = number_hosts(&census) ? place(&census) : NULL;
    free(census.ordinals);
    return *created ? MPI_SUCCESS : error_no_memory("the ranks' placement");
}

int placement_create(const int *hosts, int size, struct placement **created) {
    return create((struct census){.hosts = hosts, .size = size}, created);
}

/* Threads may make it at the same time, for different communicators. */
int placement_of_group(struct group *group, const struct placement **found) {
    if (!group->placement) {
        struct placement *made, *none = NULL;
        int error = create((struct census){group, .size = group->size}, &made);
        if (error) return error;
        if (!atomic_compare_exchange_strong(&group->placement, &none, made)) free(made);
    }
    *found = group->placement;
    return MPI_SUCCESS;
}

static int host_at(const struct placement *placement, int position) {
    int low = 0;
    for (int high = placement->host_count - 1; low < high;) {
        int middle = low + (high - low) / 2;
        if (placement->starts[middle + 1] > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

int placement_position(const struct placement *placement, int rank) {
    if (placement->is_in_order) return rank;
    if (placement->positions) return placement->positions[rank];
    return placement->starts[rank % placement->host_count] + rank / placement->host_count;
}

int placement_host_of(const struct placement *placement, int rank) {
    return host_at(placement, placement_position(placement, rank));
}

int placement_rank_at(const struct placement *placement, int position) {
    if (placement->is_in_order) return position;
    if (placement->ranks) return placement->ranks[position];
    int host = host_at(placement, position);
    return (position - placement->starts[host]) * placement->host_count + host;
}

struct subgroup placement_host_subgroup(const struct placement *placement, int rank, int *ranks) {
    int host = placement_host_of(placement, rank), size = placement_host_size(placement, host);
    for (int seat = 0; seat < size; seat++) ranks[seat] = placement_rank_on(placement, host, seat);
    return (struct subgroup){size, placement_seat(placement, rank), .ranks = ranks};
}
