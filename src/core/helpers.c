#include "core/helpers.h"

#include "core/request.h"

void helpers_add_senders(struct helpers *helpers, const struct comm *comm) {
    for (int rank = 0; rank < comm->peers->size; rank++) {
        process_t process = group_process(comm->peers, rank);
        if (process != job.rank) helpers_add(helpers, process);
    }
}

/* Only receives can stall. The library's own may come from outside their communicator. */
static bool is_programs_receive(const struct request *request) {
    return request->type->stall && request->queued.envelope.context == request->comm->context;
}

/* A request that another thread has just completed ends the wait, as this process's own doing. */
void helpers_of_request(const void *subject, struct helpers *helpers) {
    const struct request *request = subject;
    struct request_glance now = request_glance(request);
    if (now.state == REQUEST_INACTIVE) return;
    if (now.state == REQUEST_COMPLETE)
        helpers_add(helpers, job.rank);
    else if (now.peer == PROCESS_UNKNOWN && is_programs_receive(request))
        helpers_add_senders(helpers, request->comm);
    else
        helpers_add(helpers, now.peer);
}
