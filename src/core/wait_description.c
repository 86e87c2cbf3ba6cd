#include "core/wait_description.h"

#include "core/request.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void description_add(struct wait_description *description, const char *format, ...) {
    size_t used = strlen(description->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(description->text + used, sizeof description->text - used, format, arguments);
    va_end(arguments);
}

void description_note(struct wait_description *description, const char *format, ...) {
    size_t used = strlen(description->notes);
    if (used && used + 1 < sizeof description->notes) description->notes[used++] = '\n';
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(description->notes + used, sizeof description->notes - used, format, arguments);
    va_end(arguments);
}

void describe_as_text(const void *text, struct wait_description *description) {
    description_add(description, "%s", (const char *)text);
    if (description->awaited != PROCESS_UNKNOWN)
        description_add(description, ", held up by rank %d", (int)description->awaited);
}

void description_add_comm(struct wait_description *description, const struct comm *comm) {
    tables_lock();
    if (comm->owner && comm->owner_kind == HANDLE_WINDOW)
        description_add(description, " on a window of %d ranks", comm->size);
    else if (comm->owner && comm->owner_kind == HANDLE_FILE)
        description_add(description, " on a file of %d ranks", comm->size);
    else if (*comm_get_name(comm))
        description_add(description, " on %s", comm_get_name(comm));
    else
        description_add(description, " on an unnamed communicator of %d ranks", comm->size);
    tables_unlock();
}

void description_add_peer(struct wait_description *description, const struct comm *comm, int rank) {
    if (rank == MPI_ANY_SOURCE) return description_add(description, "any rank");
    description->awaited = group_process(comm->peers, rank);
    description_add(description, "rank %d", rank);
    if (description->awaited >= job.size)
        description_add(description, " (of another job)");
    else if (description->awaited != rank)
        description_add(description, " (rank %d of the job)", (int)description->awaited);
}

void describe_request(const void *subject, struct wait_description *description) {
    const struct request *request = subject;
    lane_lock(request->comm->lane);
    if (request->type->describe && request->state == REQUEST_ACTIVE) {
        request->type->describe(request, description);
    } else {
        description_add(description, "a request");
        description_add_comm(description, request->comm);
    }
    lane_unlock_unchanged(request->comm->lane);
}
