/* Uses the launcher as the library does, but with no network.
 * Usage: fencer LOG FENCES [RANK]. Each rank adds a fence's number to the log before it arrives,
 * but RANK exits instead. */
#include "base/clock.h"
#include "job/job.h"
#include "job/process/process.h"
#include "job/wait/doorbell.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool lacks_address(int rank) {
    if (!process_address(rank)->length && job_fetch_address(rank)) exit(EXIT_FAILURE);
    return !process_address(rank)->length && node_memory->ranks[rank].stage != STAGE_GONE;
}

static void await_addresses(void) {
    struct node_rank *self = &node_memory->ranks[job.rank];
    for (int rank = 0; rank < job.size; rank++)
        while (!node_memory_has_rank(node_memory, rank) && lacks_address(rank)) {
            uint32_t value = atomic_fetch_or(&self->doorbell, DOORBELL_ARMED) | DOORBELL_ARMED;
            if (lacks_address(rank)) doorbell_wait(self, value, 100L * SECOND);
        }
}

static void fence(void) {
    struct node_rank *self = &node_memory->ranks[job.rank];
    for (job_fence_begin(); !job_fence_is_over();) {
        uint32_t value = atomic_fetch_or(&self->doorbell, DOORBELL_ARMED) | DOORBELL_ARMED;
        /* Longer than a test's patience, so that a missing ring is a failure. */
        if (!job_fence_is_over()) doorbell_wait(self, value, 100L * SECOND);
    }
}

static void print_view(void) {
    for (int rank = 0; rank < job.size; rank++) {
        const struct network_address *address = process_address(rank);
        printf("%d=%.*s%s ", node_memory_hosts(node_memory)[rank], (int)address->length,
               address->name, node_memory->ranks[rank].stage == STAGE_GONE ? "(gone)" : "");
    }
    printf("%016" PRIx64 " %016" PRIx64 " %016" PRIx64 "\n", job.key, node_memory->secret[0],
           node_memory->secret[1]);
}

int main(int argc, char **argv) {
    if (job_join()) return EXIT_FAILURE;
    struct network_address *own = calloc(1, ADDRESS_LIMIT);
    own->length = (uint32_t)sprintf(own->name, "rank%d", job.rank);
    int error = address_store(node_memory, node_memory_file, job.rank, own, address_size(own));
    free(own);
    if (error || job_publish_address()) return EXIT_FAILURE;
    await_addresses();
    fence();
    if (argc > 3 && strtol(argv[3], NULL, 10) == job.rank) return EXIT_SUCCESS;
    int log = open(argv[1], O_WRONLY | O_APPEND);
    for (long i = 0, count = strtol(argv[2], NULL, 10); i < count; i++) {
        dprintf(log, "%ld\n", i);
        fence();
    }
    print_view();
    job_leave();
    return EXIT_SUCCESS;
}
