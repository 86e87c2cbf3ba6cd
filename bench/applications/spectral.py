"""mpi4py-fft: transforms an N x N x N field there and back. Usage: spectral.py N STEPS"""

import sys

import numpy
from mpi4py import MPI
from mpi4py_fft import PFFT, newDistArray

side, steps = map(int, sys.argv[1:])
world = MPI.COMM_WORLD
transform = PFFT(world, (side,) * 3, dtype=complex, planner_effort="FFTW_ESTIMATE")
field = newDistArray(transform, False)
x, y, z = numpy.ogrid[field.local_slice()]
field[:] = numpy.sin(x + 2 * y) + 1j * numpy.cos(y * z)

world.Barrier()
start = MPI.Wtime()
for _ in range(steps):
    transform.backward(transform.forward(field), field)
seconds = world.allreduce(MPI.Wtime() - start, MPI.MAX)
total = world.allreduce(float(numpy.sum(abs(field) * (x + y + z))))
if world.rank == 0:
    print(f"result {total:.8e}\nseconds {seconds}")
