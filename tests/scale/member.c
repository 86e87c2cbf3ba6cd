/* A rank of the one real host of a pretended job, which tells how much memory it uses. With an
 * argument, it is a stand-in or tells the version that agents must show. */
#include "job/launch/bootstrap.h"
#include "job/process/process.h"
#include "scale/stand_in.h"
#include "support/expect.h"

#include <mpi.h>
#include <sys/stat.h>
#include <unistd.h>

static long status_of(pid_t process, const char *field) {
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/%d/status", process);
    FILE *status = fopen(path, "r");
    EXPECT(status);
    while (EXPECT(fgets(line, sizeof line, status)), strncmp(line, field, strlen(field)) != 0)
        continue;
    fclose(status);
    return strtol(line + strlen(field), NULL, 10);
}

/* In KiB, with its page tables. */
static long private_memory(pid_t process) {
    return status_of(process, "RssAnon:") + status_of(process, "VmSwap:") +
           status_of(process, "VmPTE:");
}

static void report_memory(void) {
    printf("rank %ld\n", private_memory(getpid()));
    if (job.rank > 0) return;
    struct stat file;
    EXPECT(!fstat(node_memory_file, &file));
    printf("shared %ld\n", (long)file.st_blocks / 2);
    printf("mpiexec %ld\n",
           private_memory(job_agent) + private_memory((pid_t)status_of(job_agent, "PPid:")));
}

static void run_rank(void) {
    if (job.rank == 0) stand_ins_summon(getenv("TEST_ORDERS"));
    MPI_Comm copy;
    MPI_Win window;
    int *received, count = 1, next = (job.rank + 1) % job.local_count;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, copy);
    EXPECT_EQUAL(count, job.local_count);
    MPI_Win_allocate(sizeof *received, sizeof *received, MPI_INFO_NULL, copy, &received, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&next, 1, MPI_INT, next, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    EXPECT_EQUAL(*received, job.rank);
    report_memory();
    MPI_Win_free(&window);
    MPI_Comm_free(&copy);
}

int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "version")) return fputs(bootstrap_version().text, stdout) < 0;
    MPI_Init(NULL, NULL);
    if (argc > 1) {
        stand_in_serve();
        _exit(0);
    }
    run_rank();
    return MPI_Finalize();
}
