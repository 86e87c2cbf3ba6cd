"""mpi4py: messages, collectives, a user operation, attributes, a window and an exception."""

import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
right, left = (rank + 1) % size, (rank - 1) % size
random = numpy.random.default_rng(rank)
results = []

status = MPI.Status()
request = world.isend({"from": rank}, right, tag=rank)
results += [world.recv(status=status), status.source, status.tag]
request.wait()

matrix = random.integers(1000, size=(300, 200), dtype="i")
column = MPI.INT.Create_vector(300, 1, 200).Commit()
received = numpy.empty(300, "i")
world.Sendrecv([matrix, 1, column], right, recvbuf=received, source=left)
world.Allreduce(MPI.IN_PLACE, matrix, MPI.MAX)
results += [int(received.sum()), int(matrix.sum()), column.decode()[1]]


def append_digit(first, second, datatype):
    earlier, later = (numpy.frombuffer(buffer, "q") for buffer in (first, second))
    later[1] += earlier[1] * later[0]
    later[0] *= earlier[0]


pair, digits = MPI.INT64_T.Create_contiguous(2).Commit(), numpy.array([10, rank + 1], "q")
world.Iallreduce(MPI.IN_PLACE, [digits, pair], MPI.Op.Create(append_digit, commute=False)).Wait()
results += [digits.tolist(), world.alltoall([(rank, to) for to in range(size)])]

key = MPI.Comm.Create_keyval(lambda comm, keyval, value: value + 1)
half = world.Split(rank % 2)
half.Set_attr(key, rank)
results += [half.Dup().Get_attr(key), half.allgather(rank)]

window = MPI.Win.Allocate(8, comm=world)
window.Fence()
window.Put(numpy.array([rank * 7], "q"), right)
window.Fence()
results += [numpy.frombuffer(window.tomemory(), "q").tolist(), window.flavor]
window.Free()

try:
    world.Bcast(matrix, root=size)
except MPI.Exception as error:
    results.append(error.Get_error_class())

results = world.gather(results)
if rank == 0:
    print(MPI.Get_library_version().split()[0], *results, sep="\n")
