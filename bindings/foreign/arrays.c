#include "foreign/translate.h"

int handles_expect(struct scratch *scratch, const void *handles, int64_t length) {
    int error = scratch_take(scratch, handles, length, sizeof(void *));
    void **natives = scratch->items;
    for (int64_t i = 0; i < scratch->length; i++) natives[i] = NULL;
    return error;
}

void handles_export(struct scratch *scratch, foreign_handle *handles) {
    void **natives = scratch->items;
    for (int64_t i = 0; i < scratch->length; i++)
        if (natives[i]) handles[i] = handle_to_foreign(natives[i]);
    scratch_free(scratch);
}

/* Completion changes a request only by making it null. */
void requests_export(struct scratch *scratch, foreign_handle *requests) {
    void **natives = scratch->items;
    for (int64_t i = 0; i < scratch->length; i++)
        if (natives[i] == MPI_REQUEST_NULL) requests[i] = handle_to_foreign(MPI_REQUEST_NULL);
    scratch_free(scratch);
}

int values_import(struct scratch *scratch, const int *values, int64_t length,
                  int (*from_foreign)(int)) {
    int error = scratch_take(scratch, values, length, sizeof(int));
    int *natives = scratch->items;
    for (int64_t i = 0; i < scratch->length; i++) natives[i] = from_foreign(values[i]);
    return error;
}

int values_expect(struct scratch *scratch, const int *values, int64_t length) {
    int error = scratch_take(scratch, values, length, sizeof(int));
    int *natives = scratch->items;
    for (int64_t i = 0; i < scratch->length; i++) natives[i] = UNWRITTEN;
    return error;
}

void values_export(struct scratch *scratch, int *values, int (*to_foreign)(int)) {
    const int *natives = scratch->items;
    for (int64_t i = 0; i < scratch->length; i++)
        if (natives[i] != UNWRITTEN) values[i] = to_foreign(natives[i]);
    scratch_free(scratch);
}

int statuses_expect(struct scratch *scratch, const struct foreign_status *statuses,
                    int64_t length) {
    int error = scratch_take(scratch, !status_is_ignored(statuses), length, sizeof(MPI_Status));
    MPI_Status *natives = scratch->items;
    for (int64_t i = 0; i < scratch->length; i++) status_expect(&statuses[i], &natives[i]);
    return error;
}

void statuses_export(struct scratch *scratch, struct foreign_status *statuses) {
    const MPI_Status *natives = scratch->items;
    for (int64_t i = 0; i < scratch->length; i++) status_export(&natives[i], &statuses[i]);
    scratch_free(scratch);
}
