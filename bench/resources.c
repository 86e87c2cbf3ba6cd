/* Measures what MPI costs besides time. Usage: resources idle|communicators|footprint|early */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MILLION = 1000 * 1000 };

static int rank, ranks;

/* A line such as "Pss:  123 kB" from a file in /proc, in MiB. */
static double read_mebibytes(const char *path, const char *label) {
    FILE *file = fopen(path, "r");
    if (!file) abort();
    double kibibytes = -1;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (!strncmp(line, label, strlen(label))) kibibytes = strtod(line + strlen(label), NULL);
    fclose(file);
    return kibibytes / 1024;
}

static double peak_mebibytes(void) { return read_mebibytes("/proc/self/status", "VmHWM:"); }

static void idle(void) {
    clock_t start = clock();
    if (rank == 1) sleep(3);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("waiting 3 s: %.4f s of CPU\n", (double)(clock() - start) / CLOCKS_PER_SEC);
}

static void communicators(void) {
    static MPI_Comm comms[MILLION];
    double start = MPI_Wtime();
    for (int i = 0; i < MILLION; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    double seconds = MPI_Wtime() - start;
    if (rank == 0) printf("a million communicators: %.2f s, %.0f MiB\n", seconds, peak_mebibytes());
    for (int i = 0; i < MILLION; i++) MPI_Comm_free(&comms[i]);
}

static void footprint(void) {
    double one = 1, sum, largest;
    MPI_Allreduce(&one, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    double ours = read_mebibytes("/proc/self/smaps_rollup", "Pss:");
    MPI_Allreduce(&ours, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) printf("%d ranks: largest proportional set size %.2f MiB\n", ranks, largest);
}

/* Every message is in the receiver's hands before it asks for any, and it asks last one first. */
static void early(void) {
    static char data[1024];
    static MPI_Request requests[MILLION];
    double start = MPI_Wtime();
    if (rank == 1) {
        for (int tag = 0; tag < MILLION; tag++)
            MPI_Isend(data, sizeof data, MPI_BYTE, 0, tag, MPI_COMM_WORLD, &requests[tag]);
        MPI_Waitall(MILLION, requests, MPI_STATUSES_IGNORE);
    } else if (rank == 0) {
        for (int tag = MILLION - 1; tag >= 0; tag--)
            MPI_Recv(data, sizeof data, MPI_BYTE, 1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        printf("a million early 1 KiB sends: %.2f s, receiver's peak %.0f MiB\n",
               MPI_Wtime() - start, peak_mebibytes());
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"idle", idle},
                 {"communicators", communicators},
                 {"footprint", footprint},
                 {"early", early}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(argv[1], cases[i].name)) cases[i].run();
    return MPI_Finalize();
}
