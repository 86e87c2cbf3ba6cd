/* The shared file pointer, ordered access, appending, and sequential files. */
#include "io/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { RECORDS = 200, RANK_LIMIT = 8 };

static enum { WORKING, MISSING, LOCAL } locks;
static bool is_unknown_system;
static int waits_for_locks;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int fstatfs(int descriptor, struct statfs *facts) {
    int result = (int)syscall(SYS_fstatfs, descriptor, facts);
    if (is_unknown_system) facts->f_type = V9FS_MAGIC;
    return result;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int fcntl(int descriptor, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    waits_for_locks += command == F_OFD_SETLKW;
    if (locks == WORKING || (command != F_OFD_SETLKW && command != F_OFD_SETLK))
        return (int)syscall(SYS_fcntl, descriptor, command, argument);
    errno = ENOSYS;
    return locks == MISSING ? -1 : 0;
}

static MPI_Offset shared_position(MPI_File file) {
    MPI_Offset position;
    OK(MPI_File_get_position_shared(file, &position));
    MPI_Barrier(WORLD);
    return position;
}

static MPI_File open_ints(void) {
    MPI_File file = open_file(WORLD, "data", TEMPORARY);
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    return file;
}

/* Rank 0 makes no MPI call until the others have written everything. */
static void test_records_are_written_and_read_once(void) {
    MPI_File file = open_ints();
    int total = RECORDS * world_size, found[RECORDS * RANK_LIMIT], next[RANK_LIMIT] = {0};
    while (world_rank == 0 &&
           posix_read("data", found, sizeof found) < (total - RECORDS) * (int)sizeof(int))
        usleep(1000);
    for (int i = 0; i < RECORDS; i++) {
        int record = world_rank * RECORDS + i;
        MPI_Request request;
        OK(i % 2 ? MPI_File_write_shared(file, &record, 1, MPI_INT, MPI_STATUS_IGNORE)
                 : MPI_File_iwrite_shared(file, &record, 1, MPI_INT, &request)
                       ?: MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    MPI_Barrier(WORLD);
    EXPECT_EQUAL(shared_position(file), total);
    EXPECT_EQUAL(posix_read("data", found, sizeof found), total * sizeof(int));
    for (int i = 0; i < total; i++) EXPECT_EQUAL(found[i] % RECORDS, next[found[i] / RECORDS]++);

    OK(MPI_File_seek_shared(file, -total, MPI_SEEK_END));
    memset(found, 0, sizeof found);
    MPI_Status status;
    for (int record;
         !MPI_File_read_shared(file, &record, 1, MPI_INT, &status) && count_of(&status, MPI_INT);)
        found[record]++;
    MPI_Allreduce(MPI_IN_PLACE, found, total, MPI_INT, MPI_SUM, WORLD);
    for (int i = 0; i < total; i++) EXPECT_EQUAL(found[i], 1);
    EXPECT_EQUAL(shared_position(file), total);
    OK(MPI_File_set_view(file, 4, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    EXPECT_EQUAL(shared_position(file), 0);
    OK(MPI_File_close(&file));
}

/* Rank r has r values. */
static void test_ordered(void) {
    MPI_File file = open_ints();
    int total = world_size * (world_size - 1) / 2, first = world_rank * (world_rank - 1) / 2;
    int values[RANK_LIMIT] = {0}, found[RANK_LIMIT * RANK_LIMIT];
    MPI_Status status;
    for (int i = 0; i < world_rank; i++) values[i] = first + i;
    OK(MPI_File_write_ordered(file, values, world_rank, MPI_INT, &status));
    EXPECT_EQUAL(count_of(&status, MPI_INT), world_rank);
    for (int i = 0; i < world_rank; i++) values[i] += total;
    OK(MPI_File_write_ordered_begin(file, values, world_rank, MPI_INT));
    OK(MPI_File_write_ordered_end(file, values, &status));
    EXPECT_EQUAL(shared_position(file), 2 * total);
    EXPECT_EQUAL(posix_read("data", found, sizeof found), 2 * sizeof(int) * total);
    for (int i = 0; i < 2 * total; i++) EXPECT_EQUAL(found[i], i);

    OK(MPI_File_seek_shared(file, -2L * total, MPI_SEEK_CUR));
    OK(MPI_File_read_ordered(file, found, world_rank, MPI_INT, &status));
    for (int i = 0; i < world_rank; i++) EXPECT_EQUAL(found[i], first + i);
    OK(MPI_File_read_ordered_begin(file, found, world_rank, MPI_INT));
    OK(MPI_File_read_ordered_end(file, found, &status));
    for (int i = 0; i < world_rank; i++) EXPECT_EQUAL(found[i], total + first + i);
    OK(MPI_File_close(&file));
}

static bool spans_hosts(void) {
    MPI_Comm host;
    int size;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &size);
    MPI_Comm_free(&host);
    return size < world_size || getenv("TUTTI_PRETEND_HOSTS");
}

static bool any_side_file_has_a_name(void) {
    glob_t names;
    MPI_Barrier(WORLD);
    bool is_found = !glob(".[!.]*", 0, NULL, &names);
    globfree(&names);
    MPI_Barrier(WORLD);
    return is_found;
}

static void write_one_shared(MPI_File file, int value) {
    OK(MPI_File_write_shared(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
}

/* The kernel tells of every name that is made, however briefly. */
static void test_collective_calls_make_no_side_file(void) {
    if (world_rank == 0) posix_replace("data", "head", 4);
    MPI_Barrier(WORLD);
    int watcher = inotify_init1(IN_NONBLOCK);
    EXPECT(inotify_add_watch(watcher, ".", IN_CREATE) >= 0);
    MPI_File file = open_file(WORLD, "data", TEMPORARY | MPI_MODE_APPEND);
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    OK(MPI_File_seek_shared(file, 1, MPI_SEEK_CUR));
    OK(MPI_File_write_ordered(file, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    char events[4096];
    EXPECT(read(watcher, events, sizeof events) < 0 && errno == EAGAIN);
    MPI_Barrier(WORLD);

    /* One rank goes on from there, and then all do. */
    if (world_rank == world_size - 1) write_one_shared(file, world_size);
    EXPECT_EQUAL(any_side_file_has_a_name(), spans_hosts());
    EXPECT_EQUAL(read(watcher, events, sizeof events) > 0, spans_hosts());
    OK(MPI_File_write_ordered(file, &(int){world_size + 1 + world_rank}, 1, MPI_INT,
                              MPI_STATUS_IGNORE));
    MPI_Barrier(WORLD);
    int found[2 * RANK_LIMIT + 2];
    EXPECT_EQUAL(posix_read("data", found, sizeof found), (2 * world_size + 2) * sizeof(int));
    for (int i = 0; i <= 2 * world_size; i++) EXPECT_EQUAL(found[1 + i], i);
    OK(MPI_File_close(&file));
    EXPECT(!any_side_file_has_a_name());
    close(watcher);
}

/* A crash would then leave nothing but the file itself. The locks take over if they hold. */
static void test_side_file_loses_its_name(void) {
    MPI_File file = open_ints();
    if (!is_unknown_system) write_one_shared(file, 0);
    EXPECT(!any_side_file_has_a_name());
    waits_for_locks = 0;
    write_one_shared(file, 0);
    EXPECT_EQUAL(waits_for_locks, spans_hosts() && locks == WORKING);
    OK(MPI_File_close(&file));
}

/* Each rank has a file of its own under one name, as on the hosts' own disks. */
static void test_folders_that_are_not_shared(void) {
    if (!spans_hosts()) return;
    char folder[16];
    snprintf(folder, sizeof folder, "%d", world_rank);
    EXPECT(!mkdir(folder, 0700) && !chdir(folder) && !close(creat("own", 0600)));
    MPI_File file = open_file(WORLD, "own", MPI_MODE_WRONLY);
    EXPECT_ERROR(MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_ACCESS,
                 "cannot make one");
    OK(MPI_File_close(&file));
    EXPECT(!unlink("own") && !chdir("..") && !rmdir(folder));
}

static void test_append(void) {
    if (world_rank == 0) posix_replace("log", "head", 4);
    MPI_File file =
        open_file(WORLD, "ufs:log", MPI_MODE_WRONLY | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE);
    MPI_Offset position;
    OK(MPI_File_get_position(file, &position));
    EXPECT_EQUAL(position, 4);
    EXPECT_EQUAL(shared_position(file), 4);
    OK(MPI_File_close(&file));
}

static void test_pipe(void) {
    int reader = -1;
    if (world_rank == 0) EXPECT(!mkfifo("pipe", 0600) && (reader = open("pipe", O_RDWR)) >= 0);
    MPI_File file =
        open_file(WORLD, "pipe", MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE);
    OK(MPI_File_write_ordered(file, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native",
                         MPI_INFO_NULL));
    MPI_Offset displacement;
    MPI_Datatype etype, filetype;
    char datarep[MPI_MAX_DATAREP_STRING];
    OK(MPI_File_get_view(file, &displacement, &etype, &filetype, datarep));
    EXPECT_EQUAL(displacement, world_size * sizeof(int));
    EXPECT_ERROR(MPI_File_seek(file, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION, "sequential");
    OK(MPI_File_close(&file));
    if (world_rank != 0) return;
    int found[RANK_LIMIT];
    EXPECT_EQUAL(read(reader, found, sizeof found), world_size * sizeof(int));
    for (int rank = 0; rank < world_size; rank++) EXPECT_EQUAL(found[rank], rank);
    close(reader);
}

/* Only rank 0's name leads to a pipe. */
static void test_pipe_on_one_rank(void) {
    int ends[2], found = -1;
    char name[32] = "/dev/null";
    EXPECT(!pipe(ends));
    if (world_rank == 0) snprintf(name, sizeof name, "/proc/self/fd/%d", ends[1]);
    MPI_File file = open_file(WORLD, name, MPI_MODE_WRONLY);
    OK(MPI_File_write_ordered(file, &world_size, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
    close(ends[1]);
    EXPECT_EQUAL(read(ends[0], &found, sizeof found), world_rank ? 0 : sizeof found);
    EXPECT_EQUAL(found, world_rank ? -1 : world_size);
    close(ends[0]);
}

/* Nothing is known of this file system's caches, so no lock file can stand in. */
static void test_hosts_refuse_to_trust_locks(void) {
    if (!getenv("TUTTI_PRETEND_HOSTS")) return;
    MPI_File file = open_ints();
    EXPECT_ERROR(MPI_File_write_shared(file, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE),
                 MPI_ERR_ACCESS, "locks that hold across hosts");
    EXPECT_ERROR(MPI_File_set_atomicity(file, true), MPI_ERR_UNSUPPORTED_OPERATION,
                 "locks that hold across hosts");
    int is_atomic;
    OK(MPI_File_get_atomicity(file, &is_atomic));
    EXPECT(!is_atomic);
    OK(MPI_File_close(&file));
}

int main(void) {
    test_start();
    scratch_enter();
    test_records_are_written_and_read_once();
    test_ordered();
    test_collective_calls_make_no_side_file();
    test_side_file_loses_its_name();
    test_folders_that_are_not_shared();
    test_append();
    test_pipe();
    test_pipe_on_one_rank();
    is_unknown_system = true;
    test_records_are_written_and_read_once();
    test_side_file_loses_its_name();
    for (locks = MISSING; locks <= LOCAL; locks++) {
        is_unknown_system = false;
        test_records_are_written_and_read_once();
        test_side_file_loses_its_name();
        is_unknown_system = true;
        test_ordered();
        test_append();
        test_hosts_refuse_to_trust_locks();
    }
    scratch_leave();
    return test_finish();
}
