// Runs on MPICH's own library of the C++ bindings, which calls back through proxies.
#include <cstdio>
#include <mpi.h>

static bool is_int, is_world;
static int error_class;

static void add(const void *in, void *inout, int length, const MPI::Datatype &type) {
    is_int = type == MPI::INT;
    for (int i = 0; i < length; i++) ((int *)inout)[i] += ((const int *)in)[i];
}

static int copy_next(const MPI::Comm &, int, void *, void *value, void *copy, bool &flag) {
    *(char **)copy = (char *)value + 1;
    flag = true;
    return MPI::SUCCESS;
}

static void note_error(MPI::Comm &comm, int *code, ...) {
    is_world = comm == MPI::COMM_WORLD;
    error_class = MPI::Get_error_class(*code);
}

int main() {
    MPI::Init();
    char version[MPI_MAX_LIBRARY_VERSION_STRING], *rest;
    int length, one = 1, sum = 41;
    MPI_Get_library_version(version, &length);

    MPI::Op op;
    op.Init(add, true);
    op.Reduce_local(&one, &sum, 1, MPI::INT);
    op.Free();

    int key = MPI::Comm::Create_keyval(copy_next, MPI::Comm::NULL_DELETE_FN, nullptr);
    MPI::COMM_WORLD.Set_attr(key, version);
    MPI::COMM_WORLD.Dup().Get_attr(key, &rest);

    MPI::COMM_WORLD.Set_errhandler(MPI::Comm::Create_errhandler(note_error));
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_ROOT);

    std::printf("%.5s %d\n", version, sum);
    MPI::Finalize();
    return !(is_int && rest == version + 1 && is_world && error_class == MPI_ERR_ROOT);
}
