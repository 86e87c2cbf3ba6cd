// Runs on Open MPI 4's own library of the C++ bindings.
#include <cstdio>
#include <mpi.h>

static void add(const void *in, void *inout, int length, const MPI::Datatype &type) {
    if (type == MPI::INT) *(int *)inout += *(const int *)in;
}

int main(int argc, char **) {
    MPI::Init();
    if (argc > 1) MPI::Comm::Create_keyval(MPI::Comm::DUP_FN, MPI::Comm::NULL_DELETE_FN, nullptr);
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, own = 21, sum = 0;
    MPI_Get_library_version(version, &length);
    MPI::Op op;
    op.Init(add, true);
    MPI::Intracomm comm = MPI::COMM_WORLD.Dup();
    comm.Allreduce(&own, &sum, 1, MPI::INT, op);
    comm.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    comm.Bcast(&own, 1, MPI::INT, comm.Get_size()); // Debian's build notes the error, and goes on
    if (MPI::mpi_errno == MPI::ERR_ROOT) std::printf("%.5s %d\n", version, sum);
    MPI::Finalize();
}
