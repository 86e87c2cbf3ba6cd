/* Splitting a communicator along the hardware. */
#include "base/error.h"
#include "comm/construct/construct.h"
#include "comm/construct/members.h"
#include "comm/construct/process_sets.h"
#include "core/comm_hints.h"
#include "core/session.h"
#include "job/machine/hardware.h"

#include <stdlib.h>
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

static bool are_together(const struct place *a, const struct place *b, enum level level) {
    return a->host == b->host && a->at[level] == b->at[level];
}

static enum level widest_dividing_level(const struct place *places, int count) {
    for (enum level level = LEVEL_HOST; level < LEVEL_COUNT; level++)
        for (int i = 1; i < count; i++)
            if (!are_together(&places[0], &places[i], level)) return level;
    return LEVEL_COUNT;
}

/* The position of the first member in the same object. */
static int color_of(const struct place *own, const struct place *places, enum level level) {
    if (level == LEVEL_COUNT || own->at[level] == PLACE_UNBOUND) return MPI_UNDEFINED;
    int position = 0;
    while (!are_together(own, &places[position], level)) position++;
    return position;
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
    int color = color_of_set(parent, type, hints);
    tables_unlock();
    struct place own = own_place(type, level);
    struct place *places;
    int error = members_gather(parent, &own, sizeof own, (void **)&places);
    if (error) return error;
    /* Each job numbers hosts in its own way. */
    for (int i = 0; i < members_count(parent); i++)
        if (places[i].host != PLACE_UNBOUND)
            places[i].host = hardware_host_of(members_at(parent, i));
    if (type == MPI_COMM_TYPE_HW_UNGUIDED)
        level = widest_dividing_level(places, members_count(parent));
    struct comm *made = NULL;
    if (color == MPI_UNDEFINED) color = color_of(&own, places, level);
    error = comm_split(parent, color, key, &made);
    free(places);
    tables_lock();
    if (!error) error = check_type(type, hints);
    if (!error && made) error = comm_set_hints(made, hints);
    if (!error && made && hints && type == MPI_COMM_TYPE_HW_UNGUIDED)
        error = info_set(hints, resource_key, hardware_level_name(level));
    tables_unlock();
    return comm_finish(made, error, comm);
}
