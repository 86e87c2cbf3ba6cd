#include "foreign/translate.h"

#include "comm/stream/enqueue.h"
#include "core/error_codes.h"
#include "core/topology.h"
#include "data/constructors.h"
#include "data/type_contents.h"

#include <stdio.h>

/* The standard ABI's value is a valid block size in the others, so it cannot be translated. */
__attribute__((constructor)) static void adopt_default_darg(void) {
    darray_default_darg = FOREIGN_MPI_DISTRIBUTE_DFLT_DARG;
}

int bits_translate(int bits, int (*translate)(int)) {
    int translated = 0;
    for (unsigned rest = (unsigned)bits; rest; rest &= rest - 1)
        translated |= translate((int)(rest & -rest));
    return translated;
}

int access_mode_to_foreign(int mode) { return bits_translate(mode, access_bit_to_foreign); }

MPI_Offset displacement_from_foreign(MPI_Offset displacement) {
    if (displacement == MPI_DISPLACEMENT_CURRENT) return FOREIGN_MPI_DISPLACEMENT_CURRENT;
    return displacement == FOREIGN_MPI_DISPLACEMENT_CURRENT ? MPI_DISPLACEMENT_CURRENT
                                                            : displacement;
}

int string_export(const char *text, char *string, size_t size) {
    return (int)min64(snprintf(string, size, "%s", text), (int64_t)size - 1);
}

static const struct datatype *datatype_of(foreign_handle datatype) {
    return handle_lookup((handle_t)datatype_from_foreign(datatype), HANDLE_DATATYPE);
}

/* An array's order is its last integer. A distributed one's distributions come before its block
 * sizes, its grid and that. */
void contents_export(foreign_handle datatype, int *integers) {
    const struct datatype *type = datatype_of(datatype);
    int combiner = datatype_combiner(type);
    if (combiner != MPI_COMBINER_SUBARRAY && combiner != MPI_COMBINER_DARRAY) return;
    int *order = integers + datatype_contents_lengths(type).integers - 1;
    *order = order_to_foreign(*order);
    int64_t dimensions = combiner == MPI_COMBINER_DARRAY ? integers[2] : 0;
    int *distributions = order - 3 * dimensions;
    for (int64_t i = 0; i < dimensions; i++)
        distributions[i] = distribution_to_foreign(distributions[i]);
}

int64_t member_count(foreign_handle datatype) {
    const struct datatype *type = datatype_of(datatype);
    return type ? datatype_contents_lengths(type).datatypes : 0;
}

static const struct comm *comm_of(foreign_handle comm) {
    return handle_lookup((handle_t)comm_from_foreign(comm), HANDLE_COMM);
}

int peer_count(foreign_handle comm) {
    const struct comm *found = comm_of(comm);
    return found && found->peers ? found->peers->size : 0;
}

int neighbor_count(foreign_handle comm, bool is_outgoing) {
    const struct topology *topology = comm_of(comm) ? comm_topology(comm_of(comm)) : NULL;
    if (!topology) return 0;
    return is_outgoing ? topology->destination_count : topology->source_count;
}

int rank_in(foreign_handle comm) { return comm_of(comm) ? comm_of(comm)->rank : MPI_UNDEFINED; }

void status_export(const MPI_Status *native, struct foreign_status *status) {
    if (native->MPI_SOURCE != UNWRITTEN) status->MPI_SOURCE = rank_to_foreign(native->MPI_SOURCE);
    if (native->MPI_TAG != UNWRITTEN) status->MPI_TAG = tag_to_foreign(native->MPI_TAG);
    if (native->MPI_ERROR != UNWRITTEN) status->MPI_ERROR = result_to_foreign(native->MPI_ERROR);
    if (status_bytes(native) >= 0) foreign_status_set_bytes(status, status_bytes(native));
    if (native->MPI_internal[2] != UNWRITTEN)
        foreign_status_set_cancelled(status, status_is_cancelled(native));
}

static void export_later(const MPI_Status *native, void *place) {
    MPI_Status outcome = *native;
    outcome.MPI_ERROR = UNWRITTEN;
    status_export(&outcome, place);
}

__attribute__((constructor)) static void describe_statuses(void) {
    enqueue_status_form = (struct status_form){sizeof(struct foreign_status), export_later};
}

MPI_Status *status_expect_later(struct foreign_status *status) {
    return status_is_ignored(status) ? MPI_STATUS_IGNORE : (MPI_Status *)status;
}
