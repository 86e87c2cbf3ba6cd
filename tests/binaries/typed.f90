! Open MPI's mpi_f08, whose procedures, variables and type tables Tutti supplies.
module operations
  use mpi_f08
  use iso_c_binding
  implicit none
contains
  subroutine add(in, inout, length, datatype)
    type(c_ptr), value :: in, inout
    integer :: length
    type(MPI_Datatype) :: datatype
    integer, pointer :: from(:), to(:)
    if (datatype /= MPI_INTEGER) error stop 'operation'
    call c_f_pointer(in, from, [length])
    call c_f_pointer(inout, to, [length])
    to = to + from
  end subroutine
end module

program main
  use operations
  implicit none
  type(MPI_Comm) :: copy, comms(2) = [MPI_COMM_SELF, MPI_COMM_WORLD]
  type(MPI_Op) :: op
  type(MPI_Info) :: info
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: statuses(2)
  type(c_ptr) :: memory
  class(*), allocatable :: anything, other
  integer, target :: room(100)
  integer :: rank, got, key, count, e, sums(2) = [1, 2]
  integer(MPI_ADDRESS_KIND) :: value
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: text
  complex(8) :: grid(2, 3)
  logical :: flag

  call MPI_Init()
  call MPI_Comm_rank(comms(2), rank)
  call MPI_Irecv(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, requests(1))
  call MPI_Isend(rank, 1, MPI_INTEGER, 1 - rank, 7, MPI_COMM_WORLD, requests(2))
  call MPI_Waitall(2, requests, statuses)
  call MPI_Get_count(statuses(1), MPI_BYTE, count)
  if (statuses(1)%MPI_SOURCE /= 1 - rank .or. statuses(1)%MPI_TAG /= 7 .or. count /= 4 .or. &
      .not. all(requests%MPI_VAL == MPI_REQUEST_NULL%MPI_VAL)) error stop 'requests'

  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0_MPI_ADDRESS_KIND)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 2_MPI_ADDRESS_KIND**40)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy)
  call MPI_Comm_get_attr(copy, key, value, flag)
  if (.not. flag .or. value /= 2_MPI_ADDRESS_KIND**40) error stop 'attribute'

  call MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN)
  call MPI_Bcast(got, 1, MPI_INTEGER, 2, copy, e)
  if (e /= MPI_ERR_ROOT) error stop 'error code'

  allocate (anything, source=copy)
  allocate (other, source=MPI_SUM)
  if (storage_size(anything) /= 32 .or. same_type_as(anything, other)) error stop 'type tables'
  call MPI_Comm_free(copy)
  if (.not. copy == MPI_COMM_NULL) error stop 'freeing'

  call MPI_Info_create(info)
  call MPI_Info_set(info, ' key ', 'value')
  call MPI_Info_get(info, 'key', len(text), text, flag)
  if (text /= 'value') error stop 'strings'
  call MPI_Info_free(info)

  call MPI_Sizeof(grid, count)
  if (count /= 16) error stop 'MPI_Sizeof'
  call MPI_Buffer_attach(room, 400)
  call MPI_Buffer_detach(memory, count)
  if (transfer(memory, value) /= loc(room) .or. count /= 400) error stop 'MPI_Buffer_detach'

  call MPI_Op_create(add, .true., op)
  call MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_INTEGER, op, MPI_COMM_WORLD)
  call MPI_Get_library_version(text, count)
  print '(a, 1x, i0)', text(1:5), sums(2)
  call MPI_Finalize()
end program
