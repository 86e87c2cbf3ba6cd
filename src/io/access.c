#include "io/access.h"

#include "core/status.h"
#include "data/gpu/device_type.h"
#include "io/agreement.h"
#include "io/transfer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct access {
    struct transfer transfer;
    struct buffer buffer; /* the program's */
    const struct datarep *datarep;
    char *encoded; /* the data in the file's representation, until a read has decoded it */
    int64_t offset, etypes;
    int64_t bytes; /* for the status */
};

/* Leaves the transfer at the start of the view. */
static int prepare_data(struct access *access) {
    struct transfer *transfer = &access->transfer;
    struct view *view = &transfer->file->view;
    const struct buffer *buffer = &access->buffer;
    int64_t bytes;
    int error =
        view_resolve(view) ?: datarep_measure(view->datarep, buffer->type, buffer->count, &bytes);
    if (error || bytes == 0) return error;
    if (view->filetype->size == 0 && transfer->direction == READING) return MPI_SUCCESS;
    if (view->etype_bytes == 0 || bytes % view->etype_bytes)
        return error_new(MPI_ERR_TYPE,
                         "the data has %" PRId64 " bytes, so it is not made of etypes of %" PRId64,
                         bytes, view->etype_bytes);
    if (buffer_has_device_type(buffer) && datarep_is_users(view->datarep))
        return error_new(
            MPI_ERR_UNSUPPORTED_OPERATION,
            "buf is in GPU memory, which the conversion functions of \"%s\" cannot reach",
            datarep_name(view->datarep));
    transfer->positions.end = bytes;
    if (datarep_is_native(view->datarep)) return MPI_SUCCESS;
    access->encoded = malloc(bytes);
    if (!access->encoded) return error_no_memory("the converted data");
    transfer->data = buffer_of_bytes(access->encoded, bytes);
    return transfer->direction == WRITING ? datarep_encode(view->datarep, buffer, access->encoded)
                                          : MPI_SUCCESS;
}

/* May lower `etypes`. */
static int move_pointer(const struct file_call *call, int error, int64_t *etypes, int64_t *offset) {
    if (call->pointer == POINTER_SHARED && call->is_collective)
        return file_take_turn(call->file, error, *etypes, offset);
    if (error) return error;
    if (call->pointer == POINTER_SHARED)
        return file_take_share(call->file, call->direction, etypes, offset);
    *offset = call->pointer == POINTER_NONE ? call->offset
                                            : atomic_fetch_add(&call->file->pointer, *etypes);
    return MPI_SUCCESS;
}

/* Takes the individual pointer back to where a short read ended, unless another thread has moved
 * it meanwhile. */
static void settle_pointer(const struct file_call *call, const struct access *access) {
    const struct transfer *transfer = &access->transfer;
    int64_t unit = call->file->view.etype_bytes;
    if (call->pointer != POINTER_INDIVIDUAL || transfer->done == access->etypes * unit) return;
    atomic_compare_exchange_strong(&call->file->pointer,
                                   &(int64_t){access->offset + access->etypes},
                                   access->offset + divide_up(transfer->done, unit));
}

static int prepare(const struct file_call *call, struct access *access) {
    struct view *view = &call->file->view;
    *access = (struct access){.transfer = {call->file, call->direction, .data = call->buffer},
                              .buffer = call->buffer,
                              .datarep = view->datarep};
    int error = prepare_data(access);
    int64_t bytes = transfer_bytes(&access->transfer);
    access->etypes = bytes ? bytes / view->etype_bytes : 0;
    return move_pointer(call, error, &access->etypes, &access->offset)
               ?: view_locate(view, access->offset, access->etypes * view->etype_bytes,
                              &access->transfer.positions);
}

static int run_alone(const struct file_call *call, struct access *access) {
    int error = transfer_alone(&access->transfer);
    if (!error) settle_pointer(call, access);
    return error;
}

/* May call the program, so a request leaves it to whoever asks for its status. */
static int conclude(struct access *access, int error, MPI_Status *status) {
    const struct transfer *transfer = &access->transfer;
    if (datarep_is_native(access->datarep))
        access->bytes = transfer->done;
    else if (!error && transfer->direction == WRITING)
        access->bytes = buffer_bytes(&access->buffer);
    else if (!error && access->encoded)
        error = datarep_decode(access->datarep, &access->buffer, access->encoded, transfer->done,
                               &access->bytes);
    free(access->encoded);
    access->encoded = NULL;
    status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, access->bytes);
    return error;
}

static int query_request(struct request *request, MPI_Status *status) {
    return request->error = conclude(request->owner, request->error, status);
}

/* An access cannot be taken back, so it completes as usual. */
static int cancel_request(struct request *request) {
    (void)request;
    return MPI_SUCCESS;
}

static int destroy_request(struct request *request) {
    struct access *access = request->owner;
    free(access->encoded);
    object_release(access->buffer.type);
    object_release(access->transfer.file);
    free(access);
    return MPI_SUCCESS;
}

static const struct request_type independent_type = {
    .cancel = cancel_request, .query = query_request, .destroy = destroy_request};
static const struct request_type collective_type = {.query = query_request,
                                                    .destroy = destroy_request};

/* These faults are the same on all ranks. */
static int check_call(const struct file_call *call) {
    int error = call->pointer == POINTER_SHARED ? MPI_SUCCESS : file_check_seekable(call->file);
    return error ? error : file_check_direction(call->file, call->direction);
}

/* A stream has no offsets to put an ordered access in order, so the ranks take turns. */
static int transfer_in_turn(struct transfer *transfer, int error) {
    const struct comm *comm = transfer->file->comm;
    error = file_agree(transfer->file, error, NULL, 0);
    for (int rank = 0; !error && rank < comm->size; rank++)
        error = file_agree(transfer->file,
                           rank == comm->rank ? transfer_alone(transfer) : MPI_SUCCESS, NULL, 0);
    return error;
}

/* Returns only errors that leave the request without work. */
static int launch(const struct file_call *call, struct access *access, struct request *request) {
    int error = prepare(call, access);
    if (call->is_collective && !call->file->storage.is_stream)
        return transfer_together(&access->transfer, error, request);
    if (call->is_collective)
        error = transfer_in_turn(&access->transfer, error);
    else if (error)
        return error;
    else
        error = run_alone(call, access);
    request->error = conclude(access, error, MPI_STATUS_IGNORE);
    request_complete(request);
    return MPI_SUCCESS;
}

int file_start_access(const struct file_call *call, struct request **request) {
    int error = check_call(call);
    if (error) return error;
    struct access *access = malloc(sizeof *access);
    if (!access) return error_no_memory("a file access");
    struct request *made;
    error = request_create(call->is_collective ? &collective_type : &independent_type,
                           call->file->comm, &made);
    if (error) {
        free(access);
        return error;
    }
    made->owner = access;
    object_retain(call->file);
    object_retain(call->buffer.type);
    error = launch(call, access, made);
    if (error)
        request_free(made);
    else
        *request = made;
    return error;
}

static int finish(struct request *request, MPI_Status *status) {
    request_wait(request);
    int error = query_request(request, status);
    request_free(request);
    return error;
}

static int run_together(const struct file_call *call, MPI_Status *status) {
    struct request *request;
    int error = file_start_access(call, &request);
    if (error) return error;
    if (!request_wait(request)) settle_pointer(call, request->owner);
    return finish(request, status);
}

int file_access(const struct file_call *call, MPI_Status *status) {
    if (call->is_collective) return run_together(call, status);
    int error = check_call(call);
    if (error) return error;
    struct access access;
    error = prepare(call, &access) ?: run_alone(call, &access);
    return conclude(&access, error, status);
}

int file_begin_access(const struct file_call *call, const char *name) {
    struct split *split = &call->file->split;
    if (split->request)
        return error_new(MPI_ERR_IO, "%s_begin has not been ended, and only one may be active",
                         split->name);
    split->name = name;
    return file_start_access(call, &split->request);
}

int file_end_access(struct file *file, const char *name, MPI_Status *status) {
    struct request *request = file->split.request;
    if (!request || strcmp(file->split.name, name) != 0)
        return error_new(MPI_ERR_IO, "%s_begin has not been called", name);
    file->split.request = NULL;
    return finish(request, status);
}
