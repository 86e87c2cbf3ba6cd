#include "mpiexec/placement/mapper.h"

#include "mpiexec/fail.h"
#include "mpiexec/placement/cpus.h"

/* What ranks are mapped to. Each takes the next `width` of its units. */
struct place_to_fill {
    cpu_set_t cpus;
    int first_unit, room; /* for so many ranks before any two share a unit */
    int taken;
};

struct mapper {
    const struct policy *policy;
    struct parts units; /* a rank's CPUs if PE is given, and otherwise what it is bound to */
    int width;
    struct place_to_fill *places;
    int place_count, room;
};

static bool maps_within_host(const struct policy *policy) {
    return policy->map.count && policy->map.level != LEVEL_HOST;
}

bool mapper_is_needed(const struct policy *policy) {
    return maps_within_host(policy) || policy->bind.count || policy->cpus_per_rank;
}

static struct part_run units_of(const struct policy *policy) {
    if (policy->cpus_per_rank)
        return (struct part_run){policy_cpu_level(policy), policy->cpus_per_rank};
    return policy->bind.count ? policy->bind : policy->map;
}

static struct place_to_fill measure(const struct mapper *mapper, cpu_set_t cpus) {
    struct place_to_fill place = {cpus, .first_unit = -1};
    int unit_count = 0;
    for (int i = 0; i < mapper->units.count; i++)
        if (cpus_overlap(&mapper->units.sets[i], &cpus) && !unit_count++) place.first_unit = i;
    place.room = unit_count / mapper->width;
    /* A binding may reach beyond its place, but the CPUs of PE may not. */
    if (unit_count && !place.room && !mapper->policy->cpus_per_rank) place.room = 1;
    return place;
}

static void find_places(struct mapper *mapper, struct part_run run, const cpu_set_t *usable) {
    struct parts parts = parts_find(run.level, usable);
    free(mapper->places);
    mapper->place_count = parts.count / run.count;
    mapper->places = must_allocate((size_t)mapper->place_count + 1, sizeof *mapper->places);
    mapper->room = 0;
    for (int i = 0; i < mapper->place_count; i++) {
        mapper->places[i] = measure(mapper, parts_join(parts, i * run.count, run.count));
        mapper->room += mapper->places[i].room;
    }
    free(parts.sets);
}

/* Several CPUs cannot lie in one core, so then a map by core only means that ranks are packed. */
static bool packs_host(const struct policy *policy) {
    return !maps_within_host(policy) || (policy->cpus_per_rank && !policy->per_part &&
                                         policy->map.level >= policy_cpu_level(policy));
}

/* A rank's CPUs lie in two packages only if the ranks would not fit otherwise. */
static void choose_places(struct mapper *mapper, const cpu_set_t *usable, int count) {
    const struct policy *policy = mapper->policy;
    if (!packs_host(policy)) return find_places(mapper, policy->map, usable);
    if (policy->cpus_per_rank) find_places(mapper, (struct part_run){LEVEL_PACKAGE, 1}, usable);
    if (mapper->room < count) find_places(mapper, (struct part_run){LEVEL_HOST, 1}, usable);
}

static char *check_parts(struct part_run run, const cpu_set_t *usable) {
    int count = run.count ? parts_count(run.level, usable) : 0;
    if (count >= run.count) return NULL;
    if (!count)
        return must_format("hwloc is missing, or finds no such part as the %s in this machine",
                           parts_noun(run.level));
    return must_format("a rank is to have %d %ss, but only %d may be used", run.count,
                       parts_noun(run.level), count);
}

static char *check_pattern(const struct mapper *mapper, int count) {
    const struct policy *policy = mapper->policy;
    if (!policy->per_part || packs_host(policy)) return NULL;
    const char *noun = parts_noun(policy->map.level);
    if (mapper->place_count != policy->part_count)
        return must_format("ranks were counted for the %d %ss of mpiexec's host, but this one has "
                           "%d; use -ppn with --map-by instead of ppr",
                           policy->part_count, noun, mapper->place_count);
    int64_t most = (int64_t)policy->per_part * mapper->place_count;
    if (count <= most || policy->overload == OVERLOAD_ALLOWED) return NULL;
    return must_format("%d for each of %d %ss makes only %d", policy->per_part, mapper->place_count,
                       noun, (int)most);
}

static bool follows_pattern(const struct mapper *mapper) {
    return mapper->policy->per_part && !packs_host(mapper->policy);
}

/* Places take turns, or are filled one after another. Only when all are full do any get more. */
static int next_place(const struct mapper *mapper, int rank, int previous) {
    if (follows_pattern(mapper)) return rank / mapper->policy->per_part % mapper->place_count;
    int layers = rank / mapper->room + 1;
    int next = packs_host(mapper->policy) ? 0 : (previous + 1) % mapper->place_count;
    while (mapper->places[next].taken >= mapper->places[next].room * layers)
        next = (next + 1) % mapper->place_count;
    return next;
}

static char *explain_lack(const struct mapper *mapper, const struct place_to_fill *place) {
    const struct policy *policy = mapper->policy;
    const char *unit = parts_noun(units_of(policy).level);
    const char *where = parts_noun(packs_host(policy) ? LEVEL_HOST : policy->map.level);
    if (!place->room)
        return must_format("a rank is to have %d %ss in one %s, which has too few", mapper->width,
                           unit, where);
    return must_format("a %s has room for %d with %d %s%s each; add --oversubscribe to let ranks "
                       "share",
                       where, place->room, mapper->width, unit, mapper->width > 1 ? "s" : "");
}

/* Ranks may share what is larger than a CPU, as far as it has one for each. */
static bool is_overloaded(const struct mapper *mapper, const struct place_to_fill *place) {
    if (place->taken <= place->room) return false;
    const struct policy *policy = mapper->policy;
    return units_of(policy).level >= policy_cpu_level(policy) ||
           place->taken > parts_count(policy_cpu_level(policy), &place->cpus);
}

static bool may_overload(const struct policy *policy) {
    return policy->overload ? policy->overload == OVERLOAD_ALLOWED : !policy->cpus_per_rank;
}

/* With PE, a binding to something larger than a CPU takes in all that the rank's CPUs touch. */
static void widen(struct seat *seats, int count, enum level level, const cpu_set_t *usable) {
    struct parts parts = parts_find(level, usable);
    for (cpu_set_t *part = parts.sets; part < parts.sets + parts.count; part++)
        for (struct seat *seat = seats; seat < seats + count; seat++)
            if (cpus_overlap(part, &seat->cpus)) CPU_OR(&seat->cpus, &seat->cpus, part);
    free(parts.sets);
}

static char *deal(struct mapper *mapper, struct seat *seats, cpu_set_t *places, int count) {
    const struct policy *policy = mapper->policy;
    if (!mapper->room) return explain_lack(mapper, mapper->places);
    for (int rank = 0, index = -1; rank < count; rank++) {
        struct place_to_fill *place = &mapper->places[index = next_place(mapper, rank, index)];
        if (!place->room) return explain_lack(mapper, place);
        int first = place->first_unit + place->taken++ % place->room * mapper->width;
        seats[rank].cpus = parts_join(mapper->units, first, mapper->width);
        CPU_AND(&places[rank], &place->cpus, &seats[rank].cpus);
    }
    bool binds = !policy->binds_nothing;
    for (int i = 0; binds && i < mapper->place_count; i++) {
        if (!is_overloaded(mapper, &mapper->places[i])) continue;
        if (!may_overload(policy)) return explain_lack(mapper, &mapper->places[i]);
        binds = policy->bind.count || policy->cpus_per_rank; /* a map only implies a binding */
    }
    for (int rank = 0; rank < count; rank++) seats[rank].is_bound = binds;
    return NULL;
}

/* A bare binding to cores says nothing of which, so it can keep out of other jobs' way. */
static cpu_set_t prefer_idle(const struct policy *policy, const cpu_set_t *usable, int count) {
    if (maps_within_host(policy) || policy->cpus_per_rank || policy->bind.count != 1 ||
        policy->bind.level < LEVEL_CORE)
        return *usable;
    struct parts idle = parts_find(policy->bind.level, usable);
    int found = 0;
    for (int i = 0; i < idle.count && found < count; i++)
        if (cpus_claim(cpus_first(&idle.sets[i]))) idle.sets[found++] = idle.sets[i];
    cpu_set_t chosen = found == count ? parts_join(idle, 0, found) : *usable;
    free(idle.sets);
    return chosen;
}

char *mapper_seat(const struct policy *policy, const cpu_set_t *usable, struct seat *seats,
                  cpu_set_t *places, int count) {
    struct part_run units = units_of(policy);
    assert(units.count > 0 && count > 0);
    char *error = check_parts(units, usable);
    if (!error) error = check_parts(policy->map, usable);
    if (!error) error = check_parts(policy->bind, usable);
    if (error) return error;
    cpu_set_t chosen = prefer_idle(policy, usable, count);
    struct mapper mapper = {policy, parts_find(units.level, &chosen), .width = units.count};
    choose_places(&mapper, &chosen, count);
    error = check_pattern(&mapper, count);
    if (!error) error = deal(&mapper, seats, places, count);
    if (!error && policy->cpus_per_rank && policy->bind.count && policy->bind.level < LEVEL_CORE)
        widen(seats, count, policy->bind.level, usable);
    free(mapper.places);
    free(mapper.units.sets);
    return error;
}
