/* A window's attributes, hints, name, group, error handler and memory. */
#include "rma/windows.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static void *attribute(MPI_Win win, int key) {
    void *value;
    int flag;
    MPI_Win_get_attr(win, key, &value, &flag);
    EXPECT(flag);
    return value;
}

static void test_predefined_attributes(enum kind kind) {
    struct window window = window_open(kind, 100 + world_rank);
    int flavor = kind == DYNAMIC                   ? MPI_WIN_FLAVOR_DYNAMIC
                 : kind > SHARED                   ? MPI_WIN_FLAVOR_CREATE
                 : kind == SHARED && is_one_host() ? MPI_WIN_FLAVOR_SHARED
                                                   : MPI_WIN_FLAVOR_ALLOCATE;
    EXPECT(attribute(window.win, MPI_WIN_BASE) == (kind == DYNAMIC ? MPI_BOTTOM : window.memory));
    EXPECT_EQUAL(*(MPI_Aint *)attribute(window.win, MPI_WIN_SIZE),
                 kind == DYNAMIC ? 0 : 100 + world_rank);
    EXPECT_EQUAL(*(int *)attribute(window.win, MPI_WIN_DISP_UNIT), 1);
    EXPECT_EQUAL(*(int *)attribute(window.win, MPI_WIN_CREATE_FLAVOR), flavor);
    EXPECT_EQUAL(*(int *)attribute(window.win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    window_close(&window);
}

static MPI_Win seen_window;
static int seen_code;

static int note_deletion(MPI_Win win, int key, void *value, void *state) {
    EXPECT(attribute(win, key) == value);
    ++*(int *)state;
    return MPI_SUCCESS;
}

static void note_error(MPI_Win *win, int *code, ...) {
    seen_window = *win;
    seen_code = *code;
}

static void test_callbacks(MPI_Win win, int *deletions) {
    int key;
    MPI_Win_create_keyval(MPI_WIN_DUP_FN, note_deletion, &key, deletions);
    MPI_Win_set_attr(win, key, &seen_window);
    MPI_Win_set_attr(win, key, &seen_code);
    EXPECT(attribute(win, key) == &seen_code && *deletions == 1);
    EXPECT_ERROR(MPI_Comm_set_attr(WORLD, key, NULL), MPI_ERR_KEYVAL, "key for windows");

    MPI_Errhandler handler;
    MPI_Win_get_errhandler(win, &handler);
    EXPECT(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Win_create_errhandler(note_error, &handler);
    EXPECT_ERROR(MPI_Comm_set_errhandler(WORLD, handler), MPI_ERR_ERRHANDLER, "MPI_Comm_create");
    MPI_Win_set_errhandler(win, handler);
    MPI_Errhandler_free(&handler);
    MPI_Win_set_attr(win, MPI_WIN_BASE, NULL);
    EXPECT(seen_window == win);
    EXPECT_ERROR(seen_code, MPI_ERR_KEYVAL, "predefined");
    MPI_Win_call_errhandler(win, MPI_ERR_IO);
    EXPECT_EQUAL(seen_code, MPI_ERR_IO);
    MPI_Win_free_keyval(&key);
}

static void expect_hint(MPI_Win win, const char *key, const char *expected) {
    MPI_Info info;
    char value[64] = "absent";
    int flag;
    MPI_Win_get_info(win, &info);
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &flag);
    if (strcmp(value, expected) != 0) FAIL("%s is %s, not %s", key, value, expected);
    MPI_Info_free(&info);
}

static void test_hints(MPI_Win win) {
    static const struct {
        const char *key, *initial, *given, *outcome;
    } cases[] = {
        {"no_locks", "false", "true", "true"},
        {"same_size", "false", "maybe", "false"},
        {"same_disp_unit", "false", "true", "true"},
        {"accumulate_ordering", "rar,raw,war,waw", "rar,", "rar,raw,war,waw"},
        {"accumulate_ordering", "rar,raw,war,waw", "waw,rar", "waw,rar"},
        {"accumulate_ops", "same_op_no_op", "same_op", "same_op"},
        {"mpi_accumulate_granularity", "0", "64", "0"},
        {"alloc_shared_noncontig", "false", "true", "false"},
        {"mpi_assert_memory_alloc_kinds", "absent", "system", "system"},
        {"unknown", "absent", "true", "absent"},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        MPI_Info info;
        expect_hint(win, cases[i].key, cases[i].initial);
        MPI_Info_create(&info);
        MPI_Info_set(info, cases[i].key, cases[i].given);
        MPI_Win_set_info(win, info);
        MPI_Info_free(&info);
        expect_hint(win, cases[i].key, cases[i].outcome);
    }
    expect_hint(win, "no_locks", "true");
}

/* The ranks are in reverse order, each has its own unit, and the communicator is freed first. */
static void test_own_properties(void) {
    MPI_Comm reversed;
    MPI_Win win;
    MPI_Group group;
    int memory[8] = {0}, rank, deletions = 0, length;
    MPI_Comm_split(WORLD, 0, -world_rank, &reversed);
    MPI_Win_create(memory, sizeof memory, (int)sizeof(int) * (world_rank + 1), MPI_INFO_NULL,
                   reversed, &win);
    MPI_Comm_free(&reversed);
    MPI_Win_get_group(win, &group);
    MPI_Group_rank(group, &rank);
    MPI_Group_free(&group);
    EXPECT_EQUAL(rank, world_size - 1 - world_rank);
    MPI_Win_fence(0, win);
    MPI_Put(&world_rank, 1, MPI_INT, (rank + 1) % world_size, 1, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    EXPECT_EQUAL(memory[world_rank + 1], (world_rank + 1) % world_size);

    char name[MPI_MAX_OBJECT_NAME];
    MPI_Win_get_name(MPI_WIN_NULL, name, &length);
    EXPECT(!strcmp(name, "MPI_WIN_NULL"));
    MPI_Win_get_name(win, name, &length);
    EXPECT_EQUAL(length, 0);
    MPI_Win_set_name(win, "halo");
    MPI_Win_get_name(MPI_Win_fromint(MPI_Win_toint(win)), name, &length);
    EXPECT(length == 4 && !strcmp(name, "halo"));
    test_hints(win);
    test_callbacks(win, &deletions);
    MPI_Win_free(&win);
    EXPECT_EQUAL(deletions, 2);
}

/* Rank r has 3r bytes. */
static void test_shared_memory(bool has_gaps) {
    MPI_Info info;
    MPI_Win win;
    MPI_Aint size;
    char *own, *base, *end = NULL;
    int unit;
    MPI_Info_create(&info);
    MPI_Info_set(info, "alloc_shared_noncontig", has_gaps ? "true" : "false");
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "1048576");
    MPI_Win_allocate_shared((MPI_Aint)3 * world_rank, world_rank + 1, info, WORLD, &own, &win);
    MPI_Info_free(&info);
    if (world_rank) memset(own, world_rank, 3 * (size_t)world_rank);
    MPI_Win_fence(0, win);
    MPI_Win_shared_query(win, 0, &size, &unit, &base);
    EXPECT(size == 0 && !base == has_gaps);
    for (int rank = 1; rank < world_size; rank++, end = base + size) {
        MPI_Win_shared_query(win, rank == 1 ? MPI_PROC_NULL : rank, &size, &unit, &base);
        EXPECT(size == (MPI_Aint)3 * rank && unit == rank + 1 && base[size - 1] == rank);
        EXPECT(has_gaps || !end ? (uintptr_t)base % MIB == 0 : base == end);
    }
    MPI_Win_free(&win);
}

/* MPI_PROC_NULL stands for the host's first rank with memory, even if that is out of reach. */
static void test_first_private_memory(void) {
    static char memory[64];
    MPI_Comm host;
    MPI_Win win;
    MPI_Aint size;
    void *base;
    int first, unit;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Allreduce(&world_rank, &first, 1, MPI_INT, MPI_MIN, host);
    MPI_Win_create(memory, 8 + world_rank, 1 + world_rank, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &base);
    EXPECT_EQUAL(unit, 1 + first);
    EXPECT(world_rank == first ? size == 8 + first && base == memory : size == 0 && !base);
    MPI_Win_free(&win);
    MPI_Comm_free(&host);
}

static long long shared_bytes_in_use(void) {
    DIR *folder = opendir("/proc/self/fd");
    long long bytes = -1;
    EXPECT(folder);
    for (struct dirent *entry; (entry = readdir(folder));) {
        char name[64] = "";
        struct stat file;
        if (readlinkat(dirfd(folder), entry->d_name, name, sizeof name - 1) < 0 ||
            !strstr(name, "memfd:tutti"))
            continue;
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        EXPECT(!fstat(descriptor, &file) && fcntl(descriptor, F_GETFD) == FD_CLOEXEC);
        bytes = file.st_blocks * 512LL;
    }
    closedir(folder);
    return bytes;
}

static void test_memory_returns(enum kind kind) {
    long long before = shared_bytes_in_use();
    MPI_Barrier(WORLD);
    struct window window = window_open(kind, (MPI_Aint)8 * MIB);
    EXPECT(shared_bytes_in_use() > before + 7LL * MIB);
    window_close(&window);
    MPI_Barrier(WORLD);
    EXPECT(shared_bytes_in_use() < before + MIB);
    MPI_Barrier(WORLD);
}

/* A window still works after more blocks than a process may have mappings. */
static void test_many_blocks(void) {
    static void *blocks[70000];
    int count = world_rank == 0 ? LENGTH(blocks) : 0;
    for (int i = 0; i < count; i++)
        EXPECT_EQUAL(MPI_Alloc_mem(16 << 10, MPI_INFO_NULL, &blocks[i]), MPI_SUCCESS);
    struct window window = window_open(ALLOCATED, 8);
    EXPECT_EQUAL(MPI_Win_lock(MPI_LOCK_SHARED, MPI_PROC_NULL, 0, window.win), MPI_SUCCESS);
    EXPECT_EQUAL(MPI_Win_flush_all(window.win), MPI_SUCCESS);
    EXPECT_EQUAL(MPI_Win_unlock(MPI_PROC_NULL, window.win), MPI_SUCCESS);
    window_close(&window);
    for (int i = 0; i < count; i++) MPI_Free_mem(blocks[i]);
}

int main(void) {
    test_start();
    errors_return();
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) test_predefined_attributes(kind);
    test_own_properties();
    test_first_private_memory();
    if (is_one_host()) {
        test_shared_memory(false);
        test_shared_memory(true);
    }
    test_memory_returns(ALLOCATED);
    test_memory_returns(ON_ALLOC_MEM);
    test_many_blocks();
    return test_finish();
}
