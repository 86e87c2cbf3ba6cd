/* Spawning and disconnecting again and again must leave nothing behind. The arguments are the
 * number of rounds, and perhaps "far" or "threads". */
#include "exercise.h"

#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, POOL_BYTES = 4 << 20 };

static char *self;
static int rounds;
static MPI_Info place = MPI_INFO_NULL;

static void spawn_and_part(MPI_Comm comm) {
    MPI_Comm inter;
    MPI_Comm_spawn(self, MPI_ARGV_NULL, 1, place, 0, comm, &inter, MPI_ERRCODES_IGNORE);
    exercise_messages(inter);
    MPI_Comm_disconnect(&inter);
}

struct holdings {
    long descriptors, mappings, foreign_mappings, heap_bytes, shared_bytes;
};

/* Leaves the last child for the library to reap, and has the library look for what has ended. */
static void await_children(void) {
    MPI_Comm copy;
    waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOWAIT);
    MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &(int){0}, MPI_STATUS_IGNORE);
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Comm_disconnect(&copy);
}

static struct holdings count_holdings(void) {
    struct holdings held = {.heap_bytes = (long)mallinfo2().uordblks};
    unsigned long own_file = 0, mapped_file;
    DIR *folder = opendir("/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(folder)); held.descriptors++) {
        char target[64] = "";
        struct stat file;
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
            strstr(target, "memfd:tutti") && !fstatat(dirfd(folder), entry->d_name, &file, 0)) {
            held.shared_bytes += file.st_blocks * 512;
            own_file = file.st_ino;
        }
    }
    closedir(folder);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512]; fgets(line, sizeof line, maps);) {
        if (!strstr(line, "memfd:tutti")) continue;
        mapped_file = strtoul(strchr(strchr(line, ':'), ' '), NULL, 10);
        held.mappings++;
        held.foreign_mappings += mapped_file != own_file;
    }
    fclose(maps);
    return held;
}

static struct holdings run_rounds(void) {
    for (int i = 0; i < rounds; i++) {
        spawn_and_part(WORLD);
        await_children();
    }
    return count_holdings();
}

/* The first half fills the pools, unless the network's own are in play. */
static void test_leaks(bool is_far) {
    rounds /= 2;
    count_holdings(); /* which itself leaves blocks in the allocator's caches */
    struct holdings before = run_rounds(), after = run_rounds();
    EXPECT(after.descriptors <= before.descriptors + is_far);
    EXPECT(after.mappings > 0 && after.mappings <= before.mappings);
    EXPECT_EQUAL(after.foreign_mappings, 0);
    EXPECT(after.shared_bytes < POOL_BYTES + 128 * 1024);
    if (!is_far) EXPECT(after.heap_bytes - before.heap_bytes < 16L * rounds);
    EXPECT(wait(NULL) > 0);
    EXPECT(wait(NULL) < 0);
}

static void *run_thread(void *comm) {
    for (int i = 0; i < rounds; i++) spawn_and_part(*(MPI_Comm *)comm);
    return NULL;
}

static void test_threads(void) {
    MPI_Comm comms[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        EXPECT(!pthread_create(&threads[i], NULL, run_thread, &comms[i]));
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) MPI_Comm_free(&comms[i]);
}

int main(int argc, char **argv) {
    const char *mode = argc > 2 ? argv[2] : "";
    MPI_Init_thread(NULL, NULL, *mode == 't' ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &(int){0});
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        exercise_messages(parent);
        MPI_Comm_disconnect(&parent);
        return MPI_Finalize();
    }
    self = argv[0];
    rounds = (int)strtol(argv[1], NULL, 10);
    if (*mode == 'f') place = pretend_children_are_far();
    if (*mode == 't')
        test_threads();
    else
        test_leaks(*mode == 'f');
    if (*mode == 'f') MPI_Info_free(&place);
    return MPI_Finalize();
}
