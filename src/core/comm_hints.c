#include "core/comm_hints.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>

static const char *const assertions[] = {
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
};

static const char asserted_kinds_key[] = "mpi_assert_memory_alloc_kinds";

static bool is_supported_kind(const char *kind) {
    static const char *const supported[] = {"system", "mpi", "mpi:alloc_mem", "mpi:win_allocate",
                                            "mpi:win_allocate_shared"};
    for (size_t i = 0; i < ARRAY_LENGTH(supported); i++)
        if (strcmp(kind, supported[i]) == 0) return true;
    return false;
}

static bool are_supported_kinds(const char *kinds) {
    char list[MPI_MAX_INFO_VAL + 1], *rest;
    snprintf(list, sizeof list, "%s", kinds);
    for (char *kind = strtok_r(list, ", ", &rest); kind; kind = strtok_r(NULL, ", ", &rest))
        if (!is_supported_kind(kind)) return false;
    return true;
}

static int copy_known_hints(struct info *to, const struct info *from) {
    int error = MPI_SUCCESS;
    for (size_t i = 0; !error && i < ARRAY_LENGTH(assertions); i++) {
        bool holds;
        if (info_get_boolean(from, assertions[i], &holds))
            error = info_set_boolean(to, assertions[i], holds);
    }
    const char *kinds = info_get(from, asserted_kinds_key);
    if (!error && kinds && are_supported_kinds(kinds))
        error = info_set(to, asserted_kinds_key, kinds);
    return error;
}

int comm_set_hints(struct comm *comm, const struct info *info) {
    if (!info) return MPI_SUCCESS;
    int error = comm->hints ? MPI_SUCCESS : info_create(&comm->hints);
    return error ? error : copy_known_hints(comm->hints, info);
}

int comm_get_hints(const struct comm *comm, struct info **info) {
    struct info *made = NULL;
    int error = info_create(&made);
    for (size_t i = 0; !error && i < ARRAY_LENGTH(assertions); i++)
        error = info_set_boolean(made, assertions[i], false);
    if (!error) error = info_set(made, "mpi_memory_alloc_kinds", "mpi,system");
    if (!error) error = copy_known_hints(made, comm->hints);
    return info_finish(made, error, info);
}
