#include "api/mixture.h"

#include "base/error.h"
#include "base/symbols.h"

#include <string.h>

struct library {
    const char *abi, *path;
};

/* NULL for an object that is no MPI library. Profiling tools may define PMPI_Init too. */
static const char *abi_of(struct loaded_object object) {
    if (!symbol_in(object, "PMPI_Init")) return NULL;
    if (symbol_in(object, "ompi_mpi_comm_world")) return "Open MPI's ABI";
    if (symbol_in(object, "MPIR_Dup_fn")) return "MPICH's ABI";
    return symbol_in(object, "tutti_private_raise") ? "the standard ABI" : NULL;
}

static int compare_with_first(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    struct library *first = data, own = {abi_of(loaded_object_of(info)), info->dlpi_name};
    if (!first->abi) *first = own;
    if (!own.abi || strcmp(own.abi, first->abi) == 0) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER,
                     "this process mixes %s with %s: it has loaded %s and %s. Build the program "
                     "and all its libraries for one MPI",
                     first->abi, own.abi, first->path, own.path);
}

int mixture_check(void) { return dl_iterate_phdr(compare_with_first, &(struct library){0}); }
