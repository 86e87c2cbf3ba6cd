/* An MPI program that does what its arguments say, one after another. A step is "verb" or
 * "verb=value", and "2:step" is for rank 2 only. */
#include <dirent.h>
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int number(const char *text) { return text ? (int)strtol(text, NULL, 10) : 0; }

static void introduce(void) {
    int rank, size, found, *app_number, sum;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app_number, &found);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d of %d, app %d, sum %d\n", rank, size, found ? *app_number : 0, sum);
}

static void print_universe_size(void) {
    int found, *size;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &size, &found);
    printf("%d\n", found ? *size : -1);
}

/* Every rank sends `bytes` to every other, and checks what it gets. */
static void exchange(int bytes) {
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    char *data = malloc((size_t)bytes);
    if (!data) abort();
    for (int shift = 1; shift < size; shift++) {
        int source = (rank + size - shift) % size;
        memset(data, rank, (size_t)bytes);
        MPI_Sendrecv_replace(data, bytes, MPI_BYTE, (rank + shift) % size, 0, source, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (data[0] != source || memcmp(data, data + 1, (size_t)bytes - 1) != 0) abort();
    }
    free(data);
}

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    if (!folder) abort();
    int count = 0;
    while (readdir(folder)) count++;
    closedir(folder);
    return count - 2;
}

/* What a library that is a good guest leaves as it was. */
static void describe_process(void) {
    int handlers = 0, inheritable = 0, variables = 0;
    for (int signal = 1; signal <= SIGSYS; signal++) {
        struct sigaction action;
        if (!sigaction(signal, NULL, &action) && action.sa_handler != SIG_DFL) handlers++;
    }
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        inheritable += fcntl(descriptor, F_GETFD) == 0;
    while (environ[variables]) variables++;
    printf("%d handlers, %d inheritable descriptors, %d variables, %d threads\n", handlers,
           inheritable, variables, count_entries("/proc/self/task"));
}

static void note_signal(int signal) {
    if (write(STDOUT_FILENO, "caught\n", 7) < 0 || signal == SIGTERM) _exit(0);
}

static volatile sig_atomic_t signal_count;
static void count_signal(int signal __attribute__((unused))) { signal_count++; }

static void perform(const char *verb, const char *value) {
    if (!strcmp(verb, "init")) MPI_Init(NULL, NULL);
    if (!strcmp(verb, "finalize")) MPI_Finalize();
    if (!strcmp(verb, "introduce")) introduce();
    if (!strcmp(verb, "universe")) print_universe_size();
    if (!strcmp(verb, "exchange")) exchange(number(value));
    if (!strcmp(verb, "barrier")) MPI_Barrier(MPI_COMM_WORLD);
    if (!strcmp(verb, "receive"))
        MPI_Recv(NULL, 0, MPI_INT, number(value), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int found = 0; !strcmp(verb, "probe") && !found;)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    if (!strcmp(verb, "abort")) MPI_Abort(MPI_COMM_WORLD, number(value));
    if (!strcmp(verb, "exit")) exit(number(value));
    if (!strcmp(verb, "raise")) raise(number(value));
    if (!strcmp(verb, "ignore")) signal(number(value), SIG_IGN);
    if (!strcmp(verb, "catch")) signal(number(value), note_signal);
    if (!strcmp(verb, "count")) signal(number(value), count_signal);
    while (!strcmp(verb, "await") && !signal_count) usleep(5000);
    if (!strcmp(verb, "tally")) printf("%d\n", signal_count);
    if (!strcmp(verb, "say")) printf("%s\n", value);
    if (!strcmp(verb, "begin")) printf("%s", value);
    if (!strcmp(verb, "pid")) dprintf(STDOUT_FILENO, "%d\n", getpid());
    if (!strcmp(verb, "describe")) describe_process();
    if (!strcmp(verb, "sleep")) usleep((useconds_t)number(value) * 1000);
    if (!strcmp(verb, "system") && system(value)) exit(EXIT_FAILURE);
    while (!strcmp(verb, "hang")) pause();
}

int main(int argc, char **argv) {
    int rank = number(getenv("TUTTI_RANK"));
    for (int i = 1; i < argc; i++) {
        char *value;
        long only = strtol(argv[i], &value, 10);
        bool is_for_one = *value == ':';
        value += is_for_one;
        const char *verb = strsep(&value, "=");
        if (!is_for_one || only == rank) perform(verb, value ? value : "");
        if (!strcmp(verb, "init") && !getenv("TUTTI_RANK")) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    }
    return 0;
}
