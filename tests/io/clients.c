/* Ranks on hosts whose clients cache data, sizes and names, and may keep their locks to themselves.
 * It runs on real NFS mounts, and on imitations of other file systems. */
#include "io/scratch.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define NO_STATUS MPI_STATUS_IGNORE

enum { CREATE = MPI_MODE_CREATE | MPI_MODE_RDWR, BYTES = 9000, RANK_LIMIT = 8 };

static uint64_t common;
static int rounds;

static void sync_all(MPI_File file) {
    OK(MPI_File_sync(file));
    MPI_Barrier(WORLD);
    OK(MPI_File_sync(file));
}

static MPI_Offset size_of(MPI_File file) {
    MPI_Offset size;
    OK(MPI_File_get_size(file, &size));
    return size;
}

static void expect_contents(MPI_File file, const void *expected, int bytes) {
    char found[BYTES];
    MPI_Status status;
    EXPECT_EQUAL(size_of(file), bytes);
    OK(MPI_File_read_at(file, 0, found, bytes, MPI_BYTE, &status));
    EXPECT_EQUAL(count_of(&status, MPI_BYTE), bytes);
    EXPECT(!memcmp(found, expected, bytes));
}

static void close_and_delete(MPI_File file, const char *name) {
    OK(MPI_File_close(&file));
    MPI_Barrier(WORLD);
    if (world_rank == 0) OK(MPI_File_delete(name, MPI_INFO_NULL));
    MPI_Barrier(WORLD);
}

/* Each round, the ranks write neighbouring runs at a random place. Now and then one only reads. */
static void test_separate_opens(void) {
    MPI_File file = open_file(MPI_COMM_SELF, "apart", CREATE);
    MPI_File reader = open_file(MPI_COMM_SELF, "apart", MPI_MODE_RDONLY);
    char model[BYTES] = "";
    for (int round = 1, size = 0; round <= rounds; round++) {
        int at = random_between(&common, 0, round % 3 ? (BYTES - 100) * round / rounds : size / 2);
        for (int rank = 0, run; rank < world_size; rank++, at += run) {
            run = round % 3 == 0 && rank == round / 3 % world_size ? 0
                                                                   : random_between(&common, 1, 10);
            memset(model + at, round * RANK_LIMIT + rank, run);
            if (rank == world_rank)
                OK(MPI_File_write_at(file, at, model + at, run, MPI_BYTE, NO_STATUS));
        }
        size = at > size ? at : size;
        sync_all(file);
        OK(MPI_File_sync(reader));
        expect_contents(round % 2 ? file : reader, model, size);
        expect_contents(round % 2 ? reader : file, model, size);
        sync_all(file);
    }
    OK(MPI_File_close(&reader));
    close_and_delete(file, "apart");
}

/* Rank 0, which does the resizing, last saw the very size that is asked for. */
static void test_resizing(void) {
    MPI_File file = open_file(WORLD, "resized", TEMPORARY);
    expect_contents(file, "", 0);
    MPI_Barrier(WORLD);
    if (world_rank == 1) OK(MPI_File_write_at(file, 0, "long", 4, MPI_CHAR, NO_STATUS));
    OK(MPI_File_set_size(file, 0));
    sync_all(file);
    EXPECT_EQUAL(posix_read("resized", (char[4]){0}, 4), 0);
    expect_contents(file, "", 0);
    OK(MPI_File_close(&file));
}

static void test_preallocating(int amode) {
    enum { SIZE = 2 * 4096 };
    char found[BYTES], expected[SIZE] = "head";
    MPI_File file = open_file(WORLD, "reserved", MPI_MODE_CREATE | amode);
    if (world_rank == 1) OK(MPI_File_write_at(file, 0, "head", 4, MPI_CHAR, NO_STATUS));
    OK(MPI_File_preallocate(file, SIZE));
    EXPECT_EQUAL(size_of(file), SIZE);
    memset(expected + SIZE - 5000, 'x', 5000);
    if (world_rank == 1)
        OK(MPI_File_write_at(file, SIZE - 5000, expected + SIZE - 5000, 5000, MPI_CHAR, NO_STATUS));
    OK(MPI_File_preallocate(file, SIZE / 2));
    sync_all(file);
    EXPECT_EQUAL(posix_read("reserved", found, BYTES), SIZE);
    EXPECT(!memcmp(found, expected, SIZE));
    close_and_delete(file, "reserved");
}

/* The ranks take turns, and each has the file open all the while. */
static void test_appending(void) {
    MPI_File reader = open_file(WORLD, "log", CREATE);
    char expected[2 * RANK_LIMIT];
    for (int turn = 0; turn < 2 * world_size; turn++) {
        expected[turn] = (char)('a' + turn);
        if (turn % world_size == world_rank) {
            MPI_File file = open_file(MPI_COMM_SELF, "log", MPI_MODE_WRONLY | MPI_MODE_APPEND);
            OK(MPI_File_write(file, &expected[turn], 1, MPI_CHAR, NO_STATUS));
            OK(MPI_File_close(&file));
        }
        sync_all(reader);
        expect_contents(reader, expected, turn + 1);
        MPI_Barrier(WORLD);
    }
    close_and_delete(reader, "log");
}

/* A rank needs no sync to see its own writes, even if other hosts made them for it. */
static void test_own_writes_survive_aggregation(void) {
    enum { COUNT = 70 };
    MPI_File file = open_file(WORLD, "dealt", TEMPORARY);
    deal_ints(file, 1);
    set_hint(file, "cb_block_size", 256);
    int values[COUNT], found[COUNT];
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < COUNT; i++) values[i] = (int)random_next(&common) + world_rank;
        OK((round % 2 ? MPI_File_write_at : MPI_File_write_at_all)(file, 0, values, COUNT, MPI_INT,
                                                                   NO_STATUS));
        OK((round % 2 ? MPI_File_read_at_all : MPI_File_read_at)(file, 0, found, COUNT, MPI_INT,
                                                                 NO_STATUS));
        EXPECT(!memcmp(found, values, sizeof values));
    }
    OK(MPI_File_close(&file));
}

static void test_shared_pointer(void) {
    MPI_File file = open_file(WORLD, "shared", TEMPORARY);
    int each = 3 * rounds, total = each * world_size, next[RANK_LIMIT] = {0};
    for (int i = 0; i < each; i++)
        OK(MPI_File_write_shared(file, &(int){world_rank * each + i}, 1, MPI_INT, NO_STATUS));
    sync_all(file);
    int *found = allocate(total + 1, sizeof *found);
    EXPECT_EQUAL(posix_read("shared", found, (total + 1) * sizeof *found), total * sizeof *found);
    for (int i = 0; i < total; i++) EXPECT_EQUAL(found[i] % each, next[found[i] / each]++);
    free(found);
    OK(MPI_File_close(&file));
}

/* Each access takes many system calls. */
static void test_atomic_mode(void) {
    enum { RUNS = 12 };
    MPI_File file = open_file(WORLD, "atomic", TEMPORARY);
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, 5000, &spaced);
    MPI_Type_commit(&spaced);
    OK(MPI_File_set_view(file, 0, MPI_INT, spaced, "native", MPI_INFO_NULL));
    MPI_Type_free(&spaced);
    OK(MPI_File_set_atomicity(file, true));
    int values[RUNS];
    for (int round = 0; round < 2 * rounds; round++) {
        for (int i = 0; i < RUNS; i++) values[i] = round * world_size + world_rank;
        OK(MPI_File_write_at(file, 0, values, RUNS, MPI_INT, NO_STATUS));
        OK(MPI_File_read_at(file, 0, values, RUNS, MPI_INT, NO_STATUS));
        for (int i = 0; i < RUNS; i++) EXPECT_EQUAL(values[i], values[0]);
    }
    for (int writer = 0; writer < world_size; writer++) {
        MPI_Barrier(WORLD);
        if (world_rank == writer)
            OK(MPI_File_write_at(file, 0, &(int){~writer}, 1, MPI_INT, NO_STATUS));
        MPI_Barrier(WORLD);
        OK(MPI_File_read_at(file, 0, values, 1, MPI_INT, NO_STATUS));
        EXPECT_EQUAL(values[0], ~writer);
    }
    OK(MPI_File_close(&file));
}

/* On NFS, flock takes the kind of lock that fcntl waits for. */
static void test_programs_own_lock_is_no_obstacle(void) {
    MPI_File file = open_file(WORLD, "locked", TEMPORARY);
    int holder = world_rank == 0 ? open("locked", O_RDWR) : -1;
    if (world_rank == 0) EXPECT(!flock(holder, LOCK_EX));
    MPI_Barrier(WORLD);
    OK(MPI_File_write_at(file, world_rank, "x", 1, MPI_CHAR, NO_STATUS));
    sync_all(file);
    expect_contents(file, "xxxxxxxx", world_size);
    MPI_Barrier(WORLD);
    if (world_rank == 0) close(holder);
    OK(MPI_File_close(&file));
}

static void learn_absence(const char *name) {
    EXPECT(access(name, F_OK));
    MPI_Barrier(WORLD);
}

static void test_creating_what_seemed_absent(void) {
    learn_absence("new");
    close_and_delete(open_file(WORLD, "new", CREATE), "new");
}

/* The old file still exists, so a client that remembers it could go on using it. */
static void test_replaced_file(void) {
    MPI_File file = open_file(WORLD, "latest", CREATE);
    OK(MPI_File_close(&file));
    if (world_rank == 0) EXPECT(!rename("latest", "older"));
    file = open_file(WORLD, "latest", TEMPORARY);
    OK(MPI_File_write_at_all(file, world_rank, "x", 1, MPI_CHAR, NO_STATUS));
    sync_all(file);
    EXPECT_EQUAL(posix_read("latest", (char[RANK_LIMIT]){0}, RANK_LIMIT), world_size);
    OK(MPI_File_close(&file));
    if (world_rank == 0) OK(MPI_File_delete("older", MPI_INFO_NULL));
}

/* Only the folder's time tells rank 1 of the news, so the server's clock must tick first. */
static void make_on_rank_0(const char *name, const char *folder) {
    learn_absence(name);
    usleep(30000);
    if (world_rank == 0) EXPECT((!folder || !mkdir(folder, 0700)) && !close(creat(name, 0600)));
    MPI_Barrier(WORLD);
}

static void test_finding_what_seemed_absent(void) {
    make_on_rank_0("folder/file", "folder");
    MPI_File file = open_file(MPI_COMM_SELF, "folder/file", MPI_MODE_RDONLY);
    close_and_delete(file, "folder/file");
    if (world_rank == 0) EXPECT(!rmdir("folder"));
    make_on_rank_0("doomed", NULL);
    if (world_rank == 1) OK(MPI_File_delete("doomed", MPI_INFO_NULL));
}

/* It takes several pieces, and meets the end of the file. */
static void test_large_access(void) {
    enum { COUNT = (17 << 20) / sizeof(int) };
    MPI_File file = open_file(WORLD, "large", TEMPORARY);
    int *values = allocate(2 * (size_t)COUNT, sizeof *values), wrong = 0;
    for (int i = 0; world_rank == 0 && i < COUNT; i++) values[i] = i;
    OK(MPI_File_write_at(file, 3, values, world_rank ? 0 : COUNT, MPI_INT, NO_STATUS));
    sync_all(file);
    MPI_Status status;
    OK(MPI_File_read_at(file, 3, values, 2 * COUNT, MPI_INT, &status));
    EXPECT_EQUAL(count_of(&status, MPI_INT), COUNT);
    for (int i = 0; i < COUNT; i++) wrong += values[i] != i;
    EXPECT_EQUAL(wrong, 0);
    free(values);
    OK(MPI_File_close(&file));
}

/* For a disk of 8 MiB. Scattered writes travel in batches, yet the status must be exact. */
static void test_full_disk(void) {
    enum { RUN = 1 << 14, COUNT = 200 * RUN };
    if (world_rank != 0) return;
    MPI_File file = open_file(MPI_COMM_SELF, "full", TEMPORARY);
    deal_ints(file, RUN);
    int *values = allocate(COUNT, sizeof *values);
    for (int i = 0; i < COUNT; i++) values[i] = i + 1;
    MPI_Status status;
    EXPECT_ERROR(MPI_File_write_at(file, 0, values, COUNT, MPI_INT, &status), MPI_ERR_NO_SPACE,
                 "full");
    int written = count_of(&status, MPI_INT), wrong = 0;
    EXPECT(written > 64 * RUN && written < COUNT);
    memset(values, 0, COUNT * sizeof *values);
    OK(MPI_File_read_at(file, 0, values, written, MPI_INT, NO_STATUS));
    for (int i = 0; i < written; i++) wrong += values[i] != i + 1;
    EXPECT_EQUAL(wrong, 0);
    free(values);
    OK(MPI_File_close(&file));
}

static void test_preallocating_either_way(void) {
    test_preallocating(MPI_MODE_RDWR);
    test_preallocating(MPI_MODE_WRONLY);
}

static const struct {
    const char *name;
    void (*run)(void);
    bool needs_naming;
} tests[] = {
    {"create", test_creating_what_seemed_absent, false},
    {"replace", test_replaced_file, false},
    {"find", test_finding_what_seemed_absent, false},
    {"separate", test_separate_opens, false},
    {"resize", test_resizing, false},
    {"preallocate", test_preallocating_either_way, false},
    {"append", test_appending, false},
    {"aggregate", test_own_writes_survive_aggregation, false},
    {"shared", test_shared_pointer, false},
    {"atomic", test_atomic_mode, false},
    {"flock", test_programs_own_lock_is_no_obstacle, false},
    {"large", test_large_access, true},
    {"full", test_full_disk, true},
};

/* Arguments choose tests by name. TEST_ROUNDS makes some longer. */
int main(int argc, char **argv) {
    test_start();
    common = random_seed();
    rounds = (int)strtol(getenv("TEST_ROUNDS") ?: "6", NULL, 10);
    scratch_enter();
    int ran = 0;
    for (int i = 0; i < LENGTH(tests); i++) {
        bool is_chosen = argc == 1 && !tests[i].needs_naming;
        for (int j = 1; j < argc; j++) is_chosen |= !strcmp(argv[j], tests[i].name);
        if (is_chosen) tests[i].run();
        ran += is_chosen;
    }
    EXPECT(ran >= argc - 1);
    scratch_leave();
    return test_finish();
}
