! A library that passes every sentinel. F08 or MODULE picks the interface, and else it is mpif.h.
! A status or error code that MPI took for an argument shows as a write to the sentinel.
#ifdef F08
#define HANDLE(kind) type(kind)
#define TAG_OF(status) status%MPI_TAG
#define FIRST_TAG_OF(statuses) statuses(1)%MPI_TAG
#else
#define HANDLE(kind) integer
#define TAG_OF(status) status(MPI_TAG)
#define FIRST_TAG_OF(statuses) statuses(MPI_TAG, 1)
#endif

subroutine pass_sentinels() bind(C)
#if defined F08
  use mpi_f08
#elif defined MODULE
  use mpi
#endif
  use iso_c_binding
  implicit none
#if !defined F08 && !defined MODULE
  include 'mpif.h'
#endif
  character(4096) :: child
  integer :: e
  call buffers()
  call statuses()
  call weights()
  call get_environment_variable('CHILD', child)
  if (child /= '') call spawning()
contains
  subroutine buffers()
    integer, volatile :: x
    integer(MPI_ADDRESS_KIND) :: address(1)
    HANDLE(MPI_Datatype) :: absolute
    integer :: rank
#ifdef AUTOMATIC
    type(c_ptr) :: detached
    integer :: large(5000), bytes
#endif
    x = 21
    call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
    if (x /= 42) error stop 'MPI_IN_PLACE'
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
    call MPI_Get_address(x, address(1), e)
    call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute, e)
    call MPI_Type_commit(absolute, e)
    x = rank
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, MPI_COMM_WORLD, e)
    call MPI_Type_free(absolute, e)
    if (x /= 1) error stop 'MPI_BOTTOM'
#ifdef AUTOMATIC
    large = 1
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0, e)
    call MPI_Bsend(large, size(large), MPI_INTEGER, 0, 0, MPI_COMM_SELF, e)
    call MPI_Recv(large, size(large), MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, e)
    call MPI_Buffer_detach(detached, bytes, e)
#ifdef F08
    if (transfer(detached, 0_8) /= loc(MPI_BUFFER_AUTOMATIC)) error stop 'MPI_BUFFER_AUTOMATIC'
#endif
#endif
  end subroutine

  subroutine statuses()
    integer, asynchronous :: x(2)
    HANDLE(MPI_Request) :: requests(2)
    call MPI_Sendrecv(x(1), 1, MPI_INTEGER, 0, 77, x(2), 1, MPI_INTEGER, 0, 77, MPI_COMM_SELF, &
                      MPI_STATUS_IGNORE, e)
    if (TAG_OF(MPI_STATUS_IGNORE) == 77) error stop 'MPI_STATUS_IGNORE'
    call MPI_Irecv(x(1), 1, MPI_INTEGER, 0, 77, MPI_COMM_SELF, requests(1), e)
    call MPI_Isend(x(2), 1, MPI_INTEGER, 0, 77, MPI_COMM_SELF, requests(2), e)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
    if (FIRST_TAG_OF(MPI_STATUSES_IGNORE) == 77) error stop 'MPI_STATUSES_IGNORE'
  end subroutine

  subroutine weights()
    HANDLE(MPI_Comm) :: graph
    integer :: sources, destinations
    logical :: is_weighted
    call MPI_Dist_graph_create_adjacent(MPI_COMM_SELF, 1, [0], MPI_UNWEIGHTED, 1, [0], &
                                        MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph, e)
    call MPI_Dist_graph_neighbors_count(graph, sources, destinations, is_weighted, e)
    call MPI_Comm_free(graph, e)
    if (is_weighted) error stop 'MPI_UNWEIGHTED'
    ! Only the sentinel is refused where there are edges.
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, e)
    call MPI_Dist_graph_create_adjacent(MPI_COMM_SELF, 1, [0], MPI_WEIGHTS_EMPTY, 1, [0], &
                                        MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, .false., graph, e)
    if (e == MPI_SUCCESS) error stop 'MPI_WEIGHTS_EMPTY'
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL, e)
  end subroutine

  subroutine spawning()
    HANDLE(MPI_Comm) :: children
    MPI_ERRCODES_IGNORE(1) = 77
    call MPI_Comm_spawn(child, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, &
                        MPI_ERRCODES_IGNORE, e)
    call expect_no_arguments(children)
    call MPI_Comm_spawn_multiple(2, [child, child], MPI_ARGVS_NULL, [1, 1], &
                                 [MPI_INFO_NULL, MPI_INFO_NULL], 0, MPI_COMM_WORLD, children, &
                                 MPI_ERRCODES_IGNORE, e)
    call expect_no_arguments(children)
    if (MPI_ERRCODES_IGNORE(1) /= 77) error stop 'MPI_ERRCODES_IGNORE'
  end subroutine

  subroutine expect_no_arguments(children)
    HANDLE(MPI_Comm) :: children
    integer :: arguments
    call MPI_Allreduce(0, arguments, 1, MPI_INTEGER, MPI_SUM, children, e)
    call MPI_Comm_disconnect(children, e)
    if (arguments /= 0) error stop 'MPI_ARGV_NULL or MPI_ARGVS_NULL'
  end subroutine
end subroutine
