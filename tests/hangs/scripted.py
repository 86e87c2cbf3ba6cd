"""A Python program in which each rank waits in another way. Its arguments are two libraries."""

import ctypes
import sys
import threading

import installed

mpi, halo = map(ctypes.CDLL, sys.argv[1:])
# In the standard ABI.
WORLD, INT, THREAD_MULTIPLE = ctypes.c_void_p(0x101), ctypes.c_void_p(0x209), 4096
rank = ctypes.c_int()
threading.Thread(target=threading.Event().wait).start()  # like an idle worker of NumPy's
mpi.MPI_Init_thread(None, None, THREAD_MULTIPLE, ctypes.byref(rank))
mpi.MPI_Comm_rank(WORLD, ctypes.byref(rank))
arguments = (ctypes.byref(rank), 1, INT, 3 - rank.value, 7, WORLD, None)


class Solver:
    def __init__(self):
        installed.call(mpi.MPI_Recv, arguments)  # at: package


if rank.value == 0:
    mpi.MPI_Recv(*arguments)  # at: direct
elif rank.value == 1:
    halo.halo_await(2)  # at: native
elif rank.value == 2:
    Solver()
else:
    ctypes.PyDLL(sys.argv[1]).MPI_Recv(*arguments)  # at: locked
