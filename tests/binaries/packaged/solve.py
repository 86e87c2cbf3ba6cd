"""PETSc: conjugate gradients for Poisson's equation on an N by N grid. Usage: solve.py N [time]"""

import sys

import numpy
from mpi4py import MPI
from petsc4py import PETSc

side = int(sys.argv[1])
matrix = PETSc.Mat().createAIJ([side * side] * 2, nnz=(5, 2))
for row in range(*matrix.getOwnershipRange()):
    y, x = divmod(row, side)
    near = [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)]
    columns = [j * side + i for i, j in near if 0 <= i < side and 0 <= j < side]
    matrix.setValues(row, [row, *columns], [4] + [-1] * len(columns))
matrix.assemble()

solution, source = matrix.createVecs()
source.array[:] = 1 + numpy.sin(numpy.arange(*source.getOwnershipRange()))
solver = PETSc.KSP().create()
solver.setOperators(matrix)
solver.setType("cg")
solver.getPC().setType("jacobi")
solver.setTolerances(rtol=1e-10)
solver.setUp()

MPI.COMM_WORLD.Barrier()
start = MPI.Wtime()
solver.solve(source, solution)
seconds = MPI.COMM_WORLD.allreduce(MPI.Wtime() - start, MPI.MAX)
assert solver.getConvergedReason() > 0

result = f"{solver.getIterationNumber()} {solution.norm():.9e} {solution.max()[1]:.9e}"
if MPI.COMM_WORLD.rank == 0:
    print(MPI.Get_library_version().split()[0], seconds if sys.argv[2:] else result, sep="\n")
