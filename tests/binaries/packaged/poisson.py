"""FEniCSx: Poisson's equation on the unit cube. Usage: poisson.py hypre|mumps"""

import sys

import numpy
import ufl
from dolfinx import fem, mesh
from dolfinx.fem.petsc import LinearProblem
from mpi4py import MPI

SOLVERS = {
    "hypre": {"ksp_type": "cg", "ksp_rtol": 1e-12, "pc_type": "hypre"},
    "mumps": {"ksp_type": "preonly", "pc_type": "lu", "pc_factor_mat_solver_type": "mumps"},
}

world = MPI.COMM_WORLD
cube = mesh.create_unit_cube(world, 10, 10, 10)
space = fem.functionspace(cube, ("Lagrange", 2))
cube.topology.create_connectivity(2, 3)
faces = fem.locate_dofs_topological(space, 2, mesh.exterior_facet_indices(cube.topology))

x = ufl.SpatialCoordinate(cube)
exact = ufl.sin(ufl.pi * x[0]) * ufl.sin(ufl.pi * x[1]) * ufl.sin(ufl.pi * x[2])
u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
dx = ufl.dx(metadata={"quadrature_degree": 6})
problem = LinearProblem(
    ufl.inner(ufl.grad(u), ufl.grad(v)) * dx, ufl.inner(3 * ufl.pi**2 * exact, v) * dx,
    bcs=[fem.dirichletbc(0.0, faces, space)], petsc_options_prefix="poisson_",
    petsc_options={**SOLVERS[sys.argv[1]], "ksp_error_if_not_converged": True})
solution = problem.solve()


def norm(function):
    return numpy.sqrt(world.allreduce(fem.assemble_scalar(fem.form(function**2 * dx))))


size, error = norm(solution), norm(solution - exact)
assert error < 2e-3 * size
if world.rank == 0:
    print(MPI.Get_library_version().split()[0])
    print(space.dofmap.index_map.size_global, problem.solver.getPC().getType())
    print(f"{size:.8e} {error:.5e}")
