#include "tool/profile/sites.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/hash_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A program that names each of its communicators differently must not make every call slow. */
enum { MOST_NAMES_PER_PROCEDURE = 32 };

static struct hash_table sites;
static struct hash_node *site_nodes; /* in the order of the record's sites */

int sites_open(void) {
    site_nodes = calloc(PROFILE_SITES, sizeof *site_nodes);
    return site_nodes ? MPI_SUCCESS : error_no_memory("call sites");
}

static struct profile_row *add_row(struct profile_procedure *procedure, const char *name,
                                   int size) {
    struct profile_row *row = &profile_record->rows[profile_record->row_count];
    snprintf(row->procedure, sizeof row->procedure, "%s", procedure->name);
    snprintf(row->name, sizeof row->name, "%s", name);
    row->size = size;
    row->next = procedure->first_row;
    procedure->row_count++;
    procedure->first_row = ++profile_record->row_count;
    return row;
}

static struct profile_row *find_row(const struct profile_procedure *procedure, const char *name,
                                    int size) {
    for (int number = procedure->first_row; number;) {
        struct profile_row *row = &profile_record->rows[number - 1];
        if (row->size == size && (!size || !strcmp(row->name, name))) return row;
        number = row->next;
    }
    return NULL;
}

struct profile_row *sites_row_for(struct profile_procedure *procedure, const struct comm *subject) {
    const char *name = subject ? comm_get_name(subject) : "";
    struct profile_row *row = subject ? find_row(procedure, name, subject->size) : NULL;
    if (row) return row;
    if (subject && procedure->row_count < MOST_NAMES_PER_PROCEDURE &&
        profile_record->row_count < PROFILE_NAMED_ROWS)
        return add_row(procedure, name, subject->size);
    return find_row(procedure, "", 0) ?: add_row(procedure, "", 0);
}

int sites_place_for(const struct call_site *place) {
    if (!place->number || place->number > PROFILE_PLACES) return 0;
    struct call_site *copy = &profile_record->places[place->number - 1];
    if (copy->number) return place->number;
    *copy = *place;
    if (place->number > profile_record->place_count) profile_record->place_count = place->number;
    return place->number;
}

static uint64_t key_of(int row, int place, int origin) {
    return hash_number((uint64_t)row << 32, (uint64_t)place << 16 | (uint64_t)origin);
}

static const struct hash_node *find_site(int row, int place, int origin) {
    return hash_find(&sites, key_of(row, place, origin));
}

static const struct hash_node *add_site(int row, int place, int origin) {
    int index = profile_record->site_count;
    site_nodes[index].key = key_of(row, place, origin);
    hash_insert(&sites, &site_nodes[index]);
    profile_record->sites[index] =
        (struct profile_site){.row = row, .place = place, .origin = origin};
    profile_record->site_count++;
    return &site_nodes[index];
}

struct profile_site *sites_site_for(const struct profile_row *row, int place, int origin) {
    int number = (int)(row - profile_record->rows) + 1;
    const struct hash_node *node = find_site(number, place, origin);
    if (unlikely(!node))
        node = profile_record->site_count < PROFILE_PLACED_SITES
                   ? add_site(number, place, origin)
                   : find_site(number, 0, 0) ?: add_site(number, 0, 0);
    return &profile_record->sites[node - site_nodes];
}
