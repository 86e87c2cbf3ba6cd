/* The checked forms of the remaining calls that take a buffer. */
#include "check/bounds.h"
#include "check/files.h"
#include "check/watch.h"

static enum use use_of(const struct file_call *call) {
    return call->direction == READING ? USE_WRITE : USE_READ;
}

int checked_file_access(const struct file_call *call, MPI_Status *status) {
    claims_check_buffer(&call->buffer, use_of(call), call_site_here());
    return file_access(call, status);
}

int checked_file_begin_access(const struct file_call *call, const char *name) {
    claims_check_buffer(&call->buffer, use_of(call), call_site_here());
    return file_begin_access(call, name);
}

int checked_file_start_access(const struct file_call *call, struct request **request) {
    struct watch *watch = watch_create(sizeof *watch);
    claims_add(&watch->claims, &call->buffer, use_of(call));
    return watch_attach(watch, file_start_access(call, request), request);
}

/* The program fills and reads partitions while the request is active, so only bounds are known. */
void check_partitions(const struct buffer *first, int partitions, int rank) {
    struct buffer whole = {first->base, first->count * max64(partitions, 0), first->type};
    if (rank != MPI_PROC_NULL && buffer_bytes(&whole))
        bounds_check(&whole, call_site_here(), "uses");
}

void check_local_buffer(const struct buffer *buffer, bool is_written) {
    claims_check_buffer(buffer, is_written ? USE_WRITE : USE_READ, call_site_here());
}
