/* The wait, test and get_status calls. They work on the program's own arrays of handles. */
#pragma once

#include <mpi.h>

enum completion {
    COMPLETE_WAIT,
    COMPLETE_TEST,
    COMPLETE_PEEK, /* tests, but leaves the requests and their handles as they are */
};

/* `flag` is not set when waiting. */
int complete_one(enum completion how, MPI_Request *handle, int *flag, MPI_Status *status);
int complete_any(enum completion how, int count, MPI_Request *handles, int *index, int *flag,
                 MPI_Status *status);
int complete_all(enum completion how, int count, MPI_Request *handles, int *flag,
                 MPI_Status *statuses);
int complete_some(enum completion how, int count, MPI_Request *handles, int *done_count,
                  int *indices, MPI_Status *statuses);

int start_all(int count, const MPI_Request *handles);
