"""Programs in Fortran, and those built for other MPIs, are profiled like any other."""

import unittest
from pathlib import Path

from launch import PREFIX, ROOT, run
from subject import IS_SANITIZED, SUBJECT, ProfileTest, counts_of, place_of

HERE = ROOT / "tests/profile"


class Bindings(ProfileTest):
    def build(self, compiler, source):
        program = self.folder() / "program"
        flags = ["-fsanitize=address,undefined"] if IS_SANITIZED else []
        self.lines_of(run(compiler, "-w", "-g", *flags, f"-I{HERE.parent}", HERE / source,
                          "-o", program))
        return program

    @unittest.skipUnless((PREFIX / "lib/libmpi.so.12").exists(), "MPICH's ABI is not built")
    def test_mpich(self):
        program = self.build("mpicc.mpich", "subject.c")
        native, translated = (self.processes("-n", 2, path, "everything", "copy")[0]
                              for path in (SUBJECT, program))
        self.assertEqual(counts_of(translated), counts_of(native))
        self.check_fortran("mpifort.mpich")

    @unittest.skipUnless((PREFIX / "lib/open_mpi").exists(), "Open MPI's ABI is not built")
    def test_open_mpi(self):
        self.check_fortran(Path.home() / ".cache/tutti-open-mpi/bin/mpifort")

    @unittest.skipUnless((PREFIX / "bin/mpifort").exists(), "Fortran is not built")
    def test_fortran(self):
        self.check_fortran(PREFIX / "bin/mpifort")

    def check_fortran(self, compiler):
        process, _ = self.processes("-n", 2, self.build(compiler, "sum.f90"))
        self.assertEqual(counts_of(process), {("MPI_Allreduce", "MPI_COMM_WORLD"): (5, 60)})
        self.assertEqual([site["at"] for site in process["sites"]],
                         [place_of("sum.f90", "MPI_Allreduce")])


unittest.main()
