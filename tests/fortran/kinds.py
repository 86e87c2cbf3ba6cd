"""With a flag that changes kinds, a program is right, or it is refused by the flag's name."""

import unittest

from launch import PREFIX, CommandTest, mpiexec, run

MPIFORT = [PREFIX / "bin/mpifort"]
DIRECT = ["gfortran", *run(*MPIFORT, "--showme:compile").stdout.split()]
LIBRARIES = run(*MPIFORT, "--showme:link").stdout.split()
INCLUDED, MODULES = "include 'mpif.h'", ("use mpi", "use mpi_f08")
REFUSED = ("-fdefault-integer-8", "-finteger-4-integer-8", "-fdefault-real-16", "-freal-4-real-16",
           "-freal-8-real-4", "-freal-8-real-16")

SUMS = """
real :: a(3), pair(2)
complex :: z(3)
real(4) :: s(3)
complex(4) :: c(3)
real(8) :: d(3)
call MPI_Init(i)
call MPI_Comm_rank(MPI_COMM_WORLD, me, i)
a = 1.5; z = (1.5, 2.5); s = 1.5; c = (1.5, 2.5); d = 1.5; pair = [real(me), 7.0 + me]
call MPI_Allreduce(MPI_IN_PLACE, a, 2, MPI_REAL, MPI_SUM, MPI_COMM_WORLD, i)
call MPI_Allreduce(MPI_IN_PLACE, z, 2, MPI_COMPLEX, MPI_SUM, MPI_COMM_WORLD, i)
call MPI_Allreduce(MPI_IN_PLACE, s, 2, MPI_REAL4, MPI_SUM, MPI_COMM_WORLD, i)
call MPI_Allreduce(MPI_IN_PLACE, c, 2, MPI_COMPLEX8, MPI_SUM, MPI_COMM_WORLD, i)
call MPI_Allreduce(MPI_IN_PLACE, d, 2, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, i)
call MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2REAL, MPI_MAXLOC, MPI_COMM_WORLD, i)
print '(i0, *(1x, i0))', kind(a), nint(2 * [real(8) :: a, aimag(z), s, aimag(c), d, pair])
call MPI_Finalize(i)
"""
RESULT = "6 6 3 10 10 5 6 6 3 10 10 5 6 6 3 2 16"


class Kinds(CommandTest):
    def setUp(self):
        self.work = self.folder()

    def compile(self, command, interface, body, *flags):
        (self.work / "a.f90").write_text(f"{interface}\n{body}\nend\n")
        return run(*command, "-w", "a.f90", *flags, cwd=self.work)

    def assert_sums(self, command, interface, kind, *flags):
        with self.subTest(interface=interface, flags=flags):
            self.lines_of(self.compile(command, interface, SUMS, *flags))
            done = mpiexec("-n", 2, self.work / "a.out")
            self.assertEqual(self.lines_of(done), [f"{kind} {RESULT}"] * 2)

    def assert_refused(self, done, text):
        self.assertNotEqual(done.returncode, 0)
        self.assertIn(text, done.stderr)

    def test_promoted_reals(self):
        for interface in (INCLUDED, *MODULES):
            self.assert_sums(MPIFORT, interface, 8, "-fdefault-real-8")
            self.assert_sums(MPIFORT, interface, 8, "-freal-4-real-8")
        (self.work / "flags").write_text("-O1 '-fdefault-real-8'\n-fdefault-double-8")
        self.assert_sums(MPIFORT, "use mpi", 8, "@flags")
        self.assert_sums(MPIFORT, "use mpi", 4, "-fdefault-real-8", "-fno-default-real-8")

    def test_the_include_file_without_mpifort(self):
        self.assert_sums(DIRECT, INCLUDED, 8, "-fdefault-real-8", *LIBRARIES)
        self.assert_sums(DIRECT, INCLUDED, 8, "-freal-4-real-8", *LIBRARIES)
        for flag in REFUSED:
            done = self.compile(DIRECT, INCLUDED, "", "-fsyntax-only", flag)
            self.assert_refused(done, flag.replace("8-real-16", "8-real-4, -10 or -16"))

    def test_modules_without_mpifort(self):
        flags = run(*MPIFORT, "-fdefault-real-8", "--showme:compile").stdout.split()
        self.assert_sums(["gfortran", *flags], "use mpi", 8, "-fdefault-real-8", *LIBRARIES)

    def test_other_flags_are_refused_where_mpi_is_used(self):
        body = "call MPI_Comm_rank(MPI_COMM_WORLD, n, m)"
        for flag, interface in zip(REFUSED, (INCLUDED, *MODULES) * 2):
            self.assert_refused(self.compile(MPIFORT, interface, body, "-c", flag), flag)
            self.lines_of(self.compile(MPIFORT, "", "print *, 1", "-c", flag))
        for interface in MODULES:
            done = self.compile(MPIFORT, interface, body, "-c", "-fdefault-integer-8")
            self.assert_refused(done, "-fdefault-integer-8")

    def test_a_buffer_that_contradicts_its_datatype(self):
        for interface in (INCLUDED, *MODULES):
            for declaration, buffer, datatype, advice in (
                ("double precision x", "x", "DOUBLE_PRECISION", "Add -fdefault-double-8"),
                ("type t; real(4) q(3); end type; type(t) x(2)", "x(1)%q(2:)", "REAL", "MPI_REAL4"),
            ):
                body = (f"{declaration}\nif (n > 0) call MPI_Bcast({buffer}, 2 * (n + 1), "
                        f"MPI_{datatype}, 0, MPI_COMM_WORLD, i)")
                done = self.compile(MPIFORT, interface, body, "-c", "-fdefault-real-8")
                self.assert_refused(done, "-fdefault-real-8")
                self.assertIn(advice, done.stderr)

    def test_double_precision_for_promoted_reals(self):
        body = """real x; double precision t; t = MPI_Wtime()
            call MPI_Bcast(x, 1, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, i)"""
        self.lines_of(self.compile(MPIFORT, "use mpi", body, "-c", "-fdefault-real-8"))
        self.lines_of(self.compile(MPIFORT, "use mpi", body.replace("(x", "(t"), "-c",
                                   "-fdefault-real-8", "-fdefault-double-8"))


unittest.main()
