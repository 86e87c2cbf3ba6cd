"""Packaged binaries that were built for other MPIs run unchanged. `make binaries` runs this."""

import os
import re
import shutil
import statistics
import sys
import unittest
from pathlib import Path

from applications import Espresso, Gromacs, Hpcc, Lammps  # noqa: F401
from launch import MPIEXEC, ROOT, CommandTest, run
from packages import (DEBIAN, HERE, ONE_THREAD, OPEN_MPI_FLAGS, PackageTest, conda_open_mpi,
                      environment)

SCALAPACK = next(Path("/usr/lib").glob("*/scalapack"))
PYTHON_STACK = ("mpich", "mpi4py", "numpy", "h5py=*=*mpich*", "hdf5=*=*mpich*", "petsc4py")
# These testers read variables that they never set, and so find what lay on the stack: addresses,
# and the vector registers that lazy binding saves there.
STEADY_STACK = {
    **dict.fromkeys(("xssyevr", "xdsyevr"), ("LD_BIND_NOW=1",)),
    **dict.fromkeys(("xslu", "xsllt", "xdllt"), ("LD_BIND_NOW=1", "setarch", "-R")),
}
# A count above 0, or a row's verdict. The line that starts with RESULT is a legend.
SCALAPACK_FAILURE = re.compile(r"\b[1-9]\d* (tests completed and )?failed|^(?!RESULT).*FAILED *$"
                               r"|^ ?FAIL", re.IGNORECASE | re.MULTILINE)


def judged_by_residuals(output):
    """The testers of P?HEEVR compare a bound that they never set with its copy. If the stack left a
    NaN there, they fail that row whatever its two residuals, which pass up to 20."""
    def excuse(row):
        return "" if max(map(float, row[1].split())) <= 20 else row[0]

    row = r"IL, IU, VL or VU altered by P.HEEVR\n.*?(\S+ +\S+) +FAILED *\n"
    rest, count = re.subn(row, excuse, output)
    return rest.replace(f" {count} tests completed and failed", "")


class ScalapackTest(PackageTest):
    def check_scalapack(self, program):
        folder = self.folder()
        for data in program.parent.glob("*.dat"):
            shutil.copy(data, folder)
        # The BLACS testers end by testing BLACS_ABORT.
        is_blacs = program.name.endswith("btest")
        output = self.output_on_tutti(4, *STEADY_STACK.get(program.name, ()), program,
                                      cwd=folder, code=255 if is_blacs else 0)
        self.assertRegex(output, r"(?i)passed|end of tests")
        self.assertNotRegex(judged_by_residuals(output), SCALAPACK_FAILURE)
        self.assertNotRegex(output, r"(?m)^ *\| +P\w+ +\d+ +\d+ +[1-9]\d* +\d+ *$")  # PBLAS's table


class Quick(ScalapackTest):
    def test_netpipe_integrity(self):
        for mode in ([], ["-a"], ["-S"]):
            with self.subTest(mode=mode):
                output = self.output_on_tutti(2, "NPmpich2", "-i", "-n", 10, "-u", 2**21, *mode,
                                              cwd=self.folder())
                self.assertGreater(output.count("Integrity check passed"), 30)
                self.assertNotIn("failed", output)

    def test_a_failure_counts_on_any_line(self):
        for line in ("WALL  4  4  2  1  1  0.00  0.00 FAILED ", "FAILED s 0.1E-01  100  25",
                     " FAILED  BLACS_GRIDMAP TEST", "    3 tests completed and failed."):
            self.assertRegex(f"first\n{line}\nEND OF TESTS.\n", SCALAPACK_FAILURE)
        altered = "IL, IU, VL or VU altered by PZHEEVR\n  2 1 1 2 8 N 0.00 -1.00 2.3 21. FAILED\n"
        self.assertRegex(judged_by_residuals(altered), SCALAPACK_FAILURE)

    def test_some_of_scalapack(self):
        for name in ("xdlu", "xzllt", "xdqr", "xsinv"):
            for build in ("mpich-tests", "openmpi-tests"):
                with self.subTest(name, build=build):
                    self.check_scalapack(SCALAPACK / build / name)

    def test_hpcc(self):
        Hpcc.check(self, 2)


class Scalapack(ScalapackTest):
    def check_folder(self, folder):
        programs = [path for pattern in ("x*", "BLACS/x*", "PBLAS/*tst")
                    for path in sorted(folder.glob(pattern))
                    if path.parent != folder or not path.name.endswith("btest")]
        self.assertGreater(len(programs), 60)
        for program in programs:
            with self.subTest(program.name):
                self.check_scalapack(program)

    def test_for_mpich(self):
        self.check_folder(SCALAPACK / "mpich-tests")

    def test_for_open_mpi(self):
        self.check_folder(SCALAPACK / "openmpi-tests")


class Python(PackageTest):
    def compare(self, script, *arguments):
        mpich, open_mpi = environment("mpich", *PYTHON_STACK), conda_open_mpi()
        for library, prefix in (("MPICH", mpich), ("Open", DEBIAN), ("Open", open_mpi)):
            # Debian keeps each PETSc's module in a folder of its own.
            petsc = ":".join(map(str, prefix.glob("lib/petscdir/*/*-real/lib/python3/*")))
            command = ("env", f"PYTHONPATH={petsc}", prefix / "bin/python3", HERE / script,
                       *arguments)
            for ranks in (2, 4):
                with self.subTest(prefix=prefix.name, ranks=ranks):
                    theirs = self.output_on_peer(prefix, ranks, *command, cwd=self.folder())
                    ours = self.output_on_tutti(ranks, *command, cwd=self.folder())
                    self.assertEqual(theirs.splitlines()[0], library)
                    self.assertEqual(ours.splitlines(), ["Tutti", *theirs.splitlines()[1:]])

    def test_mpi4py(self):
        self.compare("exchange.py")

    def test_h5py(self):
        self.compare("store.py")

    def test_petsc(self):
        self.compare("solve.py", 48)


class Fenics(PackageTest):
    LOCAL_HOSTS = {"TUTTI_RSH": str(ROOT / "tests/testbed/local-rsh"), "TUTTI_INTERFACE": "lo"}

    def compare(self, solver):
        prefix = environment("fenics", "mpich", "fenics-dolfinx")
        command = (prefix / "bin/python", HERE / "poisson.py", solver)
        # It compiles its forms with the environment's compiler, and keeps them in a cache.
        variables = {**ONE_THREAD, "PATH": f"{prefix}/bin:{os.environ['PATH']}",
                     "XDG_CACHE_HOME": str(prefix / "cache")}
        for ranks, layouts in {2: [()], 6: [(), ("--host", "a:3,b:3")]}.items():
            theirs = run(prefix / "bin/mpiexec", "-n", ranks, *command, env=variables)
            self.assertEqual(theirs.returncode, 0, theirs.stderr)
            library, *results = theirs.stdout.splitlines()
            self.assertEqual((library, len(results)), ("MPICH", 2))
            for flags in layouts:
                with self.subTest(ranks=ranks, flags=flags):
                    ours = self.output_on_tutti(ranks, *command, flags=flags,
                                                env={**variables, **self.LOCAL_HOSTS})
                    ours = re.sub(r"(?m)^tutti: rank \d finalized with \d+ pending.*\n", "", ours)
                    self.assertEqual(ours.splitlines(), ["Tutti", *results])

    def test_hypre(self):
        self.compare("hypre")

    def test_mumps(self):
        self.compare("mumps")


class Osu(PackageTest):
    # These have nothing to validate, or need more than one host.
    UNCHECKED = re.compile(r"barrier|osu_(hello|init|put|get)")
    SKIPPED = re.compile(r"fan_(in|out)")

    def test_every_benchmark(self):
        folder = environment("mvapich", "mvapich") / "libexec/osu-micro-benchmarks/mpi"
        programs = [path for path in sorted(folder.rglob("osu_*"))
                    if not self.SKIPPED.search(path.name)]
        self.assertGreater(len(programs), 50)
        for program in programs:
            with self.subTest(program.name):
                self.check(program)

    def check(self, program):
        is_checked = not self.UNCHECKED.search(program.name)
        options = ["-i", 4, "-x", 1] + ["-c"] * is_checked
        if program.name == "osu_fop_latency":
            options += ["-s", "lock"]  # with flushes its validation fails on MVAPICH too
        elif not re.search("barrier|cas|hello|init", program.name):
            options += ["-m", "8:262144"]
        if program.name == "osu_latency_mt":
            # To validate, several threads would call collectives on one communicator at once.
            threaded = self.output_on_tutti(2, program, "-i", 4, "-x", 1, "-m", "8:8", "-t", "2:2")
            self.assertRegex(threaded, r"(?m)^8 +\d")
            options += ["-t", "1:1"]
        ranks = 4 if program.parent.name == "collective" else 2
        output = self.output_on_tutti(ranks, program, *options)
        self.assertRegex(output, r"(?i)\bpass(ed)?\b" if is_checked else r"# OSU MPI")
        self.assertNotRegex(output, r"(?i)fail")
        if program.name == "osu_latency_mt":
            self.assertIn("warning: rank 0 exited without calling MPI_Finalize", output)


class OpenMpi5(CommandTest):
    def test_what_make_test_builds_with_version_4(self):
        done = run(sys.executable, "-B", HERE.parent / "open_mpi.py",
                   env={"TEST_OPEN_MPI": str(conda_open_mpi())})
        self.assertEqual(done.returncode, 0, done.stderr)


class Speed(CommandTest):
    def test_petsc_with_four_ranks_on_two_cores(self):
        """Reports the times, which a busy machine would make unfit to assert."""
        mpich = environment("mpich", *PYTHON_STACK)
        open_mpi = conda_open_mpi()
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
        launchers = {"Tutti": (mpich, MPIEXEC), "Open MPI": (open_mpi, open_mpi / "bin/mpiexec")}
        times = {name: [] for name in launchers}
        for _ in range(3):
            for name, (prefix, launcher) in launchers.items():
                done = run("taskset", "-c", cores, launcher, *OPEN_MPI_FLAGS * (name != "Tutti"),
                           "-n", 4, prefix / "bin/python", HERE / "solve.py", 300, "time",
                           env=ONE_THREAD)
                library, seconds = done.stdout.split()
                self.assertEqual(library, name.split()[0])
                times[name].append(float(seconds))
        for name, (prefix, _) in launchers.items():
            package = next(prefix.glob("conda-meta/petsc-*")).stem
            print(f"\n{name}, {package}: median {statistics.median(times[name]):.3f} s", end=" ")


unittest.main(verbosity=2)
