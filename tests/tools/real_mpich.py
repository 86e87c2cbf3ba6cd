"""MPICH's own library as one job of mpiexec."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from launch import PREFIX, mpiexec
from remote import ACTOR, HELLO, RemoteTest, main_on_this_machine, may_isolate, world

FOLDER = tempfile.TemporaryDirectory()
FOR_MPICH = Path(FOLDER.name, "actor")
HAS_MPICH = shutil.which("mpicc.mpich")
HIDE = ("unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
        'mount -t tmpfs x "$0" && exec "$@"', PREFIX)


def setUpModule():
    if HAS_MPICH:
        subprocess.check_call(("mpicc.mpich", "-w", "-D_GNU_SOURCE",
                               Path(__file__).with_name("actor.c"), "-o", FOR_MPICH))


@unittest.skipUnless(HAS_MPICH, "MPICH is not installed")
class RealMpich(RemoteTest):
    def launch(self, *arguments):
        return mpiexec("--no-redirect", *arguments, env={"UCX_NET_DEVICES": "lo"})

    def test_one_job(self):
        for options in (("-n", 3), ("-H", "a,localhost,a")):
            self.assertEqual(self.lines_of(self.launch(*options, FOR_MPICH, *HELLO)), world(3))

    def test_endings(self):
        for steps, code, message in (
            (("init", "1:abort=7", "hang"), 7, "rank 1 aborted with code 7"),
            (("init", "1:exit=0", "hang"), 1, "rank 1 exited without calling MPI_Finalize"),
            (("1:exit=0", "init"), 1, "rank 1 has exited, but the MPI library of rank 0 is still"),
            (("init", "finalize", "1:exit=4"), 4, "rank 1 exited with code 4 after MPI_Finalize"),
        ):
            with self.subTest(steps):
                done = self.launch("-n", 2, FOR_MPICH, *steps)
                self.assertIn(message, done.stderr)
                self.assertEqual(done.returncode, code)

    def test_libraries_do_not_mix(self):
        done = self.launch(FOR_MPICH, *HELLO, ":", ACTOR, *HELLO)
        self.assert_ends(done, 1, "rank 1 uses Tutti, but rank 0 another MPI library")

    @unittest.skipUnless(may_isolate(), "namespaces are not permitted")
    def test_an_image_that_cannot_see_the_prefix(self):
        done = mpiexec("-n", 3, "-x", "UCX_POSIX_USE_PROC_LINK=n", *HIDE, FOR_MPICH, "init",
                       "introduce", "finalize")
        self.assertEqual((done.returncode, sorted(done.stdout.splitlines())), (0, world(3)))
        self.assertIn("cannot be loaded as audit interface", done.stderr)


main_on_this_machine()
