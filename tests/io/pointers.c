/* The shared file pointer, ordered access, appending, and sequential files. */
#include "io/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RECORDS = 200, RANK_LIMIT = 8 };

static enum { WORKING, MISSING, LOCAL } locks;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int fcntl(int descriptor, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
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

/* A crash now would leave nothing but the file itself. */
static void test_no_side_file_has_a_name(void) {
    MPI_File file = open_ints();
    glob_t names;
    if (world_rank == 0) EXPECT_EQUAL(glob(".[!.]*", 0, NULL, &names), GLOB_NOMATCH);
    OK(MPI_File_close(&file));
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
    test_no_side_file_has_a_name();
    test_append();
    test_pipe();
    test_pipe_on_one_rank();
    for (locks = MISSING; locks <= LOCAL; locks++) {
        test_ordered();
        test_append();
        test_hosts_refuse_to_trust_locks();
    }
    scratch_leave();
    return test_finish();
}
