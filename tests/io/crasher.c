/* Rank 1 uses the shared pointers of two files in the working directory, and is then killed. */
#include "io/scratch.h"

#include <glob.h>
#include <signal.h>

int main(void) {
    test_start();
    MPI_File files[] = {open_file(WORLD, "first", TEMPORARY),
                        open_file(WORLD, "second", TEMPORARY)};
    if (world_rank == 1) {
        for (int i = 0; i < LENGTH(files); i++)
            OK(MPI_File_write_shared(files[i], "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
        glob_t names;
        EXPECT(!glob(".tutti-pointer-*", 0, NULL, &names) && names.gl_pathc == 2);
        raise(SIGKILL);
    }
    MPI_Barrier(WORLD);
    return test_finish();
}
