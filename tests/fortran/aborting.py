"""What a rank has written is in its files after MPI_Abort or a fatal error, in both ABIs."""

import os
import unittest
from concurrent.futures import ThreadPoolExecutor

from fortran_loading import SANITIZERS, SOURCES
from launch import MAY_LEAK, PREFIX, CommandTest, run

MPIFORT = PREFIX / "bin/mpifort"
SOURCE = SOURCES / "aborting.f90"
MAIN = """interface; subroutine write_and_end() bind(C); end; end interface
call MPI_Init(i); call write_and_end(); end
"""
STREAMS = """#include <iostream>
#include <mpi.h>
int main() {
    std::ios::sync_with_stdio(false);
    MPI_Init(0, 0);
    std::cout << "the reason\\n";
    std::wclog << L"and more\\n";
    MPI_Abort(MPI_COMM_WORLD, 3);
}
"""


class Aborting(CommandTest):
    def build(self, compiler, *arguments, **options):
        folder = self.folder()
        done = run(compiler, "-w", *SANITIZERS, *arguments, cwd=folder, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return folder / "a.out"

    def check(self, how, *command):
        folder = self.folder()
        os.mkfifo(folder / "pipe")
        environment = {"HOW": how, "FUNCTION": "write_and_end", **MAY_LEAK}
        with open(folder / "out", "w") as out:
            done = run(*command, cwd=folder, stdout=out, env=environment)
        self.assertRegex(done.stderr, "MPI_Send" if how == "error" else "MPI_Abort")
        for name in ("numbered", "new", "out"):
            self.assertEqual((folder / name).read_text().strip(), "the reason", (how, name))

    def test_a_library_that_is_loaded_late(self):
        host = self.build("cc", SOURCES / "host.c")
        cases = []
        for compiler, first in ((MPIFORT, PREFIX / "lib/libmpi_abi.so.1"),
                                ("mpif90.mpich", "libmpich.so.12")):
            library = self.build(compiler, "-shared", "-fPIC", "-fopenmp", SOURCE)
            command = (host, f"l{first}", f"l{library}")
            cases += [(how, PREFIX / "bin/tutti", "run", *command)
                      for how in ("abort", "error", "writing", "internal", "reading")]
            cases.append(("abort", PREFIX / "bin/mpiexec", "-n", 1, *command))
        with ThreadPoolExecutor(len(cases)) as pool:  # most only wait
            list(pool.map(lambda case: self.check(*case), cases))

    def test_a_program(self):
        for flags in ([], ["-static-libgfortran"]):
            program = self.build(MPIFORT, *flags, SOURCE, "-ffree-form", "-xf95", "-", input=MAIN)
            self.check("abort", program)

    def test_the_streams_of_cxx(self):
        done = run(self.build(PREFIX / "bin/mpicxx", "-xc++", "-", input=STREAMS))
        self.assertEqual((done.returncode, done.stdout), (3, "the reason\n"))
        self.assertIn("and more\n", done.stderr)


unittest.main()
