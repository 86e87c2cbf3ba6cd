#include "sentinels.h"

#include "base/symbols.h"

#include <mpi.h>

#define GNU(name) "__mpi_f08_link_constants_MOD_mpi_" name
#define INTEL(name) "mpi_f08_link_constants_mp_mpi_" name "_"

static const struct place {
    const char *symbol;
    int offset;
    enum sentinel sentinel;
} places[] = {
    /* The common blocks of MPICH's mpif.h and mpi module. */
    {"mpipriv1_", 0, SENTINEL_BOTTOM},
    {"mpipriv1_", 4, SENTINEL_IN_PLACE},
    {"mpipriv1_", 8, SENTINEL_STATUS_IGNORE},
    {"mpipriv2_", 0, SENTINEL_STATUS_IGNORE},
    {"mpipriv2_", 20, SENTINEL_ERRCODES_IGNORE},
    {"mpifcmb5_", 0, SENTINEL_UNWEIGHTED},
    {"mpifcmb9_", 0, SENTINEL_WEIGHTS_EMPTY},
    {"mpifcmba_", 0, SENTINEL_BUFFER_AUTOMATIC},
    /* The variables of its mpi_f08. */
    {"MPIR_F08_MPI_BOTTOM", 0, SENTINEL_BOTTOM},
    {"MPIR_F08_MPI_IN_PLACE", 0, SENTINEL_IN_PLACE},
    {"MPIR_F08_MPI_STATUS_IGNORE_OBJ", 0, SENTINEL_STATUS_IGNORE},
    {"MPIR_F08_MPI_STATUSES_IGNORE_OBJ", 0, SENTINEL_STATUS_IGNORE},
    {GNU("buffer_automatic"), 0, SENTINEL_BUFFER_AUTOMATIC},
    {GNU("errcodes_ignore"), 0, SENTINEL_ERRCODES_IGNORE},
    {GNU("unweighted"), 0, SENTINEL_UNWEIGHTED},
    {GNU("weights_empty"), 0, SENTINEL_WEIGHTS_EMPTY},
    {INTEL("errcodes_ignore"), 0, SENTINEL_ERRCODES_IGNORE},
    {INTEL("unweighted"), 0, SENTINEL_UNWEIGHTED},
    {INTEL("weights_empty"), 0, SENTINEL_WEIGHTS_EMPTY},
    /* Open MPI's, which all its interfaces share. */
    {"mpi_fortran_bottom_", 0, SENTINEL_BOTTOM},
    {"mpi_fortran_in_place_", 0, SENTINEL_IN_PLACE},
    {"mpi_fortran_status_ignore_", 0, SENTINEL_STATUS_IGNORE},
    {"mpi_fortran_statuses_ignore_", 0, SENTINEL_STATUS_IGNORE},
    {"mpi_fortran_errcodes_ignore_", 0, SENTINEL_ERRCODES_IGNORE},
    {"mpi_fortran_unweighted_", 0, SENTINEL_UNWEIGHTED},
    {"mpi_fortran_weights_empty_", 0, SENTINEL_WEIGHTS_EMPTY},
    {"mpi_fortran_argv_null_", 0, SENTINEL_NO_ARGUMENTS},
    {"mpi_fortran_argvs_null_", 0, SENTINEL_NO_ARGUMENTS},
};

/* The loader lets one thread at a time in here. */
static struct sentinel_copies copies[SENTINEL_COUNT];
static const struct link_map *library;
static _Atomic(const struct sentinel_copies *) *library_pointer;
static bool has_fortran;

static void add_copy(struct sentinel_copies *of, uintptr_t address, const struct link_map *owner) {
    int i = 0;
    while (i < of->count && of->list[i].owner) i++;
    if (i == sizeof of->list / sizeof *of->list) return; /* more objects than Linux maps */
    of->list[i].owner = owner;
    of->list[i].address = address;
    if (i == of->count) of->count = i + 1;
}

static void fill_in(struct loaded_object object) {
    /* MPICH's Fortran library converts MPI_ARGVS_NULL and MPI_ARGV_NULL itself. If it takes them
     * for lists, a blank ends each at once. */
    char *lists = symbol_in(object, "mpiprivc_");
    if (lists) lists[0] = lists[1] = ' ';
    /* What MPICH 4.0's mpi_f08 passes for two sentinels. It expects the C library to set them. */
    int **unweighted = symbol_in(object, "MPIR_C_MPI_UNWEIGHTED");
    int **weights_empty = symbol_in(object, "MPIR_C_MPI_WEIGHTS_EMPTY");
    if (unweighted) *unweighted = MPI_UNWEIGHTED;
    if (weights_empty) *weights_empty = MPI_WEIGHTS_EMPTY;
}

void sentinels_add(const struct link_map *map) {
    struct loaded_object object = {map->l_addr, map->l_ld};
    void *pointer = symbol_in(object, SENTINEL_COPIES_SYMBOL);
    if (pointer) library = map, library_pointer = pointer;
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        char *start = symbol_in(object, places[i].symbol);
        if (start) add_copy(&copies[places[i].sentinel], (uintptr_t)start + places[i].offset, map);
        has_fortran |= start && !pointer;
    }
    fill_in(object);
    if (library && has_fortran) *library_pointer = copies;
}

void sentinels_remove(const struct link_map *map) {
    if (map == library) library = NULL;
    for (struct sentinel_copies *of = copies; of < copies + SENTINEL_COUNT; of++)
        for (struct sentinel_copy *copy = of->list; copy < of->list + of->count; copy++) {
            if (copy->owner != map) continue;
            copy->address = 0;
            copy->owner = NULL;
        }
}
