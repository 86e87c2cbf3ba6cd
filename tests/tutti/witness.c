/* A real job that tells how its call ran:  witness COLLECTIVE BYTES OPERATION
 * It is linked with the library's insides, so that it can look at the choice. */
#include "api/lifecycle.h"
#include "coll/coll.h"
#include "coll/operation.h"
#include "core/progress.h"
#include "support/expect.h"

#include <string.h>

static struct coll_call describe(const char *name, int64_t bytes, const char *operation,
                                 char *memory) {
    struct coll_call call = {.kind = COLL_BARRIER};
    while (strcmp(coll_traits[call.kind].name, name) != 0) call.kind++;
    if (call.kind == COLL_BARRIER) return call;
    MPI_Datatype handle = strcmp(operation, "integer") ? MPI_DOUBLE : MPI_INT64_T;
    struct datatype *type = handle_lookup((handle_t)handle, HANDLE_DATATYPE);
    call.receive.first = (struct buffer){memory, bytes / 8, type};
    if (call.kind != COLL_BCAST)
        call.send.first = (struct buffer){memory + bytes * job.size, bytes / 8, type};
    if (coll_traits[call.kind].reduces)
        EXPECT(!reduction_init(&call.reduction, handle_lookup((handle_t)MPI_SUM, HANDLE_OP), type));
    return call;
}

static void report(const struct operation *operation) {
    const struct choice *choice = &operation->plan->choice;
    printf("%s:%d %s", choice->rule->source, choice->rule->line, choice->algorithm->name);
    for (int t = 0; choice->is_composed && t < operation->plan->setup->hierarchy.tier_count; t++)
        printf(" %d", operation->plan->setup->hierarchy.tiers[t].subgroup.size);
    const struct placement *placement = coll_state_of(&comm_world)->placement;
    if (choice->is_composed && placement->host_count > 1) printf(" %d", placement->host_count);
    putchar('\n');
}

int main(int argc, char **argv) {
    EXPECT(argc == 4 && !lifecycle_init(MPI_THREAD_SINGLE));
    int64_t bytes = strtoll(argv[2], NULL, 10);
    char *memory = allocate(2 * bytes, job.size);
    struct coll_call call = describe(argv[1], bytes, argv[3], memory);
    struct request *request;
    EXPECT(!coll_start(&comm_world, &call, &request));
    for (struct waiter waiter = {0}; !request_is_complete(request);)
        progress_or_pause(&waiter, PROCESS_UNKNOWN);
    if (job.rank == 0) report(request->owner);
    EXPECT(!request_finish(request, MPI_STATUS_IGNORE));
    free(memory);
    return lifecycle_finalize();
}
