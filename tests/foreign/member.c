/* Joins its job below MPI and with no network, and prints what it has learnt as one line of JSON.
 */
#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "job/job.h"
#include "job/memory/node_memory.h"
#include "job/process/process.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static int tracer;

/* Stands in for libc's, since a kernel may lack Yama. */
int prctl(int option, ...) {
    va_list arguments;
    va_start(arguments, option);
    if (option == PR_SET_PTRACER) tracer = va_arg(arguments, int);
    va_end(arguments);
    return 0;
}

static void must(int error) {
    if (error) job_abort(error_class_of(error), error_message(error));
}

/* Some are longer than a launcher's longest value. */
static struct network_address *address_of(int rank) {
    struct network_address *address = calloc(1, ADDRESS_LIMIT);
    address->length = (uint32_t)(rank % 3 * 1500 + 16 - rank % 8);
    snprintf(address->host_name, sizeof address->host_name, "a host=%d", rank);
    for (uint32_t i = 0; i < address->length; i++) address->name[i] = (char)(rank + 5 * i);
    return address;
}

static void check_remote_addresses(void) {
    for (int rank = 0; rank < job.size; rank++) {
        if (node_memory_has_rank(node_memory, rank)) continue;
        struct network_address *expected = address_of(rank);
        must(job_fetch_address(rank));
        const struct network_address *found = process_address(rank);
        if (found->length != expected->length || memcmp(found, expected, address_size(found)) != 0)
            job_abort(1, "an address is wrong");
        free(expected);
    }
}

enum { FENCE_COUNT = 2, LATENESS = 100 * MILLISECOND };

/* When each fence began and ended here. The tests' hosts share one clock. */
static int64_t fence_times[FENCE_COUNT][2];

/* The last rank is late, so the others fetch addresses while their fence is open. */
static void span_hosts(void) {
    struct network_address *own = address_of(job.rank);
    must(address_store(node_memory, node_memory_file, job.rank, own, address_size(own)));
    free(own);
    must(job_publish_address());
    for (int round = 0; round < FENCE_COUNT; round++) {
        if (job.rank == job.size - 1) usleep(LATENESS / MICROSECOND);
        fence_times[round][0] = clock_nanoseconds();
        job_fence_begin();
        check_remote_addresses();
        while (!job_fence_is_over()) usleep(500);
        fence_times[round][1] = clock_nanoseconds();
    }
}

int main(void) {
    must(settings_load());
    must(job_join());
    if (node_memory->host_count > 1) span_hosts();
    char name[64] = "";
    gethostname(name, sizeof name - 1);
    struct stat memory = {0};
    fstat(node_memory_file, &memory);
    printf("{\"rank\": %d, \"app\": %d, \"crowded\": %d, \"tracer\": %d, \"memory\": %ju, "
           "\"name\": \"%s\", \"keys\": [%" PRIu64 ", %" PRIu64 ", %" PRIu64 "], \"hosts\": [",
           job.rank, job.app_number, job.crowded, tracer, (uintmax_t)memory.st_ino, name, job.key,
           node_memory->secret[0], node_memory->secret[1]);
    for (int rank = 0; rank < job.size; rank++)
        printf("%s%d", rank ? ", " : "", node_memory_hosts(node_memory)[rank]);
    printf("], \"fences\": [");
    for (int i = 0; i < FENCE_COUNT; i++)
        printf("%s[%" PRId64 ", %" PRId64 "]", i ? ", " : "", fence_times[i][0], fence_times[i][1]);
    printf("]}\n");
    fflush(stdout);
    job_leave();
    return 0;
}
