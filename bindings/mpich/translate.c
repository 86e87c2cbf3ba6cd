#include "mpich/translate.h"

#include "comm/stream/enqueue.h"
#include "core/error_codes.h"
#include "core/topology.h"
#include "data/constructors.h"
#include "data/type_contents.h"

#include <stdio.h>

/* Each of these variables holds the standard ABI's constant, which so needs no translation. */
static int *const unweighted = MPI_UNWEIGHTED, *const weights_empty = MPI_WEIGHTS_EMPTY;
static const MPI_T_pvar_handle all_handles = MPI_T_PVAR_ALL_HANDLES;
EXPORT_AS("MPI_UNWEIGHTED", exported_unweighted, unweighted);
EXPORT_AS("MPI_WEIGHTS_EMPTY", exported_weights_empty, weights_empty);
EXPORT_AS("MPI_T_PVAR_ALL_HANDLES", exported_all_handles, all_handles);

/* The standard ABI's value is a valid block size in MPICH's, so it cannot be translated. */
__attribute__((constructor)) static void adopt_default_darg(void) {
    darray_default_darg = MPICH_MPI_DISTRIBUTE_DFLT_DARG;
}

__attribute__((constructor)) static void define_throwing_handler(void) {
    errhandler_define_second_return(MPIR_ERRORS_THROW_EXCEPTIONS);
}

/* The program's own codes follow MPI_ERR_LASTCODE, so the numbers from there on are rotated. */
static int rotate_code(int code, int64_t steps) {
    int64_t count = (int64_t)INT_MAX + 1 - MPI_ERR_LASTCODE;
    return (int)(MPI_ERR_LASTCODE + (code - MPI_ERR_LASTCODE + steps + count) % count);
}

int code_from_mpich(int code) {
    if (code < MPI_ERR_LASTCODE) return error_class_from_mpich(code);
    return rotate_code(code, MPI_ERR_LASTCODE - MPICH_MPI_ERR_LASTCODE);
}

int code_to_mpich(int code) {
    if (code < MPI_ERR_LASTCODE) return error_class_to_mpich(code);
    return rotate_code(code, MPICH_MPI_ERR_LASTCODE - MPI_ERR_LASTCODE);
}

static int translate_bits(int bits, int (*translate)(int)) {
    int translated = 0;
    for (unsigned rest = (unsigned)bits; rest; rest &= rest - 1)
        translated |= translate((int)(rest & -rest));
    return translated;
}

int modes_from_mpich(int modes) { return translate_bits(modes, mode_bit_from_mpich); }
int modes_to_mpich(int modes) { return translate_bits(modes, mode_bit_to_mpich); }

MPI_Offset displacement_from_mpich(MPI_Offset displacement) {
    if (displacement == MPI_DISPLACEMENT_CURRENT) return MPICH_MPI_DISPLACEMENT_CURRENT;
    return displacement == MPICH_MPI_DISPLACEMENT_CURRENT ? MPI_DISPLACEMENT_CURRENT : displacement;
}

void buffer_export(void *buffer_address) {
    void **buffer = buffer_address;
    if (*buffer == MPI_BUFFER_AUTOMATIC) *buffer = (void *)(intptr_t)MPICH_MPI_BUFFER_AUTOMATIC;
}

void string_export(const char *text, char *string, size_t size) {
    snprintf(string, size, "%s", text);
}

int attribute_to_mpich(int keyval, int value) {
    switch (keyval) {
    case MPICH_MPI_IO:
    case MPICH_MPI_HOST: return rank_to_mpich(value);
    case MPICH_MPI_WIN_CREATE_FLAVOR: return flavor_to_mpich(value);
    case MPICH_MPI_WIN_MODEL: return model_to_mpich(value);
    case MPICH_MPI_LASTUSEDCODE: return code_to_mpich(value);
    default: return value;
    }
}

/* The program may keep the pointer, so it must point to storage that lasts. */
void attribute_export(int keyval, void *value_address) {
    static const int small[] = {-2, -1, 0, 1, 2, 3, 4}, *const zero = &small[2];
    static int last_used_code;
    const int **value = value_address;
    switch (keyval) {
    case MPICH_MPI_IO:
    case MPICH_MPI_HOST:
    case MPICH_MPI_WIN_CREATE_FLAVOR:
    case MPICH_MPI_WIN_MODEL: *value = zero + attribute_to_mpich(keyval, **value); break;
    case MPICH_MPI_LASTUSEDCODE:
        tables_lock();
        if (last_used_code != code_to_mpich(**value)) last_used_code = code_to_mpich(**value);
        tables_unlock();
        *value = &last_used_code;
        break;
    default: break;
    }
}

static const struct datatype *datatype_of(int datatype) {
    return handle_lookup((handle_t)datatype_from_mpich(datatype), HANDLE_DATATYPE);
}

/* An array's order is its last integer. A distributed one's distributions come before its block
 * sizes, its grid and that. */
void contents_export(int datatype, int *integers) {
    const struct datatype *type = datatype_of(datatype);
    int combiner = datatype_combiner(type);
    if (combiner != MPI_COMBINER_SUBARRAY && combiner != MPI_COMBINER_DARRAY) return;
    int *order = integers + datatype_contents_lengths(type).integers - 1;
    *order = order_to_mpich(*order);
    int64_t dimensions = combiner == MPI_COMBINER_DARRAY ? integers[2] : 0;
    int *distributions = order - 3 * dimensions;
    for (int64_t i = 0; i < dimensions; i++)
        distributions[i] = distribution_to_mpich(distributions[i]);
}

int64_t member_count(int datatype) {
    const struct datatype *type = datatype_of(datatype);
    return type ? datatype_contents_lengths(type).datatypes : 0;
}

void *event_object_import(int event_index, const int *object, MPI_Comm *native) {
    int bind = MPI_T_BIND_NO_OBJECT;
    tutti_MPI_T_event_get_info(event_index, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                               NULL, &bind);
    if (!object || bind != MPI_T_BIND_MPI_COMM) return NULL;
    *native = comm_from_mpich(*object);
    return native;
}

static const struct comm *comm_of(int comm) {
    return handle_lookup((handle_t)comm_from_mpich(comm), HANDLE_COMM);
}

int peer_count(int comm) {
    const struct comm *found = comm_of(comm);
    return found && found->peers ? found->peers->size : 0;
}

int neighbor_count(int comm, bool is_outgoing) {
    const struct topology *topology = comm_of(comm) ? comm_topology(comm_of(comm)) : NULL;
    if (!topology) return 0;
    return is_outgoing ? topology->destination_count : topology->source_count;
}

int rank_in(int comm) { return comm_of(comm) ? comm_of(comm)->rank : MPI_UNDEFINED; }

void status_export(const MPI_Status *native, struct mpich_status *status) {
    if (native->MPI_SOURCE != UNWRITTEN) status->MPI_SOURCE = rank_to_mpich(native->MPI_SOURCE);
    if (native->MPI_TAG != UNWRITTEN) status->MPI_TAG = tag_to_mpich(native->MPI_TAG);
    if (native->MPI_ERROR != UNWRITTEN) status->MPI_ERROR = result_to_mpich(native->MPI_ERROR);
    uint32_t *high = &status->count_high_and_cancelled;
    int64_t bytes = status_bytes(native);
    if (bytes >= 0) {
        status->count_low = (uint32_t)bytes;
        *high = (uint32_t)(bytes >> 32) << 1 | (*high & 1);
    }
    if (native->MPI_internal[2] != UNWRITTEN) *high = (*high & ~1U) | status_is_cancelled(native);
}

static void export_later(const MPI_Status *native, void *place) {
    MPI_Status outcome = *native;
    outcome.MPI_ERROR = UNWRITTEN;
    status_export(&outcome, place);
}

__attribute__((constructor)) static void describe_statuses(void) {
    enqueue_status_form = (struct status_form){sizeof(struct mpich_status), export_later};
}

MPI_Status *status_expect_later(struct mpich_status *status) {
    return status_is_ignored(status) ? MPI_STATUS_IGNORE : (MPI_Status *)status;
}
