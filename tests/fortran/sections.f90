! Array sections with gaps, against Fortran's own array assignment. Built with optimisation, which
! would expose a buffer that the compiler takes for unchanged.
program sections
  use mpi_f08
  use iso_fortran_env, only: compiler_version
  implicit none
  logical, parameter :: is_flang = index(compiler_version(), 'flang') > 0
  type(MPI_Comm), parameter :: world = MPI_COMM_WORLD
  integer :: rank, other, i
  call MPI_Init()
  call MPI_Comm_rank(world, rank)
  other = 1 - rank
  call seed()
  do i = 1, 300
    call random_exchange()
  end do
  call shared_section()
  call odd_elements()
  call collectives()
  call persistent()
  call freed_requests()
  call one_sided()
  call refusals()
  call parts_of_elements()
  call counted_from_zero()
  call with_integer_handles(rank)
  call MPI_Finalize()
contains
  ! Alike on both ranks.
  subroutine seed()
    character(20) :: text
    integer :: words, first, j
    call get_environment_variable('TEST_SEED', text)
    first = 1
    if (text /= '') read (text, *) first
    call random_seed(size=words)
    call random_seed(put=[(first + 7919 * j, j = 1, words)])
  end subroutine

  integer function draw(low, high)
    integer, intent(in) :: low, high
    real :: x
    call random_number(x)
    draw = min(high, low + int(x * (high - low + 1)))
  end function

  function numbered(owner, n)
    integer, intent(in) :: owner, n
    integer :: numbered(n), j
    numbered = [(100000 * (owner + 1) + j, j = 1, n)]
  end function

  ! Any bounds and strides, and a message that may fill only part of the section.
  subroutine random_exchange()
    integer, asynchronous :: mine(7, 6, 5), got(7, 6, 5)
    integer :: theirs(7, 6, 5), wanted(7, 6, 5), f(3), l(3), s(3), d, n
    integer, allocatable :: flat(:)
    type(MPI_Request) :: requests(2)
    mine = reshape(numbered(rank, size(mine)), shape(mine))
    theirs = reshape(numbered(other, size(mine)), shape(mine))
    do d = 1, 3
      f(d) = draw(1, size(mine, d))
      l(d) = draw(1, size(mine, d))
      s(d) = sign(draw(1, 3), l(d) - f(d)) * merge(-1, 1, draw(1, 30) == 1)
      if (draw(1, 3) > 1) cycle
      f(d) = 1
      l(d) = size(mine, d)
      s(d) = 1
    end do
    got = -1
    wanted = -1
    flat = pack(theirs(f(1):l(1):s(1), f(2):l(2):s(2), f(3):l(3):s(3)), .true.)
    n = merge(size(flat), draw(0, size(flat)), draw(1, 2) == 1)
    flat(n + 1:) = -1
    associate (part => wanted(f(1):l(1):s(1), f(2):l(2):s(2), f(3):l(3):s(3)))
      part = reshape(flat, shape(part))
    end associate
    call MPI_Irecv(got(f(1):l(1):s(1), f(2):l(2):s(2), f(3):l(3):s(3)), size(flat), MPI_INTEGER, &
                   other, 0, world, requests(1))
    call MPI_Isend(mine(f(1):l(1):s(1), f(2):l(2):s(2), f(3):l(3):s(3)), n, MPI_INTEGER, other, 0, &
                   world, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call expect(all(got == wanted), 'a random section')
  end subroutine

  ! Two receives and the program each write their own part of one section.
  subroutine shared_section()
    real(8), asynchronous :: a(12)
    type(MPI_Datatype) :: types(2)
    type(MPI_Request) :: requests(2)
    logical :: done
    integer :: j
    a = 0
    do j = 1, 2
      call MPI_Type_create_indexed_block(2, 1, [j - 1, j + 2], MPI_REAL8, types(j))
      call MPI_Type_commit(types(j))
      call MPI_Irecv(a(::2), 1, types(j), other, j, world, requests(j))
      call MPI_Type_free(types(j))
    end do
    a(5) = 9
    call MPI_Send([1d0, 2d0], 2, MPI_REAL8, other, 1, world)
    call MPI_Send([3d0, 4d0], 2, MPI_REAL8, other, 2, world)
    done = .false.
    do while (.not. done)
      call MPI_Request_get_status(requests(1), done, MPI_STATUS_IGNORE)
    end do
    call expect(a(1) == 1, 'data after a look at the status')
    a(1) = 8
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call expect(all(a == [8, 0, 3, 0, 9, 0, 2, 0, 4, 0, 0, 0]), 'a shared section')
  end subroutine

  subroutine odd_elements()
    type particle
      integer :: id
      real(8) :: mass
    end type
    type(particle), target :: particles(3)
    real(8), pointer :: masses(:)
    character(3) :: words(4)
    words = ['abc', 'def', 'ghi', 'jkl']
    call MPI_Sendrecv(words(3:1:-2), 6, MPI_CHARACTER, 0, 0, words(2::2), 6, MPI_CHARACTER, 0, 0, &
                      MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call expect(all(words == ['abc', 'ghi', 'ghi', 'abc']), 'strings')
    particles = particle(rank, rank)
    masses => particles%mass
    call broadcast_pointer(masses)
    call expect(all(particles%mass == 1 .and. particles%id == rank), 'a pointer to components')
  end subroutine

  subroutine broadcast_pointer(values)
    real(8), pointer, intent(in) :: values(:)
    call MPI_Bcast(values, size(values), MPI_REAL8, 1, world)
  end subroutine

  subroutine collectives()
    integer, asynchronous :: a(3, 4)
    type(MPI_Request) :: request
    a = 0
    a(1, :) = [1, 2, 3, 4] * (rank + 1)
    call MPI_Iallreduce(a(1, :), a(2, 4:1:-1), 4, MPI_INTEGER, MPI_SUM, world, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call expect(all(a(2, :) == [12, 9, 6, 3]), 'a nonblocking reduction')
    a(3, 3 - 2 * rank) = 5 + rank
    call MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INTEGER, a(3, :), [1, 1], [2, 0], MPI_INTEGER, world)
    call expect(all(a(3, :) == [6, 0, 5, 0]), 'displacements within a section')
  end subroutine

  subroutine persistent()
    integer, asynchronous :: a(6)
    type(MPI_Request) :: request
    integer :: round
    call MPI_Allreduce_init(a(1::2), a(2::2), 3, MPI_INTEGER, MPI_MAX, world, MPI_INFO_NULL, &
                            request)
    do round = 1, 3
      a(1::2) = [1, 2, round] * (rank + 1)
      a(2::2) = 0
      call c_start_and_wait(request%MPI_VAL)
      call expect(all(a(2::2) == [2, 4, 2 * round]), 'a persistent request that C runs')
    end do
    a = -1
    call MPI_Request_free(request)
    call expect(all(a == -1), 'freeing a request stores nothing')
  end subroutine

  ! Long enough that the send is still in flight when it is freed.
  subroutine freed_requests()
    integer, parameter :: n = 200000
    integer, allocatable, asynchronous :: a(:, :)
    type(MPI_Request) :: request
    allocate (a(2, n))
    a(1, :) = numbered(rank, n)
    call MPI_Isend(a(1, :), n, MPI_INTEGER, other, 0, world, request)
    call MPI_Request_free(request)
    call MPI_Recv(a(2, :), n, MPI_INTEGER, other, 0, world, MPI_STATUS_IGNORE)
    call MPI_Barrier(world)
    call expect(all(a(2, :) == numbered(other, n)), 'a freed send')
  end subroutine

  subroutine one_sided()
    integer, asynchronous :: exposed(4), a(3, 4)
    type(MPI_Win) :: win
    type(MPI_Request) :: request
    exposed = numbered(rank, 4)
    a = 1
    call MPI_Win_create(exposed, 16_8, 4, MPI_INFO_NULL, world, win)
    call MPI_Win_fence(0, win)
    call MPI_Get(a(1, :), 4, MPI_INTEGER, other, 0_8, 4, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    call expect(all(a(1, :) == numbered(other, 4)), 'a get')
    call MPI_Accumulate(a(1, 4:1:-1), 4, MPI_INTEGER, other, 0_8, 4, MPI_INTEGER, MPI_SUM, win)
    call MPI_Win_fence(MPI_MODE_NOSUCCEED, win)
    call MPI_Win_lock(MPI_LOCK_SHARED, other, 0, win)
    call MPI_Rget_accumulate(a(2, :), 4, MPI_INTEGER, a(3, :), 4, MPI_INTEGER, other, 0_8, 4, &
                             MPI_INTEGER, MPI_SUM, win, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call expect(all(a(3, :) == 200000 * (other + 1) + 5), 'accumulations')
    call MPI_Win_unlock(other, win)
    call MPI_Win_free(win)
  end subroutine

  subroutine refusals()
    integer, asynchronous :: a(8)
    character(MPI_MAX_ERROR_STRING) :: message
    type(MPI_Win) :: win
    type(MPI_Request) :: request
    integer(MPI_ADDRESS_KIND) :: first, second
    integer :: e, length
    call MPI_Get_address(a(3::2), first)
    call MPI_Get_address(a(3), second)
    call expect(first == second, 'the address of a section')
    call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN)
    call MPI_Win_create(a(::2), 16_8, 4, MPI_INFO_NULL, world, win, e)
    call MPI_Error_string(e, message, length)
    call expect(index(message, 'MPI_Win_create') > 0 .and. index(message, 'gaps') > 0, message)
    call MPI_Irecv(a(::2), 4, MPI_INTEGER, 2, 0, world, request, e)
    call expect(e /= MPI_SUCCESS, 'a failed call, whose copy must not leak')
  end subroutine

  ! gfortran passes each of these as a copy, which it frees as the call returns.
  subroutine parts_of_elements()
    integer, parameter :: n = 50000
    type cell
      integer :: re, im
    end type
    type(cell), allocatable, target, asynchronous :: grid(:, :)
    integer, pointer, asynchronous :: parts(:)
    integer, allocatable :: got(:)
    integer, asynchronous :: exposed(4)
    character(4), asynchronous :: words(3)
    character(6) :: letters
    complex :: z(2)
    type(MPI_Request) :: requests(3)
    type(MPI_Win) :: win
    integer(MPI_ADDRESS_KIND) :: address
    integer :: e
    call expect(.not. MPI_SUBARRAYS_SUPPORTED, 'no promise that the compiler cannot keep')
    allocate (grid(n, 2), source=cell(-1, -1))
    allocate (got(n))
    grid(:, 1)%im = numbered(rank, n)
    grid(:, 2)%re = -numbered(rank, n)
    parts => grid(:, 2)%re
    words = ['abcd', 'efgh', 'ijkl']
    call MPI_Issend(grid(:, 1)%im, n, MPI_INTEGER, other, 0, world, requests(1))
    call MPI_Issend(parts, n, MPI_INTEGER, other, 1, world, requests(2))
    call MPI_Issend(words(:)(2:3), 6, MPI_CHARACTER, other, 2, world, requests(3))
    call MPI_Recv(grid(:, 2)%im, n, MPI_INTEGER, other, 0, world, MPI_STATUS_IGNORE)
    call MPI_Recv(got, n, MPI_INTEGER, other, 1, world, MPI_STATUS_IGNORE)
    call MPI_Recv(letters, 6, MPI_CHARACTER, other, 2, world, MPI_STATUS_IGNORE)
    call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE)
    call expect(all(grid(:, 2)%im == numbered(other, n)), 'a component')
    call expect(all(got == -numbered(other, n)) .and. letters == 'bcfgjk', 'pointers, substrings')

    z = cmplx(rank, 5 + rank)
    associate (b => z%im)
      call MPI_Bcast(b, 2, MPI_REAL, 1, world)
    end associate
    call expect(all(z == cmplx(rank, 6)), 'imaginary parts')

    exposed = numbered(rank, 4)
    call MPI_Win_create(exposed, 16_8, 4, MPI_INFO_NULL, world, win)
    call MPI_Win_fence(0, win)
    call MPI_Get(grid(:4, 1)%re, 4, MPI_INTEGER, other, 0_8, 4, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    call MPI_Win_free(win)
    call expect(all(grid(:4, 1)%re == numbered(other, 4)), 'a get into a component')

    if (is_flang) then ! it makes no copy
      call MPI_Irecv(grid(:, 1)%re, n, MPI_INTEGER, other, 0, world, requests(1))
      call MPI_Send(parts, n, MPI_INTEGER, other, 0, world)
      call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
      call expect(all(grid(:, 1)%re == -numbered(other, n)), 'a receive into a component')
      return
    end if
    call MPI_Irecv(grid(:, 1)%im, n, MPI_INTEGER, other, 0, world, requests(1), e)
    call expect_temporary(e)
    call MPI_Irecv(parts, n, MPI_INTEGER, other, 0, world, requests(1), e)
    call expect_temporary(e)
    call MPI_Ibcast(words(:)(2:3), 6, MPI_CHARACTER, 0, world, requests(1), e)
    call expect_temporary(e)
    call MPI_Send_init(grid%im, n, MPI_INTEGER, other, 0, world, requests(1), e)
    call expect_temporary(e)
    call MPI_Win_create(grid%im, 16_8, 4, MPI_INFO_NULL, world, win, e)
    call expect_temporary(e)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
    call MPI_Get_address(grid%im, address, e)
    call expect_temporary(e)
  end subroutine

  subroutine expect_temporary(code)
    integer, intent(in) :: code
    character(MPI_MAX_ERROR_STRING) :: message
    integer :: length, class
    call MPI_Error_class(code, class)
    call MPI_Error_string(code, message, length)
    call expect(class == MPI_ERR_BUFFER .and. index(message, 'temporary copy') > 0, message)
  end subroutine

  ! The compiler's copies count from 0 too, but these are none.
  subroutine counted_from_zero()
    integer, parameter :: constants(0:1) = [3, 4]
    integer, target, asynchronous :: fixed(0:1)
    integer, allocatable, asynchronous :: allocated(:, :)
    integer, pointer, asynchronous :: pointed(:)
    type(MPI_Request) :: requests(2)
    allocate (allocated(0:0, 0:1))
    pointed => fixed
    fixed = constants
    if (is_flang) then ! it copies named constants
      call MPI_Send_init(fixed, 2, MPI_INTEGER, other, 0, world, requests(1))
    else
      call MPI_Send_init(constants, 2, MPI_INTEGER, other, 0, world, requests(1))
    end if
    call MPI_Recv_init(allocated, 2, MPI_INTEGER, other, 0, world, requests(2))
    call MPI_Startall(2, requests)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call MPI_Request_free(requests(1))
    call MPI_Request_free(requests(2))
    call MPI_Iallreduce(allocated, fixed, 2, MPI_INTEGER, MPI_SUM, world, requests(1))
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
    call MPI_Iallreduce(MPI_IN_PLACE, pointed, 2, MPI_INTEGER, MPI_SUM, world, requests(1))
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
    call sum_assumed_size(fixed)
    call expect(all(fixed == 8 * constants), 'arrays that count from 0')
  end subroutine

  subroutine sum_assumed_size(values)
    integer, asynchronous :: values(0:*)
    type(MPI_Request) :: request
    call MPI_Iallreduce(MPI_IN_PLACE, values, 2, MPI_INTEGER, MPI_SUM, world, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
  end subroutine
end program

subroutine with_integer_handles(rank)
  use mpi
  implicit none
  integer :: rank, request, e
  integer :: a(2, 3) ! as in older programs, not ASYNCHRONOUS
  a = rank
  call MPI_Irecv(a(1, :), 3, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request, e)
  a(2, :) = [1, 2, 3] + rank
  call MPI_Send(a(2, :), 3, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, e)
  call MPI_Wait(request, MPI_STATUS_IGNORE, e)
  call expect(all(a(1, :) == [2, 3, 4] - rank), 'the mpi module')
end subroutine
