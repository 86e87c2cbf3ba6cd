"""What mpifort does for flang in its own way."""

import unittest

from launch import PREFIX, CommandTest, mpiexec, run

INTERFACES = ("include 'mpif.h'", "use mpi", "use mpi_f08")


class Flang(CommandTest):
    def build(self, interface, body, *flags):
        self.work = self.folder()
        (self.work / "a.f90").write_text(f"{interface}\ncall MPI_Init(i)\n{body}\nend\n")
        return run(PREFIX / "bin/mpifort", *flags, "a.f90", cwd=self.work)

    def test_an_abort_flushes_the_units(self):
        self.build("use mpi", "open(10, file='log'); write(10, '(a)') 'why'; print '(a)', 'why'\n"
                              "call MPI_Abort(MPI_COMM_WORLD, 3, i)")
        done = mpiexec("-n", 1, "./a.out", cwd=self.work)
        self.assertEqual((done.stdout, (self.work / "log").read_text()), ("why\n", "why\n"))

    def test_wide_reals(self):
        body = ("x = 1.5; call MPI_Allreduce(x, y, 1, MPI_REAL, MPI_SUM, MPI_COMM_WORLD, i)\n"
                "print '(f3.1, i2)', y, kind(y); call MPI_Finalize(i)")
        for interface in INTERFACES:
            self.lines_of(self.build(interface, body, "-fdefault-real-8", "-fdefault-double-8"))
            self.assertEqual(self.lines_of(mpiexec("-n", 2, self.work / "a.out")), ["3.0 8"] * 2)

    def test_wide_integers_are_refused(self):
        for interface in INTERFACES:
            done = self.build(interface, "", "-fdefault-integer-8")
            self.assertIn("Semantic errors", done.stderr)


unittest.main()
