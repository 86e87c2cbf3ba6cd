"""Reports name the line of the user's own program, be it a script or behind a library.

TEST_PYTHONS may list further interpreters, with colons between them."""

import os
import shutil
import sys
import unittest
from pathlib import Path

from launch import PREFIX, CommandTest, mpiexec, run, sanitizers
from stuck import HOSTS, STUCK, place_of

HALO, LIBRARY = Path(os.environ["TEST_HALO"]), PREFIX / "lib/libmpi_abi.so.1"
IN_LIBRARY = place_of("library", "halo.c")


class Places(CommandTest):
    def places(self, *arguments, **options):
        done = mpiexec(*arguments, **options)
        self.assertRegex(done.stderr, "^mpiexec: deadlock")
        return [line.partition(" at ")[2] for line in done.stderr.splitlines() if " at " in line]

    def test_a_call_inside_a_library(self):
        self.assertEqual(self.places("-n", 2, STUCK, "in_library"),
                         [f"{IN_LIBRARY}, called from {place_of(mark)}"
                          for mark in ("first halo", "second halo")])

    def test_a_library_without_debug_information(self):
        bare = shutil.copy(HALO, self.folder())
        self.assertEqual(run("strip", bare).returncode, 0)
        self.assertEqual(self.places("-n", 1, "-x", f"LD_LIBRARY_PATH={Path(bare).parent}", STUCK,
                                     "in_library"),
                         [f"halo_await in {HALO.name}, called from {place_of('first halo')}"])

    def test_a_wait_for_a_rank_that_has_left(self):
        wait = (f"but rank 0 is still waiting for it in MPI_Recv at {place_of('receive')} "
                r"\(receive from rank 1 with tag 7 on MPI_COMM_WORLD\)")
        self.assert_ends(mpiexec("-n", 2, STUCK, "finalized_sender"), 1,
                         f"rank 1 called MPI_Finalize, {wait}")
        self.assert_ends(mpiexec("--host", "a,b", STUCK, "vanished_sender", env=HOSTS), 1,
                         f"rank 1 exited without calling MPI_Finalize, {wait}")

    def test_python(self):
        packages = self.folder() / "site-packages"
        packages.mkdir()
        (packages / "installed.py").write_text("def call(f, arguments):\n    f(*arguments)\n")
        script = shutil.copy(Path(__file__).with_name("scripted.py"), self.folder() / "wärme.py")
        direct, native, package, locked = (
            place_of(mark, "scripted.py").replace("scripted", "wärme")
            for mark in ("direct", "native", "package", "locked"))
        for python in [sys.executable, *filter(None, os.getenv("TEST_PYTHONS", "").split(":"))]:
            with self.subTest(python):
                found = self.places("-n", 4, "env", f"LD_PRELOAD={sanitizers()}", python, "-B",
                                    script, LIBRARY, HALO,
                                    env={"PYTHONPATH": str(packages), "LC_ALL": "C.UTF-8"})
                self.assertEqual(found, [direct, f"{IN_LIBRARY}, called from {native}",
                                         f"installed.py:2, called from {package}", locked])


unittest.main()
