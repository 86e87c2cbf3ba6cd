! The mpi module of a foreign ABI. MPICH's own library reaches Tutti through C and the MPII_ hooks.
module callbacks
  use mpi
  implicit none
  integer :: seen_owner, seen_code
contains
  subroutine expect(condition, what)
    logical :: condition
    character(*) :: what
    if (.not. condition) error stop what
  end subroutine

  subroutine copy_next(comm, key, step, value, copy, flag, code)
    integer :: comm, key, code
    integer(MPI_ADDRESS_KIND) :: step, value, copy
    logical :: flag
    seen_owner = comm
    copy = value + step
    flag = .true.
    code = MPI_SUCCESS
  end subroutine

  subroutine add(in, inout, length, datatype)
    integer :: length, datatype, in(length), inout(length)
    seen_owner = datatype
    inout = inout + in
  end subroutine

  subroutine note_error(comm, code)
    integer :: comm, code
    seen_owner = comm
    seen_code = code
  end subroutine

  subroutine query(state, status, code)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: status(MPI_STATUS_SIZE), code
    status(MPI_TAG) = int(state)
    code = MPI_SUCCESS
  end subroutine

  subroutine release(state, code)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: code
    seen_code = int(state)
    code = MPI_SUCCESS
  end subroutine
end module

program main
  use callbacks
  implicit none
  integer :: e, key, copy, op, handler, request, small, length, sums(2), status(MPI_STATUS_SIZE)
  integer(MPI_ADDRESS_KIND) :: value, large = 2_MPI_ADDRESS_KIND**40, state = 17
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
  logical :: flag

  call MPI_Init(e)
  sums = [1, 2]
  call MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  call MPI_Recv(sums, 2, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)

  call MPI_Comm_create_keyval(copy_next, MPI_COMM_NULL_DELETE_FN, key, state, e)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, large, e)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, e)
  call MPI_Comm_get_attr(copy, key, value, flag, e)
  call expect(flag .and. value == large + 17 .and. seen_owner == MPI_COMM_WORLD, 'copied attribute')
  call MPI_Attr_put(copy, key, -5, e)
  call MPI_Attr_get(copy, key, small, flag, e)
  call MPI_Comm_get_attr(copy, key, value, flag, e)
  call expect(small == -5 .and. value == -5, 'integer attribute')
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_IO, value, flag, e)
  call expect(flag .and. value == MPI_ANY_SOURCE, 'predefined attribute')

  call MPI_Op_create(add, .true., op, e)
  call MPI_Reduce_local([10, 20], sums, 2, MPI_INTEGER, op, e)
  call expect(seen_owner == MPI_INTEGER, 'operation')

  call MPI_Comm_create_errhandler(note_error, handler, e)
  call MPI_Comm_set_errhandler(copy, handler, e)
  call MPI_Comm_call_errhandler(copy, MPI_ERR_ROOT, e)
  call expect(seen_owner == copy .and. seen_code == MPI_ERR_ROOT, 'error handler')

  call MPI_Grequest_start(query, release, release, state, request, e)
  call MPI_Grequest_complete(request, e)
  call MPI_Wait(request, status, e)
  call expect(status(MPI_TAG) == 17 .and. seen_code == 17, 'generalized request')

  call MPI_Get_library_version(version, length, e)
  print '(a, 1x, i0)', version(1:5), sums(2)
  call MPI_Finalize(e)
end program
