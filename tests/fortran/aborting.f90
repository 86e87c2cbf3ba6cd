! Writes a line to several kinds of unit, and then ends the job in the way that HOW names.
subroutine write_and_end() bind(C)
  use mpi
  implicit none
  character(20) :: how, text
  integer :: unit, e
  call get_environment_variable('HOW', how)
  open (10, file='numbered')
  open (newunit=unit, file='new')
  write (10, '(a)') 'the reason'
  write (unit, '(a)', advance='no') 'the reason'
  print '(a)', 'the reason'
  select case (how)
  case ('abort')
    e = aborted()
  case ('error')
    call MPI_Send(e, 1, MPI_INTEGER, 99, 0, MPI_COMM_WORLD, e)
  case ('writing')
    write (10, *) aborted()
  case ('internal')
    write (text, *) aborted()
  case ('reading')
    open (7, file='pipe')
    !$omp parallel sections num_threads(2)
    read (7, *) e
    !$omp section
    call sleep(1)
    e = aborted()
    !$omp end parallel sections
  end select
contains
  integer function aborted()
    call MPI_Abort(MPI_COMM_WORLD, 3, aborted)
  end function
end subroutine
