"""Programs in Fortran and Python, and those built for other MPIs, are checked like any other."""

import sys
import unittest
from pathlib import Path

from launch import PREFIX, run, sanitizers
from reports import HERE, CheckTest, call, checked

LIBRARY = PREFIX / "lib/libmpi_abi.so.1"
OPEN_MPI = Path.home() / ".cache/tutti-open-mpi/bin"
# The address sanitizer moves local variables to where no debugging information leads.
LOCALS = [("bounds", "the variable row", call("Recv", "bounded")),
          ("types", "total holds long int, but is passed as MPI_INT", call("Bcast", "total"))]


class Bindings(CheckTest):
    def build(self, compiler, *arguments):
        program = self.folder() / "program"
        flags = ["-fsanitize=address,undefined"] if sanitizers() else []
        self.lines_of(run(compiler, "-g", "-w", *flags, f"-I{HERE.parent}", *arguments, "-o",
                          program))
        return program

    def check_c(self, compiler):
        program = self.build(compiler, HERE / "planted.c", HERE.parent / "support/check.c")
        self.assertEqual(self.lines_of(checked("-n", 2, program, "right")), [])
        self.assert_finds(
            checked("-n", 2, program, "wrong", "changed", "request", "local_variable",
                    "declared_type"),
            ("buffers", "was changed", call("Isend", "isend"), call("Waitall", "waitall")),
            ("leaks", "never completed", call("Isend", "forgotten")),
            *LOCALS * (not sanitizers()))

    def check_fortran(self, compiler):
        send, receive = call("Send", "send", "mixed.f90"), call("Recv", "recv", "mixed.f90")
        self.assert_finds(checked("-n", 2, self.build(compiler, HERE / "mixed.f90")),
                          ("types", "MPI_INTEGER is sent, but MPI_REAL", send, receive),
                          ("bounds", "heap block", receive))

    @unittest.skipUnless((PREFIX / "lib/libmpi.so.12").exists(), "MPICH's ABI is not built")
    def test_mpich(self):
        self.check_c("mpicc.mpich")
        self.check_fortran("mpifort.mpich")

    @unittest.skipUnless((PREFIX / "lib/open_mpi").exists(), "Open MPI's ABI is not built")
    def test_open_mpi(self):
        self.check_c(OPEN_MPI / "mpicc")
        self.check_fortran(OPEN_MPI / "mpifort")

    @unittest.skipUnless((PREFIX / "bin/mpifort").exists(), "Fortran is not built")
    def test_fortran(self):
        self.check_fortran(PREFIX / "bin/mpifort")

    def test_python(self):
        done = checked("-n", 2, "env", f"LD_PRELOAD={sanitizers()}", sys.executable, "-B",
                       HERE / "mixed.py", LIBRARY)
        self.assert_finds(done, ("types", "MPI_INT is sent, but MPI_FLOAT",
                                 call("Send", "send", "mixed.py"),
                                 call("Recv", "recv", "mixed.py")))


unittest.main()
