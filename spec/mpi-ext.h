/* Tutti's mpi-ext.h, for source that looks here for extensions. mpi.h declares them all. */
#ifndef TUTTI_MPI_EXT_H
#define TUTTI_MPI_EXT_H

#include <mpi.h>

#define OMPI_HAVE_MPI_EXT 1

/* MPIX_Query_cuda_support tells whether this run can use GPU memory. */
#define OMPI_HAVE_MPI_EXT_CUDA 1
#define MPIX_CUDA_AWARE_SUPPORT 1
#define MPIX_ROCM_AWARE_SUPPORT 0

/* User-Level Failure Mitigation. */
#define OMPI_HAVE_MPI_EXT_FTMPI 1
#define OMPI_HAVE_MPIX_COMM_GET_FAILED 1
#define OMPI_HAVE_MPIX_COMM_ACK_FAILED 1

#endif
