"""PETSc: conjugate gradients on an N x N grid, in each time step. Usage: poisson.py N STEPS"""

import sys

import numpy
from mpi4py import MPI
from petsc4py import PETSc

side, steps = map(int, sys.argv[1:])
grid = PETSc.DMDA().create([side, side], stencil_width=1)
matrix = grid.createMat()
(left, right), (bottom, top) = grid.getRanges()
for y, x in numpy.ndindex(top - bottom, right - left):
    row, column = PETSc.Mat.Stencil(), PETSc.Mat.Stencil()
    row.index = (left + x, bottom + y)
    for dx, dy, value in (0, 0, 4), (-1, 0, -1), (1, 0, -1), (0, -1, -1), (0, 1, -1):
        column.index = (left + x + dx, bottom + y + dy)
        if all(0 <= coordinate < side for coordinate in column.index[:2]):
            matrix.setValueStencil(row, column, value)
matrix.assemble()

solution, source = matrix.createVecs()
source.set(1)
solver = PETSc.KSP().create()
solver.setOperators(matrix)
solver.setType("cg")
solver.getPC().setType("jacobi")
solver.setTolerances(rtol=1e-10)
solver.solve(source, solution)

world = MPI.COMM_WORLD
world.Barrier()
start = MPI.Wtime()
for _ in range(steps):
    solver.solve(source, solution)
seconds = world.allreduce(MPI.Wtime() - start, MPI.MAX)
norm = solution.norm()
if world.rank == 0:
    print(f"result {solver.getIterationNumber()} {norm:.8e}\nseconds {seconds}")
