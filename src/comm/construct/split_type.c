/* Splitting a communicator along the hardware. */
#include "base/error.h"
#include "coll/hierarchy/placement.h"
#include "comm/construct/construct.h"
#include "comm/construct/members.h"
#include "comm/construct/process_sets.h"
#include "core/comm_hints.h"
#include "core/session.h"
#include "job/machine/hardware.h"

#include <string.h>

static const char resource_key[] = "mpi_hw_resource_type", set_key[] = "mpi_pset_name";

static bool is_guided(int type) {
    return type == MPI_COMM_TYPE_HW_GUIDED || type == MPI_COMM_TYPE_RESOURCE_GUIDED;
}

/* LEVEL_COUNT if the program names no level. */
static enum level requested_level(int type, const struct info *hints) {
    if (type == MPI_COMM_TYPE_SHARED) return LEVEL_HOST;
    const char *name = is_guided(type) ? info_get(hints, resource_key) : NULL;
    if (!name) return LEVEL_COUNT;
    return strcmp(name, "mpi_shared_memory") == 0 ? LEVEL_HOST : hardware_level_named(name);
}

/* Consults hwloc only if the split needs more than the host. */
static struct place own_place(int type, enum level level) {
    if (type == MPI_COMM_TYPE_HW_UNGUIDED || (level > LEVEL_HOST && level < LEVEL_COUNT))
        return hardware_place();
    struct place place;
    for (int i = 0; i < LEVEL_COUNT; i++) place.at[i] = PLACE_UNBOUND;
    if (level == LEVEL_HOST) place.host = hardware_host_of(job.rank);
    return place;
}

/* A number on which all members agree, though each job numbers hosts in its own way. It is 0 for
 * the first member's host. */
static int find_own_host(struct comm *parent, int *host) {
    const struct placement *placement;
    if (comm_is_inter(parent)) {
        *host = 0;
        while (hardware_host_of(members_at(parent, *host)) != hardware_host_of(job.rank)) ++*host;
        return MPI_SUCCESS;
    }
    int error = placement_of_group(parent->group, &placement);
    if (!error) *host = placement_host_of(placement, parent->rank);
    return error;
}

/* Members differ at a level if some bit of its number is set in one and clear in another. */
union bits {
    struct {
        uint16_t set, clear;
    } at[LEVEL_COUNT];
    uint64_t words[LEVEL_COUNT / 2];
};

/* An intercommunicator's group hears of itself from the other. */
static int combine_bits(struct comm *parent, union bits own, union bits *all) {
    int count = ARRAY_LENGTH(own.words);
    int error = members_combine(parent, MPI_BOR, own.words, all->words, count);
    if (error || !comm_is_inter(parent)) return error;
    for (int i = 0; i < count; i++) own.words[i] |= all->words[i];
    return members_combine(parent, MPI_BOR, own.words, all->words, count);
}

static int find_widest_dividing_level(struct comm *parent, struct place place, enum level *widest) {
    union bits own, all;
    place.host = (int)min64(place.host, 1); /* which is enough, and fits */
    for (enum level level = LEVEL_HOST; level < LEVEL_COUNT; level++) {
        own.at[level].set = (uint16_t)place.at[level];
        own.at[level].clear = (uint16_t)~place.at[level];
    }
    int error = combine_bits(parent, own, &all);
    *widest = LEVEL_HOST;
    while (!error && *widest < LEVEL_COUNT && !(all.at[*widest].set & all.at[*widest].clear))
        ++*widest;
    return error;
}

static int64_t color_of(const struct place *own, enum level level) {
    if (level == LEVEL_COUNT || own->at[level] == PLACE_UNBOUND) return MPI_UNDEFINED;
    return own->host * ((int64_t)1 << 32) + own->at[level];
}

/* The position of the first member in the same process set, or MPI_UNDEFINED if none is named. */
static int color_of_set(const struct comm *parent, int type, const struct info *hints) {
    const char *name = type == MPI_COMM_TYPE_RESOURCE_GUIDED ? info_get(hints, set_key) : NULL;
    if (!name || !session_comm_of(parent->group)) return MPI_UNDEFINED;
    enum process_set set = process_set_named(name);
    if (set == PROCESS_SET_COUNT) return MPI_UNDEFINED;
    int position = 0;
    while (!process_set_has(set, members_at(parent, position))) position++;
    return position;
}

static int check_type(int type, const struct info *hints) {
    if (type == MPI_COMM_TYPE_RESOURCE_GUIDED && info_get(hints, resource_key) &&
        info_get(hints, set_key))
        return error_new(MPI_ERR_ARG, "info has both %s and %s", resource_key, set_key);
    if (is_guided(type) || type == MPI_COMM_TYPE_SHARED || type == MPI_COMM_TYPE_HW_UNGUIDED ||
        type == MPI_UNDEFINED)
        return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "split_type is %d, but must be MPI_UNDEFINED or MPI_COMM_TYPE_*",
                     type);
}

/* Every type takes the same steps, since ranks that pass MPI_UNDEFINED do not know the others'. */
int comm_split_type(struct comm *parent, int type, int key, struct info *hints,
                    struct comm **comm) {
    tables_lock();
    enum level level = requested_level(type, hints);
    int64_t color = color_of_set(parent, type, hints);
    tables_unlock();
    struct place own = own_place(type, level);
    enum level widest;
    int error = own.host == PLACE_UNBOUND ? MPI_SUCCESS : find_own_host(parent, &own.host);
    if (!error) error = find_widest_dividing_level(parent, own, &widest);
    if (error) return error;
    if (type == MPI_COMM_TYPE_HW_UNGUIDED) level = widest;
    struct comm *made = NULL;
    if (color == MPI_UNDEFINED) color = color_of(&own, level);
    error = comm_split(parent, color, key, &made);
    tables_lock();
    if (!error) error = check_type(type, hints);
    if (!error && made) error = comm_set_hints(made, hints);
    if (!error && made && hints && type == MPI_COMM_TYPE_HW_UNGUIDED)
        error = info_set(hints, resource_key, hardware_level_name(level));
    tables_unlock();
    return comm_finish(made, error, comm);
}
