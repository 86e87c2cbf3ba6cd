"""h5py: ranks write interleaved columns and compressed chunks, then each reads all of them back."""

import hashlib

import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
whole = numpy.random.default_rng(1).integers(1000, size=(256, 192)).astype("d")
rows = slice(rank * 256 // size, (rank + 1) * 256 // size)

with h5py.File("data.h5", "w", driver="mpio", comm=world) as file:
    file.create_dataset("rows", whole.shape, "d")[rows] = whole[rows]
    columns = file.create_dataset("columns", whole.shape, "d")
    with columns.collective:
        columns[:, rank::size] = whole[:, rank::size]
    packed = file.create_dataset("packed", whole.shape, "d", chunks=(48, 48), compression="gzip")
    with packed.collective:
        packed[rows] = whole[rows]

with h5py.File("data.h5", "r", driver="mpio", comm=world) as file:
    for dataset in file.values():
        with dataset.collective:
            assert numpy.array_equal(dataset[:], whole), dataset.name

if rank == 0:
    print(MPI.Get_library_version().split()[0])
    with h5py.File("data.h5", "r") as file:  # without MPI
        for name, dataset in file.items():
            print(name, hashlib.sha256(dataset[:].tobytes()).hexdigest())
