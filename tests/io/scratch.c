#include "io/scratch.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[PATH_MAX]; /* as the server has it */

void scratch_enter(void) {
    const char *nfs = getenv("TEST_NFS");
    snprintf(folder, sizeof folder, "%s/%s/tutti-io-XXXXXX", nfs ?: "", nfs ? "server" : "tmp");
    if (world_rank == 0) EXPECT(mkdtemp(folder) && !chmod(folder, 0755));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, WORLD);
    EXPECT(!chdir(nfs ?: folder));
    if (nfs) EXPECT(!chdir(world_rank % 2 ? "1" : "0") && !chdir(strrchr(folder, '/') + 1));
}

/* An NFS client removes its .nfs files in the background. */
void scratch_leave(void) {
    MPI_Barrier(WORLD);
    for (int tries = getenv("TEST_NFS") ? 500 : 1; world_rank == 0 && rmdir(folder); usleep(10000))
        EXPECT(--tries > 0);
}

static int open_on_server(const char *name, int flags) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return open(path, flags, 0644);
}

MPI_File open_file(MPI_Comm comm, const char *name, int amode) {
    MPI_File file;
    OK(MPI_File_open(comm, name, amode, MPI_INFO_NULL, &file));
    return file;
}

void set_hint(MPI_File file, const char *key, int value) {
    char text[16];
    snprintf(text, sizeof text, "%d", value);
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, text);
    OK(MPI_File_set_info(file, info));
    MPI_Info_free(&info);
}

void deal_ints(MPI_File file, int run) {
    MPI_Datatype share;
    MPI_Type_create_subarray(1, (int[]){run * world_size}, &run, (int[]){run * world_rank},
                             MPI_ORDER_C, MPI_INT, &share);
    MPI_Type_commit(&share);
    OK(MPI_File_set_view(file, 0, MPI_INT, share, "native", MPI_INFO_NULL));
    MPI_Type_free(&share);
}

int64_t posix_read(const char *name, void *bytes, int64_t capacity) {
    int descriptor = open_on_server(name, O_RDONLY);
    int64_t length = read(descriptor, bytes, capacity);
    EXPECT(length >= 0 && !close(descriptor));
    return length;
}

void posix_replace(const char *name, const void *bytes, int64_t length) {
    int descriptor = open_on_server(name, O_WRONLY | O_CREAT);
    EXPECT(write(descriptor, bytes, length) == length && !ftruncate(descriptor, length));
    EXPECT(!close(descriptor));
}

int count_of(const MPI_Status *status, MPI_Datatype type) {
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}
