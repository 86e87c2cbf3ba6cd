/* Procedures that the standard ABI lacks, or has in another form. */
#include "foreign/translate.h"

/* The version that Open MPI's mpi.h gives, as this library lacks MPI 4's large counts too. */
PROCEDURE(int, MPI_Get_version, int *version, int *subversion) {
    int error = tutti_MPI_Get_version(version, subversion);
    if (!error) *version = FOREIGN_MPI_VERSION, *subversion = FOREIGN_MPI_SUBVERSION;
    return result_to_foreign(error);
}

/* OMPI_COMM_TYPE_HWTHREAD and the rest, from 1 on. Tutti knows of nothing wider than a host. */
static const char *const resources[] = {NULL,      "PU",      "Core",     "L1Cache", "L2Cache",
                                        "L3Cache", "Package", "NUMANode", "Machine", "Machine"};

static int split_by_resource(MPI_Comm comm, const char *resource, int key, MPI_Comm *made) {
    MPI_Info hints;
    int error = tutti_MPI_Info_create(&hints);
    if (error) return error;
    error = tutti_MPI_Info_set(hints, "mpi_hw_resource_type", resource)
                ?: tutti_MPI_Comm_split_type(comm, MPI_COMM_TYPE_HW_GUIDED, key, hints, made);
    tutti_MPI_Info_free(&hints);
    return error;
}

PROCEDURE(int, MPI_Comm_split_type, MPI_Comm comm, int type, int key, MPI_Info info,
          MPI_Comm *newcomm) {
    MPI_Comm parent = handle_from_object(comm), native = NULL, *made = newcomm ? &native : NULL;
    int error = type > 0 && type < (int)ARRAY_LENGTH(resources)
                    ? split_by_resource(parent, resources[type], key, made)
                    : tutti_MPI_Comm_split_type(parent, split_type_from_foreign(type), key,
                                                handle_from_object(info), made);
    if (native) *newcomm = handle_to_foreign(native);
    return result_to_foreign(error);
}

PROCEDURE(int, MPIX_Query_rocm_support, void) { return false; }
