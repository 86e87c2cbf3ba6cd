! Sends integers, receives reals, and lets the receive pass the end of its array.
program mixed
    use mpi
    implicit none
    integer :: rank, error, numbers(2) = 1
    real, allocatable :: values(:)
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    allocate (values(2))
    if (rank == 0) then
        call MPI_Send(numbers, 2, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error) ! at: send
    else
        call MPI_Recv(values, 3, MPI_REAL, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! at: recv
    end if
    deallocate (values)
    call MPI_Finalize(error)
end program
