"""Sends an integer and receives a float. Its argument is the library."""

import ctypes
import sys

mpi = ctypes.CDLL(sys.argv[1])
WORLD, INT, FLOAT = map(ctypes.c_void_p, (0x101, 0x209, 0x210))  # in the standard ABI
rank = ctypes.c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(WORLD, ctypes.byref(rank))
if rank.value == 0:
    mpi.MPI_Send(ctypes.byref(rank), 1, INT, 1, 0, WORLD)  # at: send
else:
    mpi.MPI_Recv(ctypes.byref(rank), 1, FLOAT, 0, 0, WORLD, None)  # at: recv
mpi.MPI_Finalize()
