C     mpif.h in fixed form: sentinels, and attributes across languages.
      program included
      implicit none
      include 'mpif.h'
      integer rank, e
      logical c_ignores
      call MPI_INIT(e)
      call MPI_COMM_RANK(MPI_COMM_WORLD, rank, e)
      call sentinels(rank)
      call first_attributes
      call c_attributes
      call removed_calls
      call expect(c_ignores(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE),
     &     'MPI_F_STATUS_IGNORE')
      call expect(MPI_WTIME() .gt. 0 .and. MPI_WTICK() .lt. 1, 'time')
      call expect(MPI_AINT_ADD(2_8**40, 5_8) .eq. 2_8**40 + 5, 'add')
      call expect(.not. MPI_SUBARRAYS_SUPPORTED, 'subarrays')
      call MPI_FINALIZE(e)
      end

      subroutine sentinels(rank)
      implicit none
      include 'mpif.h'
      integer rank, e, n, type, requests(2), got
      integer(MPI_ADDRESS_KIND) address(1)
      double precision x(2)
      character*5 word
      x = rank + 1
      call MPI_ALLREDUCE(MPI_IN_PLACE, x, 2, MPI_DOUBLE_PRECISION,
     &     MPI_SUM, MPI_COMM_WORLD, e)
      call expect(all(x .eq. 3), 'in place')

      word = merge('hello', '     ', rank .eq. 0)
      call MPI_BCAST(word, 5, MPI_CHARACTER, 0, MPI_COMM_WORLD, e)
      call expect(word .eq. 'hello', 'characters')
      n = 7 - rank
      call MPI_GET_ADDRESS(n, address, e)
      call MPI_TYPE_CREATE_HINDEXED(1, [1], address, MPI_INTEGER,
     &     type, e)
      call MPI_TYPE_COMMIT(type, e)
      call MPI_BCAST(MPI_BOTTOM, 1, type, 0, MPI_COMM_WORLD, e)
      call MPI_F_SYNC_REG(n)
      call expect(n .eq. 7, 'bottom')
      call MPI_TYPE_FREE(type, e)
      call expect(type .eq. MPI_DATATYPE_NULL, 'a freed type')

      MPI_STATUSES_IGNORE = -5
      MPI_STATUS_IGNORE = -5
      call MPI_IRECV(got, 1, MPI_INTEGER, 1 - rank, 3, MPI_COMM_WORLD,
     &     requests(1), e)
      call MPI_ISEND(rank, 1, MPI_INTEGER, 1 - rank, 3, MPI_COMM_WORLD,
     &     requests(2), e)
      call MPI_WAITALL(2, requests, MPI_STATUSES_IGNORE, e)
      call MPI_F_SYNC_REG(got)
      call expect(got .eq. 1 - rank, 'a message')
C     These handles are in read-only memory.
      call MPI_WAIT(MPI_REQUEST_NULL, MPI_STATUS_IGNORE, e)
      call MPI_TYPE_COMMIT(MPI_INTEGER, e)
      call expect(all(MPI_STATUS_IGNORE .eq. -5) .and.
     &     all(MPI_STATUSES_IGNORE .eq. -5), 'ignored statuses')
      end

      subroutine add_state(comm, key, state, in, out, flag, e)
      integer comm, key, state, in, out, e
      logical flag
      out = in + state
      flag = .true.
      e = 0
      end

      subroutine note_deletion(comm, key, value, state, e)
      integer comm, key, value, state, e, deleted
      common /notes/ deleted
      deleted = value + state
      e = 0
      end

      subroutine first_attributes
      implicit none
      include 'mpif.h'
      external add_state, note_deletion
      integer key, copy, value, e, c_read_int, deleted
      integer(MPI_ADDRESS_KIND) word
      logical flag
      common /notes/ deleted
      call MPI_KEYVAL_CREATE(add_state, note_deletion, key, -100, e)
      call MPI_ATTR_PUT(MPI_COMM_WORLD, key, -7, e)
      call c_duplicate(MPI_COMM_WORLD, copy)
      call expect(c_read_int(copy, key) .eq. -107, 'an integer in C')
      call MPI_COMM_GET_ATTR(copy, key, word, flag, e)
      call expect(flag .and. word .eq. -107, 'sign extension')
      call MPI_COMM_FREE(copy, e)
      call expect(deleted .eq. -207, 'the delete callback')
      call MPI_ATTR_DELETE(MPI_COMM_WORLD, key, e)
      call MPI_KEYVAL_FREE(key, e)
      call MPI_ATTR_GET(MPI_COMM_WORLD, MPI_TAG_UB, value, flag, e)
      call expect(value .eq. c_read_int(MPI_COMM_WORLD, MPI_TAG_UB),
     &     'a predefined attribute')
      end

      subroutine c_attributes
      implicit none
      include 'mpif.h'
      integer key, copy, e, c_holds_pointer, place
      integer(MPI_ADDRESS_KIND) word, c_read_word
      logical flag
      call MPI_COMM_CREATE_KEYVAL(MPI_COMM_DUP_FN,
     &     MPI_COMM_NULL_DELETE_FN, key, 0_8, e)
      call MPI_COMM_SET_ATTR(MPI_COMM_SELF, key, 2_8**40, e)
      call expect(c_read_word(MPI_COMM_SELF, key) .eq. 2_8**40, 'word')
      call c_set_pointer(MPI_COMM_SELF, key, place)
      call MPI_COMM_DUP(MPI_COMM_SELF, copy, e)
      call expect(c_holds_pointer(copy, key, place) .eq. 1, 'pointer')
      call MPI_COMM_GET_ATTR(copy, key, word, flag, e)
      call expect(flag .and. word .eq. loc(place), 'an address')
      call MPI_COMM_FREE(copy, e)
      call MPI_COMM_FREE_KEYVAL(key, e)
      call expect(key .eq. MPI_KEYVAL_INVALID, 'a freed key')
      end

C     Their addresses are default integers.
      subroutine removed_calls
      implicit none
      include 'mpif.h'
      integer e, first, last, type, bounds(3), row, a(4), b(2)
      data a /1, 2, 3, 4/
      call MPI_ADDRESS(a(1), first, e)
      call MPI_ADDRESS(a(3), last, e)
      call MPI_TYPE_STRUCT(2, (/1, 1/), (/0, last - first/),
     &     (/MPI_INTEGER, MPI_UB/), row, e)
      call MPI_TYPE_COMMIT(row, e)
      call MPI_SENDRECV(a, 2, row, 0, 0, b, 2, MPI_INTEGER, 0, 0,
     &     MPI_COMM_SELF, MPI_STATUS_IGNORE, e)
      call expect(b(1) .eq. 1 .and. b(2) .eq. 3, 'MPI_TYPE_STRUCT')
      call MPI_TYPE_FREE(row, e)

      call MPI_TYPE_HVECTOR(2, 1, -12, MPI_INTEGER, row, e)
      call MPI_TYPE_HINDEXED(2, (/1, 1/), (/-4, 20/), row, type, e)
      bounds = 77
      call MPI_TYPE_EXTENT(type, bounds(1), e)
      call expect(bounds(1) .eq. 40 .and. bounds(2) .eq. 77, 'extent')
      call MPI_TYPE_LB(type, bounds(2), e)
      call MPI_TYPE_UB(type, bounds(3), e)
      call expect(bounds(2) .eq. -16 .and. bounds(3) .eq. 24, 'bounds')
      call MPI_TYPE_FREE(type, e)
      call MPI_TYPE_CONTIGUOUS(2**30, row, type, e)
      call MPI_TYPE_EXTENT(type, bounds(1), e)
      call expect(bounds(1) .eq. MPI_UNDEFINED, 'a wide extent')
      call MPI_TYPE_FREE(type, e)
      call MPI_TYPE_FREE(row, e)
      end
