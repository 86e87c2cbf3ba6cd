/* No two aggregators write to one stripe. The calls here stand in for the C library's, and imitate
 * a file system's block size and Lustre's layouts. */
#include "io/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { KIB = 1024, MIB = KIB * KIB, FILE_BYTES = 12 * MIB, SMALLEST_STRIPE = 64 * KIB };

/* As in Lustre's lustre_user.h. */
struct plain_layout {
    uint32_t magic, pattern;
    uint64_t object[2];
    uint32_t stripe_size;
    uint16_t stripe_count, generation;
};

struct composite_layout {
    uint32_t magic, size, generation;
    uint16_t flags, entry_count;
    uint64_t padding[2];
    struct {
        uint32_t id, flags;
        uint64_t start, end;
        uint32_t offset, size;
        uint64_t padding[2];
    } entries[2];
    struct plain_layout parts[2];
};

static int block_size, stripe_size, has_written[FILE_BYTES / SMALLEST_STRIPE];
static const void *layout;
static size_t layout_bytes;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int fstatfs(int descriptor, struct statfs *facts) {
    (void)descriptor;
    *facts = (struct statfs){.f_type = layout ? 0x0BD00BD0 : 0x47504653};
    return 0;
}

int fstat(int descriptor, struct stat *facts) {
    int result = fstatat(descriptor, "", facts, AT_EMPTY_PATH);
    facts->st_blksize = block_size;
    return result;
}

ssize_t fgetxattr(int descriptor, const char *name, void *value, size_t room) {
    (void)descriptor;
    EXPECT(!strcmp(name, "lustre.lov") && room >= layout_bytes);
    memcpy(value, layout, layout_bytes);
    errno = ENODATA;
    return layout_bytes ? (ssize_t)layout_bytes : -1;
}

ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset) {
    for (off_t i = offset / stripe_size; i <= (offset + (off_t)bytes - 1) / stripe_size; i++)
        has_written[i] = 1;
    return syscall(SYS_pwrite64, descriptor, data, bytes, offset);
}

int fsync(int descriptor) { return descriptor < 0; }
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void expect_block(MPI_File file, long expected) {
    MPI_Info info;
    char value[32] = "";
    OK(MPI_File_get_info(file, &info));
    MPI_Info_get_string(info, "cb_block_size", &(int){sizeof value}, value, &(int){0});
    EXPECT_EQUAL(strtol(value, NULL, 10), expected);
    MPI_Info_free(&info);
}

static void check(int stripe, long block, int buffer_hint) {
    static int values[FILE_BYTES / sizeof(int)];
    MPI_File file = open_file(WORLD, "data", TEMPORARY);
    expect_block(file, block);
    if (buffer_hint) set_hint(file, "cb_buffer_size", buffer_hint);
    deal_ints(file, KIB);
    stripe_size = stripe;
    memset(has_written, 0, sizeof has_written);
    OK(MPI_File_write_all(file, values, LENGTH(values) / world_size, MPI_INT, MPI_STATUS_IGNORE));
    MPI_Allreduce(MPI_IN_PLACE, has_written, LENGTH(has_written), MPI_INT, MPI_SUM, WORLD);
    for (int i = 0; i < FILE_BYTES / stripe; i++) EXPECT_EQUAL(has_written[i], 1);
    OK(MPI_File_close(&file));
}

static void test_block_sizes(void) {
    check(block_size = 4 * MIB, 4L * MIB, 0);
    check(block_size = 384 * KIB, 3L * 384 * KIB, 0);
    check(block_size, 3L * 384 * KIB, 1000 * KIB);
    block_size = 1024 * MIB;
    check(MIB, MIB, 0);
}

static void test_lustre(void) {
    const struct plain_layout first = {0x0BD10BD0, .stripe_size = SMALLEST_STRIPE};
    const struct plain_layout last = {0x0BD30BD0, .stripe_size = 3 * MIB};
    struct composite_layout both = {0x0BD60BD0, sizeof both, .entry_count = 2,
                                    .parts = {first, last}};
    for (int i = 0; i < 2; i++) both.entries[i].offset = (char *)&both.parts[i] - (char *)&both;
    block_size = 4 * MIB;
    layout = &first, layout_bytes = sizeof first;
    check(SMALLEST_STRIPE, MIB, 0);
    layout = &both, layout_bytes = sizeof both;
    check(3 * MIB, 3L * MIB, 0);
    both.entries[1].offset = UINT32_MAX;
    check(block_size, block_size, 0);
    layout_bytes = 0;
    check(block_size, block_size, 0);
    layout = NULL;
}

int main(void) {
    test_start();
    scratch_enter();
    test_block_sizes();
    test_lustre();
    scratch_leave();
    return test_finish();
}
